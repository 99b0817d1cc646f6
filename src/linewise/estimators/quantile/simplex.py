"""The exact minimum of the check loss for rows in memory, by the simplex method with long steps.

As in Barrodale and Roberts (1973), a vertex is a fit through r rows. A step lets one of them go, and moves along that
edge for as long as the loss falls, past any number of other rows.

Ties would let the steps cycle. So each outcome has an infinitely small ``jitter``, which puts a row that lies on the
fit on one side of it, and changes no number (Charnes's perturbation). Rows that miss a fit by about
the tolerance for ties count as tied at one vertex and not at the next. Where that stalls the steps, the tolerance is
widened until it takes them all in.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.errors import DataError

# A residual this small, beside the outcomes that it comes from, is rounding.
TIE = 2e-13
# Sorts a jitter before every real residual.
_INFINITESIMAL = 1e-150
# A slope of the loss this small, beside the largest possible one, is rounding.
_FLAT = 1e-13
# Steps between two fresh factorisations, per coefficient, and the most factorisations.
_STEPS, _ROUNDS = 20, 50
# Each round after the first few widens the tolerance for ties tenfold, up to the second number of times.
_PLAIN_ROUNDS, _MOST_WIDENINGS = 2, 6
_NO_ROW = -1
_UNSETTLED = (
    "The quantile fit does not settle, because rounding hides which way its loss falls. Leave out predictors that "
    "nearly follow from others, or rows whose weights or values are extreme."
)


class Unbounded(DataError):
    """The loss has no minimum: the held rows cannot balance the score of the others, or rounding hides it."""

    def __init__(self, message: str = _UNSETTLED) -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Points:
    """m rows: ``x`` of shape (m, r), a NumPy array or a sparse one by rows, and the rest of shape (m,)."""

    x: Any
    y: Floats
    weights: Floats
    jitter: Floats

    def __len__(self) -> int:
        return len(self.y)

    def dense(self, rows: Ints) -> Floats:
        """Some rows of ``x`` as a NumPy array."""
        part: Floats = self.x[rows] if isinstance(self.x, np.ndarray) else self.x[rows].toarray()
        return part

    def products(self, weights: Floats) -> Floats:
        """X'WX, shape (r, r)."""
        result = self.x.T @ (self.x * weights[:, None])
        matrix: Floats = result if isinstance(result, np.ndarray) else result.toarray()
        return matrix

    def inverse_products(self, weights: Floats) -> Floats:
        """The inverse of X'WX."""
        return np.asarray(np.linalg.inv(self.products(weights)), dtype=np.float64)

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """x'Mx for each row, shape (m,)."""
        x, forms = self.x, np.zeros(len(self))
        if isinstance(x, np.ndarray):
            forms += np.einsum("ij,ji->i", x, matrix @ x.T)
            return forms
        # The first, second, ... entry of every row, as its column and its value; zero where a row has fewer.
        places = (x.indptr[:-1] + at for at in range(np.diff(x.indptr).max()))
        entries = [
            (x.indices.take(at, mode="clip"), x.data.take(at, mode="clip") * (at < x.indptr[1:])) for at in places
        ]
        for columns, values in entries:
            forms += values * sum(matrix[columns, others] * factors for others, factors in entries)
        return forms

    def reweighted(self, factors: Floats) -> "Points":
        """The same rows with their weights times ``factors``."""
        return replace(self, weights=self.weights * factors)


@dataclass(frozen=True)
class Vertex:
    """The fit through the rows ``basis``. ``jitter`` has the fit of their jitter.

    Ties are judged against ``size``, which is their largest |y| unless the tolerance was widened.
    """

    coefficients: Floats
    jitter: Floats
    size: float
    basis: Ints

    def residuals(self, y: Floats, fitted: Floats) -> Floats:
        """``y - fitted``, and exactly zero where that is only rounding."""
        return _without_rounding(y - fitted, y, self.size)


def sides(residuals: Floats, jitter: Floats) -> Floats:
    """The residuals, with the infinitely small residual of the jitter in place of each zero."""
    return np.where(residuals == 0, _INFINITESIMAL * jitter, residuals)


