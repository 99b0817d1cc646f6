"""What contradicts one scatter at all levels: a trend, a changing spread, and pairs that lie far off."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Ints
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.passes.group_sums import group_codes

# The figure, and the look for patterns, use about this many pairs.
MOST_SHOWN = 100_000
# A pattern is reported below this p-value, and where its correlation is at least this large.
PATTERN_P, PATTERN_SIZE = 0.01, 0.15


class Trend(NamedTuple):
    """The least-squares slope of one variable on another, with their correlation and its p-value."""

    slope: float
    correlation: float
    p_value: float

    @property
    def is_clear(self) -> bool:
        """Whether it is worth a sentence."""
        return self.p_value < PATTERN_P and abs(self.correlation) >= PATTERN_SIZE


def units_of(chunk: Chunk, cluster: str | None) -> Ints:
    """Each row's independent unit, numbered from 0: its cluster, or else the row itself."""
    return np.arange(len(chunk)) if cluster is None else group_codes(chunk.columns[cluster])[1]


def trend_of(x: Floats, y: Floats, groups: Ints) -> Trend:
    """The slope of y on x, among the means of the ``groups``, which are independent."""
    x, y = (np.bincount(groups, values) / np.bincount(groups) for values in (x, y))
    x, y, df = x - x.mean(), y - y.mean(), len(x) - 2
    if df < 1 or not (x.any() and y.any()):
        return Trend(0.0, 0.0, 1.0)
    r = float(x @ y / math.sqrt((x @ x) * (y @ y)))
    return Trend(float(x @ y / (x @ x)), r, float(special.betainc(df / 2, 0.5, max(1 - r * r, 0))))


def spread_trend(levels: Floats, residuals: Floats, groups: Ints) -> Trend:
    """Spearman's correlation of the residuals' size with the level."""
    return trend_of(_ranks(levels), _ranks(np.abs(residuals - np.median(residuals))), groups)


def far_positions(residuals: Floats) -> Ints:
    """The residuals that normal scatter would give in under one table of 100, each judged without the larger ones.

    This is Rosner's (1983) generalised extreme studentised deviate test, for up to a tenth of the rows.
    """
    count = len(residuals)
    order = np.argsort(np.abs(residuals - np.median(residuals)), kind="stable")
    values = residuals[order] - np.median(residuals)
    sizes = np.arange(1, count + 1)
    judged = np.arange(max(3, count - max(1, count // 10)), count)
    means = (np.cumsum(values) / sizes)[judged - 1]
    squares = np.cumsum(values**2)[judged - 1]
    errors = np.sqrt(np.maximum(squares - judged * means**2, 0) / (judged - 1) * (1 + 1 / judged))
    critical = -special.stdtrit(judged - 1, PATTERN_P / 2 / (judged + 1))
    far = (np.abs(values[judged] - means) > critical * errors) & (errors > 0)
    return np.sort(order[judged[far].min(initial=count) :])


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places], dtype=np.float64)


def far_rows_clause(rows: Sequence[int]) -> str:
    """``Rows 3 and 8 lie far``."""
    return f"Row {rows[0]} lies far" if len(rows) == 1 else f"Rows {listed(rows)} lie far"
