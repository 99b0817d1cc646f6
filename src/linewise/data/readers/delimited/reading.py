"""Open a text file: its encoding, the tables in it, and the one that is meant."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from linewise.core.errors import OptionError
from linewise.data.data_file import DataFile
from linewise.data.layout.averages import may_hold_averages
from linewise.data.layout.footer import LONGEST_SHEET
from linewise.data.layout.header import FIRST_ROWS, column_names
from linewise.data.layout.several_tables import TableSpan, choose, for_later_tables
from linewise.data.pieces.raw_table import RawTable
from linewise.data.readers.delimited.separators import WORD, FirstLines
from linewise.data.readers.delimited.text_blocks import blocks
from linewise.data.readers.delimited.text_layout import TextLayout, find_layout
from linewise.data.readers.delimited.text_table import AnotherTable, DelimitedTable
from linewise.data.readers.encoding import check_letters, decoding_errors, text_encoding
from linewise.data.readers.files import HELD_BYTES, HELD_CELLS, Request

# The first lines, from which the layout is found, hold at most about this much.
LAYOUT_BYTES = 2**19
_MOST_LINES = 10_000
# A line that is empty, a comment, or prose with no digit.
_NO_ROW = re.compile(rb"[#%!]|[\s,;|]*$|(?:[^\d\s,;|]+ ){4}")


def read(request: Request) -> RawTable:
    """The file's table: held whole if it is small, or else read again on every pass."""
    file, options, name = request.file, request.options, PurePath(request.file.name).name
    if options.sheet is not None and not str(options.sheet).isdecimal():
        raise OptionError(f"{name} is a text file, so sheet can only be the number of a table in it, counted from 1.")
    start = file.read(HELD_BYTES if request.held else 2**21)
    encoding, notices = text_encoding(
        name, start if request.held else _whole_characters(start), options, request.wanted
    )
    # Only the text layer knows the line ends of old Macs.
    recode_from = None if encoding == "utf-8" and not re.search(rb"\r[^\n]", start[:4096]) else encoding

    def opened(layout: TextLayout) -> RawTable:
        if encoding == "cp1252" and not options.encoding:
            check_letters(name, start, column_names(layout.names), request.wanted)
        table = DelimitedTable(file, recode_from, layout)
        table.notices = notices + table.notices
        if request.held and len(start) <= HELD_CELLS * layout.cell_bytes:
            return table.held()
        # A short table has its rows of means taken out, also where it is one of many or goes to a cluster.
        is_short = table.rough_length <= 2 * LONGEST_SHEET and file.is_within(HELD_BYTES)
        if is_short and may_hold_averages(start.decode(encoding, "ignore").partition("\n")[2]):
            held = table.held()
            return held if held.notices != table.notices else table
        return table

    first = _layout_from(1, request, recode_from)
    lacks_names = request.held and first.header.matches < len(set(request.wanted))
    if first.end is None and options.sheet is None and not lacks_names:
        with suppress(AnotherTable):
            return opened(first)
    return opened(_chosen(first, request, recode_from))


def _chosen(layout: TextLayout, request: Request, recode_from: str | None) -> TextLayout:
    """The layout of the table that is meant, given that of the first."""
    name, options = layout.footer.name, request.options
    later = replace(request, options=for_later_tables(options))
    layouts = {1: layout}

    def parts() -> Iterator[TableSpan]:
        line = 1
        while True:
            end, length = DelimitedTable(request.file, recode_from, layouts[line]).find_end()
            yield TableSpan.of(line, end, layouts[line].rows, layouts[line].header, length)
            if end is None:
                return
            line, layouts[end] = end, _layout_from(end, later, recode_from)

    number = None if options.sheet is None else int(options.sheet)
    part, notices = choose(name, WORD, parts(), number, int, options)
    return replace(layouts[part.first], end=part.end, notices=notices + layouts[part.first].notices)


def _layout_from(first: int, request: Request, recode_from: str | None) -> TextLayout:
    """The layout of the table that starts on or after a line."""
    file, options = request.file, request.options
    count = FIRST_ROWS + (options.header_row or 0)
    lines = _lines(file, recode_from, first, count, bounded=not options.header_row)
    return find_layout(FirstLines(PurePath(file.name).name, lines, first, options, request.wanted))


def _lines(file: DataFile, recode_from: str | None, first: int, count: int, bounded: bool) -> list[str]:
    """Lines from ``first`` on, until ``count`` of them could be rows. A long preamble does not use them up."""
    lines: list[str] = []
    size = 0
    with decoding_errors(file.name, "utf-8"):
        for line in (line for block in blocks(file, recode_from, first) for line in block.data[1:-1].split(b"\n")):
            lines.append(line.decode().removeprefix("\ufeff"))
            size += len(line)
            if len(lines) > _MOST_LINES or not _NO_ROW.match(line):
                count -= 1
            if not count or (bounded and size > LAYOUT_BYTES):
                break
    return lines


def _whole_characters(start: bytes) -> bytes:
    """The start of a file, cut where no encoding is in the middle of a character."""
    return start[: next((end for end in range(len(start) // 4 * 4, 0, -4) if start[end - 1] < 0x80), 0)]
