"""Errors that allow for related rows within clusters: CR1 and CR2.

A cluster's leverage, the sum of its rows', bounds its share of any coefficient. CR1 fails where a few clusters carry
a coefficient, however many others there are, so the default goes by the largest leverage and not by their number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.absorbed import (
    EffectColumns,
    counted_parameters,
    effect_columns,
    effect_shares,
    nested_factors,
)
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import scores_by_group, sums_of_rows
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
# Beside absorbed effects: the least leverage of a cluster that a slope rests on, and the least that they are taken to
# leave of any cluster.
_LEAST_OWN_LEVERAGE, _LEAST_LEFT = 0.2, 0.2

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
    """Sums per cluster, in the order of their ``numbering``; ``scores`` has shape (G, r).

    ``nested`` are the absorbed factors that lie within the clusters. The others are allowed for as further ``columns``,
    or by what they have ``left`` of each cluster.
    """

    name: str
    numbering: Numbering
    scores: Floats
    leverages: Floats
    sizes: Ints
    nested: tuple[int, ...] = ()
    columns: EffectColumns | None = None
    left: Floats | None = None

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
    return SharedColumns(cluster, kind)(fit)


def clusters_of(fit: Fit, column: str) -> Clusters:
    """The sums for each value of a column."""
    clusters = summed(fit, column, partial(_by_column, column))
    if clusters.count < 2:
        raise DataError(f"All fitted rows have the same {column}, and clustered errors need at least two clusters.")
    return replace(clusters, nested=nested_factors(fit, column, clusters.numbering.places, clusters.count))


def summed(fit: Fit, name: str, grouping: Grouping, columns: EffectColumns | None = None) -> Clusters:
    """One pass for the scores, the leverage and the size of each group."""
    step = None if columns is None else _PIECE_CELLS // (fit.rank + columns.tables[0].shape[1])
    keys, sums = fit.reduce(partial(_sums, grouping, columns), GroupSums.merged, step).combined()
    sizes = sums[:, -1].astype(np.intp)
    return Clusters(name, Numbering(grouping, keys), sums[:, :-2], sums[:, -2], sizes, columns=columns)


def within(fit: Fit, clusters: Clusters, chosen: Mask) -> Fit:
    """The fit, passing over the rows of the ``chosen`` clusters alone."""
    if chosen.all():
        return fit
    grouping, keys = clusters.numbering
    return replace(fit, dataset=fit.data().narrowed(partial(_among, Numbering(grouping, keys[chosen]))))


def cr1_factor(fit: Fit, *ways: Clusters) -> float:
    """Stata's and fixest's small-sample factor, which goes by the way with fewer clusters."""
    count, parameters = min(way.count for way in ways), counted_parameters(fit, [f for w in ways for f in w.nested])
    return count / (count - 1) * ((fit.n - 1) / (fit.n - parameters) if fit.deviance is None else 1)


def cr1(fit: Fit, clusters: Clusters) -> Covariance:
    """Liang and Zeger's (1986) sandwich."""
    count = clusters.count
    matrix = cr1_factor(fit, clusters) * (clusters.scores.T @ clusters.scores)
    covariance = Covariance("cr1", fit.dispersion, count - 1, matrix, cluster_counts=(count,))
    # Only a cluster whose leverages add up to 1 can be fitted exactly, unless absorbed effects supply the rest.
    suspects = clusters.leverages > (FULL_LEVERAGE if fit.absorbed is None else _LEAST_OWN_LEVERAGE)
    if not suspects.any():
        return covariance
    clusters = _with_effects(fit, clusters)
    if clusters.cells(suspects) > MOST_CELLS:
        text = (
            f"CR1 errors are far too small for a coefficient that rests on one {clusters.name}, such as its indicator."
        )
        return replace(covariance, notices=(Notice(text),))
    return _blind_to(fit, _spectra(fit, clusters, suspects), covariance, clusters.name)


@dataclass(frozen=True)
class Adjustment:
    """What CR2 takes from a fit's columns alone: the ``spectra`` of those clusters whose adjustment is ``exact``."""

    clusters: Clusters
    spectra: Spectra
    exact: Mask
    rank: int

    def meat(self, scores: Floats) -> Floats:
        """The cross-products (r, r) of the clusters' ``scores``, once their bias is reduced."""
        clusters, exact = self.clusters, self.exact
        left = 1 if clusters.left is None else clusters.left
        adjusted = scores / np.sqrt(left - np.where(exact, 0, clusters.leverages) / self.rank)[:, None]
        adjusted[exact] = self.spectra.bias_reduced(scores[exact])
        return adjusted[:, : self.rank].T @ adjusted[:, : self.rank]


class SharedColumns:
    """Clustered errors of several fits that differ only in their residuals. CR2's adjustment is found once."""

    def __init__(self, cluster: str, kind: str | None) -> None:
        self.cluster, self.kind = cluster, kind
        self.known: tuple[Adjustment, Covariance] | None = None

    def __call__(self, fit: Fit) -> Covariance:
        if self.known is not None:
            adjustment, covariance = self.known
            clusters = summed(fit, self.cluster, adjustment.clusters.numbering.grouping, adjustment.clusters.columns)
            return replace(covariance, dispersion=fit.dispersion, matrix=adjustment.meat(clusters.scores))
        clusters = clusters_of(fit, self.cluster)
        if self.kind == "cr1" or (self.kind is None and clusters.is_light):
            return cr1(fit, clusters)
        adjustment = cr2_adjustment(fit, clusters)
        self.known = adjustment, cr2(fit, adjustment)
        return self.known[1]


