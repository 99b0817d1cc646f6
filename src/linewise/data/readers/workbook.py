"""Excel and ODS workbooks."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted, listed
from linewise.data.layout.header import FIRST_ROWS, no_header_row
from linewise.data.layout.sheet import WORD, sheet_merit, sheet_table, split_sheet_option
from linewise.data.pieces.raw_table import HeldTable, RawTable
from linewise.data.readers.choosing import asked_name, ways_to_read
from linewise.data.readers.files import Request
from linewise.data.readers.sheets.book import UNCALCULATED, SheetCells, opened_book


@dataclass(frozen=True)
class _Sheet:
    name: str
    grid: SheetCells
    merit: tuple[int, bool, int]


def read(request: Request) -> RawTable:
    """The table on the sheet that has the wanted names."""
    file, options = request.file, request.options
    with opened_book(file, options) as (book, grid):
        sheets = [_sheet(name, grid(name), request) for name in _sheet_names(book, request)]
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    first, *others = _likeliest(sheets)
    table = sheet_table(file.name, first.name, list(first.grid.rows()), options, request.wanted)
    _settle_hidden_rows(table, first.grid.hidden, options)
    _mark_uncalculated(table)
    table.sheets, table.sheet = names, first.name
    if len(sheets) > 1:
        doubt = f"; {listed(sheet.name for sheet in others)} could be meant too" if others else ""
        text = f"The sheet {first.name} of {file.name} was read{doubt}."
        ways = ways_to_read([sheet.name for sheet in others], "sheet")
        discreet = f"The sheet {first.name} of {file.name} was read; another could be meant too." if others else None
        table.notices = (Notice(text, ways, assumption=bool(others), discreet=discreet), *table.notices)
    return table


def _settle_hidden_rows(table: HeldTable, hidden: list[int], options: ReadOptions) -> None:
    assert table.lines is not None
    is_hidden = np.isin(table.lines, hidden)
    if not is_hidden.any() or options.hidden_rows == "keep":
        return
    rows = counted(int(is_hidden.sum()), "row")
    text = f"{table.name} has {rows} of data hidden or filtered out, from {WORD} {table.lines[is_hidden][0]}."
    if options.hidden_rows is None:
        ways = [Change("leave them out", {"hidden_rows": "skip"}), Change("read them too", {"hidden_rows": "keep"})]
        raise DataError(f"{text} Say whether hidden rows belong to the table.", ways)
    table.notices += (Notice(f"{text} Only the visible rows were read."),)
    table.cells, table.lines = [cells.filter(~is_hidden) for cells in table.cells], table.lines[~is_hidden]


def _mark_uncalculated(table: HeldTable) -> None:
    assert table.lines is not None
    for place, cells in enumerate(table.cells):
        if cells.dtype == pl.String and (row := cells.index_of(UNCALCULATED)) is not None:
            table.faults[place] = (
                f"The column {table.columns[place]} of {table.name} holds formulas that were never calculated, from "
                f"{WORD} {table.lines[row]}: the file stores 0 or nothing as their results. Open it in a spreadsheet "
                "program, recalculate all cells, and save it; if they do come to 0, paste them as values."
            )


def _likeliest(sheets: list[_Sheet]) -> list[_Sheet]:
    """The sheets that could be meant. Where the names do not decide, one with few values is a cover or a note."""
    matches, plausible, values = max(sheet.merit for sheet in sheets)
    least = min(values, 1) if matches > 1 else values / 4
    return [sheet for sheet in sheets if sheet.merit[:2] == (matches, plausible) and sheet.merit[2] >= least]


def _sheet_names(book: CalamineWorkbook, request: Request) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names, asked = [sheet.name for sheet in sheets], split_sheet_option(request.options.sheet)[0]
    if not names:
        raise no_header_row(request.file.name, None, WORD)
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    return [asked_name(asked, names, "sheet", request.file.name)]


def _sheet(name: str, grid: SheetCells, request: Request) -> _Sheet:
    first = list(islice(grid.rows(), FIRST_ROWS + (request.options.header_row or 0)))
    return _Sheet(name, grid, sheet_merit(first, request.options, request.wanted))
