"""Rows of means and SDs that stand above a table's data, or below each of its groups."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Mask
from linewise.core.numbers import exact
from linewise.core.words import counted
from linewise.data.cells.problems import as_real
from linewise.data.layout.footer import LONGEST_SHEET, Footer
from linewise.data.layout.subtotals import FIRST_COLUMNS
from linewise.data.layout.summaries import STATISTIC_LABEL, matches
from linewise.data.pieces.raw_table import HeldTable, Piece


def without_averages(table: HeldTable, footer: Footer) -> HeldTable:
    """The table, from which the rows are taken that are marked as such statistics and hold them."""
    columns, lines = table.cells[:FIRST_COLUMNS], table.lines
    if lines is None or not 0 < len(lines) <= LONGEST_SHEET:
        return table
    texts = [cells for cells in columns if cells.dtype == pl.String and cells.str.contains("[A-Za-z]").any()]
    if not texts:
        return table
    stacked = pl.concat(texts)
    is_label = stacked.str.contains(STATISTIC_LABEL).fill_null(False)
    if not is_label.any():
        return table
    marked: Mask = np.logical_or.reduce(is_label.to_numpy().reshape(len(texts), -1))
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    found, is_certain, places = np.zeros_like(marked), False, np.arange(len(lines))
    for (_, previous), (start, end) in pairwise([(0, 0), *edges.reshape(-1, 2)]):
        rows = [[_text(cells[int(at)], footer.decimal) for cells in columns] for at in range(start, end)]
        groups = (~marked & (places >= previous) & (places < start), ~marked)
        near, whole = (matches(rows, partial(_pieces, columns, group), footer.decimal) for group in groups)
        own = [first or second for first, second in zip(near, whole, strict=True)]
        # Average is a grade too. Its first rows show that.
        if not (any(own) or found.any()):
            return table
        found[start:end] = [match is not None for match in own]
        is_certain |= any(match and match.certain for match in own)
    labels = stacked.filter(is_label & pl.Series(np.tile(found, len(texts)))).str.strip_chars()
    if not is_certain or labels.is_in(footer.options.keep).any():
        return table
    text = (
        f"{footer.name} has {counted(int(found.sum()), 'row')} of means or other statistics among the data, first on "
        f"{footer.word} {lines[found.argmax()]}. Such rows were left out."
    )
    table.cells, table.lines = [cells.filter(~found) for cells in table.cells], lines[~found]
    table.notices += (Notice(text, (as_real(footer.options, labels[0], purpose="keep them as data"),), True, text),)
    return table


def _pieces(columns: Sequence[pl.Series], rows: Mask, places: list[int]) -> list[Piece]:
    return [Piece([columns[place].filter(rows) for place in places])]


def _text(cell: object, decimal: str) -> str:
    return exact(cell).replace(".", decimal) if isinstance(cell, float) else "" if cell is None else str(cell)
