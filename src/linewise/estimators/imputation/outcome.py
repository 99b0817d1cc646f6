"""The model of the outcome while values are drawn, and the outcome's own missing values."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import special

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Chunk, Column, Labels
from linewise.design.design import Design
from linewise.estimators.families import BINOMIAL, Binomial, DiscreteFamily, NegativeBinomial
from linewise.estimators.imputation.auxiliaries import Auxiliaries
from linewise.estimators.imputation.predictors import draw_indices, nearby_donors
from linewise.estimators.imputation.regressions import (
    DiscreteRegression,
    NormalRegression,
    Regression,
    SpreadRegression,
    tempering,
)
from linewise.estimators.imputation.scales import possible_values, residuals_of, slopes_of
from linewise.estimators.imputation.table import ColumnChanges, IncompleteRows, WorkingTable
from linewise.formula.syntax import Name, columns_in
from linewise.formula.terms import Formula

_CANDIDATES, _GRID = 16, 4000
# In the logarithm of a variance. A line in a skewed predictor would otherwise run away.
_WIDEST_SPREAD = 4.0
_SELDOM_IMPOSSIBLE = 0.02
# A predictor fits closely if it leaves no more than this share of the scatter that the others do.
_CLOSE_SHARE = 0.1


class OutcomeModel(ABC):
    """The outcome ``y`` on the model's scale. It stands at ``place`` in the table, where the auxiliaries read it."""

    regression: Regression
    # Those of the outcomes that are possible.
    limits = -np.inf, np.inf

    def __init__(self, table: WorkingTable, y: Floats, weights: Floats | None) -> None:
        self.table, self.y, self.weights = table, y.copy(), weights
        self.place = table.add([self._shown(y)])

    def linear(self, rows: Ints) -> Floats:
        """The present linear predictor of some rows, without the offset."""
        return self.regression.linear(self.table.numbers[: self.table.width, rows], rows)

    def store(self, rows: Ints, y: Floats) -> None:
        """Take new values for some rows."""
        self.y[rows] = y
        self.table.numbers[self.place, rows] = self.table.standardised(self.place, self._shown(y)[None])[0]

    def _shown(self, y: Floats) -> Floats:
        return y

    @abstractmethod
    def draw_parameters(self, rng: Generator) -> None:
        """Draw the model's parameters from the rows as they stand."""

    @abstractmethod
    def log_likelihood(self, rows: Ints, linear: Floats, offset: Floats | float, change: ColumnChanges) -> Floats:
        """That of some rows at k linear predictors and offsets, up to a constant for each; shape (k, rows)."""

    def joint_log_likelihood(
        self, rows: Ints, linear: Floats, offset: Floats | float, change: ColumnChanges, auxiliaries: Auxiliaries
    ) -> Floats:
        """The same, with that of the auxiliaries."""
        return self.log_likelihood(rows, linear, offset, change) + auxiliaries.log_likelihood(rows, change)

    @abstractmethod
    def draw_values(self, rows: Ints, auxiliaries: Auxiliaries, rng: Generator) -> Floats:
        """New outcomes for all the rows that have none."""