def cr2(fit: Fit, adjustment: Adjustment) -> Covariance:
    """Bell and McCaffrey's (2002) bias-reduced sandwich."""
    clusters, spectra = adjustment.clusters, adjustment.spectra
    count, matrix = clusters.count, adjustment.meat(clusters.scores)
    degrees = satterthwaite(count, spectra, int(clusters.sizes[adjustment.exact].min()), fit.rank)
    covariance = Covariance("cr2", fit.dispersion, count - 1, matrix, satterthwaite=degrees, cluster_counts=(count,))
    return _blind_to(fit, spectra, covariance, clusters.name)


def cr2_adjustment(fit: Fit, clusters: Clusters) -> Adjustment:
    """The adjustment for these clusters, unless the model is too large."""
    clusters = _with_effects(fit, clusters)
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
    return Adjustment(clusters, _spectra(fit, clusters, exact), exact, fit.rank)


def _with_effects(fit: Fit, clusters: Clusters) -> Clusters:
    """The clusters, allowing for the absorbed effects that cross them."""
    if fit.absorbed is None or len(clusters.nested) == len(fit.absorbed.counts):
        return clusters
    if clusters.count <= MOST_EXACT_CLUSTERS and (columns := effect_columns(fit, clusters.nested, clusters.count)):
        return summed(fit, clusters.name, clusters.numbering.grouping, columns)
    shares = effect_shares(fit, clusters.nested, clusters.numbering.places, clusters.count)
    return replace(clusters, left=np.maximum(1 - shares, _LEAST_LEFT))


def _heaviest(clusters: Clusters) -> Mask:
    order = np.argsort(-clusters.leverages, kind="stable")[:MOST_EXACT_CLUSTERS]
    rank = clusters.scores.shape[1]
    cells = np.minimum(np.cumsum(clusters.sizes[order]), rank * np.arange(1, len(order) + 1)) * rank
    chosen = np.zeros(clusters.count, dtype=bool)
    chosen[order[cells <= MOST_CELLS]] = True
    return chosen


def _blind_to(fit: Fit, spectra: Spectra, covariance: Covariance, cluster: str) -> Covariance:
    blind = spectra.vectors[spectra.lone, : fit.rank]
    if spectra.left is not None:
        # These directions are approximate, so only the coefficients that they lean on count.
        basis = fit.solution.basis
        moves = blind @ basis.T
        blind = np.where(np.abs(moves) > 0.3 * np.linalg.norm(basis, axis=1), moves, 0) @ fit.solution.factor.T
    blind = blind[np.linalg.norm(blind[:, fit.first_shown :], axis=1) > 1e-7]
    if not len(blind):
        return covariance
    text = f"A coefficient that rests on a single value of {cluster} has no clustered error, and none is given."
    return replace(covariance, blind=blind, notices=(Notice(text),))


def _spectra(fit: Fit, clusters: Clusters, chosen: Mask) -> Spectra:
    """One pass over the chosen clusters, for their cross-products or for their rows, whichever are fewer."""
    grouping, keys = clusters.numbering
    numbering, sizes = Numbering(grouping, keys[chosen]), clusters.sizes[chosen]
    fit = within(fit, clusters, chosen)
    columns, rank = clusters.columns or attrgetter("q"), clusters.scores.shape[1]
    if sizes.sum() >= len(sizes) * rank:
        # Each piece gives a matrix per cluster, so pieces are as long as memory allows.
        products = fit.reduce(partial(_products, grouping, columns), GroupSums.merged, _PIECE_CELLS // rank)
        spectra = Spectra.of_products(products.combined()[1])
    else:
        places, rows = zip(*fit.reduce(partial(_rows, numbering, columns), add), strict=True)
        spectra = Spectra.of_rows(np.concatenate(rows)[np.argsort(np.concatenate(places), kind="stable")], sizes)
    return spectra if clusters.left is None else replace(spectra, left=np.repeat(clusters.left[chosen], spectra.counts))


def _by_column(name: str, chunk: Chunk) -> tuple[Array, Ints]:
    return group_codes(chunk.columns[name])


def _among(numbering: Numbering, chunk: Chunk) -> Mask:
    return numbering.places(chunk) >= 0 if len(chunk) else np.zeros(0, dtype=bool)


def _sums(grouping: Grouping, columns: EffectColumns | None, view: FittedRows) -> GroupSums:
    keys, codes = grouping(view.rows.chunk)
    if columns is None:
        scores, leverage = scores_by_group(view, codes, len(keys)), view.leverage
    else:
        q = columns(view)
        scores, leverage = sums_of_rows(q * view.scaled, codes, len(keys)), np.einsum("ij,ij->j", q, q)
    return GroupSums.of(keys, np.column_stack([scores, np.bincount(codes, leverage), np.bincount(codes)]))


def _products(grouping: Grouping, columns: Callable[[FittedRows], Floats], view: FittedRows) -> GroupSums:
    keys, codes = grouping(view.rows.chunk)
    return GroupSums.of(keys, products_by_group(columns(view), codes, len(keys)))


def _rows(numbering: Numbering, columns: Callable[[FittedRows], Floats], view: FittedRows) -> list[tuple[Ints, Floats]]:
    return [(numbering.places(view.rows.chunk), columns(view).T)]
