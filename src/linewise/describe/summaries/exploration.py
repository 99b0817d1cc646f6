"""A first look at a table: its columns, their distributions and their correlations."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.names import find_columns
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.data.source import Scan, Source
from linewise.describe.summaries.columns import ColumnSums, readable_columns
from linewise.describe.summaries.correlations import correlation_table, pair_sums
from linewise.describe.summaries.missing_patterns import Pattern, count_patterns, merged_patterns, patterns_of
from linewise.design.learning import ColumnSummary
from linewise.design.levels import ordered_levels
from linewise.inference.distributions import t_critical

MOST_CORRELATED = 50
MOST_BINS = 20
# Rows times columns of the sample that quartiles and ranks come from, where the table is not in memory.
MOST_STREAMED_CELLS = 6_000_000
_PIECE_CELLS = 2**19


@dataclass(frozen=True)
class Histogram:
    """Counts of all rows between ``edges``."""

    edges: Floats
    counts: Ints


@dataclass(frozen=True)
class TableSummary:
    """The tables, a histogram per numeric or date column, and those columns' sampled rows with NaN for missing.

    ``sample_size`` is about how many rows that sample has.
    """

    name: str
    rows: int
    level: float
    columns: Table
    numeric: Table
    categories: Table
    correlations: Table
    histograms: Mapping[str, Histogram]
    sample: Mapping[str, Floats]
    notices: tuple[Notice, ...]
    scan: Scan
    # The columns without those that only label the rows, unless they were asked for.
    described: tuple[str, ...]
    patterns: tuple[Pattern, ...]
    sums: Mapping[str, ColumnSums]
    sample_size: int

    @property
    def gaps(self) -> Table:
        """A row for each pattern of missing values."""
        counts = np.array([pattern.rows for pattern in self.patterns])
        return {
            "missing": [", ".join(pattern.columns) for pattern in self.patterns],
            "columns": np.array([len(pattern.columns) for pattern in self.patterns]),
            "count": counts,
            "share": counts / self.rows,
        }


def summarise_table(source: Source, wanted: Sequence[str] | None, level: float) -> TableSummary:
    """Describe the wanted columns, or all of them, in two passes."""
    names, notices = chosen_columns(source, wanted)
    scan, sums, faults = readable_columns(source, names)
    rows = next(iter(sums.values())).rows
    if not rows:
        raise DataError(f"There are no rows in {source.name}: the table is empty. Give a table with data.")
    spreads = {name: column.spread for name, column in sums.items() if column.spread is not None}
    numbers = [name for name in spreads if scan.info[name].kind == "number"]
    paired = numbers[:MOST_CORRELATED]
    size = min(EXACT_ROWS, MOST_STREAMED_CELLS // max(1, len(spreads)) if source.streamed else rows)
    edges = {name: _edges(spread, sums[name].whole) for name, spread in spreads.items()}
    centres = {name: spreads[name].mean for name in paired}
    gappy = [name for name, column in sums.items() if column.missing]
    second_pass = partial(_second_pass, edges, centres, size / rows, gappy)
    counts, pairs, parts, patterns = scan.reduce(second_pass, _Distributions.merged)
    sample = {name: np.concatenate([part.pop(name) for part in parts]) for name in edges}
    return TableSummary(
        source.name,
        rows,
        level,
        _column_table(sums, scan.info),
        _numeric_table({name: spreads[name] for name in numbers}, sample, level),
        _category_table(sums, scan.info),
        correlation_table(paired, pairs, [sample[name] for name in paired], level),
        {name: Histogram(edges[name], counts[name]) for name in edges},
        sample,
        (*notices, *scan.notices, *faults),
        scan,
        tuple(name for name in sums if wanted or name not in source.index_columns),
        patterns_of(gappy, patterns),
        sums,
        size,
    )


def chosen_columns(source: Source, wanted: Sequence[str] | None) -> tuple[list[str], list[Notice]]:
    """The wanted columns, or else all that have a name of their own."""
    if wanted:
        return list(dict.fromkeys(find_columns(wanted, source.columns, source.name).values())), []
    repeats = Counter(source.columns)
    names = [name for name, count in repeats.items() if count == 1]
    if not names:
        raise DataError(f"There is no column with a name of its own in {source.name}. Give each column one.")
    twice = [name for name, count in repeats.items() if count > 1]
    return names, [Notice(f"Several columns share the name {listed(twice, 'or')}; they are left out.")] if twice else []


def _edges(spread: ColumnSummary, whole: bool) -> Floats:
    """Whole numbers get bins of equal whole width, so that no bin holds more possible values than another."""
    span = spread.high - spread.low
    bins = min(MOST_BINS, max(5, math.ceil(math.sqrt(spread.count))))
    if (whole or not span) and span < 2**50:
        width = 1 if span < MOST_BINS else math.ceil((span + 1) / bins)
        return spread.low - 0.5 + width * np.arange(math.ceil((span + 1) / width) + 1.0)
    return np.linspace(spread.low, spread.high, bins + 1)


class _Distributions(NamedTuple):
    """What the second pass gathers: histograms' counts, :func:`pair_sums`, the sample in pieces, and the gaps."""

    counts: dict[str, Ints]
    pairs: Floats
    sample: list[dict[str, Floats]]
    patterns: Counter[bytes]

    def merged(self, other: "_Distributions") -> "_Distributions":
        counts = {name: own + other.counts[name] for name, own in self.counts.items()}
        patterns = merged_patterns(self.patterns, other.patterns)
        return _Distributions(counts, self.pairs + other.pairs, self.sample + other.sample, patterns)