def _without_rounding(residuals: Floats, y: Floats, size: float) -> Floats:
    residuals[np.abs(residuals) <= TIE * (np.abs(y) + size)] = 0
    return residuals


class Simplex:
    """Minimises Σ wᵢ ρ(yᵢ - xᵢ'β) - s'β, where ρ(u) = u (quantile - [u < 0]), and X'WX is near the identity.

    s is ``outside_score``: the sum of wᵢ (quantile - [residual < 0]) xᵢ over the rows that are not held.
    Of several minimisers it takes the one with the least ``tie_break``'β. It starts at ``start``: from its rows if it
    is ``warm``, which needs the same points, and otherwise with each coefficient held by no row.
    """

    def __init__(
        self,
        points: Points,
        quantile: float,
        tie_break: Floats,
        start: Vertex | None = None,
        outside_score: Floats | float = 0.0,
        warm: bool = False,
    ) -> None:
        self.points, self.quantile, self.tie_break, self.outside_score = points, quantile, tie_break, outside_score
        zeros, unheld = np.zeros(len(tie_break)), np.full(len(tie_break), _NO_ROW)
        self.vertex = start or Vertex(zeros, zeros, 0.0, unheld)
        self.basis = self.vertex.basis.copy() if warm else unheld
        self.flat = _FLAT * float(np.sqrt(points.weights.sum() + np.sum(np.square(outside_score))))
        self.widenings, self._least_size = 0, 0.0
        self._factorise()

    def solve(self) -> Vertex:
        """The minimiser. Steps gather rounding, so it must hold again under a fresh factorisation."""
        for column in reversed(np.flatnonzero(self.basis == _NO_ROW).tolist()):
            slope = -float(self.edges[column] @ self._gradient())
            sign = 1 if slope < 0 else -1
            # Where the loss is flat, only one of the two ways need have a row.
            if not (self._step(column, sign, -abs(slope)) or self._step(column, -sign, 0.0)):
                raise Unbounded
        for finished in range(_ROUNDS):
            if finished >= _PLAIN_ROUNDS and self.widenings < _MOST_WIDENINGS:
                self._widen_ties()
            steps = 0
            while steps < _STEPS * len(self.basis) and (edge := self._steepest()):
                if not self._step(*edge):
                    raise Unbounded
                steps += 1
            self._factorise()
            if self._steepest() is None:
                return self.vertex
        raise Unbounded

    def is_unique(self) -> bool:
        """After :meth:`solve`: whether every other fit has a larger loss.

        Another minimiser lies along a mix of the flat edges that takes no tied row to the other side of the fit.
        """
        slopes, lengths = self._slopes()
        ways, columns = np.nonzero(slopes <= self.flat * lengths)
        if not len(columns):
            return True
        tied = np.flatnonzero(self.residuals == 0)
        moves = self.points.x[tied] @ (self.edges[columns].T * (1 - 2 * ways))
        crossings = np.where(np.abs(moves) < 1e-9, 0, moves) * np.sign(self.jitter[tied])[:, None]
        if (crossings <= 0).all(axis=0).any():
            return False
        mix = scipy.optimize.linprog(-np.ones(len(columns)), crossings, np.zeros(len(tied)), bounds=(0, 1))
        return bool(mix.fun > -0.5)

    def _widen_ties(self) -> None:
        sizes = np.abs(self.points.y)
        typical = float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0
        self._least_size = 10 * max(self.vertex.size, typical)
        self.widenings += 1
        self._factorise()

    def _factorise(self) -> None:
        """Row j of ``edges`` raises the fit by 1 at basis row j, and leaves it at the others."""
        points, basis = self.points, self.basis
        if basis[0] == _NO_ROW:
            self.edges: Floats = np.eye(len(basis))
        else:
            rows, y = points.dense(basis), points.y[basis]
            inverse = np.linalg.inv(rows)
            coefficients = inverse @ y
            coefficients += inverse @ (y - rows @ coefficients)
            size = max(float(np.abs(y).max()), self._least_size)
            self.vertex = Vertex(coefficients, inverse @ points.jitter[basis], size, basis.copy())
            self.edges = np.array(inverse.T, dtype=np.float64, order="C")
        self.size = self.vertex.size
        self.residuals = self.vertex.residuals(points.y, points.x @ self.vertex.coefficients)
        self.jitter = points.jitter - points.x @ self.vertex.jitter
        self._place_rows()

    def _place_rows(self) -> None:
        # An infinite residual keeps a basis row out of every search.
        self.held = self.basis[self.basis != _NO_ROW]
        self.residuals[self.held] = np.inf
        self.sides = self.residuals if self.residuals.all() else sides(self.residuals, self.jitter)

    def _gradient(self) -> Floats:
        """How fast the loss of the rows outside the basis falls with each coefficient."""
        scores = (self.quantile - (self.sides < 0)) * self.points.weights
        scores[self.held] = 0
        gradient: Floats = scores @ self.points.x + self.outside_score
        return gradient

    def _slopes(self) -> tuple[Floats, Floats]:
        """The slope of the loss up and down each edge, shape (2, r), and the edges' lengths."""
        gains, own = self.edges @ self._gradient(), self.points.weights[self.basis]
        slopes = np.array([(1 - self.quantile) * own - gains, self.quantile * own + gains])
        return slopes, np.sqrt(np.einsum("ij,ij->i", self.edges, self.edges))

    def _steepest(self) -> tuple[int, int, float] | None:
        """The edge to follow, its direction, and the loss's slope along it; None at the minimum."""
        slopes, lengths = self._slopes()
        rates = slopes / lengths
        way, column = divmod(int(rates.argmin()), len(lengths))
        if rates[way, column] < -self.flat:
            return column, 1 - 2 * way, float(slopes[way, column])
        if rates[way, column] > self.flat:
            return None
        # Along a flat edge, go on only where that lowers the tie-break.
        tie_rates = np.array([[1], [-1]]) * (self.edges @ self.tie_break) / lengths
        leaning = np.where(rates <= self.flat, tie_rates, 0)
        way, column = divmod(int(leaning.argmin()), len(lengths))
        return (column, 1 - 2 * way, 0.0) if leaning[way, column] < -1e-10 else None

    def _step(self, column: int, sign: int, slope: float) -> bool:
        """Follow an edge to the row where the loss stops falling. False if there is no such row."""
        points, edge = self.points, self.edges[column]
        moves = points.x @ (sign * edge)
        row = self._turning_row(moves, -slope - self.flat * float(np.sqrt(edge @ edge)))
        if row is None:
            return False
        if (leaving := self.basis[column]) != _NO_ROW:
            self.residuals[leaving] = self.jitter[leaving] = 0
        self.size = max(self.size, abs(float(points.y[row])))
        self.jitter -= self.jitter[row] / moves[row] * moves
        if distance := self.residuals[row] / moves[row]:
            self.residuals = _without_rounding(self.residuals - distance * moves, points.y, self.size)
        shares = self.edges @ points.dense(np.array([row]))[0]
        edge = edge / shares[column]
        changed = np.flatnonzero(shares)
        self.edges[changed] -= shares[changed, None] * edge
        self.edges[column], self.basis[column] = edge, row
        self._place_rows()
        return True

    def _turning_row(self, moves: Floats, descent: float) -> int | None:
        """The row at which the loss stops falling along an edge that moves each fitted value by ``moves`` (m,).

        The loss falls at the rate ``descent``, less weight times move for each row passed: a weighted quantile.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            nearness = moves / self.sides
        sizes = np.abs(moves)
        ahead: Mask = (nearness > 0) & (sizes > 1e-10 * sizes.max())
        rows = np.flatnonzero(ahead)
        distances, gains = -nearness[rows], (sizes * self.points.weights)[rows]
        count = 32 + int(3 * max(descent, 0) * len(rows) / (gains.sum() or 1))
        while True:
            nearest: Array = np.argpartition(distances, count)[:count] if count < len(rows) else np.arange(len(rows))
            nearest = nearest[distances[nearest].argsort()]
            turn = int(gains[nearest].cumsum().searchsorted(descent))
            if turn < len(nearest):
                return int(rows[nearest[turn]])
            if count >= len(rows):
                return None
            count *= 8
