"""Minus twice the log-likelihood, up to a constant, of many subsets of the columns at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.solver.shrinkage.standardised import DenseRows, FromRows, Standardised

# Added to the diagonal of standardised cross-products, so that a subset with aliased columns can be factorised too.
DAMPING = 1e-12
# A pivot below this is the damping's alone, and its column is aliased.
_ALIASED = 1e-9
_BATCH_CELLS = 2**19
_MOST_STEPS = 60
# A fit ends where its next step promises less than this. The promise is then added, which leaves about its square.
_SETTLED = 1e-3

# From linear predictors and outcomes: the weighted log-likelihood, and each row's score and information.
Derivatives = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]


class Quadratic(NamedTuple):
    """The misfit about the fit of all the columns: moving the coefficients by d adds ``d @ curvature @ d / unit``."""

    coefficients: Floats
    curvature: Floats
    unit: float


class Misfits(ABC):
    """``size`` columns and ``count`` rows. Any intercept is in every subset, and is none of the columns."""

    def __init__(self, problem: Standardised) -> None:
        self.size, self.count = len(problem.target), problem.count
        # Subsets of unequal sizes are padded with a column of zeros. The outcome comes last.
        self._products = np.zeros((self.size + 2, self.size + 2))
        self._products[: self.size, : self.size] = problem.gram
        self._products[-1, : self.size] = self._products[: self.size, -1] = problem.target / np.sqrt(problem.total or 1)
        self._products[-1, -1] = 1

    def __call__(self, subsets: Mask) -> tuple[Floats, Ints]:
        """The misfits and the ranks of subsets, shape (B, size), in batches of like sizes."""
        sizes = subsets.sum(axis=1)
        order, width = np.argsort(sizes), int(sizes.max())
        step = max(1, _BATCH_CELLS // self.cells(width))
        misfits, ranks = np.empty(len(subsets)), np.empty(len(subsets), dtype=np.intp)
        for start in range(0, len(subsets), step):
            batch = order[start : start + step]
            columns = np.sort(np.where(subsets[batch], np.arange(self.size), self.size), axis=1)[:, : sizes[batch[-1]]]
            places = np.column_stack([columns, np.full(len(batch), self.size + 1)])
            products = self._products[places[:, :, None], places[:, None, :]]
            factors = np.linalg.cholesky(products + DAMPING * np.eye(places.shape[1]))
            pivots = np.square(factors.diagonal(axis1=1, axis2=2))
            ranks[batch] = np.count_nonzero(pivots[:, :-1] > _ALIASED, axis=1)
            misfits[batch] = self._misfits(columns, pivots[:, -1])
        return misfits, ranks

    @abstractmethod
    def cells(self, width: int) -> int:
        """How many numbers the fit of so many columns works on, which is roughly its cost."""

    @abstractmethod
    def quadratic(self) -> Quadratic:
        """The fit of all the columns, which needs more rows than those."""

    @abstractmethod
    def _misfits(self, columns: Ints, unexplained: Floats) -> Floats:
        """For padded ``columns`` (B, m), of which least squares leaves these shares of the outcome unexplained."""


class SquaresMisfits(Misfits):
    """Least squares, with n ``observations``: n log RSS."""

    def __init__(self, problem: Standardised, observations: float) -> None:
        super().__init__(problem)
        self._observations = observations

    def cells(self, width: int) -> int:
        return (width + 4) ** 2

    def quadratic(self) -> Quadratic:
        curvature, target = self._products[:-2, :-2] + DAMPING * np.eye(self.size), self._products[-1, :-2]
        coefficients = np.linalg.solve(curvature, target).astype(np.float64)
        variance = max(1 - float(target @ coefficients), _ALIASED) / max(self._observations - self.size - 1, 1)
        return Quadratic(coefficients, curvature, variance)

    def _misfits(self, columns: Ints, unexplained: Floats) -> Floats:
        # Exact fits tie, whatever their rounding, so that the smallest wins.
        return self._observations * np.log(np.maximum(unexplained, 100 * DAMPING))


class LikelihoodMisfits(Misfits):
    """A generalised linear model, by Newton's method for a whole batch at a time. ``level`` starts its intercept."""

    def __init__(
        self, rows: DenseRows, problem: FromRows, intercept: bool, derivatives: Derivatives, level: float
    ) -> None:
        super().__init__(problem)
        self._rows, self._derivatives = rows, derivatives
        # The standardised columns, the padding, and the intercept.
        self._columns = np.zeros((self.size + 2, self.count))
        self._columns[:-2] = problem.rooted.T / np.sqrt(rows.weights / problem.weight)
        self._columns[-1] = intercept
        self._damping = 1e-10 * problem.weight
        self._level = level
        self._level = float(self._fitted(np.empty((1, 0), dtype=np.intp))[1][0, -1])

    def cells(self, width: int) -> int:
        return (width + 8) * self.count

    def quadratic(self) -> Quadratic:
        coefficients = self._fitted(np.arange(self.size)[None])[1][0]
        columns = np.delete(self._columns, -2, axis=0)
        information = self._derivatives(coefficients @ columns + self._rows.offset, self._rows.y)[2]
        curvature = (columns * (information * self._rows.weights)) @ columns.T + self._damping * np.eye(len(columns))
        # The intercept follows the other coefficients.
        rest = curvature[:-1, :-1] - np.outer(curvature[-1, :-1], curvature[-1, :-1]) / curvature[-1, -1]
        scale = float(rest.diagonal().max())
        return Quadratic(coefficients[:-1], rest / scale, 1 / scale)

    def _misfits(self, columns: Ints, unexplained: Floats) -> Floats:
        return self._fitted(columns)[0]

    @np.errstate(all="ignore")
    def _fitted(self, places: Ints) -> tuple[Floats, Floats]:
        """The misfits (B,), and the coefficients (B, m + 1) with the intercept last. Bad steps are halved."""
        _, y, weights, offset = self._rows
        x = self._columns[np.column_stack([places, np.full(len(places), -1)])]
        best, promised, going = np.full(len(x), np.inf), np.zeros(len(x)), np.arange(len(x))
        current, step = np.zeros((2, *x.shape[:2]))
        current[:, -1] = self._level
        for _ in range(_MOST_STEPS):
            trial = current[going] + step[going]
            kernel, score, information = self._derivatives((trial[:, None] @ x)[:, 0] + offset, y)
            misfits = -2 * kernel
            better = misfits <= best[going]
            curvature = (x * (information * weights)[:, None]) @ x.transpose(0, 2, 1)
            curvature[~better] = 0
            gradient = x @ (score * weights)[:, :, None]
            newton = np.linalg.solve(curvature + self._damping * np.eye(x.shape[1]), gradient)
            moved = going[better]
            step[going] /= 2
            current[moved], step[moved], best[moved] = trial[better], newton[better, :, 0], misfits[better]
            promised[moved] = (gradient * newton).sum(axis=(1, 2))[better]
            if not (unsettled := promised[going] > _SETTLED).any():
                break
            if not unsettled.all():
                going, x = going[unsettled], x[unsettled]
        return best - np.minimum(promised, _SETTLED), current
