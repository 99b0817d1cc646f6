"""The wild cluster bootstrap of t, with the null imposed (Cameron, Gelbach and Miller 2008).

Each cluster's residuals under the null are multiplied by a random weight. That keeps the design as it is, so it holds
its level with few clusters, where resampling whole clusters does not. Beyond least squares the weights multiply the
scores (Kline and Santos 2012).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.tables import Table
from linewise.estimators.clustered_effects import ClusteredEffects, WiderColumns
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.clustered import clusters_of
from linewise.inference.covariance.sandwich import scores_by_group
from linewise.inference.result import Result
from linewise.passes.group_sums import sums_of_rows
from linewise.solver.bisection import bisected

# Webb's (2023) six weights give enough distinct samples from as few as five clusters.
_WEIGHTS = np.sqrt([0.5, 1, 1.5] * 2) * np.repeat([-1, 1], 3)
_BATCH_CELLS = 2**20
# A limit that lies more standard errors away than 2 to this power is taken not to exist.
_MOST_DOUBLINGS = 12
_BISECTIONS = 40
# Crossing effects that are too many to be columns take a sweep of the rows for each cluster and coefficient.
_MOST_SWEPT_CLUSTERS, _MOST_SWEPT_CELLS = 2_000, 2e9


class _Refit(NamedTuple):
    """How the refit to weighted residuals changes the clusters' scores for one coefficient; each has shape (G, m).

    Weights w move m effects by ``w @ (moves + d * moves_per_d)``, and that times ``loads.T`` leaves the scores.
    """

    moves: Floats
    moves_per_d: Floats
    loads: Floats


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
    crossing, first = _crossing_effects(result.fit, view, groups), result.fit.first_shown
    for at in first + np.flatnonzero(np.asarray(table["std_error"])[first:] > 0):
        length = float(np.linalg.norm(solution.root[at]))
        direction = solution.root[at] / length
        error = float(np.linalg.norm(scores @ direction))
        along = direction @ view.q
        shares = np.array([np.bincount(groups, along * row) for row in view.q], dtype=np.float64).T
        refit = _Refit(scores / error, shares, shares)
        if crossing is not None:
            refit = _Refit(*map(np.hstack, zip(refit, crossing(view.scaled / error, along), strict=True)))
        drawn = _resampled(scores @ direction / error, shares @ direction, refit, resamples, seed)
        estimate, unit = solution.estimates[at], error * length
        p_values[at] = drawn.p_values(np.array([estimate / unit]))[0]
        low[at], high[at] = estimate - unit * drawn.limits(alpha)
    return {**table, "p_value": p_values, "ci_low": low, "ci_high": high}


def _crossing_effects(fit: Fit, view: FittedRows, groups: Ints) -> Callable[[Floats, Floats], _Refit] | None:
    """The part of the refit that absorbed effects make, from the residuals and the coefficient's column.

    Effects that are nested in the clusters make none, since a cluster's one weight leaves their sums at zero.
    """
    if fit.has_one_level or not (effects := clusters_of(fit, fit.spec.clusters[0]).effects).cross_clusters:
        return None
    if columns := effects.as_columns():
        return partial(_by_columns, fit, columns, groups)
    count = effects.clusters.count
    if count > _MOST_SWEPT_CLUSTERS or count * fit.row_count * (fit.rank - 1) > _MOST_SWEPT_CELLS:
        raise DataError(
            f"The absorbed effects that cross these {count:,} clusters are too many to be refitted in the bootstrap. "
            "Use the model's own intervals."
        )
    return partial(_by_sweeps, effects, view, groups)


def _by_columns(fit: Fit, columns: WiderColumns, groups: Ints, residuals: Floats, along: Floats) -> _Refit:
    """The effects are further orthonormal columns."""
    count, start = int(groups.max()) + 1, 0
    sums = np.zeros((2, count, columns.width - fit.rank))
    for piece in fit.map(columns.of):
        span = slice(start, start := start + piece.shape[1])
        sums += [sums_of_rows(piece[fit.rank :] * values[span], groups[span], count) for values in (residuals, along)]
    return _Refit(sums[0], sums[1], sums[1])


def _by_sweeps(effects: ClusteredEffects, view: FittedRows, groups: Ints, residuals: Floats, along: Floats) -> _Refit:
    """Each cluster's part of the column is projected on the effects, which gives the change in its score directly."""
    count, parts = effects.clusters.count, []
    for batch in np.array_split(np.arange(count), min(count, 1 + count * len(groups) // (4 * _BATCH_CELLS))):
        fitted = effects.fitted(view, (groups == batch[:, None]) * along)
        parts.append([sums_of_rows(fitted * values, groups, count) for values in (residuals, along)])
    moves, moves_per_d = np.concatenate(parts, axis=2)
    return _Refit(moves, moves_per_d, np.eye(count))


def _resampled(
    scores: Floats, shares: Floats, refit: _Refit, resamples: int, seed: np.random.SeedSequence
) -> _Resamples:
    """Draw the terms of one coefficient's t.

    Under a null at distance d, a cluster's score is its own plus d times its share; both have shape (G,).
    """
    generator = np.random.default_rng(seed)
    step = max(1, _BATCH_CELLS // len(scores))
    parts = []
    for start in range(0, resamples, step):
        weights = generator.choice(_WEIGHTS, (min(step, resamples - start), len(scores)))
        # The clusters' scores after the refit, at d = 0 and per unit of d.
        refitted = weights * scores - (weights @ refit.moves) @ refit.loads.T
        refitted_per_d = weights * shares - (weights @ refit.moves_per_d) @ refit.loads.T
        pairs = (refitted, refitted), (refitted, refitted_per_d), (refitted_per_d, refitted_per_d)
        variances = [np.einsum("ij,ij->i", a, b) for a, b in pairs]
        parts.append([weights @ scores, weights @ shares, *variances])
    return _Resamples(np.concatenate(parts, axis=1))
