"""Bland and Altman's bias and limits of agreement, with Zou's (2013) intervals, which also serve repeated pairs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.tables import Table
from linewise.design.learning import ColumnSummary
from linewise.design.screen import RowError
from linewise.estimators.two_methods.line import pairs_of
from linewise.inference.distributions import t_critical, t_p_value
from linewise.passes.dataset import Dataset
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.rows import Rows

# The limits hold 95% of normal differences, whatever the level of their own intervals.
DEVIATES = 1.96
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


@dataclass(frozen=True)
class Agreed:
    """The differences between two methods: the outcome less the predictor, in units or in ``percent`` of their mean.

    Attributes
    ----------
    bias, sd : of one difference. With clusters, each counts equally in the bias
    table : ``statistic, estimate, std_error, ci_low, ci_high`` of the bias and the two limits
    means, differences, rows : the pairs that are shown, with their data rows
    groups : their clusters, numbered from 0
    """

    percent: bool
    level: float
    count: int
    clusters: int | None
    bias: float
    sd: float
    table: Table
    means: Floats
    differences: Floats
    rows: Ints
    groups: Ints

    @property
    def share_outside(self) -> float:
        """Of the differences, beyond either limit."""
        return float(np.mean(np.abs(self.differences - self.bias) > DEVIATES * self.sd))

    @lazy
    def trend(self) -> Trend:
        """Of the differences with the level."""
        return trend_of(self.means, self.differences, self.groups)

    @lazy
    def spread(self) -> Trend:
        """Of their scatter with the level."""
        return spread_trend(self.means, self.differences - self.trend.slope * self.means, self.groups)

    @lazy
    def far_rows(self) -> Ints:
        """Those whose difference is too large for normal scatter. Where that varies with the level, none is."""
        residuals = self.differences - (self.trend.slope * self.means if self.trend.is_clear else 0)
        return self.rows[:0] if self.spread.is_clear else self.rows[far_positions(residuals)]


def agreed(dataset: Dataset, percent: bool = False) -> Agreed:
    """The agreement of a dataset's outcome with its one predictor."""
    level, cluster = dataset.spec.level, dataset.spec.cluster
    summary = dataset.reduce(lambda rows: ColumnSummary.of(_differences(percent, rows)[1]), ColumnSummary.merged)
    # Each independent part of a difference's variance, with its degrees of freedom.
    bias, units, parts = summary.mean, summary.count, [(summary.sd**2, summary.count - 1)]
    if cluster is not None:
        sums, sizes = dataset.reduce(partial(_sums, percent, cluster), GroupSums.merged).combined()[1].T
        means, units = sums / sizes, len(sizes)
        bias, parts = float(means.mean()), [(ColumnSummary.of(means).sd ** 2, units - 1)]
        if df := summary.count - units:
            within = max(0.0, summary.squares - sizes @ (means - summary.mean) ** 2) / df
            parts.append(((1 - np.mean(1 / sizes)) * within, df))
    if units < 3:
        noun = "pairs of results" if cluster is None else f"values of {cluster}"
        raise DataError(f"Limits of agreement need at least 3 {noun}, and there are {units}. Add more samples.")
    rows = dataset.sample(MOST_SHOWN / summary.count)
    levels, differences = _differences(percent, rows)
    variances, dfs = np.array(parts).T
    # Differences of decimals that are all equal are not so in binary.
    if summary.high - summary.low <= 1e-14 * (100 if percent else np.abs(levels).max()):
        variances[:], differences = 0, np.full(len(levels), bias)
    groups = np.arange(len(levels)) if cluster is None else group_codes(rows.chunk.columns[cluster])[1]
    table, clusters = _table(bias, variances, dfs, level), None if cluster is None else units
    sd, numbers = math.sqrt(variances.sum()), rows.chunk.row_numbers
    return Agreed(percent, level, summary.count, clusters, bias, sd, table, levels, differences, numbers, groups)


