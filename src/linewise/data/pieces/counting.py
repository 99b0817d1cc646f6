"""Count the distinct cells of columns, in bounded memory."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from linewise.data.cells.judging import MOST_DISTINCT, TIMESTAMP, Counts, add_counts, are_full
from linewise.data.pieces.raw_table import Piece


def cell_counts(series: pl.Series) -> Counts:
    """The first distinct cells of a column of text, with their counts."""
    counts: Counts = {}
    for start in range(0, len(series), 2**16):
        cells = without_clocks(series.slice(start, 2**16).cast(pl.String).drop_nulls())
        distinct = cells.unique(maintain_order=True).head(MOST_DISTINCT).to_list()
        add_counts(counts, zip(distinct, cells.unique_counts().head(MOST_DISTINCT).to_list(), strict=True))
        if are_full(counts):
            break
    return counts


def without_clocks(cells: pl.Series) -> pl.Series:
    """Timestamps as their dates."""
    if not any(re.search(TIMESTAMP, cell) for cell in cells.drop_nulls().head(20)):
        return cells
    return cells.str.replace(TIMESTAMP, "${1}")


def piece_counts(pieces: Iterable[Piece], width: int) -> list[Counts]:
    """The counts of each column, reading no further than any column can learn."""
    counts: list[Counts] = [{} for _ in range(width)]
    for piece in pieces:
        for known, series in zip(counts, piece.columns, strict=True):
            if not are_full(known):
                add_counts(known, cell_counts(series).items())
        if all(map(are_full, counts)):
            break
    return counts


def merged_counts(first: Sequence[Counts], second: Sequence[Counts]) -> list[Counts]:
    """The counts of the same columns over two runs of rows."""
    return [add_counts(dict(a), b.items()) for a, b in zip(first, second, strict=True)]