class NumericOutcome(OutcomeModel):
    """Normal errors, whose variance may have a ``spread``. The regression is in standard deviations of the outcome."""

    regression: NormalRegression

    def __init__(self, problem: IncompleteRows, table: WorkingTable, y: Floats) -> None:
        super().__init__(table, y, None if problem.weights is None else problem.weights / problem.weights.mean())
        self.regression = NormalRegression(problem.groups, problem.importance)
        self.spread = SpreadRegression((), None) if problem.unequal else None
        self.unknown, self.trust = problem.unknown_outcomes, np.ones(table.rows)
        self.believed = self.unknown | _closely_fitted(problem, table, y - table.offset)
        self.centre = float(np.mean(y - table.offset))
        self.unit = float(np.std(y - table.offset)) or 1.0

    def draw_parameters(self, rng: Generator) -> None:
        predictors, every = self.table.numbers[: self.table.width], np.arange(self.table.rows)
        target, weights = (self.y - self.table.offset - self.centre) / self.unit, self.weights

        def squares() -> Floats:
            return np.square(target - self.regression.linear(predictors)) * self._precisions(every)

        if self.spread is not None:
            if len(self.regression.coefficients):
                self.spread.importance = self.regression.importance
                self.spread.draw(predictors, squares(), rng)
            weights = self._precisions(every) * self.regression.variance
        self.regression.draw(predictors, target, rng, weights)
        # Under normal errors an outlying outcome would drag its predictors to any extreme that explains it.
        self.trust = tempering(squares() * ~self.believed)

    def log_likelihood(self, rows: Ints, linear: Floats, offset: Floats | float, change: ColumnChanges) -> Floats:
        squares = np.square((self.y[rows] - self.centre - offset) / self.unit - linear)
        precisions = self._precisions(rows, change) * self.trust[rows]
        return squares * (precisions / -2) + (0 if self.spread is None else np.log(precisions) / 2)

    def joint_log_likelihood(
        self, rows: Ints, linear: Floats, offset: Floats | float, change: ColumnChanges, auxiliaries: Auxiliaries
    ) -> Floats:
        """A missing outcome is integrated out. Were it held, a close fit would pin the predictors where they stand."""
        logs = super().joint_log_likelihood(rows, linear, offset, change, auxiliaries)
        if not self.unknown[rows].any():
            return logs
        precisions, ratio = self._precisions(rows, change), self.unit / self.table.units[self.place]
        slopes, curvature = auxiliaries.parabola(self.place, rows, change)
        slopes = slopes * ratio - precisions * ((self.y[rows] - self.centre - offset) / self.unit - linear)
        curvature = curvature * ratio**2 + precisions
        # Predictors that call for an impossible outcome would stand off the fit once it is held in.
        means = self.y[rows] + slopes / curvature * self.unit
        excess = np.square((means - np.clip(means, *self.limits)) / self.unit) * curvature
        gain = np.square(slopes) / curvature - np.log(curvature) - excess
        return np.where(self.unknown[rows], logs + gain / 2, logs)

    def draw_values(self, rows: Ints, auxiliaries: Auxiliaries, rng: Generator) -> Floats:
        means, spreads = self._conditional(rows, auxiliaries)
        beyond = special.ndtr((self.limits[0] - means) / spreads) + special.ndtr((means - self.limits[1]) / spreads)
        if beyond.mean() < _SELDOM_IMPOSSIBLE:
            return means + spreads * rng.standard_normal(len(rows))
        # Normal draws would often have to be held in, which flattens the slopes. Rows with a like mean lend their
        # residuals instead (Schenker and Taylor 1996). They are resampled, since they too are only a sample.
        observed = rng.choice(np.delete(np.arange(self.table.rows), rows), self.table.rows - len(rows))
        own_means, own_spreads = self._conditional(observed, auxiliaries)
        residuals = (self.y[observed] - own_means) / own_spreads
        order = np.argsort(own_means)
        donors = order[nearby_donors(np.searchsorted(own_means[order], means), len(order), rng)]
        values: Floats = means + spreads * residuals[donors]
        return values

    def _conditional(self, rows: Ints, auxiliaries: Auxiliaries) -> tuple[Floats, Floats]:
        """The mean and deviation of some rows' outcomes, given their predictors and auxiliaries."""
        means = self.linear(rows) * self.unit + self.centre + self.table.offset[rows]
        precisions, unit = self._precisions(rows) / self.unit**2, self.table.units[self.place]
        slopes, curvature = auxiliaries.parabola(self.place, rows)
        total = precisions + curvature / unit**2
        return self.y[rows] + (precisions * (means - self.y[rows]) + slopes / unit) / total, total**-0.5

    def _precisions(self, rows: Ints, change: ColumnChanges | None = None) -> Floats:
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        precisions: Floats = weights / self.regression.variance
        if self.spread is None or not len(self.spread.coefficients):
            return precisions
        logs = self.spread.linear(self.table.numbers[: self.table.width, rows])
        if change is not None:
            logs = logs + np.tensordot(self.spread.coefficients[change.places], change.amounts, 1)
        return precisions * np.exp(-np.clip(logs, -_WIDEST_SPREAD, _WIDEST_SPREAD))


class DiscreteOutcome(OutcomeModel):
    """A yes/no outcome, a share or a count. Counts are negative binomial, which takes in Poisson's."""

    regression: DiscreteRegression

    def __init__(self, table: WorkingTable, y: Floats, weights: Floats | None, regression: DiscreteRegression) -> None:
        self.regression, self.highest_mean = regression, 10 * y.max() + 10
        super().__init__(table, y, weights)

    def _shown(self, y: Floats) -> Floats:
        return np.log1p(y) if self.regression.family.outcome == "count" else y

    def draw_parameters(self, rng: Generator) -> None:
        predictors, offset = self.table.numbers[: self.table.width], self.table.offset
        self.regression.draw(predictors, self.y, rng, self.weights, offset)
        self.regression.draw_spread(self.regression.linear(predictors) + offset, self.y, self.weights, rng)

    def log_likelihood(self, rows: Ints, linear: Floats, offset: Floats | float, change: ColumnChanges) -> Floats:
        kernel = self.regression.family.evaluate(linear + offset, self.y[rows]).kernel
        return kernel * ((1.0 if self.weights is None else self.weights[rows]) / self.regression.dispersion)

    def draw_values(self, rows: Ints, auxiliaries: Auxiliaries, rng: Generator) -> Floats:
        family = self.regression.family
        means = family.link.mean(self.linear(rows) + self.table.offset[rows])
        if isinstance(family, NegativeBinomial):
            frailties = rng.gamma(family.theta, 1 / family.theta, (_CANDIDATES, len(rows)))
            rates = np.minimum(means, self.highest_mean) * frailties
            candidates = np.vstack([self.y[rows], rng.poisson(rates)])
            logs = np.zeros(candidates.shape)
        else:
            candidates = np.array([[0.0], [1.0]]) + np.zeros(len(rows))
            logs = np.log([1 - means, means])
        changes = (self._shown(candidates) - self._shown(self.y[rows])) / self.table.units[self.place]
        picks = draw_indices(logs + auxiliaries.log_likelihood(rows, ColumnChanges(self.place, changes[None])), rng)[0]
        return candidates[picks, np.arange(len(rows))]


