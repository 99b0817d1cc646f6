"""The files that a path, a glob or a list of them names. A stream is first copied to a file."""

import atexit
import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import IO

from linewise.core.errors import DataError
from linewise.data.data_file import DataFile

STANDARD_INPUT = "-"
_WILDCARD = re.compile(r"[*?[]")


class Located(str):
    """A name with no folder in it, and the files that it stood for when it was looked up.

    It can be opened again after the working folder has changed, a glob has gained files, or a pipe has run dry.
    """

    # Each file's absolute path, with its size and time of change.
    stamps: dict[Path, tuple[int, int] | None]


def located(name: str, paths: Iterable[Path]) -> Located:
    """These files, under this name."""
    found = Located(name)
    found.stamps = {path.absolute(): _stamp(path) for path in paths}
    return found


def locate(name: str) -> Located:
    """Look up a path, a glob or a pipe."""
    if isinstance(name, Located):
        return name
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("- reads standard input, but nothing is piped in. Pipe a file in, or name one.")
        return _spooled(sys.stdin.buffer, "standard input")
    if re.match(r"\w{2,}://", name):
        raise DataError(f"{name} is an address, and only local files are read. Download it first.")
    if not name or len(name) > 4096 or re.search(r"[\0\n]", name):
        raise DataError("The data must be a path or a table, and this text is no path. Save it to a file first.")
    path = os.path.expanduser(name)  # noqa: PTH111
    # A file that is really called d[1].csv is no glob.
    if not os.path.lexists(path) and _WILDCARD.search(path):
        matches = [m for m in glob.glob(path, recursive=True) if Path(m).is_file()]  # noqa: PTH207
        if not matches:
            raise DataError(f"No file matches {name}. Check the pattern, and the folder that you are in.")
        pattern = Path(*dropwhile(lambda part: not _WILDCARD.search(part), Path(path).parts))
        return located(str(pattern), map(Path, sorted(matches, key=_natural)))
    if os.access(path, os.R_OK) and Path(path).is_fifo():
        with Path(path).open("rb") as pipe:
            return _spooled(pipe, Path(path).name)
    # What is no file keeps its whole path, for the error that follows.
    return located(Path(path).name if os.path.isfile(path) else name, [Path(path)])  # noqa: PTH113


def data_files(names: Sequence[str]) -> list[DataFile]:
    """The files in the order given; those of one glob in natural order, part2 before part10.

    Notices, reports and saved models carry a file's name, so it has only the folders that tell it from the others.
    """
    found = [(name, path, stamp) for name in map(locate, names) for path, stamp in name.stamps.items()]
    for name, path, stamp in found:
        if _stamp(path) not in (stamp, None):
            raise DataError(f"{name} has changed since it was first read. Fit the model again.")
    if len(found) == 1:
        name, path, _ = found[0]
        return [DataFile(path, path.name if _WILDCARD.search(name) and path.match(str(name)) else str(name))]
    paths = [path for _, path, _ in found]
    seen: set[Path] = set()
    for path in map(Path.resolve, paths):
        if path in seen:
            raise DataError(f"{path.name} is named twice, so its rows would count twice. Name each file once.")
        seen.add(path)
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [DataFile(path, str(Path(*path.parts[-depth:]))) for path in paths]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _natural(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _spooled(stream: IO[bytes], name: str) -> Located:
    try:
        with tempfile.NamedTemporaryFile(prefix="linewise-", delete=False) as spool:
            atexit.register(Path(spool.name).unlink, missing_ok=True)
            shutil.copyfileobj(stream, spool)
    except OSError as error:
        raise DataError(f"Cannot keep a copy of {name}: {error.strerror}. Save it to a file, and name that.") from error
    return located(name, [Path(spool.name)])
