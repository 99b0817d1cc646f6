"""Excel and ODS workbooks."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.words import listed
from linewise.data.layout.header import FIRST_ROWS, no_header_row
from linewise.data.layout.sheet import WORD, Values, sheet_merit, sheet_table, split_sheet_option
from linewise.data.readers.formats import Request
from linewise.data.readers.workbook_size import MOST_CELLS, check_size, too_many_cells
from linewise.data.tables.table import Table


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: Any
    merit: tuple[int, bool, int]


def read(request: Request) -> Table:
    """The table on the sheet that has the wanted names."""
    file = request.file
    try:
        with file.opened() as (stream, _):
            check_size(file)
            with CalamineWorkbook.from_filelike(stream) as book:
                sheets = [_sheet(book, name, request) for name in _sheet_names(book, request)]
    except PasswordError as error:
        raise DataError(f"{file.name} is protected by a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise DataError(
            f"Cannot read {file.name} as a workbook: {str(error).rstrip('.')}. If it is an archive, "
            "unpack it; otherwise save the table again, on its own."
        ) from error
    first, *others = _likeliest(sheets)
    table = sheet_table(file.name, first.name, list(_rows(first.cells)), request.options, request.wanted)
    if len(sheets) > 1:
        doubt = f"; {listed(sheet.name for sheet in others)} could be meant too" if others else ""
        text = f"The sheet {first.name} of {file.name} was read{doubt}."
        table.notices = (Notice(text, _ways([sheet.name for sheet in others])), *table.notices)
    return table


def _likeliest(sheets: list[_Sheet]) -> list[_Sheet]:
    """The sheets that could be meant. Where the names do not decide, one with few values is a cover or a note."""
    matches, plausible, values = max(sheet.merit for sheet in sheets)
    least = min(values, 1) if matches > 1 else values / 4
    return [sheet for sheet in sheets if sheet.merit[:2] == (matches, plausible) and sheet.merit[2] >= least]


def _ways(names: list[str]) -> tuple[Change, ...]:
    return tuple(Change(f"read the sheet {name}", {"sheet": name}) for name in names[:3])


def _sheet_names(book: CalamineWorkbook, request: Request) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names, asked = [sheet.name for sheet in sheets], split_sheet_option(request.options.sheet)[0]
    if not names:
        raise no_header_row(request.file.name, None, WORD)
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    named = [name for name in names if not isinstance(asked, int) and folded(name) == folded(str(asked))]
    if found := named or [name for number, name in enumerate(names, 1) if str(number) == str(asked)]:
        return found[:1]
    message = f"{request.file.name} has no sheet {asked}. Its sheets, counted from 1, are {listed(names)}."
    raise DataError(message, _ways(names))


def _sheet(book: CalamineWorkbook, name: str, request: Request) -> _Sheet:
    # calamine cannot tell the merged cells of an ODS file.
    cells = book.get_sheet_by_name(name, load_merged_cells=b"opendocument" not in request.file.start)
    if cells.height * cells.width > MOST_CELLS:
        raise too_many_cells(request.file.name)
    first = list(islice(_rows(cells), FIRST_ROWS + (request.options.header_row or 0)))
    return _Sheet(name, cells, sheet_merit(first, request.options, request.wanted))


def _rows(cells: Any) -> Iterator[Values]:
    """The rows that are not empty, with their numbers. A cell merged downwards fills all its rows."""
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in cells.merged_cell_ranges or ():
        merged.setdefault(top, []).append((left, bottom))
    carried: list[tuple[int, int, Any]] = []
    for index, values in enumerate(cells.iter_rows(empty_as_none=True) if cells.height else ()):
        filled = any(value.strip() if isinstance(value, str) else value is not None for value in values)
        carried = [(place, bottom, value) for place, bottom, value in carried if bottom >= index]
        for place, _, value in carried:
            values[place] = value
        for left, bottom in merged.get(index, ()):
            if 0 <= (place := left - cells.start[1]) < len(values):
                carried.append((place, bottom, values[place]))
        if filled:
            yield index + 1, values
