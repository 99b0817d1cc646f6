"""Open a workbook of any format, and give a sheet's rows with its markup applied."""

import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.data_file import DataFile
from linewise.data.layout.sheet import SheetRow
from linewise.data.readers.sheets import ods, xls, xlsb, xlsx
from linewise.data.readers.sheets.markup import Markup
from linewise.data.readers.sheets.package import MOST_CELLS, check_size, related_parts, too_many_cells
from linewise.data.readers.values import Percent

# What stands in the cell of a formula that has no result.
UNCALCULATED = "#UNCALCULATED"


class SheetCells:
    """One sheet's cells. ``hidden`` holds the numbers of its hidden rows, from 1."""

    def __init__(self, cells: CalamineSheet, markup: Markup, options: ReadOptions) -> None:
        self.hidden = [row + 1 for row in markup.hidden]
        self._cells = cells
        self._left = cells.start[1] if cells.start else 0
        self._percent = markup.percent if options.percent_cells == "shown" else {}
        self._times = markup.times
        self._uncalculated = markup.uncalculated()
        self._merged: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in markup.merged:
            self._merged.setdefault(top, []).append((left, bottom))
        # Rows of nothing but formulas without results lie beyond what calamine gives.
        self._given = cells.end[0] + 1 if cells.end else 0
        self._beyond = sorted(row for row in self._uncalculated if row >= self._given)
        self.size = (cells.height + len(self._beyond)) * cells.width

    def rows(self) -> Iterator[SheetRow]:
        """The rows that are not empty. A cell merged downwards fills all its rows."""
        left, width = self._left, self._cells.width
        given: Iterator[list[Any]] = self._cells.iter_rows(empty_as_none=True) if self._given else iter(())
        beyond: Iterator[tuple[int, list[Any]]] = ((row, [None] * width) for row in self._beyond)
        carried: list[tuple[int, int, Any]] = []
        marked = {*self._percent, *self._times, *self._uncalculated, *self._merged}
        for row, values in chain(enumerate(given), beyond):
            if row in marked:
                self._apply_markup(row, values)
            filled = _is_filled(values)
            if carried:
                carried = [(place, bottom, value) for place, bottom, value in carried if bottom >= row]
                for place, _, value in carried:
                    values[place] = value
            for column, bottom in self._merged.get(row, ()):
                if 0 <= column - left < width:
                    carried.append((column - left, bottom, values[column - left]))
            if filled:
                yield row + 1, values

    def _apply_markup(self, row: int, values: list[Any]) -> None:
        columns = range(self._left, self._left + len(values))
        for column in self._percent.get(row, ()):
            if column in columns and type(value := values[column - self._left]) in (float, int):
                # Rounding undoes the error of the product: 0.07 * 100 is not 7.
                values[column - self._left] = Percent(f"{100 * value:.15g}")
        for column, time in self._times.get(row, ()):
            if column in columns:
                values[column - self._left] = time
        for column in self._uncalculated.get(row, ()):
            if column in columns:
                values[column - self._left] = UNCALCULATED


def _is_filled(values: list[Any]) -> bool:
    for value in values:  # noqa: SIM110 (a generator takes three times as long)
        if value is not None and (type(value) is not str or value.strip()):
            return True
    return False


@contextmanager
def opened_book(file: DataFile, options: ReadOptions) -> Iterator[tuple[CalamineWorkbook, Callable[[str], SheetCells]]]:
    """The workbook, and a function that reads one of its sheets by name."""
    with file.opened() as (stream, _), _damage_errors(file.name), ExitStack() as opened:
        check_size(file)
        markup_of: Callable[[int], Markup]
        is_ods = False
        if file.start.startswith(b"PK"):
            archive = opened.enter_context(ZipFile(file.path))
            is_ods = "META-INF/manifest.xml" in archive.namelist()
            markup_of = ods.read_markup(archive, file.name).__getitem__ if is_ods else partial(_office_markup, archive)
        else:
            markup_of = partial(xls.read_markup, xls.workbook_stream(stream, file.name))
            stream.seek(0)
        book = opened.enter_context(CalamineWorkbook.from_filelike(stream))

        def grid(name: str) -> SheetCells:
            cells = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            markup = markup_of(book.sheet_names.index(name))
            if not is_ods:
                markup.merged = cells.merged_cell_ranges
            if (found := SheetCells(cells, markup, options)).size > MOST_CELLS:
                raise too_many_cells(file.name)
            return found

        yield book, grid


def _office_markup(archive: ZipFile, index: int) -> Markup:
    workbook = dict(related_parts(archive, "").values())["officeDocument"]
    read_markup = xlsb.read_markup if workbook.endswith(".bin") else xlsx.read_markup
    return read_markup(archive, workbook, index)


@contextmanager
def _damage_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (CalamineError, BadZipFile, ExpatError, struct.error, LookupError, RuntimeError, ValueError) as error:
        raise DataError(
            f"Cannot read {name} as a workbook: {str(error).rstrip('.')}. If it is an archive, "
            "unpack it; otherwise save the table again, on its own."
        ) from error
