"""Passing and Bablok's (1983) line, its intervals from ranks, and its test of linearity.

Their slope is the median of the pairs' slopes, counted from -1 upwards and round through infinity. That is the plain
median of Δy / Δ(x + y), which rises in the same order, and is undefined for just the pairs that they leave out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import level_percent, number, p_clause
from linewise.core.spec import FitSpec
from linewise.data.sample import EXACT_ROWS
from linewise.estimators.capabilities import OwnErrors, RankStatistics
from linewise.estimators.fit import Fit
from linewise.estimators.two_methods.line import (
    Cusum,
    LineDoubt,
    TwoMethods,
    orthonormal_covariance,
    pairs_of,
    with_line,
)
from linewise.estimators.two_methods.pair_slopes import PairSlopes, concordance
from linewise.estimators.two_methods.patterns import MOST_SHOWN
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label

# Values that agree to this share of the largest are equal, as 0.1 + 0.2 and 0.3 are.
_TIED = 1e-15
# The slope's limits are also found this many normal deviates beyond the level's, so that p-values can be interpolated.
_FURTHER = 1.33
# Where the ranks' own spread is this much above that of equal errors, the published interval is too narrow.
CLEARLY_WIDER = 1.1
# More points than this lie on the line only where results tie.
_MOST_ON_LINE = 3
_BY_DEMING = Change("fit Deming's line", {"method": "deming"})


@dataclass(frozen=True)
class PassingBablok(TwoMethods):
    """The fields are the slope's limits, at the fit's level and further out, and the intercept's as published."""

    slope_low: float = math.nan
    slope_high: float = math.nan
    slope_lowest: float = math.nan
    slope_highest: float = math.nan
    intercept_low: float = math.nan
    intercept_high: float = math.nan
    # The covariance of the line's height, at the predictor's shift, and its slope.
    height_variance: float = 0.0
    covariance: float = 0.0
    slope_variance: float = 0.0

    method = "passing_bablok"
    options = ()

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        if spec.weights is not None:
            raise OptionError(
                "Passing-Bablok regression takes no weights: its ranks allow for errors that grow with the level.",
                [Change("go on without them", {"weights": None, "weight_kind": None}), _BY_DEMING],
            )
        if spec.cluster is not None:
            raise OptionError("Passing and Bablok's intervals need one independent pair per sample.", [_BY_DEMING])
        return cls()

    def saved(self, fit: Fit) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if math.isfinite(value)}

    def line_from(self, start: Fit) -> Fit:
        ranked = _Ranked(start, *pairs_of(start.data().sample(EXACT_ROWS / start.row_count)))
        estimator, notices = ranked.with_limits()
        if start.row_count > EXACT_ROWS:
            notices.append(Notice(f"The line and its intervals come from a sample of about {EXACT_ROWS:,} rows."))
        solution, intercept = start.solution, ranked.intercept(ranked.slope)
        height = intercept + ranked.slope * solution.shift[1] - solution.outcome_shift
        return with_line(replace(start, estimator=estimator, notices=tuple(notices)), intercept, ranked.slope, height)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return Vocabulary(
            title="Passing-Bablok regression",
            model="Passing-Bablok regression",
            fitted_by="the shifted median of the slopes between all pairs of samples",
            criterion="Every two rows give a slope. The line's slope is their median, shifted by the number of slopes "
            "below -1 so that neither variable is favoured. The intercept is the median of y less the slope times x.",
            centre="true value",
            subject="{}",
            adverb="typically",
            caveat="",
            scale="",
            spread="",
        )

    def caveat(self, fit: Fit, new: str, old: str) -> str:
        if not self.slope_variance:
            return ""
        return (
            "Passing and Bablok's own limits for the intercept, which other programs print, are "
            f"{number(self.intercept_low, 3)} to {number(self.intercept_high, 3)}; they only follow the limits of the "
            "slope, and can be too narrow or too wide."
        )

    def linearity(self, fit: Fit) -> Cusum | None:
        return _cusum(fit) if fit.dataset and not fit.exact else None

    def own_errors(self, fit: Fit) -> OwnErrors:
        covariance = np.array([[self.height_variance, self.covariance], [self.covariance, self.slope_variance]])
        phrase = "derived from the intervals, which rest on ranks"
        notices = tuple(doubt.notice for doubt in self.doubts(fit, math.sqrt(self.slope_variance)))
        return OwnErrors("ranks", phrase, orthonormal_covariance(fit, covariance), fit.df_residual, notices)

    def doubts(self, fit: Fit, slope_error: float) -> Iterator[LineDoubt]:
        if (test := self.linearity(fit)) and test.finds_a_curve:
            text = (
                f"The cusum test finds that the relation is not straight ({p_clause(test.p_value)}), so one slope and "
                "intercept may not describe it. Look at the figure, and compare the methods over a narrower range."
            )
            yield LineDoubt("linearity", Notice(text), "the cusum test finds a curve")

    def rank_statistics(self, fit: Fit) -> RankStatistics | None:
        if not self.slope_variance:
            return None
        deviate = _deviate(fit.spec.level)
        deviates = np.array([-deviate - _FURTHER, -deviate, 0, deviate, deviate + _FURTHER])
        slope = fit.solution.estimates[1]
        values = np.array([self.slope_lowest, self.slope_low, slope, self.slope_high, self.slope_highest])
        statistics = np.sign(deviates) * -special.stdtrit(fit.df_residual, special.ndtr(-np.abs(deviates)))
        return RankStatistics(1, values[np.isfinite(values)], statistics[np.isfinite(values)])


