"""Errors that allow for related rows within clusters: CR1 and CR2.

A cluster's leverage, the sum of its rows', bounds its share of any coefficient. CR1 fails where a few clusters carry
a coefficient, however many others there are, so the default goes by the largest leverage and not by their number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import scores_by_group
from linewise.inference.covariance.satterthwaite import satterthwaite
from linewise.inference.covariance.spectra import Spectra
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.solver.leverage import FULL_LEVERAGE, products_by_group

# With no cluster above this leverage, CR2 is within 0.05% of CR1, and has over 1,000 degrees of freedom.
NEGLIGIBLE_LEVERAGE = 1e-3
# CR2 adjusts the heaviest clusters exactly, within these limits, and the rest by their mean leverage.
MOST_EXACT_CLUSTERS = 10_000
MOST_CELLS = 25_000_000
MOST_INEXACT_LEVERAGE = 5e-3
_PIECE_CELLS = 2**20

# Gives the keys of the clusters that some rows have, and each row's index among them.
Grouping = Callable[[Chunk], tuple[Array, Ints]]


class Numbering(NamedTuple):
    """Clusters numbered in the order of their sorted ``keys``."""

    grouping: Grouping
    keys: Array

    def places(self, chunk: Chunk) -> Ints:
        """Each row's cluster; -1 where it is not among these."""
        own, codes = self.grouping(chunk)
        places = np.searchsorted(self.keys[:-1], own)
        return np.where(self.keys[places] == own, places, -1).take(codes)


@dataclass(frozen=True)
class Clusters:
    """Sums per cluster, in the order of their ``numbering``; ``scores`` has shape (G, r)."""

    name: str
    numbering: Numbering
    scores: Floats
    leverages: Floats
    sizes: Ints

    @property
    def count(self) -> int:
        """How many clusters there are."""
        return len(self.sizes)

    @property
    def is_light(self) -> bool:
        """Whether no cluster has enough leverage for CR2 to differ from CR1."""
        return bool(self.leverages.max() <= NEGLIGIBLE_LEVERAGE)

    def cells(self, chosen: Mask) -> int:
        """How many numbers the spectra of these clusters take to compute."""
        rank = len(self.scores[0])
        return min(int(self.sizes[chosen].sum()), int(chosen.sum()) * rank) * rank


def clustered_covariance(fit: Fit, cluster: str, kind: str | None) -> Covariance:
    """CR1 or CR2. Where ``kind`` is None it is CR2, unless that could make no difference."""
    clusters = clusters_of(fit, cluster)
    return cr1(fit, clusters) if kind == "cr1" or (kind is None and clusters.is_light) else cr2(fit, clusters)


def clusters_of(fit: Fit, column: str) -> Clusters:
    """The sums for each value of a column."""
    clusters = summed(fit, column, partial(_by_column, column))
    if clusters.count < 2:
        raise DataError(f"All fitted rows have the same {column}, and clustered errors need at least two clusters.")
    return clusters


def summed(fit: Fit, name: str, grouping: Grouping) -> Clusters:
    """One pass for the scores, the leverage and the size of each group."""
    keys, sums = fit.reduce(partial(_sums, grouping), GroupSums.merged).combined()
    return Clusters(name, Numbering(grouping, keys), sums[:, :-2], sums[:, -2], sums[:, -1].astype(np.intp))


def cr1_factor(fit: Fit, count: int) -> float:
    """Stata's small-sample factor, for this many clusters."""
    return count / (count - 1) * ((fit.n - 1) / fit.df_residual if fit.deviance is None else 1)


def cr1(fit: Fit, clusters: Clusters) -> Covariance:
    """Liang and Zeger's (1986) sandwich."""
    count = clusters.count
    matrix = cr1_factor(fit, count) * (clusters.scores.T @ clusters.scores)
    covariance = Covariance("cr1", fit.dispersion, count - 1, matrix, cluster_counts=(count,))
    # Only a cluster whose leverages add up to 1 can be fitted exactly.
    suspects = clusters.leverages > FULL_LEVERAGE
    if clusters.cells(suspects) > MOST_CELLS:
        text = (
            f"CR1 errors are far too small for a coefficient that rests on one {clusters.name}, such as its indicator."
        )
        return replace(covariance, notices=(Notice(text),))
    return _blind_to(_spectra(fit, clusters, suspects), covariance, clusters.name) if suspects.any() else covariance