def trend_of(x: Floats, y: Floats, groups: Ints) -> Trend:
    """The slope of y on x, among the means of the ``groups``, which are independent."""
    x, y = (np.bincount(groups, values) / np.bincount(groups) for values in (x, y))
    x, y, df = x - x.mean(), y - y.mean(), len(x) - 2
    if df < 1 or not (x.any() and y.any()):
        return Trend(0.0, 0.0, 1.0)
    r = float(x @ y / math.sqrt((x @ x) * (y @ y)))
    return Trend(float(x @ y / (x @ x)), r, float(t_p_value(r * math.sqrt(df / max(1 - r * r, 1e-15)), df)))


def spread_trend(levels: Floats, residuals: Floats, groups: Ints) -> Trend:
    """Spearman's correlation of the residuals' size with the level."""
    return trend_of(_ranks(levels), _ranks(np.abs(residuals - np.median(residuals))), groups)


def far_positions(residuals: Floats) -> Ints:
    """The residuals that normal scatter would give in under one table of 100, each judged without the larger ones.

    This is Rosner's (1983) generalised extreme studentised deviate test, for up to a tenth of the rows.
    """
    count = len(residuals)
    order = np.argsort(np.abs(residuals - np.median(residuals)), kind="stable")
    values, sizes = residuals[order] - np.median(residuals), np.arange(1, count + 1)
    judged = np.arange(max(3, count - max(1, count // 10)), count)
    means, squares = (np.cumsum(values) / sizes)[judged - 1], np.cumsum(values**2)[judged - 1]
    errors = np.sqrt(np.maximum(squares - judged * means**2, 0) / (judged - 1) * (1 + 1 / judged))
    critical = -special.stdtrit(judged - 1, PATTERN_P / 2 / (judged + 1))
    far = (np.abs(values[judged] - means) > critical * errors) & (errors > 0)
    return np.sort(order[judged[far].min(initial=count) :])


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places], dtype=np.float64)


def _differences(percent: bool, rows: Rows) -> tuple[Floats, Floats]:
    """Each pair's mean and difference."""
    x, y = pairs_of(rows)
    means = (x + y) / 2
    if percent and (means <= 0).any():
        raise RowError(
            "A difference in percent needs a mean above zero, which the pair in {row} lacks. Leave out percent.",
            int(rows.chunk.row_numbers[(means <= 0).argmax()]),
        )
    return means, 100 * (y - x) / means if percent else y - x


def _sums(percent: bool, cluster: str, rows: Rows) -> GroupSums:
    keys, codes = group_codes(rows.chunk.columns[cluster])
    return GroupSums.of(keys, np.column_stack([np.bincount(codes, _differences(percent, rows)[1]), np.bincount(codes)]))


def _table(bias: float, variances: Floats, dfs: Floats, level: float) -> Table:
    """Each limit's interval joins that of the bias with that of the SD, by recovering their variances."""
    total, error = variances.sum(), math.sqrt(variances[0] / (dfs[0] + 1))
    sd, margin, tail = math.sqrt(total), t_critical(level, dfs[0]) * error, (1 - level) / 2
    least = total - np.linalg.norm(variances * (1 - dfs / special.chdtri(dfs, tail)))
    most = total + np.linalg.norm(variances * (dfs / special.chdtri(dfs, 1 - tail) - 1))
    inward, outward = np.hypot(special.ndtri(tail) * error, DEVIATES * (np.sqrt([least, most]) - sd))
    limit_error = math.sqrt(error**2 + DEVIATES**2 * (variances**2 / dfs).sum() / (2 * total or 1))
    estimates = bias + DEVIATES * sd * np.array([0, -1, 1])
    known = 1.0 if sd else math.nan
    return {
        "statistic": ["bias", "lower limit", "upper limit"],
        "estimate": estimates,
        "std_error": known * np.array([error, limit_error, limit_error]),
        "ci_low": estimates - known * np.array([margin, outward, inward]),
        "ci_high": estimates + known * np.array([margin, inward, outward]),
    }
