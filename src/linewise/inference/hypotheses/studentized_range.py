"""The studentized range, for many degrees of freedom at once, as where each of Tukey's tests has its own.

Its tail is that of the range of k normal values at q s, averaged over the standard deviation s. Both integrals use the
trapezoid rule, which converges geometrically for such smooth bells. SciPy's nested quadrature takes 0.2 s per quantile.
"""

import math
from functools import cache

import numpy as np
import scipy
from scipy import special

from linewise.core.arrays import Floats
from linewise.solver.bisection import bisected

_WIDEST, _POINTS, _BISECTIONS = 16.0, 800, 48
# Beyond this many degrees of freedom the standard deviation is as good as known.
_MOST_DF = 1e12


def range_tail(q: Floats, means: int, df: Floats) -> Floats:
    """The chance that the studentized range of this many ``means`` exceeds each ``q``."""
    return _tail(q, means, *_deviations(df))


def range_critical(level: float, means: int, df: Floats) -> Floats:
    """The studentized range that is not exceeded with the chance ``level``, for each of ``df``."""
    # One pair alone, and Bonferroni's bound for all pairs, enclose it.
    pairs = means * (means - 1) / 2
    low, high = (-math.sqrt(2) * special.stdtrit(df, (1 - level) / 2 / count) for count in (1, pairs))
    deviations = _deviations(df)
    logs = bisected(lambda q: _tail(np.exp(q), means, *deviations) < 1 - level, np.log(low), np.log(high), _BISECTIONS)
    return np.exp(logs)


def _tail(q: Floats, means: int, deviations: Floats, weights: Floats) -> Floats:
    tails = np.exp(_log_range_tail(means)(np.minimum(q[:, None] * deviations, _WIDEST)))
    return np.asarray(np.minimum((tails * weights).sum(axis=1), 1))


def _deviations(df: Floats) -> tuple[Floats, Floats]:
    """For each of ``df``, standard deviations evenly spaced in logarithm, and their weights; one row each."""
    half = np.minimum(df, _MOST_DF) / 2
    low, high = (np.log(inverse(half, 1e-17) / half) for inverse in (special.gammaincinv, special.gammainccinv))
    log_variances = np.linspace(low, high, _POINTS, axis=1)
    weights = np.exp(half[:, None] * (log_variances - np.expm1(log_variances)))
    return np.exp(log_variances / 2), weights / weights.sum(axis=1, keepdims=True)


@cache
def _log_range_tail(means: int) -> "scipy.interpolate.CubicSpline":
    """The logarithm of the chance that the range of standard normal values exceeds a width."""
    widths, largest = np.linspace(0, _WIDEST, 1601), np.linspace(-9, 17, 261)
    below = special.log_ndtr(largest)
    # Given the largest value, each other lies more than the width below it with this chance.
    far = np.exp(special.log_ndtr(largest - widths[:, None]) - below)
    any_far = -np.expm1(special.xlog1py(means - 1, -far))
    density = np.exp((means - 1) * below - largest**2 / 2)
    return scipy.interpolate.CubicSpline(widths, np.log(any_far @ density / density.sum()))