def cr2(fit: Fit, clusters: Clusters) -> Covariance:
    """Bell and McCaffrey's (2002) bias-reduced sandwich."""
    count = clusters.count
    adjusted, spectra, exact = cr2_scores(fit, clusters)
    degrees = satterthwaite(count, spectra, int(clusters.sizes[exact].min()))
    covariance = Covariance(
        "cr2", fit.dispersion, count - 1, adjusted.T @ adjusted, satterthwaite=degrees, cluster_counts=(count,)
    )
    return _blind_to(spectra, covariance, clusters.name)


def cr2_scores(fit: Fit, clusters: Clusters) -> tuple[Floats, Spectra, Mask]:
    """The bias-reduced scores (G, r), the spectra of the clusters that were adjusted exactly, and which those are."""
    exact = _heaviest(clusters)
    if clusters.leverages[~exact].max(initial=0) > MOST_INEXACT_LEVERAGE:
        cause = (
            f"With {fit.rank:,} coefficients and {clusters.count:,} values of {clusters.name}, the model is too large"
        )
        if "cr1" not in fit.estimator.errors:
            raise DataError(f"{cause} for CR2 errors. Use fewer terms.")
        raise DataError(
            f"{cause} for CR2 errors. CR1's are sound for a coefficient that many clusters carry, and too small for "
            "one that few do.",
            [Change("get those", {"se": "cr1"})],
        )
    spectra = _spectra(fit, clusters, exact)
    adjusted = clusters.scores / np.sqrt(1 - np.where(exact, 0, clusters.leverages) / fit.rank)[:, None]
    adjusted[exact] = spectra.bias_reduced(clusters.scores[exact])
    return adjusted, spectra, exact


def _heaviest(clusters: Clusters) -> Mask:
    order = np.argsort(-clusters.leverages, kind="stable")[:MOST_EXACT_CLUSTERS]
    rank = clusters.scores.shape[1]
    cells = np.minimum(np.cumsum(clusters.sizes[order]), rank * np.arange(1, len(order) + 1)) * rank
    chosen = np.zeros(clusters.count, dtype=bool)
    chosen[order[cells <= MOST_CELLS]] = True
    return chosen


def _blind_to(spectra: Spectra, covariance: Covariance, cluster: str) -> Covariance:
    if not spectra.lone.any():
        return covariance
    text = f"A coefficient that rests on a single value of {cluster} has no clustered error, and none is given."
    return replace(covariance, blind=spectra.vectors[spectra.lone], notices=(Notice(text),))


def _spectra(fit: Fit, clusters: Clusters, chosen: Mask) -> Spectra:
    """One pass over the chosen clusters, for their cross-products or for their rows, whichever are fewer."""
    grouping, keys = clusters.numbering
    numbering, sizes = Numbering(grouping, keys[chosen]), clusters.sizes[chosen]
    if not chosen.all():
        fit = replace(fit, dataset=fit.data().narrowed(partial(_among, numbering)))
    if sizes.sum() >= len(sizes) * fit.rank:
        # Each piece gives a matrix per cluster, so pieces are as long as memory allows.
        products = fit.reduce(partial(_products, grouping), GroupSums.merged, _PIECE_CELLS // fit.rank)
        return Spectra.of_products(products.combined()[1])
    places, rows = zip(*fit.reduce(partial(_rows, numbering), add), strict=True)
    return Spectra.of_rows(np.concatenate(rows)[np.argsort(np.concatenate(places), kind="stable")], sizes)


def _by_column(name: str, chunk: Chunk) -> tuple[Array, Ints]:
    return group_codes(chunk.columns[name])


def _among(numbering: Numbering, chunk: Chunk) -> Mask:
    return numbering.places(chunk) >= 0 if len(chunk) else np.zeros(0, dtype=bool)


def _sums(grouping: Grouping, view: FittedRows) -> GroupSums:
    keys, codes = grouping(view.rows.chunk)
    scores = scores_by_group(view, codes, len(keys))
    return GroupSums.of(keys, np.column_stack([scores, np.bincount(codes, view.leverage), np.bincount(codes)]))


def _products(grouping: Grouping, view: FittedRows) -> GroupSums:
    keys, codes = grouping(view.rows.chunk)
    return GroupSums.of(keys, products_by_group(view.q, codes, len(keys)))


def _rows(numbering: Numbering, view: FittedRows) -> list[tuple[Ints, Floats]]:
    return [(numbering.places(view.rows.chunk), view.q.T)]