def _cusum(fit: Fit) -> Cusum | None:
    """The cusum test of linearity, on the signs of the residuals in order along the line; None if all are alike."""
    (x, y), (intercept, slope) = pairs_of(fit.sample(MOST_SHOWN).rows), fit.solution.estimates
    signs = np.sign(_residuals(x, y, intercept, slope))
    above, below = np.count_nonzero(signs > 0), np.count_nonzero(signs < 0)
    if not (above and below):
        return None
    scores = np.where(signs > 0, math.sqrt(below / above), signs * math.sqrt(above / below))
    places = np.unique(_with_ties(x + slope * y), return_inverse=True)[1]
    largest = float(np.abs(np.cumsum(np.bincount(places, scores))).max())
    return Cusum(largest, float(special.kolmogorov(largest / math.sqrt(above + below))))


class _Ranked:
    """Pairs of measurements with their slopes in Passing and Bablok's order."""

    def __init__(self, start: Fit, x: Floats, y: Floats) -> None:
        self.start, self.x, self.y, self.sums = start, x, y, _with_ties(x + y)
        self.pairs, self.deviate = PairSlopes(self.sums, y), _deviate(start.spec.level)
        count, rows = self.pairs.count, len(x)
        self.names = f"{label(start.design.formula.outcome)} and {start.coefficient_names[1]}"
        if concordance(x, y).sum() <= 0:
            raise DataError(f"{self.names} do not rise together, which Passing and Bablok's line needs.", [_BY_DEMING])
        # The standard deviation of Kendall's score, under errors of one size.
        self.spread = math.sqrt(rows * (rows - 1) * (2 * rows + 5) / 18)
        low, high, *self.limits = self._slopes([(count - 1) // 2, count // 2, *self._ranks(self.spread)])
        self.slope = (low + high) / 2
        if not math.isfinite(self.slope):
            raise DataError(f"Most pairs of rows give {self.names} no finite slope.", [_BY_DEMING])

    def intercept(self, slope: float) -> float:
        return float(np.median(_residuals(self.x, self.y, 0, slope)))

    def with_limits(self) -> tuple[PassingBablok, list[Notice]]:
        """The published limits, and the covariance of the line from the spread of its ranks.

        The published limits of the intercept only follow those of the slope. They leave out the median's own error,
        and cover 85% to 90% where the samples reach down to near zero.
        """
        low, high = self.limits[:2]
        if not math.isfinite(high - low):
            level = level_percent(self.start.spec.level)
            text = f"The rows are too few, or {self.names} too loosely related, for a {level} interval of the slope."
            return PassingBablok(), [Notice(text, assumption=True)]
        residuals = _residuals(self.x, self.y, self.intercept(self.slope), self.slope)
        scores = concordance(self.sums, _with_ties(residuals, 10 * np.abs(self.y).max()))
        wider = max(1.0, math.sqrt(max(0.0, float(scores @ scores) - self.pairs.count)) / self.spread)
        limits, notices = self._widened(wider)
        # The line turns about the place at which its two limiting lines cross.
        intercepts = self.intercept(high), self.intercept(low)
        pivot = (intercepts[1] - intercepts[0]) / (high - low) if high > low else 0.0
        slope_error = wider * (high - low) / (2 * self.deviate)
        if not slope_error:
            slope_error = _normal_scatter(residuals) / (math.sqrt(len(self.x)) * self.x.std())
            deviates = np.outer([self.deviate, self.deviate + _FURTHER], [-1, 1]).ravel()
            limits, pivot = (self.slope + slope_error * deviates).tolist(), self.x.mean()
            notices.append(Notice(f"The ranks give {number(low)} for both limits, so these come from the residuals."))
        correlation = np.sign(residuals) @ scores / math.sqrt(len(scores) * (scores @ scores) or 1)
        lever = self.start.solution.shift[1] - pivot
        root = np.array([[self._median_error(residuals), lever * slope_error], [0, slope_error]])
        covariance = root @ np.array([[1, correlation], [correlation, 1]]) @ root.T
        return PassingBablok(*limits, *sorted(intercepts), *covariance[np.triu_indices(2)].tolist()), notices

    def _widened(self, wider: float) -> tuple[list[float], list[Notice]]:
        """The slope's limits where the ranks spread ``wider`` times as much as under equal errors."""
        limits, notices = self.limits, []
        widened = self._slopes(self._ranks(wider * self.spread)) if wider > CLEARLY_WIDER else limits
        if widened[:2] != limits[:2] and math.isfinite(widened[1] - widened[0]):
            text = (
                "The scatter differs with the level, so the slope's interval is widened. Passing and Bablok's "
                f"formula, which then covers less than {level_percent(self.start.spec.level)}, gives "
                f"{number(limits[0])} to {number(limits[1])}."
            )
            limits, notices = widened, [Notice(text)]
        if self.slope in limits[:2]:
            text = (
                f"Many pairs of rows tie at a slope of {number(self.slope)}, as where results have few digits. "
                "The slope and its limits then stick to such values, and can hide a small difference."
            )
            notices.append(Notice(text, (_BY_DEMING,), assumption=True))
        return limits, notices

    def _median_error(self, residuals: Floats) -> float:
        """The standard error of the residuals' median, from the order statistics that bound it."""
        rows = len(residuals)
        ranks = (rows - 1 + np.array([-1, 1]) * self.deviate * math.sqrt(rows)) / 2
        error = float(np.ptp(np.interp(ranks, np.arange(rows), np.sort(residuals)))) / (2 * self.deviate)
        is_tied = np.count_nonzero(residuals == 0) > _MOST_ON_LINE
        return max(error, _normal_scatter(residuals) * math.sqrt(math.pi / 2 / rows)) if is_tied else error

    def _ranks(self, spread: float) -> list[int]:
        """The 0-based ranks of the slope's limits, at the level and further out."""
        count = self.pairs.count
        lower = [math.floor((count - z * spread) / 2 + 0.5) for z in (self.deviate, self.deviate + _FURTHER)]
        return [rank for low in lower for rank in (low - 1, count - low)]

    def _slopes(self, ranks: list[int]) -> list[float]:
        """Δy / Δx at each rank; NaN at one beyond the pairs, or from the vertical on."""
        first, second = self.pairs.pairs_at([min(max(rank, 0), self.pairs.count - 1) for rank in ranks])
        run, rise = self.x[first] - self.x[second], self.y[first] - self.y[second]
        slopes = rise / np.where(run == 0, np.nan, run)
        # Equal differences of decimals are unequal in binary, and a limit of 1 must not pass for one above it.
        slopes[np.abs(rise - run) <= _TIED * np.abs(self.sums).max()] = 1
        known = (slopes > -1) & (np.array(ranks) >= 0) & (np.array(ranks) < self.pairs.count)
        found: list[float] = np.where(known, slopes, np.nan).tolist()
        return found


def _normal_scatter(residuals: Floats) -> float:
    """The SD of normal residuals of the same mean size, for where ties leave the ranks no spread."""
    sizes = np.abs(residuals)
    return math.sqrt(math.pi / 2) * float(np.minimum(sizes, np.quantile(sizes, 0.95) or np.inf).mean())


def _deviate(level: float) -> float:
    return float(-special.ndtri((1 - level) / 2))


def _residuals(x: Floats, y: Floats, intercept: float, slope: float) -> Floats:
    """With exactly zero for a point on the line."""
    residuals = y - slope * x - intercept
    return np.where(np.abs(residuals) <= 10 * _TIED * np.abs(y).max(), 0, residuals)


def _with_ties(values: Floats, size: float = 0.0) -> Floats:
    """The values, with those that differ only by rounding made equal. ``size`` is that of what they come from."""
    distinct, places = np.unique(values, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > _TIED * max(size, -distinct[0], distinct[-1])
    tied: Floats = distinct[is_new][np.cumsum(is_new) - 1][places]
    return tied
