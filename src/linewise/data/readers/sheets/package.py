"""The XML parts of a zipped workbook, and the limits that it is held to before it is parsed."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from xml.parsers import expat
from zipfile import ZipFile

from linewise.core.errors import DataError
from linewise.data.data_file import DataFile

BLOCK_BYTES = 2**18
MOST_UNPACKED_BYTES = 256 * 2**20
MOST_CELLS = 10_000_000

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')


def start_tags(archive: ZipFile, part: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each element's name, without its prefix, and its attributes. The part is never held whole."""
    tags: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: tags.append((name.rpartition(":")[2], attributes))
    with archive.open(part) as stream:
        while block := stream.read(BLOCK_BYTES):
            parser.Parse(block)
            yield from tags
            tags.clear()
    parser.Parse(b"", True)
    yield from tags


def related_parts(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that an Office part refers to, by identifier. "" is the package itself."""
    folder, name = posixpath.split(part)
    # Office ignores letter case in paths.
    stored = {path.casefold(): path for path in archive.namelist()}
    parts = {}
    for tag, attributes in start_tags(archive, stored[posixpath.join(folder, "_rels", f"{name}.rels").casefold()]):
        if tag == "Relationship":
            path = posixpath.normpath(posixpath.join(folder, attributes["Target"])).lstrip("/").casefold()
            if path in stored:
                parts[attributes["Id"]] = posixpath.basename(attributes["Type"]), stored[path]
    return parts


def check_size(file: DataFile) -> None:
    """A sheet is parsed into a full grid, so that one stray cell far away costs as much as all between."""
    if not file.start.startswith(b"PK"):
        _check_bytes(file.name, file.size)
        return
    with ZipFile(file.path) as archive:
        _check_bytes(file.name, sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                start = sheet.read(4096)
                stated = _DIMENSION.search(start)
                # The stated range takes in cells that are only formatted, so a large one is looked into.
                if stated and column_number(stated[1]) * int(stated[2]) > MOST_CELLS:
                    width = 0
                    for cell in _FILLED_CELL.finditer(start + sheet.read()):
                        width = max(width, column_number(cell[1]))
                        if width * int(cell[2]) > MOST_CELLS:
                            raise too_many_cells(file.name)


def too_many_cells(name: str) -> DataError:
    """The error for a sheet that spans too much."""
    return DataError(
        f"A sheet of {name} spans more than {MOST_CELLS:,} cells, the limit. "
        "Delete any stray cells far from the table, or save the sheet as CSV."
    )


def _check_bytes(name: str, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise DataError(
            f"{name} unpacks to {size >> 20:,} MB, and the limit for a workbook is "
            f"{MOST_UNPACKED_BYTES >> 20} MB. Save the sheet as CSV, which may have any size."
        )


@cache
def column_number(letters: bytes) -> int:
    """The number of a column such as AB, from 1."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


@cache
def column_letters(number: int) -> bytes:
    """The letters of a column, from its number.

    >>> column_letters(26), column_letters(28)
    (b'Z', b'AB')
    """
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before else b"") + bytes([65 + last])
