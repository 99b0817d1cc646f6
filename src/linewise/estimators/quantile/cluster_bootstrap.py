"""The bootstrap of a quantile fit whose rows are related within clusters."""

import math

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.progress import reported
from linewise.estimators.fit import Fit
from linewise.estimators.quantile.interior_point import started_simplex
from linewise.estimators.quantile.kernel_sandwich import sampled_residuals
from linewise.estimators.quantile.preprocessing import tie_breaker
from linewise.passes.group_sums import group_codes

RESAMPLES, SEED = 400, 1
# A resample's work grows with these; at the limits the bootstrap takes a few seconds.
MOST_ROWS, MOST_COEFFICIENTS = 15_000, 30


def can_resample(fit: Fit) -> bool:
    """Whether the model is small enough to be refitted hundreds of times."""
    return fit.row_count <= MOST_ROWS and fit.rank <= MOST_COEFFICIENTS


def bootstrap_covariance(fit: Fit, quantile: float, cluster: str) -> Floats:
    """The covariance of the effects over exact refits.

    Each refit gives every cluster a random exponential weight, so that none loses a level (Rubin's 1981 Bayesian
    bootstrap). The weights go to the clusters in sorted order, whatever the order and the chunks of the rows.
    """
    sample = sampled_residuals(fit, math.inf)
    keys, codes = group_codes(fit.data().sample().chunk.columns[cluster])
    groups = np.argsort(np.argsort(keys))[codes]
    points, tie_break = sample.points, tie_breaker(sample.columns)
    start = started_simplex(points, quantile, tie_break).solve()
    generator = np.random.default_rng(SEED + fit.spec.seed)
    draws = np.empty((RESAMPLES, fit.rank))
    for draw in reported(draws, RESAMPLES):
        reweighted = points.reweighted(generator.standard_exponential(len(keys))[groups])
        draw[:] = started_simplex(reweighted, quantile, tie_break, start, warm=True).solve().coefficients
    effects = (draws - draws.mean(axis=0)) @ sample.columns.factor.T
    covariance: Floats = effects.T @ effects / (RESAMPLES - 1) * _small_sample_factor(len(keys))
    return covariance


def _small_sample_factor(count: int) -> float:
    """The factor that undoes a bias: exponential weights give a mean the variance s²/G times (G - 1)/(G + 1)."""
    return (count + 1) / max(count - 1, 1)
