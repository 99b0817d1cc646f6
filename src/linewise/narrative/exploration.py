"""A first look at a table, with its words: what each column holds, and how strong each correlation is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from linewise.core.advice import Notice
from linewise.core.dates import date_text
from linewise.core.numbers import short
from linewise.core.words import counted
from linewise.data.chunk import ColumnInfo
from linewise.data.source import Source
from linewise.describe.summaries.columns import MOST_CATEGORIES, ColumnSums
from linewise.describe.summaries.exploration import MOST_CORRELATED, TableSummary, summarise_table

_STRENGTHS = ((1 - 1e-12, "perfect"), (0.9, "very strong"), (0.7, "strong"), (0.4, "moderate"), (0.1, "weak"))


def explore(source: Source, wanted: Sequence[str] | None, level: float) -> TableSummary:
    """Describe the wanted columns, or all of them."""
    found = summarise_table(source, wanted, level)
    holds = [contents(sums, found.scan.info[name]) for name, sums in found.sums.items()]
    tests = zip(found.correlations["pearson"], found.correlations["pearson_p"], strict=True)
    return replace(
        found,
        columns={**found.columns, "holds": holds},
        correlations={**found.correlations, "in_words": [_strength(r, p, level) for r, p in tests]},
        notices=(*found.notices, *map(Notice, _omissions(found))),
    )


def contents(column: ColumnSums, info: ColumnInfo) -> str:
    """What a column holds, in a few words: its range, or its number of values."""
    if column.spread is not None:
        show = date_text if info.kind == "date" else partial(short, digits=6)
        return f"{show(column.spread.low)} to {show(column.spread.high)}"
    if column.missing + column.infinite == column.rows:
        return "nothing"
    return f"over {MOST_CATEGORIES:,} values" if column.counts is None else counted(len(column.counts), "value")


def _strength(r: float, p: float, level: float) -> str | None:
    """No direction is stated where the data leave both open."""
    if math.isnan(r) or math.isnan(p):
        return None
    if p >= 1 - level:
        return "no clear straight-line trend"
    strength = next((word for least, word in _STRENGTHS if abs(r) >= least), "very weak")
    return f"{strength} {'positive' if r > 0 else 'negative'}"


def _omissions(found: TableSummary) -> Iterator[str]:
    for name, sums in found.sums.items():
        if sums.infinite:
            yield f"{name} has {counted(sums.infinite, 'infinite value')}, left out of its statistics."
    if found.sample_size < found.rows:
        yield f"Quartiles and Spearman's correlations come from a sample of about {found.sample_size:,} rows."
    if len(found.numeric["column"]) > MOST_CORRELATED:
        yield f"Correlations are given for the first {MOST_CORRELATED} numeric columns. Name others with columns."
