"""The files that a path, a glob or a list of them names. A stream is first copied to a file."""

import atexit
import glob
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from linewise.core.errors import DataError
from linewise.data.data_file import DataFile

STANDARD_INPUT = "-"


def data_files(names: Sequence[str]) -> list[DataFile]:
    """The files in the order given; those of one glob in natural order, part2 before part10."""
    files = [file for name in names for file in _named(name)]
    seen: dict[Path, str] = {}
    for file in files if len(files) > 1 else ():
        if (path := file.path.resolve()) in seen:
            raise DataError(f"{seen[path]} is named twice, so its rows would count twice. Name each file once.")
        seen[path] = file.name
    return files


def _named(name: str) -> list[DataFile]:
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("- reads standard input, but nothing is piped in. Pipe a file in, or name one.")
        return [_spooled(sys.stdin.buffer, "standard input")]
    if re.match(r"\w{2,}://", name):
        raise DataError(f"{name} is an address, and only local files are read. Download it first.")
    if not name or len(name) > 4096 or re.search(r"[\0\n]", name):
        raise DataError("The data must be a path or a table, and this text is no path. Save it to a file first.")
    path = os.path.expanduser(name)  # noqa: PTH111
    # A file that is really called d[1].csv is no glob.
    if not os.path.lexists(path) and re.search(r"[*?[]", path):
        matches = [m for m in glob.glob(path, recursive=True) if Path(m).is_file()]  # noqa: PTH207
        if not matches:
            raise DataError(f"No file matches {name}. Check the pattern, and the folder that you are in.")
        return [DataFile(Path(match), match) for match in sorted(matches, key=_natural)]
    if os.access(path, os.R_OK) and Path(path).is_fifo():
        with Path(path).open("rb") as pipe:
            return [_spooled(pipe, name)]
    return [DataFile(Path(path), name)]


def _natural(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _spooled(stream: IO[bytes], name: str) -> DataFile:
    import shutil
    import tempfile

    try:
        with tempfile.NamedTemporaryFile(prefix="linewise-", delete=False) as spool:
            atexit.register(Path(spool.name).unlink, missing_ok=True)
            shutil.copyfileobj(stream, spool)
    except OSError as error:
        raise DataError(f"Cannot keep a copy of {name}: {error.strerror}. Save it to a file, and name that.") from error
    return DataFile(Path(spool.name), name)
