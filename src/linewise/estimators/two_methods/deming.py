"""Deming regression, with Linnet's (1990) weights for errors that grow with the level, and jackknife errors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Self

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.numbers import short
from linewise.core.spec import FitSpec
from linewise.design.design import Design
from linewise.estimators.capabilities import OwnErrors
from linewise.estimators.fit import Fit
from linewise.estimators.two_methods.line import (
    BY_LEAST_SQUARES,
    LineDoubt,
    TwoMethods,
    orthonormal_covariance,
    pairs_of,
    with_line,
)
from linewise.estimators.two_methods.patterns import MOST_SHOWN, far_positions, far_rows_clause, spread_trend, units_of
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import Name, columns_in, label
from linewise.passes.group_sums import GroupSums, sums_of_rows
from linewise.passes.rows import Rows

MOST_STEPS = 500
TOLERANCE = 1e-12
# Up to this many rows the jackknife estimates the levels anew each time. Beyond, that changes an error by under 1%.
MOST_REWEIGHTED = 500
# Below this ratio of the correlation to its error, the slope's distribution is far from normal.
LEAST_CLEAR_RELATION = 4
_SIZES = ("the same size at every level", "a variance in proportion to the level", "a size in proportion to the level")


@dataclass(frozen=True)
class Deming(TwoMethods):
    """Minimises Σ w ((x - X)² + (y - Y)² / ``variance_ratio``) over a line and a true point (X, Y) on it per row."""

    variance_ratio: float = 1.0

    method = "deming"
    options = ("variance_ratio",)

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls() if spec.variance_ratio is None else cls(spec.variance_ratio)

    def line_from(self, start: Fit) -> Fit:
        problem, dataset = _Problem.of(start, self.variance_ratio), start.data()
        line = problem.line(dataset.reduce(partial(problem.sums, None), add))
        if problem.power and np.isfinite(line).all():
            line = problem.settled(lambda line: dataset.reduce(partial(problem.sums, line), add), line)
        if not np.isfinite(line).all():
            x, y = start.coefficient_names[1], label(start.design.formula.outcome)
            raise DataError(f"{y} and {x} are uncorrelated, so Deming's line has no slope.", [BY_LEAST_SQUARES])
        height, slope = line.tolist()
        return with_line(start, problem.y_shift + height - slope * problem.x_shift, slope, height)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        ratio = short(self.variance_ratio)
        return Vocabulary(
            title="Weighted Deming regression" if weighted else "Deming regression",
            model="weighted Deming regression" if weighted else "Deming regression",
            fitted_by=f"least squares in both variables, with a ratio of error variances (y to x) of {ratio}",
            criterion="Both variables have error. The line makes the sum of the squared distances of the points from "
            f"it as small as it can be, where a vertical distance's square is divided by the variance ratio, {ratio}.",
            centre="true value",
            subject="{}",
            adverb="on average",
            caveat="",
            scale="",
            spread="",
        )

    def caveat(self, fit: Fit, new: str, old: str) -> str:
        relation = "equal to" if self.variance_ratio == 1 else f"{short(self.variance_ratio)} times"
        size = _SIZES[power := level_power(fit.design)]
        if fit.spec.weights and not power:
            size = f"a variance in inverse proportion to {fit.spec.weights}"
        return f"The error variance of {new} is taken as {relation} that of {old}, and each error as having {size}."

    def doubts(self, fit: Fit, slope_error: float) -> Iterator[LineDoubt]:
        view, spec = fit.sample(MOST_SHOWN), fit.spec
        slope, power = fit.solution.slopes[1], level_power(fit.design)
        (x, y), chunk = pairs_of(view.rows), view.rows.chunk
        # Halfway between a point and the line, where the level's error is unrelated to the residual.
        levels = x + view.residuals / (2 * slope) if slope else x
        positive = min(x.min(), y.min(), levels.min()) > 0
        residuals = view.residuals / levels ** (power / 2) if power and positive else view.weighted_residuals
        spread = spread_trend(levels, residuals, units_of(chunk, spec.cluster))
        unused = {name: None for name in spec.options() if name in ("weights", "weight_kind", "variance_ratio")}
        by_ranks = Change("rely on ranks", {"method": "passing_bablok", **unused})
        ways = [] if spec.cluster or slope <= 0 else [by_ranks]
        if spread.is_clear and spread.correlation > 0 and not spec.weights:
            if positive and isinstance(fit.design.formula.variables[0], Name):
                ways.insert(0, Change("take the errors as proportional to the level", {"weights": "1/x^2"}))
            text = "The scatter grows with the level, so the line heeds the low samples too little."
            yield LineDoubt("equal_variance", Notice(text, tuple(ways)), "the scatter grows with the level")
        elif spread.is_clear and spread.correlation < 0 and power:
            weaker = Change("weight them less", {"weights": "1/x" if power == 2 else None})
            text = "The scatter grows less than the weights assume, so low samples count too much."
            yield LineDoubt("equal_variance", Notice(text, (weaker,)), "the weights are too steep")
        elif not spread.is_clear and (far := chunk.row_numbers[far_positions(residuals)].tolist()):
            text = f"{far_rows_clause(far)} from the line, and can pull it."
            yield LineDoubt("outliers", Notice(text, tuple(ways)), "some rows lie far out", tuple(far))
        if abs(slope) < LEAST_CLEAR_RELATION * slope_error:
            text = "The two columns are only weakly related, so Deming's slope and its interval are unreliable."
            yield LineDoubt("correlation", Notice(text), "")

    def own_errors(self, fit: Fit) -> OwnErrors:
        cluster = fit.spec.cluster
        phrase = f"from the jackknife, which leaves out each {cluster or 'row'} in turn"
        if fit.exact:
            return OwnErrors("jackknife", phrase, np.zeros((2, 2)), fit.df_residual)
        moments = _jackknife(fit, _Problem.of(fit, self.variance_ratio))
        if not np.isfinite(moments).all():
            remedy = "Add samples at other levels." if cluster is None else "Add more clusters, or leave out cluster."
            raise DataError(
                f"Without one {cluster or 'row'} there is no line, so the jackknife gives no errors. {remedy}"
            )
        count, sums = moments[0, 0], moments[0, 1:]
        covariance = (count - 1) / count * (moments[1:, 1:] - np.outer(sums, sums) / count)
        notices = tuple(doubt.notice for doubt in self.doubts(fit, math.sqrt(covariance[1, 1])))
        return OwnErrors("jackknife", phrase, orthonormal_covariance(fit, covariance), fit.df_residual, notices)


def level_power(design: Design) -> int:
    """The power of the level that the errors' variance follows: 1 under weights of 1/x, 2 under 1/x^2, or else 0."""
    weights = design.weights
    if weights is None or isinstance(weights, Name) or list(map(Name, columns_in(weights))) != design.formula.variables:
        return 0
    return 2 if str(weights).endswith("^2") else 1


