"""What Deming's fit and Passing and Bablok's share: the one line that they take, and its place in a solution."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.least_squares import LeastSquares, least_squares_start
from linewise.formula.parser import parse
from linewise.formula.syntax import columns_in
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.solution import Solution

BY_LEAST_SQUARES = Change("take the predictor as exact", {"method": None, "variance_ratio": None})


class Cusum(NamedTuple):
    """The largest cumulative sum of the residuals' scores along the line, and its Kolmogorov-Smirnov p-value."""

    largest: float
    p_value: float

    @property
    def finds_a_curve(self) -> bool:
        """Whether it does so at the 5% level."""
        return self.p_value < 0.05


class LineDoubt(NamedTuple):
    """Where the rows contradict a line: the name of the ``check``, the caution, its ``gist``, and any far ``rows``."""

    check: str
    notice: Notice
    gist: str
    rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class TwoMethods(Estimator):
    """A straight line between the true values behind two measurements."""

    family_name = "gaussian"
    family = GAUSSIAN
    errors = ()
    checks = ("linearity", "independence")
    has_scores = False
    feature = "two_methods"
    compares_methods = True
    has_exogenous_predictors = False
    measures = MappingProxyType({"rmse": "RMSE", "mae": "MAE"})

    def baseline(self) -> Estimator:
        return LeastSquares()

    def fit(self, dataset: Dataset) -> Fit:
        if not dataset.reader.design.formula.terms and columns_in(parse(dataset.spec.formula)[1]):
            # The null model of a line that was fitted, as its figure shows it.
            return LeastSquares().fit(dataset)
        start = self._least_squares(dataset)
        return start if start.exact else self.line_from(start)

    @abstractmethod
    def line_from(self, start: Fit) -> Fit:
        """This kind's line, given the least-squares fit of the same rows."""

    @abstractmethod
    def caveat(self, fit: Fit, new: str, old: str) -> str:
        """What a reader must know to take this line rightly, given the names of its outcome and predictor."""

    @abstractmethod
    def doubts(self, fit: Fit, slope_error: float) -> Iterator[LineDoubt]:
        """Where the rows contradict what the line assumes."""

    def linearity(self, fit: Fit) -> Cusum | None:
        """Its own test of a straight line, if it has one."""
        return None

    def _least_squares(self, dataset: Dataset) -> Fit:
        """The fit that counts the rows and gives the orthonormal columns, once the formula is known to be one line."""
        design = dataset.reader.design
        formula, title = design.formula, self.vocabulary(False).title
        if len(design.plan.names) != 2 or design.levels or formula.offsets or not formula.intercept:
            raise OptionError(
                f"{title} takes one numeric predictor and an intercept, as in new ~ old. For a line in each group, "
                "fit the groups one by one.",
                [BY_LEAST_SQUARES],
            )
        start = least_squares_start(self, dataset)
        if start.rank < 2:
            raise DataError(f"{design.plan.names[1]} has one value in every fitted row, so there is no line. Add rows.")
        # Of least squares' notices only that of an exact fit holds here.
        return replace(start, notices=start.notices[:1] if start.exact else ())


def pairs_of(rows: Rows) -> tuple[Floats, Floats]:
    """The predictor and the outcome."""
    return rows.block.matrix()[:, 1], rows.block.y


def with_line(start: Fit, intercept: float, slope: float, height: float) -> Fit:
    """The fit with another line. ``height`` is its value at the predictor's shift, less the outcome's shift."""
    solution, slopes = start.solution, np.array([height, slope])
    effects = solution.factor @ [height + solution.outcome_shift, slope]
    solution = replace(solution, estimates=np.array([intercept, slope]), slopes=slopes, effects=effects)
    squares = start.data().reduce(partial(_squared_residuals, solution), add)
    return replace(start, solution=replace(solution, ss_residual=squares, digits=min(solution.digits, 10)))


def orthonormal_covariance(fit: Fit, covariance: Floats) -> Floats:
    """The covariance (2, 2) of the line's height and slope, as that of the solution's effects."""
    factor = fit.solution.factor
    return factor @ covariance @ factor.T


def _squared_residuals(solution: Solution, rows: Rows) -> float:
    residuals, weights = solution.residuals(rows.block), rows.block.weights
    return float(residuals @ (residuals if weights is None else weights * residuals))
