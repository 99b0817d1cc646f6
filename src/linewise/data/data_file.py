"""A file on disk: its bytes, unpacked, and whether it has changed."""

import lzma
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from linewise.core.errors import DataError

# The module that unpacks each kind of file, and how those start.
_PACKERS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9]1AY&SY", "lzma": rb"\xfd7zXZ\0"}
_SAMPLE_BYTES = 2**20


class DataFile:
    """``name`` is what the user called it. ``start`` holds its first bytes, unpacked."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path.absolute()
        self.name = name
        with self._errors():
            if path.is_dir():
                raise DataError(f'{name} is a directory. Name a file in it, or several, as in "{Path(name, "*.csv")}".')
            self._stamp = self._current_stamp()
            with self.path.open("rb") as raw:
                first = raw.read(16)
        self.size = self._stamp[0]
        self.packer = next((packer for packer, magic in _PACKERS.items() if re.match(magic, first)), None)
        self._member = _only_member(self.path) if first.startswith(b"PK") else None
        self.packer = "zip" if self._member else self.packer
        with self.opened() as (stream, stored):
            first = stream.read(_SAMPLE_BYTES if self.packer else 256)
            # An estimate, where the file is packed.
            self.unpacked_size = self.size * len(first) / stored.tell() if self.packer else self.size
        self.start = first[:256]
        if not self.start:
            raise DataError(f"{name} is empty. Check that the data was saved to it.")

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The unpacked stream, and the stored one, whose position tells how far reading has come."""
        with self._errors(), ExitStack() as files:
            raw = files.enter_context(self.path.open("rb"))
            if self._member:
                yield files.enter_context(_opened_member(files.enter_context(ZipFile(raw)), self._member)), raw
            else:
                yield (files.enter_context(import_module(self.packer).open(raw)) if self.packer else raw), raw

    def read(self, most: int) -> bytes:
        """The first bytes, unpacked."""
        with self.opened() as (stream, _):
            return stream.read(most if self.packer else min(most, self.size))

    def is_within(self, limit: int) -> bool:
        """Whether the file is at most this long, unpacked."""
        if self.packer is None or self.unpacked_size > 1.25 * limit:
            return self.unpacked_size <= limit
        return len(self.read(limit + 1)) <= limit

    def is_unchanged(self) -> bool:
        """Whether the file is there, and has not been written to since it was opened."""
        try:
            return self._current_stamp() == self._stamp
        except OSError:
            return False

    def _current_stamp(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_size, status.st_ctime_ns, status.st_mtime_ns

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DataError(f"There is no file {self.name}. {_hint(self.path)}") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            step = "Check its permissions" if isinstance(error, PermissionError) else "Check the path and the file"
            raise DataError(f"Cannot read {self.name}: {cause}. {step}.") from error


def _only_member(path: Path) -> str | None:
    """The one file in a zip archive. None where there are several, as in a workbook, or they cannot be listed."""
    with suppress(BadZipFile, OSError, RuntimeError, ValueError), ZipFile(path) as archive:
        # macOS adds a folder of its own.
        names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX/"))]
        return names[0] if len(names) == 1 else None
    return None


def _opened_member(archive: ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except (RuntimeError, ValueError) as error:
        # A password, or a method of compression that Python lacks.
        raise BadZipFile(error) from error


def _hint(path: Path) -> str:
    names = os.listdir(path.parent) if os.access(path.parent, os.R_OK) and path.parent.is_dir() else []  # noqa: PTH208
    close = get_close_matches(path.name, names[:2000], 1, 0.8)
    return f"Did you mean {close[0]}?" if close else f"Check the name, and that it is in {path.parent}."
