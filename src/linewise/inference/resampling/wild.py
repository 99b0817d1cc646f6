"""The wild cluster bootstrap of t, with the null imposed (Cameron, Gelbach and Miller 2008).

Each cluster's residuals under the null are multiplied by a random weight. That keeps the design as it is, so it holds
its level with few clusters, where resampling whole clusters does not. Beyond least squares the weights multiply the
scores (Kline and Santos 2012).
"""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.tables import Table
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.sandwich import scores_by_group
from linewise.inference.result import Result
from linewise.solver.bisection import bisected

# Webb's (2023) six weights give enough distinct samples from as few as five clusters.
_WEIGHTS = np.sqrt([0.5, 1, 1.5] * 2) * np.repeat([-1, 1], 3)
_BATCH_CELLS = 2**20
# A limit that lies more standard errors away than 2 to this power is taken not to exist.
_MOST_DOUBLINGS = 12
_BISECTIONS = 40


@dataclass(frozen=True)
class _Resamples:
    """One coefficient's resampled t, as functions of d, the estimate's distance from the null in standard errors.

    In each resample t² is (n0 + n1 d)² / (v0 + 2 v1 d + v2 d²), and ``terms`` holds those five; shape (5, resamples).
    """

    terms: Floats

    def p_values(self, distances: Floats) -> Floats:
        """At each distance, the share of resamples whose t is as large as the observed one, which counts as one."""
        (n0, n1, v0, v1, v2), d = self.terms, distances[:, None]
        beyond = np.square(n0 + n1 * d) >= d**2 * (v0 + d * (2 * v1 + d * v2)) * (1 - 1e-9)
        shares: Floats = (np.count_nonzero(beyond, axis=1) + 1) / (len(n0) + 1)
        return shares

    def limits(self, alpha: float) -> Floats:
        """The positive and the negative distance at which the test begins to reject; NaN where it never does."""
        outside = np.full(2, np.nan)
        for power in range(_MOST_DOUBLINGS):
            distances = np.array([1, -1]) * 2.0**power
            outside = np.where(np.isnan(outside) & (self.p_values(distances) <= alpha), distances, outside)
        return bisected(lambda distances: self.p_values(distances) <= alpha, np.zeros(2), outside, _BISECTIONS)


def wild_cluster_table(
    result: Result, view: FittedRows, groups: Ints, resamples: int, seed: np.random.SeedSequence
) -> Table:
    """The coefficient table with the bootstrap's p-values, and the intervals that they leave unrejected."""
    solution, table = result.fit.solution, result.coefficients
    scores = scores_by_group(view, groups, int(groups.max()) + 1)
    alpha = 1 - result.fit.spec.level
    p_values, low, high = np.full((3, len(solution.kept)), np.nan)
    for at in np.flatnonzero(np.asarray(table["std_error"]) > 0):
        length = float(np.linalg.norm(solution.root[at]))
        direction = solution.root[at] / length
        error = float(np.linalg.norm(scores @ direction))
        along = direction @ view.q
        shares = np.array([np.bincount(groups, along * row) for row in view.q], dtype=np.float64).T
        drawn = _resampled(scores / error, shares, direction, resamples, seed)
        estimate, unit = solution.estimates[at], error * length
        p_values[at] = drawn.p_values(np.array([estimate / unit]))[0]
        low[at], high[at] = estimate - unit * drawn.limits(alpha)
    return {**table, "p_value": p_values, "ci_low": low, "ci_high": high}


def _resampled(
    scores: Floats, shares: Floats, direction: Floats, resamples: int, seed: np.random.SeedSequence
) -> _Resamples:
    """Draw the terms of t for the coefficient along the unit vector ``direction`` (r,).

    Under a null at distance d, a cluster's score is its own plus d times its ``shares``; both have shape (G, r).
    """
    generator = np.random.default_rng(seed)
    step = max(1, _BATCH_CELLS // len(scores))
    parts = []
    for start in range(0, resamples, step):
        weights = generator.choice(_WEIGHTS, (min(step, resamples - start), len(scores)))
        # How each resample moves the effects, at d = 0 and per unit of d.
        move, move_per_d = weights @ scores, weights @ shares
        # The clusters' scores along the direction, after the refit.
        refitted = weights * (scores @ direction) - move @ shares.T
        refitted_per_d = weights * (shares @ direction) - move_per_d @ shares.T
        pairs = (refitted, refitted), (refitted, refitted_per_d), (refitted_per_d, refitted_per_d)
        variances = [np.einsum("ij,ij->i", a, b) for a, b in pairs]
        parts.append([move @ direction, move_per_d @ direction, *variances])
    return _Resamples(np.concatenate(parts, axis=1))
