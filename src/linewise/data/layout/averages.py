"""Rows of means and SDs that stand above a table's data, or below each of its groups."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Mask
from linewise.core.numbers import exact
from linewise.core.words import counted
from linewise.data.cells.problems import as_real
from linewise.data.layout.footer import LONGEST_SHEET, Footer
from linewise.data.layout.subtotals import FIRST_COLUMNS
from linewise.data.layout.summaries import STATISTIC_LABEL, STATISTIC_WORD, Match, are_summaries, matcher, numbers_of
from linewise.data.pieces.raw_table import HeldTable, Piece


class _Marked(NamedTuple):
    """A row that is labelled like a statistic. ``run`` is the place of the first of those that stand with it."""

    at: int
    run: int
    label: str
    match: Match | None


def may_hold_averages(text: str) -> bool:
    """Whether some rows have a word for a statistic."""
    return bool(pl.Series([text]).str.contains(STATISTIC_WORD)[0])


def without_averages(table: HeldTable, footer: Footer) -> HeldTable:
    """The table, from which the rows are taken that are marked as such statistics and hold them."""
    columns, lines = table.cells[:FIRST_COLUMNS], table.lines
    if lines is None or not 0 < len(lines) <= LONGEST_SHEET or (labels := _labels(columns)) is None:
        return table
    by_word, options = _marked_rows(columns, labels, footer.decimal), footer.options
    runs: dict[int, list[Match | None]] = {}
    for row in chain(*by_word):
        runs.setdefault(row.run, []).append(row.match)
    certain = {start for start, run in runs.items() if are_summaries(run)}
    found: list[_Marked] = []
    doubtful: list[_Marked] = []
    for rows in by_word:
        if any(row.run in certain for row in rows):
            found += [row for row in rows if row.match]
            doubtful += [row for row in rows if not row.match]
        elif all(row.match and row.match.suspect for row in rows):
            doubtful += rows
    if any(row.label in options.keep for row in found):
        return table
    for row in doubtful:
        if row.label in options.missing:
            found.append(row)
        elif row.label not in options.keep:
            why = "but unlike other such rows, it holds no statistic of the data"
            if row.match:
                why = f"and holds the {row.match.statistic} of other rows, which may be by chance"
            raise footer.doubt(row.label, int(lines[row.at]), why)
    if not found:
        return table
    first, kept = min(found), ~np.isin(np.arange(len(lines)), [row.at for row in found])
    text = (
        f"{footer.name} has {counted(len(found), 'row')} of means or other statistics among the data, first on "
        f"{footer.word} {lines[first.at]}. Such rows were left out."
    )
    ways = () if first.label in options.missing else (as_real(options, first.label, purpose="keep them as data"),)
    table.cells, table.lines = [cells.filter(kept) for cells in table.cells], lines[kept]
    table.notices += (Notice(text, ways, True, text),)
    return table


def _labels(columns: Sequence[pl.Series]) -> pl.Series | None:
    """Each row's first label as a statistic, if any row has one."""
    texts = [cells for cells in columns if cells.dtype == pl.String and cells.str.contains("[A-Za-z]").any()]
    if not texts or not pl.concat(texts).str.contains(STATISTIC_LABEL).any():
        return None
    labels = (pl.when(cells.str.contains(STATISTIC_LABEL)).then(cells) for cells in texts)
    return pl.select(pl.coalesce(labels).str.strip_chars()).to_series()


def _marked_rows(columns: Sequence[pl.Series], labels: pl.Series, decimal: str) -> list[list[_Marked]]:
    """The labelled rows for each word, as far as it takes to see that the word is a level, as Average may be."""
    marked, places = labels.is_not_null().to_numpy(), np.arange(len(labels))
    words = labels.str.extract(STATISTIC_WORD).str.to_lowercase().to_list()
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    of_whole = matcher(partial(_pieces, columns, ~marked), decimal)
    by_word: dict[str, list[_Marked]] = {}
    certain, levels = set(), set()
    for (_, previous), (start, end) in pairwise([(0, 0), *edges.reshape(-1, 2).tolist()]):
        of_group = matcher(partial(_pieces, columns, (places >= previous) & (places < start)), decimal)
        run = []
        for at in (at for at in range(start, end) if words[at] not in levels):
            cells = [_text(column[at], decimal) for column in columns]
            if not numbers_of(cells, decimal):
                continue
            match = of_group(cells) or of_whole(cells)
            by_word.setdefault(words[at], []).append(_Marked(at, start, labels[at], match))
            run.append(match)
            if are_summaries(run):
                certain.add(words[at])
            elif not match and words[at] not in certain:
                levels.add(words[at])
    return [rows for word, rows in by_word.items() if word not in levels]


def _pieces(columns: Sequence[pl.Series], rows: Mask, places: list[int]) -> list[Piece]:
    return [Piece([columns[place].filter(rows) for place in places])]


def _text(cell: object, decimal: str) -> str:
    return exact(cell).replace(".", decimal) if isinstance(cell, float) else "" if cell is None else str(cell)