@dataclass(frozen=True)
class _Problem:
    """Lines are a height and a slope about the two shifts, with shape (2,), or (2, k, 1) for k at once."""

    ratio: float
    power: int
    x_shift: float
    y_shift: float

    @staticmethod
    def of(fit: Fit, ratio: float) -> "_Problem":
        return _Problem(ratio, level_power(fit.design), float(fit.solution.shift[1]), fit.solution.outcome_shift)

    def products(self, rows: Rows) -> Floats:
        """1, x, y, x², xy and y² of each row, about the shifts; shape (6, rows)."""
        x, y = pairs_of(rows)
        x, y = x - self.x_shift, y - self.y_shift
        return np.array([np.ones(len(x)), x, y, x * x, x * y, y * y])

    def weights(self, line: Floats | None, rows: Rows) -> Floats:
        """The given weights; or with a line, those of each row's estimated true level. Its own x has error."""
        if line is None or not self.power:
            return np.ones(len(rows.block)) if rows.block.weights is None else rows.block.weights
        (x, y), (height, slope) = pairs_of(rows), line
        moved = (y - self.y_shift - height - slope * (x - self.x_shift)) / (self.ratio + slope**2)
        levels: Floats = (self.ratio * (x + slope * moved) + y - self.ratio * moved) / (1 + self.ratio)
        if (levels <= 0).any():
            raise _unweighable("need levels above zero, and a row's estimated level is not")
        return levels**-self.power

    def sums(self, line: Floats | None, rows: Rows) -> Floats:
        return self.products(rows) @ self.weights(line, rows)

    @np.errstate(divide="ignore", invalid="ignore")
    def line(self, sums: Floats) -> Floats:
        """The line from the weighted sums of the products; not finite where it is vertical or undetermined."""
        x, y, xx, xy, yy = sums[1:] / sums[0]
        covariance, excess = xy - x * y, (yy - y * y) - self.ratio * (xx - x * x)
        covariance = np.where(covariance**2 > 1e-26 * xx * yy, covariance, 0)
        root = np.hypot(excess, 2 * np.sqrt(self.ratio) * covariance)
        # The two forms of the quadratic's root are equal, and each cancels where the other does not.
        slope = np.where(excess > 0, (excess + root) / (2 * covariance), 2 * self.ratio * covariance / (root - excess))
        return np.array([y - slope * x, slope])

    def settled(self, sums: Callable[[Floats], Floats], line: Floats) -> Floats:
        """Reweight by the estimated levels until the slope converges."""
        for _ in range(MOST_STEPS):
            previous, line = line, self.line(sums(line))
            if not (np.abs(line[1] - previous[1]) > TOLERANCE * np.abs(line[1])).any():
                return line
        raise _unweighable("do not settle for these rows")


def _unweighable(reason: str) -> DataError:
    return DataError(f"Deming's weights by level {reason}.", [Change("take the errors as constant", {"weights": None})])


def _jackknife(fit: Fit, problem: _Problem) -> Floats:
    """The sums of products (3, 3) of a one and the changes in height and slope, over each row or cluster left out."""
    dataset, line, cluster = fit.data(), fit.solution.slopes, fit.spec.cluster

    def moments(lines: Floats) -> Floats:
        changes = np.vstack([np.ones(lines.shape[1]), lines - line[:, None]])
        products: Floats = changes @ changes.T
        return products

    if problem.power and fit.row_count <= MOST_REWEIGHTED:
        rows = dataset.sample()
        units = units_of(rows.chunk, cluster)
        kept = units != np.arange(units.max() + 1)[:, None]
        products = problem.products(rows)

        def sums(lines: Floats) -> Floats:
            weights: Floats = kept * problem.weights(lines[:, :, None], rows)
            return products @ weights.T

        return moments(problem.settled(sums, np.tile(line[:, None], len(kept))))

    def weighted(rows: Rows) -> Floats:
        return problem.products(rows) * problem.weights(line, rows)

    def by_cluster(rows: Rows) -> GroupSums:
        return GroupSums.by(rows.chunk.columns[cluster or ""], partial(sums_of_rows, weighted(rows)))

    total = dataset.reduce(partial(problem.sums, line), add)[:, None]
    if cluster is not None:
        return moments(problem.line(total - dataset.reduce(by_cluster, GroupSums.merged).combined()[1].T))
    summed: Floats = dataset.reduce(lambda rows: moments(problem.line(total - weighted(rows))), add)
    return summed
