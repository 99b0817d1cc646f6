"""Tail probabilities, from survival functions so that small ones keep their digits. Infinite df is normal."""

import math
from typing import Any

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.data.threads import WORKERS, map_in_order

# From this many p-values, as of a model for each of many groups, the cores share the work.
_LEAST_SHARED = 5_000


def t_p_value(statistic: Any, df: Any) -> Any:
    """The two-sided p-value of a t statistic."""
    size = -np.abs(statistic)
    if _is_normal(df):
        return 2 * special.ndtr(size)
    if size.size < _LEAST_SHARED:
        return 2 * special.stdtr(df, size)
    parts = (np.array_split(values.ravel(), WORKERS) for values in np.broadcast_arrays(df, size))
    tails = map_in_order(lambda part: special.stdtr(*part), zip(*parts, strict=True))
    return 2 * np.concatenate(list(tails)).reshape(np.broadcast_shapes(np.shape(df), size.shape))


def t_critical(level: float, df: Any) -> Any:
    """The multiple of a standard error that gives a two-sided interval."""
    tail = (1 - level) / 2
    if isinstance(df, np.ndarray) and df.size > 100:
        distinct, places = np.unique(df, return_inverse=True)
        return -special.stdtrit(distinct, tail)[places]
    return -(special.ndtri(tail) if _is_normal(df) else special.stdtrit(df, tail))


def t_critical_by_row(level: float, df: Floats) -> Floats:
    """As :func:`t_critical`, with the degrees of freedom to four digits, so that many rows share one quantile."""
    steps = np.rint(np.log(df) * 1e4)
    is_known = np.isfinite(steps)
    least = steps.min(where=is_known, initial=1e6)
    places = np.where(is_known, steps - least, 0).astype(np.intp)
    table = np.bincount(places).astype(np.float64)
    used = np.flatnonzero(table)
    table[used] = t_critical(level, np.exp((used + least) / 1e4))
    return np.where(is_known, table.take(places), np.nan)


def f_p_value(statistic: float, df: float, df_residual: float) -> float:
    """The upper tail of F."""
    if _is_normal(df_residual):
        return chi_square_p_value(statistic * df, df)
    return float(special.fdtrc(df, df_residual, statistic))


def chi_square_p_value(statistic: float, df: float) -> float:
    """The upper tail of chi-square."""
    return float(special.chdtrc(df, max(statistic, 0.0))) if df > 0 else math.nan


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) step-down p-values, which hold the familywise error rate; NaN is passed over."""
    order = _defined_order(p_values)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return adjusted


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's (1995) p-values, which hold the false discovery rate; NaN is passed over."""
    order = _defined_order(p_values)[::-1]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted


def _defined_order(p_values: Floats) -> Any:
    return np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]


def _is_normal(df: Any) -> bool:
    return isinstance(df, float) and df == math.inf
