"""The rows that the checks read, as a small dense regression on the fit's own residuals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.checks.survey import Survey, survey
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.estimators.fit import Fit, FittedRows
from linewise.estimators.least_squares import LeastSquares
from linewise.formula.syntax import Node
from linewise.inference.covariance.spectra import FULL_LEVERAGE
from linewise.passes.rows import Rows

# In a model with more coefficients than this, the checks refit only some, and hold the others where they are.
MOST_REFITTED = 60
MOST_UNUSED_COLUMNS = 40
_PIECE = 512


class Slopes:
    """The coefficients on which faults are sized: all but the intercept, or the clearest of very many.

    ``space`` (rank, k) has the orthonormal directions that the checks refit, and ``map`` (slopes, k) takes a step
    in them to a change in each slope. ``spreads`` has the standard deviation of each slope's column.
    """

    def __init__(self, fit: Fit) -> None:
        solution, plan = fit.solution, fit.design.plan
        first = int(fit.design.formula.intercept and solution.rank > 1)
        places = np.flatnonzero(solution.kept)[first:]
        self.partial = solution.rank > MOST_REFITTED
        if self.partial:
            dense = places[plan.layout.places[places] < plan.layout.head]
            places = dense if len(dense) else places
            clarity = np.abs(solution.estimates[places]) / np.linalg.norm(solution.root[places], axis=1)
            places = np.sort(places[np.argsort(-clarity.round(6), kind="stable")[: MOST_REFITTED // 2]])
            self.space = np.linalg.qr(np.vstack([np.eye(first, solution.rank), solution.root[places]]).T)[0]
        else:
            self.space = np.eye(solution.rank)
        self.places: Ints = places
        self.names = [plan.names[place] for place in places]
        self.map: Floats = solution.root[places] @ self.space
        self.spreads: Floats = np.linalg.norm(solution.factor[first:, places], axis=0) / solution.weight**0.5


class Sample:
    """Some fitted rows. ``columns`` (k, rows) are their unweighted coordinates in the refitted directions."""

    def __init__(self, fit: Fit, slopes: Slopes, rows: Rows) -> None:
        self.fit, self.slopes, self.chunk, self.y = fit, slopes, rows.chunk, rows.block.y
        self.view = view = FittedRows(
            replace(fit.predictor, estimator=LeastSquares()) if fit.huber else fit.predictor, rows
        )
        self.rows = rows.chunk.row_numbers
        self.columns = rows.block.times(fit.solution.shift, fit.solution.basis @ slopes.space, view.shifted)
        self.weights = np.ones(len(self.y)) if rows.block.weights is None else rows.block.weights
        self.roots = np.sqrt(self.weights if view.weights is None else view.weights)
        # Each row's leverage, and its product with the row before, that the columns held in place account for.
        self.held, self.held_lag = np.zeros((2, len(self.y)))
        if slopes.partial:
            self._measure_held()
        self.leverage = np.einsum("ij,ij->j", self.columns, self.columns) * self.roots**2 + self.held
        # A row that is fitted exactly whatever its outcome, or with certainty, says nothing about the errors.
        certain = np.abs(view.linear) > 400 if fit.design.certain else False
        self.usable: Ints = np.flatnonzero(~((self.leverage > FULL_LEVERAGE) | certain))

    @lazy
    def pulls(self) -> Floats:
        """Shape (slopes, rows): each slope is the sum of these, times the weighted outcomes."""
        return self.slopes.map @ self.columns

    def values(self, node: Node) -> Floats:
        """A numeric variable in these rows; its changes in a differenced fit."""
        design, earlier = self.fit.design, self.view.rows.earlier
        values = design.evaluator(self.chunk).floats(node)
        return values if earlier is None else values - design.evaluator(earlier).floats(node)

    def coordinates(self, positions: slice | Ints) -> Floats:
        """Some rows in all of the fit's orthonormal columns, weighted; shape (rank, rows)."""
        result: Floats = self.fit.solution.coordinates(self.view.rows.block.take(positions)) * self.roots[positions]
        return result

    def _measure_held(self) -> None:
        own = self.columns * self.roots
        for start in range(0, len(self.y), _PIECE):
            span = slice(max(0, start - 1), start + _PIECE)
            for sign, q in ((1, self.coordinates(span)), (-1, own[:, span])):
                self.held[start : span.stop] += sign * np.einsum("ij,ij->j", q, q)[start - span.start :]
                self.held_lag[span.start + 1 : span.stop] += sign * np.einsum("ij,ij->j", q[:, 1:], q[:, :-1])


class Drawn(Sample):
    """The rows that stand for all: every fitted row, or runs of them with the ``extremes`` of the rest apart.

    ``unused`` names the columns outside the model that were read too, and ``totals`` is the survey's.
    """

    def __init__(self, fit: Fit, unused: Sequence[str] | None = None) -> None:
        found, self.unused = _with_unused(fit, unused)
        super().__init__(fit, Slopes(fit), found.drawn)
        self.runs, self.totals = found.runs, found.totals
        self.extremes = None if found.extremes is None else Sample(fit, self.slopes, found.extremes)
        self.complete = found.extremes is None


def _with_unused(fit: Fit, names: Sequence[str] | None) -> tuple[Survey, list[str]]:
    """A column that the model does not use may be unreadable, which is no fault of the model."""
    dataset = fit.data("Checking")
    source = dataset.source
    if names is None:
        names = [name for name in source.columns if name not in dataset.scan.info][:MOST_UNUSED_COLUMNS]
    names = [name for name in names if name not in dataset.scan.info and source.columns.count(name) == 1]
    if names:
        try:
            return survey(replace(fit, dataset=dataset.with_columns(names))), names
        except LinewiseError:
            pass
    readable: dict[str, bool] = {}
    for name in names:
        for as_labels in (False, True):
            if name not in readable and _can_read(fit, name, as_labels):
                readable[name] = as_labels
    if readable:
        fit = replace(fit, dataset=dataset.with_columns(list(readable), [n for n in readable if readable[n]]))
    return survey(fit), list(readable)


def _can_read(fit: Fit, name: str, as_labels: bool) -> bool:
    try:
        fit.data().source.scan([name], [name] * as_labels).reduce(len, max)
    except LinewiseError:
        return False
    return True
