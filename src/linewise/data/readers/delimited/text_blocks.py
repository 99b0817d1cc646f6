"""Cut a text file into blocks of whole rows, as UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from linewise.core.errors import DataError
from linewise.data.data_file import DataFile
from linewise.data.layout.footer import last_rows
from linewise.data.pieces.raw_table import PIECE_CELLS
from linewise.data.readers.encoding import decoding_errors

BLOCK_BYTES = 4 * 2**20
FIRST_BLOCK_BYTES = 2**17
LONGEST_LINE = 2**20

# A line with a single cell, which is empty or starts with no number; or one with only zeros and errors.
_NOTE = re.compile(rb'(?![-+ .]*\d)(?:"[^"]*"|[^,;|\t]*)|(?:[0.,;|\t]|#[A-Z/0]+[!?]?)++')


class TextBlock(NamedTuple):
    """``data`` starts with a line end, so that no content can pass for a compressed file's signature.

    The last block holds the last rows alone, which may be notes.
    """

    data: bytes
    done: float
    last: bool = False


class _Recoded:
    """A stream of other text as UTF-8, with line ends of one kind."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding)

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()

    def readline(self, size: int) -> bytes:
        return self._text.readline(size).encode()


def blocks(
    file: DataFile, recode_from: str | None, first: int = 1, end: int | None = None, cell_bytes: float = 8
) -> Iterator[TextBlock]:
    """The lines from ``first`` to before ``end``, starting with a small block. Short cells make for shorter blocks."""
    with file.opened() as (unpacked, stored), decoding_errors(file.name, recode_from or "utf-8"):
        stream = unpacked if recode_from is None else _Recoded(unpacked, recode_from)
        for _ in range(first - 1):
            _line(stream, file.name)
        left = None if end is None else end - first

        def read(size: int) -> bytes:
            nonlocal left
            data = _block(stream, size, file.name)
            if left is not None:
                data = b"\n".join([*data.split(b"\n", left + 1)[:-1], b""]) if data.count(b"\n") > left else data
                left -= data.count(b"\n") - 1
            return data

        data, done = read(FIRST_BLOCK_BYTES), 0.0
        if data.startswith(codecs.BOM_UTF8, 1):
            data = data.replace(codecs.BOM_UTF8, b"", 1)
        size = FIRST_BLOCK_BYTES
        while (following := read(size)) != b"\n":
            size = max(FIRST_BLOCK_BYTES, min(BLOCK_BYTES, int(cell_bytes * PIECE_CELLS)))
            if len(following) < FIRST_BLOCK_BYTES:
                data += following[1:]
                continue
            yield TextBlock(data, done)
            data, done = following, stored.tell() / file.size
    yield from _last_blocks(data, done)


def _last_blocks(data: bytes, done: float) -> Iterator[TextBlock]:
    """The end of a table, with the rows that may be notes or totals as a block of their own."""
    # Excel pads a table with rows of bare separators.
    stop = data.find(b"\n", len(data.rstrip(b"\r\n\t ,;|\x1a")))
    data = (data if stop < 0 else data[:stop]).removesuffix(b"\x1a") + b"\n"
    lines = data[1:-1].rsplit(b"\n", 1000)
    count = last_rows(_NOTE.fullmatch(line.rstrip(b"\r\t ,;|")) is not None for line in reversed(lines))
    cut = max(0, len(data) - 1 - sum(len(line) + 1 for line in lines[len(lines) - count :]))
    while cut and data.count(b'"', cut) % 2 and len(data) - cut < LONGEST_LINE:
        cut = max(0, data.rfind(b"\n", 0, cut))
    if cut:
        yield TextBlock(data[: cut + 1], done)
    yield TextBlock(data[cut:], 1.0, last=True)


def small_blocks(block: TextBlock, name: str) -> Iterator[TextBlock]:
    """A block's rows in small blocks."""
    stream = io.BytesIO(block.data)
    stream.seek(1)
    while (data := _block(stream, FIRST_BLOCK_BYTES, name)) != b"\n":
        yield TextBlock(data, block.done)


def _block(stream: IO[bytes] | _Recoded, size: int, name: str) -> bytes:
    """A line end, then about ``size`` bytes that stop at the end of a row. At the stream's end, the line end alone."""
    if isinstance(stream, io.BufferedReader) and (start := stream.tell()):
        # One read, from the line end before the block, saves copying it.
        stream.seek(start + size)
        size += len(_line(stream, name))
        stream.seek(start - 1)
        data = stream.read(size + 1)
        parts = [data if len(data) > 1 else b"\n"]
    else:
        parts = [b"".join([b"\n", stream.read(size), _line(stream, name)])]
    if b'"' in parts[0]:
        quotes, extra = int(np.count_nonzero(np.frombuffer(parts[0], np.uint8) == ord('"'))), 0
        # A quoted cell may hold line ends. A quote that never closes is an inch mark.
        while quotes % 2 and extra < LONGEST_LINE and (line := _line(stream, name)):
            parts.append(line)
            quotes, extra = quotes + line.count(b'"'), extra + len(line)
    data = b"".join(parts)
    position = 0
    while len(data) - position > LONGEST_LINE + 1:
        if (position := data.rfind(b"\n", position + 1, position + LONGEST_LINE + 2)) < 0:
            raise _too_long(name)
    return data


def _line(stream: IO[bytes] | _Recoded, name: str) -> bytes:
    if len(line := stream.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
        raise _too_long(name)
    return line


def _too_long(name: str) -> DataError:
    return DataError(
        f"{name} has a line longer than {LONGEST_LINE:,} bytes, the limit. Check that it is a table with a "
        "row on each line, and leave out columns of long text."
    )
