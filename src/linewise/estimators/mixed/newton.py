"""Newton's method over positive semi-definite matrices, where the minimum may lie on the boundary.

Each step takes new coordinates: a matrix is (UT)(UT)', with U its eigenvectors in falling order and T lower triangular.
T is free of bounds, a variance of zero is an ordinary minimum in it, and because the zeros come last, a point with no
slope and no negative curvature in T meets the Karush-Kuhn-Tucker conditions on the matrices.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from linewise.core.arrays import Floats, Ints

MOST_STEPS = 200
# Steps are in units of a group's own standard error. The last is shorter than this, and leaves about its square.
TOLERANCE = 1e-6
ROUGH_TOLERANCE = 2e-3
# In those units, a standard deviation below this is zero.
ZERO = 1e-4


class Point(Protocol):
    """A function's value, and its derivatives in the matrices' entries on and below the diagonal.

    ``scales`` has a matrix for each, whose inverse is a natural size for it. ``noise`` is the relative rounding error.
    """

    roots: Sequence[Floats]
    value: float
    noise: float

    def scales(self) -> list[Floats]: ...
    def gradient(self) -> Floats: ...
    def hessian(self, exact: bool) -> Floats: ...


P = TypeVar("P", bound=Point)


class NotConverged(Exception):
    """No minimum was reached. Its argument is the last point's ``noise``."""


class Minimum(NamedTuple, Generic[P]):
    """The minimum, and the point ``near`` it whose curvature was measured.

    ``spread`` (m, free) times its transpose is twice the inverse Hessian, with what lies on the boundary held there.
    """

    point: P
    near: P
    spread: Floats


def minimise(
    function: Callable[[Sequence[Floats]], P], start: P, rows: int, rough: bool = False, exact: bool = True
) -> Minimum[P]:
    """Descend from ``start``. ``function`` takes the matrices' roots, and its value is a sum over so many ``rows``.

    Unless ``exact``, the curvature is estimated until the last step.
    """
    point, tolerance = start, ROUGH_TOLERANCE if rough else TOLERANCE
    for taken in range(MOST_STEPS):
        chart = _Chart(point)
        step, spread = chart.step(exact)
        if not exact and (np.abs(step).max() < tolerance or taken > 10):
            exact = True
            step, spread = chart.step(exact)
        if np.abs(step).max() < max(tolerance, 30 * point.noise):
            return Minimum(function(chart.roots(step, ZERO)), point, spread)
        point = _descended(function, chart, step, point.value + 10 * rows * point.noise)
    raise NotConverged(point.noise)


def _descended(function: Callable[[Sequence[Floats]], P], chart: "_Chart", step: Floats, ceiling: float) -> P:
    """Halve the step until it gains a tenth of what its slope promises (Armijo's rule)."""
    for halvings in range(30):
        with suppress(np.linalg.LinAlgError):
            trial = function(chart.roots(step / 2**halvings))
            if trial.value <= ceiling + 0.1 * (chart.gradient @ step) / 2**halvings:
                return trial
    raise NotConverged(chart.point.noise)


@cache
def lower(width: int) -> tuple[Ints, Ints]:
    """The rows and the columns of the entries on and below a diagonal."""
    rows, columns = np.tril_indices(width)
    return rows, columns


class _Chart:
    """The coordinates about a point. Each row of T is measured in the natural size along its eigenvector."""

    def __init__(self, point: Point) -> None:
        self.point, gradient = point, point.gradient()
        self.jacobian, self.bending = np.zeros((2, len(gradient), len(gradient)))
        self.axes: list[tuple[Floats, Floats, slice]] = []
        start = 0
        for root, scale in zip(point.roots, point.scales(), strict=True):
            vectors, deviations, _ = np.linalg.svd(root)
            sizes = 1 / np.sqrt(np.maximum(((scale @ vectors) * vectors).sum(axis=0), 1e-100))
            axes, (rows, columns) = vectors * sizes, lower(len(root))
            span = slice(start, start + len(rows))
            start = span.stop
            self.axes.append((axes, deviations / sizes, span))
            moved, fixed = axes[:, rows], (vectors * deviations)[:, columns]
            self.jacobian[span, span] = moved[rows] * fixed[columns] + moved[columns] * fixed[rows]
            slopes = np.zeros_like(root)
            slopes[rows, columns] = gradient[span]
            slopes = axes.T @ (slopes + slopes.T) @ axes
            self.bending[span, span] = slopes[rows[:, None], rows] * (columns[:, None] == columns)
        self.gradient = gradient @ self.jacobian

    def step(self, exact: bool) -> tuple[Floats, Floats]:
        """Newton's step, which leads downhill under negative curvature too, and the ``spread`` of :class:`Minimum`."""
        hessian = self.jacobian.T @ self.point.hessian(exact) @ self.jacobian + self.bending
        if not np.isfinite(hessian).all():
            raise NotConverged(self.point.noise)
        curvatures, directions = np.linalg.eigh(hessian)
        slopes = self.gradient @ directions
        flat = max(1e-9, 100 * self.point.noise) * max(1.0, curvatures[-1])
        lengths = -slopes / np.maximum(np.abs(curvatures), flat)
        lengths[(np.abs(curvatures) < flat) & (np.abs(slopes) < flat)] = 0
        # A saddle has no slope to follow.
        saddle = (curvatures < -1000 * flat) & (np.abs(lengths) < 0.1)
        lengths[saddle] = np.copysign(0.1, lengths[saddle])
        step = directions @ lengths.clip(-1, 1)
        curved = curvatures > flat
        return step, self.jacobian @ directions[:, curved] * np.sqrt(2 / curvatures[curved])

    def roots(self, step: Floats, zero: float = 0.0) -> list[Floats]:
        """The matrices' roots after a step, without the columns of T that are shorter than ``zero``."""
        roots = []
        for axes, deviations, span in self.axes:
            triangle = np.diag(deviations)
            triangle[lower(len(axes))] += step[span]
            roots.append(axes @ (triangle * (np.square(triangle).sum(axis=0) >= zero**2)))
        return roots
