"""Pearson's and Spearman's correlations, each pair on the rows where both columns have a value."""

import math
from collections.abc import Sequence

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.tables import Table
from linewise.inference.distributions import t_critical, t_p_value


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
    return {
        "x": [names[at] for at in first.tolist()],
        "y": [names[at] for at in second.tolist()],
        "n": count.astype(np.int64),
        **_tested("pearson", pearson, count, 1.0, level),
        # Bonett and Wright's (2000) variance for a rank correlation.
        **_tested("spearman", spearman, ranked, 1 + spearman**2 / 2, level),
    }


def _pearson(sums: Floats) -> Floats:
    count, totals, squares, products = sums
    with np.errstate(all="ignore"):
        spreads = squares - totals**2 / count
        spreads = np.sqrt(np.where(spreads > 1e-12 * squares, spreads, np.nan))
        result: Floats = np.clip((products - totals * totals.T / count) / spreads / spreads.T, -1, 1)
    return result


def _spearman(columns: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Each pair's count and rho, in the upper triangles of (k, k). A pair is ranked among the rows that it shares."""
    ranked = [_Ranked(column) for column in columns]
    counts, rho = np.full((2, len(columns), len(columns)), np.nan)
    if complete := [at for at, column in enumerate(ranked) if not len(column.missing)]:
        sums = pair_sums(np.array([ranked[at].without(ranked[at].missing)[0] for at in complete]))
        counts[np.ix_(complete, complete)], rho[np.ix_(complete, complete)] = sums[0], _pearson(sums)
    for a, b in zip(*np.nonzero(np.triu(np.isnan(counts), 1)), strict=True):
        first, counts[a, b], first_squares = ranked[a].without(ranked[b].missing)
        second, _, second_squares = ranked[b].without(ranked[a].missing)
        rho[a, b] = first @ second / (math.sqrt(first_squares * second_squares) or math.nan)
    return counts, np.clip(rho, -1, 1)


class _Ranked:
    """A column that is sorted once, so that it can be ranked among any of its rows without sorting again."""

    def __init__(self, column: Floats) -> None:
        self.missing = np.flatnonzero(np.isnan(column))
        # Place 0 is that of the missing values. As the least, they also keep the sort on its fast path.
        places = np.unique(np.nan_to_num(column, nan=-np.inf), return_inverse=True)[1]
        self.places = (places if len(self.missing) else places + 1).astype(np.int32)
        self.ties = np.bincount(self.places, minlength=1).astype(np.float64)

    def without(self, rows: Ints) -> tuple[Floats, float, float]:
        """Centred ranks once these rows are left out, with their count and sum of squares.

        Ties share their mean rank, and a missing value has 0. The ranks of ``rows`` themselves mean nothing.
        """
        ties = self.ties.copy()
        np.subtract.at(ties, self.places[rows], 1.0)
        ties[0] = 0
        ranks = np.cumsum(ties)
        count = float(ranks[-1])
        ranks -= (ties + count) / 2
        ranks[0] = 0
        return ranks.take(self.places), count, float((ranks * ties) @ ranks)


def _tested(name: str, r: Floats, count: Floats, inflation: Floats | float, level: float) -> dict[str, Floats]:
    with np.errstate(all="ignore"):
        df = np.where(count > 2, count - 2, np.nan)
        p = t_p_value(r * np.sqrt(df / ((1 - r) * (1 + r))), df)
        margin = t_critical(level, math.inf) * np.sqrt(inflation / np.where(count > 3, count - 3, np.nan))
        low, high = np.tanh(np.arctanh(r) - margin), np.tanh(np.arctanh(r) + margin)
    return {name: r, f"{name}_p": p, f"{name}_ci_low": low, f"{name}_ci_high": high}
