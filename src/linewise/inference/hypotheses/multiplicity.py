"""P-values and intervals that hold jointly over a family of differences."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import scipy
from scipy import special

from linewise.core.arrays import Floats, Mask
from linewise.inference.distributions import holm, t_critical
from linewise.inference.estimates import Combined
from linewise.inference.hypotheses.studentized_range import range_critical, range_tail

MOST_DIFFERENCES = {"tukey": 500, "dunnett": 100, "holm": 20_000, "none": 20_000}
# Dunnett's probabilities are averages over 2 to this power of directions, which gives about four decimals.
_DIRECTIONS = 17
_BINS = 4096


def adjusted_table(
    differences: Combined, level: float, adjust: str, levels: int, correlation: Callable[[Mask], Floats]
) -> dict[str, Floats]:
    """The table of differences among ``levels`` means. ``correlation`` gives that of some of the differences."""
    table = differences.table(level)
    defined = np.isfinite(table["statistic"])
    count = int(defined.sum())
    if adjust == "none" or len(defined) == 1 or not count:
        return table
    if adjust == "holm":
        # Holm's method has no intervals of its own; Bonferroni's hold jointly.
        return {**differences.table(1 - (1 - level) / count), "p_value": holm(table["p_value"])}
    df = np.broadcast_to(differences.df, len(defined))[defined]
    sizes = np.abs(table["statistic"][defined])
    tails, critical = np.full((2, len(defined)), np.nan)
    if adjust == "tukey":
        tails[defined], critical[defined] = _tukey(sizes, df, level, levels)
    else:
        tails[defined], critical[defined] = _dunnett(sizes, df, level, correlation(defined))
    # The integrals give out far in the tail, where Bonferroni's bound is tight.
    bound = table["p_value"] * len(defined)
    p_values = np.where(bound < 1e-9, bound, np.clip(tails, table["p_value"], bound))
    return {
        **table,
        "p_value": p_values,
        "ci_low": differences.limits(-critical),
        "ci_high": differences.limits(critical),
    }


def _tukey(sizes: Floats, df: Floats, level: float, levels: int) -> tuple[Floats, Floats]:
    distinct, places = np.unique(df, return_inverse=True)
    critical = range_critical(level, levels, distinct)[places] / math.sqrt(2)
    return range_tail(sizes * math.sqrt(2), levels, df), critical


def _dunnett(sizes: Floats, df: Floats, level: float, correlation: Floats) -> tuple[Floats, Floats]:
    """The tail and the critical value of the largest of k correlated |t|.

    A multivariate t is a random direction times a radius, whose square over k is F. So the tail is an average of F's
    over evenly spread directions, whatever the correlations (Somerville 1997).
    """
    count = len(sizes)
    values, vectors = np.linalg.eigh(correlation)
    directions = special.ndtri(scipy.stats.qmc.Sobol(count, rng=0, bits=64).random_base2(_DIRECTIONS))
    root = vectors * np.sqrt(np.maximum(values, 0))
    # The largest |t| along each direction, at a radius of 1.
    reach = np.abs(directions @ root.T).max(axis=1) / np.linalg.norm(directions, axis=1)
    reach = np.sort(reach).reshape(_BINS, -1).mean(axis=1)

    def tail(size: float, degrees: float) -> float:
        squares = (size / reach) ** 2
        if math.isinf(degrees):
            return float(special.chdtrc(count, squares).mean())
        return float(special.fdtrc(count, degrees, squares / count).mean())

    @cache
    def critical(degrees: float) -> float:
        bonferroni = t_critical(1 - (1 - level) / count, degrees)
        return float(scipy.optimize.brentq(lambda size: tail(size, degrees) - (1 - level), 0, 2 * bonferroni))

    return np.array(list(map(tail, sizes, df))), np.array(list(map(critical, df.tolist())))
