"""Prediction limits for a new count.

The count's own variance and the doubt about its mean are matched by one negative binomial, whose quantiles are the
limits. Counts are whole, so the limits hold at least the stated share.
"""

import numpy as np
from scipy import special

from linewise.core.arrays import Floats

# Up to this count, summing the probabilities is much quicker than inverting the beta function.
_MOST_SUMMED = 200


@np.errstate(all="ignore")
def count_limits(mean: Floats, error: Floats, variance: tuple[float, float], level: float) -> tuple[Floats, Floats]:
    """The lower and upper limits. ``error`` is that of the mean's logarithm.

    ``variance`` has the multiples of the mean and of its square that make the count's variance.
    """
    dispersion, heterogeneity = variance
    # The mean is taken to be gamma with this relative error, as it is exactly for one Poisson rate.
    inverse_size = (dispersion - 1) / mean + heterogeneity + (1 + heterogeneity) * error**2
    size = 1 / np.maximum(inverse_size, 1e-12)
    tail = (1 - level) / 2
    return _quantiles(tail, mean, size), _quantiles(1 - tail, mean, size)


def _quantiles(share: float, mean: Floats, size: Floats) -> Floats:
    """The least counts with this share of a negative binomial at or below them."""
    counts = np.where(np.isnan(mean * size), np.nan, np.inf)
    at = np.flatnonzero(mean * size < _MOST_SUMMED * size / 2)
    shape, failure = size[at], mean[at] / (mean[at] + size[at])
    term = np.exp(-shape * np.log1p(mean[at] / shape))
    total = term.copy()
    for count in range(_MOST_SUMMED):
        short = total < share
        if not short.all():
            counts[at[~short]] = count
            at, shape, failure, term, total = at[short], shape[short], failure[short], term[short], total[short]
        if not len(at):
            break
        term *= (shape + count) * failure / (count + 1)
        total += term
    left = np.isinf(counts)
    counts[left] = np.ceil(special.nbdtrik(share, size[left], size[left] / (size[left] + mean[left])))
    return counts
