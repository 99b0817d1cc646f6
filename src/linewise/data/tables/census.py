"""Count the distinct cells of columns, in bounded memory."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from linewise.data.tables.table import Piece

# A column is judged by its first distinct cells, up to this many.
MOST_DISTINCT = 20_000

_TIMESTAMP = r"^(\s*\d\d?[-/.]\d\d?[-/.]\d{2,4}),? +\d\d?:\d\d.*"

Counts = dict[str, int]


def cell_counts(series: pl.Series) -> Counts:
    """The first distinct cells of a column of text, with their counts."""
    counts: Counts = {}
    for start in range(0, len(series), 2**16):
        cells = without_clocks(series.slice(start, 2**16).cast(pl.String).drop_nulls())
        distinct = cells.unique(maintain_order=True).head(MOST_DISTINCT).to_list()
        _add(counts, zip(distinct, cells.unique_counts().head(MOST_DISTINCT).to_list(), strict=True))
        if len(counts) == MOST_DISTINCT:
            break
    return counts


def without_clocks(cells: pl.Series) -> pl.Series:
    """Timestamps as dates. Otherwise the count would fill up before a day past the 12th shows their order."""
    if not any(re.search(_TIMESTAMP, cell) for cell in cells.drop_nulls().head(20)):
        return cells
    return cells.str.replace(_TIMESTAMP, "${1}")


def piece_counts(pieces: Iterable[Piece], width: int) -> list[Counts]:
    """The counts of each column, reading no further than any column can learn."""
    counts: list[Counts] = [{} for _ in range(width)]
    for piece in pieces:
        for known, series in zip(counts, piece.columns, strict=True):
            if len(known) < MOST_DISTINCT:
                _add(known, cell_counts(series).items())
        if all(len(known) == MOST_DISTINCT for known in counts):
            break
    return counts


def merged_counts(first: Sequence[Counts], second: Sequence[Counts]) -> list[Counts]:
    """The counts of the same columns over two runs of rows."""
    return [_add(dict(a), b.items()) for a, b in zip(first, second, strict=True)]


def _add(counts: Counts, more: Iterable[tuple[str, int]]) -> Counts:
    for cell, count in more:
        if cell in counts or len(counts) < MOST_DISTINCT:
            counts[cell] = counts.get(cell, 0) + count
    return counts