def _closely_fitted(problem: IncompleteRows, table: WorkingTable, y: Floats) -> Mask:
    """The rows that lack a predictor which all but fixes the outcome, so that an extreme outcome is no outlier.

    One that would outweigh all the complete rows together still is.
    """
    complete, rows = problem.complete, np.zeros(table.rows, dtype=bool)
    if complete.sum() < 3 * table.width:
        return rows
    columns, y = table.numbers[: table.width], y - y.mean()
    scatter = np.square(residuals_of(y[complete], columns[:, complete])).sum()
    for name, gaps in problem.missing.items():
        others = np.delete(columns, table.places_of(name), axis=0)
        squares = np.square(y - slopes_of(y[complete], others[:, complete]) @ others)
        if scatter < _CLOSE_SHARE * (total := squares[complete].sum()):
            rows |= gaps & (squares < total)
    return rows


def outcome_model(problem: IncompleteRows, table: WorkingTable, y: Floats) -> OutcomeModel:
    """The model for a family. A line through outcomes of 0 and 1 gets the logistic one, whose draws are possible."""
    family, weights = problem.family, problem.weights
    if not isinstance(family, DiscreteFamily):
        if weights is not None or table.design.formula.offsets or not np.isin(y, (0, 1)).all():
            return NumericOutcome(problem, table, y)
        family = BINOMIAL
    working = family if isinstance(family, Binomial) else NegativeBinomial(family.link, theta=1e6)
    return DiscreteOutcome(table, y, weights, DiscreteRegression(problem.groups, problem.importance, working))


class OutcomeColumn:
    """The values that the outcome's one column can take, to find the nearest to a draw on the model's scale."""

    def __init__(
        self, design: Design, observed: Chunk, is_continuous: bool, is_count: bool, overshoots: tuple[float, float]
    ) -> None:
        """The ``overshoots`` (low, high) are on the model's scale."""
        (name,) = columns_in(design.formula.outcome)
        values = observed.columns[name]
        is_bare = isinstance(design.formula.outcome, Name)
        self.is_exact, self.scale = is_bare and is_count, None
        if is_continuous and not isinstance(values, Labels):
            values = values.astype(np.float64)
            lowest, highest = outcome_values(design, observed)[[values.argmin(), values.argmax()]]
            scale = possible_values(values, overshoots if lowest < highest else overshoots[::-1])
            self.scale = scale if is_bare else None
            # Even steps between the observed values are finest where those are densest, whatever the transform.
            ordered = np.concatenate([[scale.low], np.sort(values), [scale.high]])
            ranks = np.linspace(0, len(ordered) - 1, _GRID)
            beyond = [np.linspace(ordered[at], ordered[at + 1], _GRID) for at in (0, -2)]
            values = scale.possible(np.concatenate([np.interp(ranks, np.arange(len(ordered)), ordered), *beyond]))
        outcomes = outcome_values(design, Chunk(range(len(values)), {name: values}))
        order = np.argsort(outcomes, kind="stable")[: np.isfinite(outcomes).sum()]
        self.values, self.outcomes = values[order], outcomes[order]
        self.limits = float(self.outcomes[0]), float(self.outcomes[-1])

    def nearest(self, y: Floats, rng: Generator) -> tuple[Column, Floats]:
        """Possible values of the column, and those on the model's scale. Of equally near ones, any is taken."""
        if self.scale is not None:
            y = self.scale.possible(y)
        if self.scale is not None or self.is_exact:
            return y, y
        y = self.outcomes[np.searchsorted((self.outcomes[1:] + self.outcomes[:-1]) / 2, y)]
        places = rng.integers(np.searchsorted(self.outcomes, y), np.searchsorted(self.outcomes, y, "right"))
        return self.values[places], y


def outcome_values(design: Design, chunk: Chunk) -> Floats:
    """The outcome of some rows, on the model's scale."""
    return replace(design, formula=Formula(design.formula.outcome, ()), levels={}, rounding=None).block(chunk).y
