"""The table on a sheet, from its rows of typed cells."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from linewise.core.read_options import ReadOptions
from linewise.data.layout.averages import without_averages
from linewise.data.layout.body import TextRow
from linewise.data.layout.column_names import name_columns, without_blank_columns
from linewise.data.layout.footer import Footer, last_rows
from linewise.data.layout.header import FIRST_ROWS, Header, no_header_row
from linewise.data.layout.several_tables import (
    CONTEXT_ROWS,
    TableSpan,
    choose,
    first_table,
    for_later_tables,
    next_table,
    pools_repeats,
    repeats,
)
from linewise.data.layout.subtotals import FIRST_COLUMNS, is_total, refuse_subtotals, totals_are_declared, totals_notice
from linewise.data.pieces.raw_table import HeldTable, Piece
from linewise.data.readers.values import cell_text, value_dialect, value_table

WORD = "sheet row"

# A row that is not empty, with its number.
SheetRow = tuple[int, list[Any]]


def text_row(values: SheetRow, decimal: str = ".") -> TextRow:
    """A row as a text file would hold it."""
    return TextRow(values[0], [cell_text(value, decimal) for value in values[1]])


def split_sheet_option(sheet: str | int | None) -> tuple[str | int | None, int | None]:
    """The sheet, and the number of a table on it. No sheet's own name can hold a colon.

    >>> split_sheet_option("Data:2"), split_sheet_option(2)
    (('Data', 2), (2, None))
    """
    name, _, number = str(sheet).rpartition(":")
    return (name, int(number)) if name and number.isdecimal() else (sheet, None)


def sheet_merit(rows: Sequence[SheetRow], options: ReadOptions, wanted: Collection[str]) -> tuple[int, bool, int]:
    """How many wanted names a sheet with these first rows has, whether it has names, and how many values."""
    parts = [part for part, _, _ in _tables(rows, options, wanted)]
    return max(((part.matches, part.header is not None, part.size) for part in parts), default=(-1, False, 0))


def sheet_table(
    name: str, sheet: str, rows: Sequence[SheetRow], options: ReadOptions, wanted: Collection[str]
) -> HeldTable:
    """The table that is meant on one ``sheet`` of the file ``name``."""
    name = PurePath(name).name
    found: dict[int, tuple[list[TextRow], Header]] = {}

    def parts() -> Iterator[TableSpan]:
        for part, first, header in _tables(rows, options, wanted):
            found[part.first] = first, header
            yield part
        if not found:
            raise no_header_row(name, options.header_row, WORD)

    number = split_sheet_option(options.sheet)[1]
    part, notices = choose(name, WORD, parts(), number, lambda other: f"{sheet}:{other}", options)
    first, header = found[part.first]
    named = name_columns(name, WORD, first, header, options, wanted)
    body = list(rows[_place(rows, part.first) + named.start : _place(rows, part.end)])
    if part.header is not None and pools_repeats(part.header, options):
        body = [values for values in body if not repeats(text_row(values), part.header)]
    table = _without_totals(name, named.names, body, options)
    table.notices = notices + named.notices + table.notices
    if options.keeps_empty_rows and named.start:
        _restore_empty_rows(table, first[named.start - 1].line + 1, [number for number, _ in rows])
    return table


def _restore_empty_rows(table: HeldTable, first: int, filled: Sequence[int]) -> None:
    """Put back the empty rows from the sheet row ``first`` to the table's last."""
    assert table.lines is not None
    lines = np.union1d(table.lines, np.setdiff1d(np.arange(first, table.lines.max(initial=0)), filled))
    if len(lines) > len(table.lines):
        places = pl.Series(np.searchsorted(table.lines, lines)).set(pl.Series(~np.isin(lines, table.lines)), None)
        table.cells, table.lines = [cells.gather(places) for cells in table.cells], lines


def _place(rows: Sequence[SheetRow], number: int | None) -> int:
    return len(rows) if number is None else bisect_left(rows, number, key=lambda values: values[0])


def _tables(
    rows: Sequence[SheetRow], options: ReadOptions, wanted: Collection[str]
) -> Iterator[tuple[TableSpan, list[TextRow], Header]]:
    """Each table on the sheet, with its first rows and its header."""
    line: int | None = 1
    while line is not None:
        start = _place(rows, line)
        top = [text_row(values) for values in rows[start : start + FIRST_ROWS + (options.header_row or 0)]]
        first, header, end = first_table(top, wanted, options)
        if header is None:
            return
        names = first[header.place] if header.named else None
        body = rows[start + header.place : _place(rows, end)]
        end = _end(body, names, options) or end
        yield TableSpan.of(line, end, first, header, _place(rows, end) - start - header.place), first, header
        line, options = end, for_later_tables(options)


def _end(rows: Sequence[SheetRow], header: TextRow | None, options: ReadOptions) -> int | None:
    """Where another table starts. Only rows that are set off, or start as the header does, need a look."""
    name = header.filled[0] if header is not None else ""
    looked = 0
    for place, ((above_number, above), (number, cells)) in enumerate(pairwise(rows), 1):
        is_below_title = not (above[0] and above[-1]) and above.count(None) + above.count("") >= len(above) - 1
        set_off = above_number + 1 < number or is_below_title or len(above) == 1
        if place >= looked and (set_off or (name and name in cells)):
            looked = place + CONTEXT_ROWS
            near = rows[max(0, place - CONTEXT_ROWS) : looked + CONTEXT_ROWS]
            if end := next_table(list(map(text_row, near)), header, options):
                return end
    return None


def _without_totals(name: str, names: list[str], rows: list[SheetRow], options: ReadOptions) -> HeldTable:
    def columns(rows: list[SheetRow]) -> list[tuple[Any, ...]]:
        return list(zip(*(values for _, values in rows), strict=True)) or [()] * len(names)

    footer = Footer(name, WORD, len(names), options.decimal or value_dialect(columns(rows[:200])).decimal, options)
    start = len(rows) - last_rows(cells.count(None) >= len(cells) - 1 or not any(cells) for _, cells in reversed(rows))

    def above(end: int, places: list[int]) -> Iterator[Piece]:
        return value_table(name, names, columns(rows[: start + end]), options).pieces(places, {})

    end, notices = footer.split([text_row(values, footer.decimal) for values in rows[start:]], above)
    del rows[start + end :]
    if totals_are_declared(options):
        kept = [values for values in rows if not is_total(text_row(values), options)]
        if len(kept) < len(rows):
            rows, notices = kept, (*notices, totals_notice(name))
    table = value_table(name, names, columns(rows), options, np.array([number for number, _ in rows]))
    table.notices = notices
    refuse_subtotals(table.pieces(range(min(len(names), FIRST_COLUMNS)), {}), footer)
    return without_blank_columns(without_averages(table, footer), WORD)
