"""`Estimates` whose tests have Satterthwaite's degrees of freedom, as in lmerTest (Kuznetsova et al. 2017)."""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.effects import Uncertainty
from linewise.inference.covariance.covariance import Covariance, quadratic_forms
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.mixed.variances import require_random
from linewise.inference.orthonormal import OrthonormalEstimates, in_orthonormal_columns


@dataclass(frozen=True)
class MixedEstimates(OrthonormalEstimates):
    """``relative`` (r, r) is the covariance over σ². ``units`` (p,) has the size of each column's term."""

    relative: Floats
    uncertainty: Uncertainty
    units: Floats

    @staticmethod
    def of(fit: Fit, covariance: Covariance) -> "MixedEstimates":
        """The estimates of a mixed fit."""
        random, solution = require_random(fit), fit.solution
        assert covariance.matrix is not None
        relative = covariance.matrix / covariance.dispersion
        units = np.ones(len(solution.kept))
        sizes = np.linalg.norm(solution.factor, axis=0) / solution.weight**0.5
        for plan in fit.design.plan.terms:
            if plan.numerics:
                units[plan.columns] = sizes[plan.columns].max() or 1
        return MixedEstimates(solution, covariance, fit.has_intercept, relative, random.uncertainty, units)

    def along(self, values: Floats, vectors: Floats) -> Combined:
        variances = self.relative_variances(vectors)
        errors = np.where(np.isnan(values), np.nan, np.sqrt(self.covariance.dispersion * variances))
        return Combined(values, errors, self.degrees(vectors))

    def relative_variances(self, vectors: Floats) -> Floats:
        """The variance of each combination (k, r) of the effects, over σ²."""
        return quadratic_forms(self.relative, vectors)

    def changes(self, vectors: Floats) -> Floats:
        """Shape (f, k): how the combinations' variances over σ² move along each direction of ``uncertainty``."""
        return np.reshape(
            [quadratic_forms(matrix, vectors) for matrix in self.uncertainty.covariance], (-1, len(vectors))
        )

    def degrees(self, vectors: Floats) -> Floats:
        """The degrees of freedom of each combination (k, r) of the effects."""
        variances = self.relative_variances(vectors)
        return self.uncertainty.degrees(self.changes(vectors) / np.where(variances > 0, variances, np.inf))

    def test(self, rows: Floats, null: Floats | float = 0.0, reduced: bool = False) -> JointTest:
        """The degrees of freedom rest on the rows' principal axes. Scaling them first keeps the units out of that."""
        values, vectors = in_orthonormal_columns(self.solution, self.intercept, rows, reduced)
        if np.isnan(values).any() or not len(rows):
            return JointTest(np.nan, len(values), np.nan, np.nan)
        leading = (np.abs(rows / self.units) > 1e-9 * np.abs(rows / self.units).max(axis=1, keepdims=True)).argmax(1)
        scales, root = self.units[leading], np.linalg.cholesky(self.relative)
        axes, sizes, _ = np.linalg.svd(scales[:, None] * vectors @ root, full_matrices=False)
        independent = axes.T * scales / sizes[:, None]
        f = super().test(rows, null, reduced).f
        return _joint(f, self.degrees(independent @ vectors))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        test = super().test_directions(directions, distances)
        if np.isnan(test.f):
            return test
        independent = np.linalg.solve(np.linalg.cholesky(directions @ self.relative @ directions.T), directions)
        return _joint(test.f, self.degrees(independent))


def _joint(f: float, degrees: Floats) -> JointTest:
    """F with the mean of the sum of independent squared t statistics with these degrees (Fai and Cornelius 1996)."""
    if degrees.min() > 2:
        df = 2 + 1 / float(np.mean(1 / (degrees - 2)))
    else:
        df = float(degrees.mean()) if np.ptp(degrees) < 1e-6 else 2.0
    return JointTest.of(f, len(degrees), df)
