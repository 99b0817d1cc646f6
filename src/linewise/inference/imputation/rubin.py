"""Rubin's rules: the covariance of estimates that are averaged over completed tables, and their degrees of freedom."""

import math
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance, quadratic_forms
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates
from linewise.inference.result import Result


@dataclass(frozen=True, kw_only=True)
class PooledCovariance(Covariance):
    """The mean covariance ``within`` the tables, plus that ``between`` their estimates times 1 + 1/m."""

    within: Covariance
    between: Floats
    tables: int

    @staticmethod
    def of(within: Covariance, between: Floats, tables: int) -> "PooledCovariance":
        """``within`` has a matrix, and finite degrees of freedom."""

        def total(part: Covariance) -> Covariance:
            assert part.matrix is not None
            return replace(part, matrix=part.matrix + (1 + 1 / tables) * between)

        whole = replace(total(within), floors=tuple(map(total, within.floors)))
        own = {name: getattr(whole, name) for name in Covariance.__dataclass_fields__}
        return PooledCovariance(**own, within=within, between=between, tables=tables)

    def shares(self, vectors: Floats) -> Floats:
        """The share λ of each combination's variance that is due to the missing values; ``vectors`` is (k, r)."""
        added = (1 + 1 / self.tables) * quadratic_forms(self.between, vectors)
        shares: Floats = np.maximum(added, 0) / np.maximum(self.variances(vectors), 1e-300)
        return shares

    def increase(self, directions: Floats) -> float:
        """The mean relative increase in variance along orthonormal ``directions`` (q, r)."""
        between = directions @ self.between @ directions.T
        ratios = [
            np.trace(np.linalg.lstsq(directions @ matrix @ directions.T, between)[0]) for matrix in self.within.matrices
        ]
        return (1 + 1 / self.tables) * min((r for r in map(float, ratios) if r > 0), default=0.0) / len(directions)


@dataclass(frozen=True)
class PooledEstimates(OrthonormalEstimates):
    """``complete`` are the same estimates as if no value had been missing, with the kind's own degrees of freedom."""

    covariance: PooledCovariance
    complete: OrthonormalEstimates

    @staticmethod
    def of(fit: Fit, covariance: PooledCovariance) -> "PooledEstimates":
        """The estimates of a pooled fit."""
        return PooledEstimates(fit.solution, covariance, fit.has_intercept, Result(fit, covariance.within).orthonormal)

    def along(self, values: Floats, vectors: Floats) -> Combined:
        errors = np.where(np.isnan(values), np.nan, np.sqrt(self.covariance.variances(vectors)))
        shares, complete = self.covariance.shares(vectors), self.complete.along(values, vectors).df
        return Combined(values, errors, _barnard_rubin(shares, shares**2 / (self.covariance.tables - 1), complete))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        """The test D1 of Li, Raghunathan and Rubin (1991), with Barnard and Rubin's allowance for a small sample."""
        complete, tested = self.complete.test_directions(directions, distances), len(directions)
        if math.isnan(complete.f):
            return complete
        increase = self.covariance.increase(directions)
        between = tested * (self.covariance.tables - 1)
        share = increase / (1 + increase)
        if tested == 1 or between <= 4:
            inverse = share**2 / (between * (1 + 1 / tested) / 2)
        else:
            inverse = increase**2 / (4 * increase**2 + (between - 4) * (increase + 1 - 2 / between) ** 2)
        f = complete.f / (1 + increase)
        df = float(_barnard_rubin(share, inverse, complete.df_residual))
        return JointTest.of(f, tested, df)


def _barnard_rubin(share: Floats | float, inverse: Floats | float, complete: Floats | float) -> Floats:
    """Barnard and Rubin's (1999) degrees of freedom. ``inverse`` is one over those that a large sample would have."""
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    return np.asarray(1 / (inverse + 1 / np.maximum(observed, 1e-300)))