def _second_pass(
    edges: Mapping[str, Floats], centres: Mapping[str, float], share: float, gappy: Sequence[str], chunk: Chunk
) -> _Distributions:
    drawn = slice(None) if share >= 1 else np.flatnonzero(row_hash(chunk.row_numbers) < share)
    columns = {name: np.asarray(chunk.columns[name], dtype=np.float64) for name in edges}
    counts = {}
    pairs = np.zeros((4, len(centres), len(centres)))
    step = _PIECE_CELLS // max(1, len(centres))
    with np.errstate(all="ignore"):
        for name, values in columns.items():
            bins, low, high = len(edges[name]) - 1, edges[name][0], edges[name][-1]
            places = (values[np.isfinite(values)] - low) * (bins / (high - low or 1))
            counts[name] = np.bincount(np.clip(places.astype(np.intp), 0, bins - 1), minlength=bins)
        for start in range(0, len(chunk) if centres else 0, step):
            pairs += pair_sums(np.array([columns[name][start : start + step] - mean for name, mean in centres.items()]))
    sample = {name: np.where(np.isinf(v[drawn]), np.nan, v[drawn]) for name, v in columns.items()}
    return _Distributions(counts, pairs, [sample], count_patterns(gappy, chunk))


def _column_table(sums: Mapping[str, ColumnSums], info: Mapping[str, ColumnInfo]) -> Table:
    return {
        "column": list(sums),
        "type": [info[name].kind for name in sums],
        "n": np.array([column.rows - column.missing for column in sums.values()]),
        "missing": np.array([column.missing for column in sums.values()]),
    }


def _numeric_table(spreads: Mapping[str, ColumnSummary], sample: Mapping[str, Floats], level: float) -> Table:
    count, mean, sd, low, high = (
        np.array([[s.count, s.mean, s.sd, s.low, s.high] for s in spreads.values()]).reshape(-1, 5).T
    )
    sd = np.where((low == high) & (count > 1), 0, sd)
    error = sd / np.sqrt(count)
    margin = error * t_critical(level, count - 1)
    present = (sample[name][~np.isnan(sample[name])] for name in spreads)
    quartiles = [np.quantile(values, [0.25, 0.5, 0.75]) if len(values) else [np.nan] * 3 for values in present]
    return {
        "column": list(spreads),
        "n": count.astype(np.int64),
        "mean": mean,
        "sd": sd,
        "std_error": error,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
        "min": low,
        **dict(zip(("q1", "median", "q3"), np.array(quartiles).reshape(-1, 3).T, strict=True)),
        "max": high,
    }


def _category_table(sums: Mapping[str, ColumnSums], info: Mapping[str, ColumnInfo]) -> Table:
    rows = [
        (name, level, column.counts[level], column.rows - column.missing)
        for name, column in sums.items()
        if column.counts
        for level in ordered_levels(column.counts, info[name])
    ]
    counts = np.array([row[2] for row in rows], dtype=np.int64)
    return {
        "column": [row[0] for row in rows],
        "level": [row[1] for row in rows],
        "count": counts,
        "share": counts / np.array([row[3] for row in rows]),
    }
