"""Bland and Altman's bias and limits of agreement, with Zou's (2013) intervals, which also serve repeated pairs."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.tables import Table
from linewise.design.learning import ColumnSummary
from linewise.design.screen import RowError
from linewise.estimators.two_methods.line import pairs_of
from linewise.estimators.two_methods.patterns import MOST_SHOWN, Trend, far_positions, spread_trend, trend_of, units_of
from linewise.inference.distributions import t_critical
from linewise.passes.dataset import Dataset
from linewise.passes.group_sums import GroupSums, group_codes, sums_of_rows
from linewise.passes.rows import Rows

# The limits hold 95% of normal differences, whatever the level of their own intervals.
DEVIATES = 1.96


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
        """Of the differences with the level. Far ones are left out: one wrong result moves its pair's mean too."""
        near = np.delete(np.arange(len(self.means)), far_positions(self.differences))
        return trend_of(self.means[near], self.differences[near], group_codes(self.groups[near])[1])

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
        bias = float(means.mean())
        parts = [(ColumnSummary.of(means).sd ** 2, units - 1)]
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
    return Agreed(
        percent,
        level,
        summary.count,
        clusters=None if cluster is None else units,
        bias=bias,
        sd=math.sqrt(variances.sum()),
        table=_table(bias, variances, dfs, level),
        means=levels,
        differences=differences,
        rows=rows.chunk.row_numbers,
        groups=units_of(rows.chunk, cluster),
    )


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
    return GroupSums.by(rows.chunk.columns[cluster], partial(sums_of_rows, [_differences(percent, rows)[1], None]))


def _table(bias: float, variances: Floats, dfs: Floats, level: float) -> Table:
    """Each limit's interval joins that of the bias with that of the SD, by recovering their variances."""
    total, error = variances.sum(), math.sqrt(variances[0] / (dfs[0] + 1))
    sd = math.sqrt(total)
    margin = t_critical(level, dfs[0]) * error
    tail = (1 - level) / 2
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
