"""The logistic likelihood with Jeffreys' penalty, half the logarithm of the information's determinant (Firth 1993).

Its maximum and its profiles (Heinze and Schemper 2002) are found in the orthonormal columns of some solution, as
changes from that solution's effects. Each evaluation takes two passes: the leverages need the whole information.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.lazy import lazy
from linewise.estimators.capabilities import Profile
from linewise.estimators.families import BINOMIAL
from linewise.estimators.glm.separation import Diverged
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.solution import Solution

# Up to this many rows times coefficients, the rows' coordinates are kept between passes.
_HELD_CELLS = 2**22
_MOST_STEPS = 500
_REMEMBERED_STEPS = 8
# Twice the gain that a further step promises. A profile needs only the value at its maximum, and so fewer digits.
_SETTLED, _SETTLED_VALUE = 1e-20, 1e-11
# Far from the maximum, where every outcome is all but certain, the curvature vanishes and would give no step.
_LEAST_CURVATURE = 1e-12
# In standard errors, or as a share of the distance already come.
_LONGEST_STEP = 2.0


class _Piece(NamedTuple):
    """Some rows: their orthonormal coordinates (r, rows), linear predictor, outcome and weights."""

    coordinates: Floats
    linear: Floats
    y: Floats
    weights: Floats | float


class PenalisedPoint(NamedTuple):
    """The penalised likelihood at a ``change`` (r,) of the effects.

    ``whitener`` (r, r) takes a row's coordinates to those in which the information is the identity. ``curvature``
    approximates minus the Hessian by the information of the data with half an event and half a non-event added to
    each row for each unit of its leverage.
    """

    change: Floats
    value: float
    kernel: float
    whitener: Floats
    gradient: Floats
    curvature: Floats


@dataclass(frozen=True)
class PenalisedLikelihood(Profile):
    """The penalised likelihood of a dataset, about a solution. As a ``Profile``, that solution is its maximum.

    Where the outcomes are ``separated`` it can have several ridges, so a profile is also climbed from a second start.
    """

    dataset: Dataset
    solution: Solution
    separated: bool = False

    @lazy
    def origin(self) -> PenalisedPoint:
        """The point of the solution itself."""
        point = self.at(np.zeros(self.solution.rank), -math.inf)
        assert point is not None
        return point

    def at(self, change: Floats, floor: float) -> PenalisedPoint | None:
        """The point at a change; None where its value is not above ``floor``, which saves the second pass."""
        sums = self._summed(partial(_information, change))
        values, vectors = np.linalg.eigh(sums[1:])
        if not values[0] > 1e-14 * values[-1] > 0:
            return None
        kernel = float(sums[0, 0])
        value = kernel + float(np.log(values).sum()) / 2
        if not value > floor:
            return None
        whitener = (vectors / np.sqrt(values)).T
        adjusted = self._summed(partial(_adjusted, change, whitener))
        curvature = adjusted[1:] + _LEAST_CURVATURE * np.eye(len(change))
        return PenalisedPoint(change, value, kernel, whitener, adjusted[0], curvature)

    def maximum(self, point: PenalisedPoint, free: Floats, settled: float = _SETTLED) -> PenalisedPoint:
        """Climb from a point along the orthonormal ``free`` directions (k, r), by a quasi-Newton method."""
        secants: list[tuple[Floats, Floats]] = []
        for _ in range(_MOST_STEPS):
            gradient, curvature = free @ point.gradient, free @ point.curvature @ free.T
            for moved, turned in secants[-_REMEMBERED_STEPS:]:
                expected = curvature @ moved
                curvature += np.outer(turned, turned) / (turned @ moved)
                curvature -= np.outer(expected, expected) / (expected @ moved)
            step = np.asarray(np.linalg.solve(curvature, gradient), dtype=np.float64)
            if step @ gradient < settled:
                return point
            longest = _LONGEST_STEP * max(1.0, float(np.linalg.norm(point.change)))
            step /= max(1.0, float(np.linalg.norm(step)) / longest)
            floor = point.value - 1e-13 * max(1.0, abs(point.value))
            while (higher := self.at(point.change + step @ free, floor)) is None:
                step, secants = step / 2, []
                if step @ gradient < settled:
                    return point
            turned = gradient - free @ higher.gradient
            # The penalty is not concave everywhere, and only a concave stretch may correct the curvature.
            secants = [*secants, (step, turned)] if turned @ step > 0 else []
            point = higher
        raise Diverged("Firth's fit did not converge. Look for extreme values of the predictors, or use fewer of them.")

    def constrained(self, directions: Floats, changes: Floats, start: PenalisedPoint) -> PenalisedPoint:
        """The maximum where the effects along ``directions`` (q, r) have these changes, approached from ``start``."""
        free = np.linalg.qr(directions.T, mode="complete")[0][:, len(directions) :].T
        point, share = start, 1.0
        for _ in range(_MOST_STEPS):
            # The other effects follow as a quadratic with this curvature would have them.
            along = np.linalg.solve(point.curvature, directions.T)
            step = along @ np.linalg.solve(directions @ along, changes - directions @ point.change)
            moved = self.at(point.change + share * step, -math.inf)
            if moved is None:
                share /= 2
                continue
            point = self.maximum(moved, free, _SETTLED_VALUE)
            if share == 1:
                return point
            share = min(1.0, 2 * share)
        raise Diverged("The penalised likelihood cannot be computed so far from its maximum. Test a nearer value.")

    def _highest(self, directions: Floats, changes: Floats, start: PenalisedPoint) -> PenalisedPoint:
        """The constrained maximum; with separated outcomes, also approached with every other coefficient at zero."""
        point = self.constrained(directions, changes, start)
        if not self.separated:
            return point
        effects, factor = self.solution.effects, self.solution.factor
        along = factor @ np.linalg.pinv(directions @ factor)
        plain = self.at(along @ (changes + directions @ effects) - effects, -math.inf)
        other = point if plain is None else self.constrained(directions, changes, plain)
        return other if other.value > point.value else point

    def ratio(self, directions: Floats, changes: Floats) -> float:
        return max(0.0, 2 * (self.origin.value - self._highest(directions, changes, self.origin).value))

    def reach(self, direction: Floats, critical: float) -> float:
        # Newton's method on the root of the ratio, which is nearly straight, kept within a bracket.
        point, low, high, distance = self.origin, 0.0, math.inf, critical
        for _ in range(_MOST_STEPS):
            point = self._highest(direction[None], np.array([distance]), point)
            root = math.sqrt(max(2 * (self.origin.value - point.value), 1e-300))
            low, high = (distance, high) if root < critical else (low, distance)
            step = (critical - root) * root / max(-float(direction @ point.gradient), 1e-300)
            if abs(step) < 1e-5 * distance or high - low < 1e-8 * distance:
                return min(max(distance + step, low), high)
            distance = min(distance + step, 2 * distance)
            distance = distance if low < distance < high else (low + high) / 2
        return math.nan

    @lazy
    def _held(self) -> list[_Piece] | None:
        small = self.solution.count * self.solution.rank <= _HELD_CELLS
        return list(self.dataset.map(partial(_piece, self.solution))) if small else None

    def _summed(self, function: Callable[[_Piece], Floats]) -> Floats:
        solution = self.solution
        if self._held is None:
            return self.dataset.reduce(lambda rows: function(_piece(solution, rows)), add)
        return sum(map(function, self._held[1:]), function(self._held[0]))


def adjusted_residuals(y: Floats, mean: Floats, variance: Floats, whitened: Floats) -> tuple[Floats, Floats]:
    """Per trial: the residual of Firth's modified score, and the leverage. ``whitened`` has shape (..., r, rows)."""
    leverage = variance * np.einsum("...ij,...ij->...j", whitened, whitened)
    return y - mean + leverage * (0.5 - mean), leverage


def _piece(solution: Solution, rows: Rows) -> _Piece:
    block = rows.block
    return _Piece(
        solution.coordinates(block), solution.linear(block), block.y, 1.0 if block.weights is None else block.weights
    )


def _information(change: Floats, piece: _Piece) -> Floats:
    """A row filled with the kernel's sum, above the information; shape (r + 1, r)."""
    _, _, variance, kernel = BINOMIAL.evaluate(piece.linear + change @ piece.coordinates, piece.y)
    information = (piece.coordinates * (variance * piece.weights)) @ piece.coordinates.T
    return np.vstack([np.full(len(change), (kernel * piece.weights).sum()), information])


def _adjusted(change: Floats, whitener: Floats, piece: _Piece) -> Floats:
    """The gradient above the curvature; shape (r + 1, r)."""
    mean, _, variance, _ = BINOMIAL.evaluate(piece.linear + change @ piece.coordinates, piece.y)
    residuals, leverage = adjusted_residuals(piece.y, mean, variance, whitener @ piece.coordinates)
    curvature = (piece.coordinates * (variance * (1 + leverage) * piece.weights)) @ piece.coordinates.T
    return np.vstack([piece.coordinates @ (residuals * piece.weights), curvature])
