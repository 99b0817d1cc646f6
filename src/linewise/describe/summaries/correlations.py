"""Pearson's and Spearman's correlations, each pair on the rows where both columns have a value."""

import math
from collections.abc import Sequence

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.tables import Table
from linewise.inference.distributions import t_critical, t_p_value

_STRENGTHS = ((0.9, "very strong"), (0.7, "strong"), (0.4, "moderate"), (0.1, "weak"))


def pair_sums(centred: Floats) -> Floats:
    """For columns (k, rows) with NaN for missing: each pair's count, sums, squares and products; shape (4, k, k)."""
    present = np.isfinite(centred)
    if present.all():
        products = centred @ centred.T
        own = [np.full(len(centred), centred.shape[1]), centred.sum(axis=1), products.diagonal()]
        return np.stack([*(np.broadcast_to(values[:, None], products.shape) for values in own), products])
    ones, values = present.astype(np.float64), np.where(present, centred, 0)
    return np.stack([ones @ ones.T, values @ ones.T, values**2 @ ones.T, values @ values.T])


def correlation_table(names: Sequence[str], sums: Floats, sample: Sequence[Floats], level: float) -> Table:
    """A row per pair. Pearson's r comes from the sums over all rows, and Spearman's rho from the sample."""
    first, second = np.triu_indices(len(names), 1)
    count, pearson = sums[0][first, second], _pearson(sums)[first, second]
    ranked, spearman = (matrix[first, second] for matrix in _spearman(sample))
    own = _tested("pearson", pearson, count, 1.0, level)
    return {
        "x": [names[at] for at in first.tolist()],
        "y": [names[at] for at in second.tolist()],
        "n": count.astype(np.int64),
        **own,
        # Bonett and Wright's (2000) variance for a rank correlation.
        **_tested("spearman", spearman, ranked, 1 + spearman**2 / 2, level),
        "in_words": [_in_words(r, p, level) for r, p in zip(pearson, own["pearson_p"], strict=True)],
    }


def _pearson(sums: Floats) -> Floats:
    count, totals, squares, products = sums
    with np.errstate(all="ignore"):
        spreads = squares - totals**2 / count
        spreads = np.sqrt(np.where(spreads > 1e-12 * squares, spreads, np.nan))
        result: Floats = np.clip((products - totals * totals.T / count) / spreads / spreads.T, -1, 1)
    return result


def _spearman(columns: Sequence[Floats]) -> tuple[Floats, Floats]:
    if not len(columns):
        return np.zeros((0, 0)), np.zeros((0, 0))
    places = [np.unique(column, return_inverse=True)[1].astype(np.int32) for column in columns]
    present = [np.isfinite(column) for column in columns]
    counts, rho = np.full((2, len(columns), len(columns)), np.nan)
    complete = [at for at, mask in enumerate(present) if mask.all()]
    if complete:
        sums = pair_sums(np.array([_ranks(places[at], present[at]) for at in complete]))
        counts[np.ix_(complete, complete)], rho[np.ix_(complete, complete)] = sums[0], _pearson(sums)
    for a, b in zip(*np.nonzero(np.triu(np.isnan(counts), 1)), strict=True):
        both = present[a] & present[b]
        sums = pair_sums(np.array([_ranks(places[a], both), _ranks(places[b], both)]))
        counts[a, b], rho[a, b] = sums[0, 0, 1], _pearson(sums)[0, 1]
    return counts, rho


def _ranks(places: Ints, rows: Mask) -> Floats:
    """Centred ranks among some rows, with ties sharing their mean, from each row's place among the sorted values."""
    places = places[rows]
    ties = np.bincount(places)
    ranks: Floats = (np.cumsum(ties) - ties / 2 - len(places) / 2).take(places)
    return ranks


def _tested(name: str, r: Floats, count: Floats, inflation: Floats | float, level: float) -> dict[str, Floats]:
    with np.errstate(all="ignore"):
        df = np.where(count > 2, count - 2, np.nan)
        p = t_p_value(r * np.sqrt(df / ((1 - r) * (1 + r))), df)
        margin = t_critical(level, math.inf) * np.sqrt(inflation / np.where(count > 3, count - 3, np.nan))
        low, high = np.tanh(np.arctanh(r) - margin), np.tanh(np.arctanh(r) + margin)
    return {name: r, f"{name}_p": p, f"{name}_ci_low": low, f"{name}_ci_high": high}


def _in_words(r: float, p: float, level: float) -> str | None:
    """No direction is stated where the data leave both open."""
    if math.isnan(r) or math.isnan(p):
        return None
    if p >= 1 - level:
        return "no clear straight-line trend"
    strength = next((word for least, word in _STRENGTHS if abs(r) >= least), "very weak")
    return f"{'perfect' if abs(r) > 1 - 1e-12 else strength} {'positive' if r > 0 else 'negative'}"
