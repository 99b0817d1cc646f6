"""`Estimates` in a solution's orthonormal columns, where offsets, units and correlated predictors cost no digits."""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.lazy import lazy
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.estimates import Combined, Estimates, JointTest
from linewise.solver.solution import Solution


@dataclass(frozen=True)
class OrthonormalEstimates(Estimates):
    """A combination c of the coefficients is ``(c - shift) @ basis`` times the effects, whose covariance is given."""

    solution: Solution
    covariance: Covariance
    intercept: bool

    @lazy
    def coefficients(self) -> Combined:
        solution = self.solution
        return self.along(np.where(solution.kept, solution.estimates, np.nan), solution.root)

    def combine(self, rows: Floats, reduced: bool = False) -> Combined:
        return self.along(*in_orthonormal_columns(self.solution, self.intercept, rows, reduced))

    def correlation(self, rows: Floats) -> Floats:
        return self.covariance.correlation(in_orthonormal_columns(self.solution, self.intercept, rows)[1])

    def test(self, rows: Floats, null: Floats | float = 0.0, reduced: bool = False) -> JointTest:
        values, vectors = in_orthonormal_columns(self.solution, self.intercept, rows, reduced)
        if np.isnan(values).any() or np.isnan(self.covariance.dispersion):
            return JointTest(np.nan, len(values), np.nan, np.nan)
        directions, triangle = np.linalg.qr(vectors.T)
        return self.test_directions(directions.T, np.linalg.solve(triangle.T, values - null))

    def along(self, values: Floats, vectors: Floats) -> Combined:
        """Combinations with these values and orthonormal ``vectors`` of shape (k, r)."""
        errors = np.where(np.isnan(values), np.nan, np.sqrt(self.covariance.variances(vectors)))
        return Combined(values, errors, self.covariance.degrees(vectors, ~np.isnan(errors)))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        """Test that the effects along orthonormal ``directions`` (q, r) are zero, or that ``distances`` are."""
        distances = directions @ self.solution.effects if distances is None else distances
        return self.covariance.wald(directions, distances)

    def test_by_statistic(self, direction: Floats, distance: Floats | None) -> JointTest:
        """The test along one ``direction`` (1, r) that agrees with its interval, where that is not symmetric."""
        value = direction @ self.solution.effects
        combined = self.along(value, direction)
        statistic = combined.statistics(0.0 if distance is None else value - distance)[0]
        return JointTest.of(float(statistic**2), 1, float(np.min(combined.df)))


def in_orthonormal_columns(
    solution: Solution, intercept: bool, rows: Floats, reduced: bool = False
) -> tuple[Floats, Floats]:
    """The values (k,) of the combinations ``rows @ coefficients``, and their orthonormal vectors (k, r)."""
    constant = rows[:, 0] if intercept else np.zeros(len(rows))
    shifted = rows - constant[:, None] * solution.shift
    values = shifted @ solution.slopes + constant * solution.outcome_shift
    vectors = shifted @ solution.basis
    if not solution.full_rank and not reduced:
        reach = np.abs(constant) + np.linalg.norm(vectors, axis=1) * np.sqrt(solution.weight)
        values[~determined(solution, shifted @ solution.dependencies, reach)] = np.nan
    return values, vectors


def determined(solution: Solution, departures: Floats, reach: Floats) -> Mask:
    """Which rows keep the exact relations among the aliased columns; ``departures`` has shape (k, aliased).

    A relation is known to within its columns' rounding, times how far a row reaches beyond a typical one.
    """
    spreads = np.linalg.norm(solution.factor, axis=0) / np.sqrt(solution.weight)
    arithmetic = 1e-13 * np.sqrt(solution.inflation)
    column_noise = arithmetic * spreads + 4 * solution.rounding * (spreads + np.abs(solution.shift))
    noise = column_noise @ np.abs(solution.dependencies)
    result: Mask = np.all(np.abs(departures) <= reach[:, None] * noise, axis=1)
    return result
