"""A sheet's table, once it is found: its hidden rows, and the columns that cannot be read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted
from linewise.data.pieces.raw_table import HeldTable
from linewise.data.readers.sheets.book import UNCALCULATED

_HIDDEN_WAYS = (
    Change("leave them out", {"hidden_rows": "skip"}),
    Change("read them too", {"hidden_rows": "keep"}),
)


class SheetTable(HeldTable):
    """A column is refused only when it is used, so that a fault in one leaves the others readable."""

    def __init__(self, found: HeldTable, hidden: Sequence[int], options: ReadOptions) -> None:
        vars(self).update(vars(found))
        assert self.lines is not None
        is_hidden = np.isin(self.lines, hidden)
        if not is_hidden.any() or options.hidden_rows == "keep":
            return
        rows = counted(int(is_hidden.sum()), "row")
        text = f"{self.name} has {rows} of data hidden or filtered out, from {self._place(int(is_hidden.argmax()))}"
        if options.hidden_rows is None:
            raise DataError(f"{text}. Say whether hidden rows belong to the table.", _HIDDEN_WAYS)
        self.notices += (Notice(f"{text}. Only the visible rows were read."),)
        self.cells = [cells.filter(~is_hidden) for cells in self.cells]
        self.lines = self.lines[~is_hidden]

    def dtype(self, place: int) -> pl.DataType:
        """A column's stored type. It has none if it holds formulas without results."""
        cells = self.cells[place]
        if cells.dtype == pl.String and (row := cells.index_of(UNCALCULATED)) is not None:
            raise DataError(
                f"The column {self.columns[place]} of {self.name} holds formulas that were never calculated, from "
                f"{self._place(row)}: the file stores 0 or nothing as their results. Open it in a spreadsheet "
                "program, recalculate all cells, and save it; if they do come to 0, paste them as values."
            )
        return cells.dtype

    def _place(self, row: int) -> str:
        assert self.lines is not None
        return f"{self.line_word} {self.lines[row]}"
