"""Errors that allow for related rows within clusters: CR1 and CR2.

A cluster's leverage, the sum of its rows', bounds its share of any coefficient. CR1 fails where a few clusters carry
a coefficient, however many others there are, so the default goes by the largest leverage and not by their number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import add, attrgetter

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk, Column
from linewise.estimators.clustered_effects import ClusteredEffects, WiderColumns
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import scores_by_group
from linewise.inference.covariance.satterthwaite import satterthwaite
from linewise.inference.covariance.spectra import Spectra
from linewise.passes.group_coding import GroupCoding, column_coding
from linewise.passes.group_sums import GroupSums, sums_of_rows
from linewise.solver.leverage import FULL_LEVERAGE, products_by_group

# With no cluster above this leverage, CR2 is within 0.05% of CR1, and has over 1,000 degrees of freedom.
NEGLIGIBLE_LEVERAGE = 1e-3
# CR2 adjusts the heaviest clusters exactly, within these limits, and the rest by their mean leverage.
MOST_EXACT_CLUSTERS = 10_000
MOST_CELLS = 25_000_000
MOST_INEXACT_LEVERAGE = 5e-3
_PIECE_CELLS, _FEW_CELLS = 2**20, 2**23
# Beside absorbed effects: the least leverage of a cluster that a slope rests on, and the least that they are taken to
# leave of any cluster.
_LEAST_OWN_LEVERAGE, _LEAST_LEFT = 0.2, 0.2


@dataclass(frozen=True)
class Clusters:
    """Sums per cluster, in the order of their ``coding``; ``scores`` has shape (G, r).

    Any ``effects`` that cross the clusters are allowed for as further ``columns``, or by what they have ``left`` of
    each cluster.
    """

    coding: GroupCoding
    leverages: Floats
    scores: Floats
    effects: ClusteredEffects
    columns: WiderColumns | None = None
    left: Floats | None = None

    @property
    def name(self) -> str:
        """The column that makes them, or the two."""
        return " and ".join(self.coding.columns)

    @property
    def count(self) -> int:
        """How many clusters there are."""
        return self.coding.count

    def cells(self, chosen: Ints) -> Ints:
        """How many numbers it takes to compute the spectra of the first 1, 2, … of these clusters."""
        rank = len(self.scores[0])
        return np.minimum(np.cumsum(self.coding.sizes[chosen]), rank * np.arange(1, len(chosen) + 1)) * rank


@dataclass(frozen=True)
class ClusteredErrors:
    """A fit's ``covariance``, and the function that gives its matrix from the ``clusters``' scores."""

    covariance: Covariance
    clusters: Clusters
    meat: Callable[[Floats], Floats]

    def of_residuals(self, fit: Fit) -> Covariance:
        """The covariance of another fit with the same columns, which needs only its scores."""
        scores = cluster_sums(fit, self.clusters.coding.codes, self.clusters.columns, False).combined()[1]
        return replace(self.covariance, dispersion=fit.dispersion, matrix=self.meat(scores))


def clusters_of(fit: Fit, column: str) -> Clusters:
    """The sums for each value of a column."""
    sums = cluster_sums(fit, lambda chunk: chunk.columns[column])
    coding, values = column_coding(column, fit.data().scan.info[column], sums)
    if coding.count < 2:
        raise DataError(f"All fitted rows have the same {column}, and clustered errors need at least two clusters.")
    return Clusters(coding, values[:, 0], values[:, 1:], fit.effects_among(coding))


def cluster_sums(
    fit: Fit, keys: Callable[[Chunk], Column], columns: WiderColumns | None = None, with_sizes: bool = True
) -> GroupSums:
    """One pass for each cluster's number of rows and leverage, if ``with_sizes``, and then its scores."""
    step = None if columns is None else _PIECE_CELLS // columns.width
    return fit.reduce(
        lambda view: GroupSums.by(keys(view.rows.chunk), partial(_sums, view, columns, with_sizes)),
        GroupSums.merged,
        step,
    )


def in_clusters(fit: Fit, coding: GroupCoding, chosen: Mask) -> Fit:
    """The fit, passing over the rows of the ``chosen`` clusters alone."""
    if chosen.all():
        return fit
    # Rows that absorbed effects leave out may be in no cluster.
    chosen = np.append(chosen, False)
    return replace(fit, dataset=fit.data().narrowed(lambda chunk: chosen.take(coding.codes(chunk))))


def clustered_errors(fit: Fit, clusters: Clusters, kind: str | None) -> ClusteredErrors:
    """CR1 or CR2. Where ``kind`` is None it is CR2, unless that could make no difference."""
    if kind == "cr1" or (kind is None and clusters.leverages.max() <= NEGLIGIBLE_LEVERAGE):
        return _cr1(fit, clusters)
    adjustment = cr2_adjustment(fit, clusters, is_asked=kind == "cr2")
    clusters, spectra, count = adjustment.clusters, adjustment.spectra, clusters.count
    degrees = satterthwaite(count, spectra, int(clusters.coding.sizes[adjustment.exact].min()), fit.rank)
    matrix = adjustment.meat(clusters.scores)
    covariance = Covariance("cr2", fit.dispersion, count - 1, matrix, satterthwaite=degrees, cluster_counts=(count,))
    return ClusteredErrors(_blind_to(fit, spectra, covariance, clusters.name), clusters, adjustment.meat)


def cr1_factor(fit: Fit, *ways: Clusters) -> float:
    """Stata's and fixest's small-sample factor, which goes by the way with fewer clusters."""
    count = min(way.count for way in ways)
    nested = frozenset().union(*(way.effects.nested for way in ways))
    parameters = replace(ways[0].effects, nested=nested).counted_parameters
    return count / (count - 1) * ((fit.n - 1) / (fit.n - parameters) if fit.deviance is None else 1)


def _cr1(fit: Fit, clusters: Clusters) -> ClusteredErrors:
    """Liang and Zeger's (1986) sandwich."""
    count, factor = clusters.count, cr1_factor(fit, clusters)

    def meat(scores: Floats) -> Floats:
        return factor * (scores.T @ scores)

    covariance = Covariance("cr1", fit.dispersion, count - 1, meat(clusters.scores), cluster_counts=(count,))
    # Only a cluster whose leverages add up to 1 can be fitted exactly, unless absorbed effects supply the rest.
    suspects = clusters.leverages > (FULL_LEVERAGE if fit.has_one_level else _LEAST_OWN_LEVERAGE)
    if suspects.any():
        whole = _with_effects(fit, clusters, is_asked=True)
        text = f"CR1 errors are far too small for a coefficient that rests on one {whole.name}, such as its indicator."
        if whole.cells(np.flatnonzero(suspects))[-1] > MOST_CELLS:
            covariance = replace(covariance, notices=(Notice(text),))
        else:
            covariance = _blind_to(fit, _spectra(fit, whole, suspects), covariance, whole.name)
    return ClusteredErrors(covariance, clusters, meat)


@dataclass(frozen=True)
class Adjustment:
    """What CR2 takes from a fit's columns alone: the ``spectra`` of those clusters whose adjustment is ``exact``."""

    clusters: Clusters
    spectra: Spectra
    exact: Mask
    rank: int

    def meat(self, scores: Floats) -> Floats:
        """The cross-products (r, r) of the clusters' ``scores``, with Bell and McCaffrey's (2002) reduction of bias."""
        clusters, exact = self.clusters, self.exact
        left = 1 if clusters.left is None else clusters.left
        adjusted = scores / np.sqrt(left - np.where(exact, 0, clusters.leverages) / self.rank)[:, None]
        adjusted[exact] = self.spectra.bias_reduced(scores[exact])
        return adjusted[:, : self.rank].T @ adjusted[:, : self.rank]


def cr2_adjustment(fit: Fit, clusters: Clusters, is_asked: bool) -> Adjustment:
    """The adjustment for these clusters, unless the model is too large. ``is_asked`` says that CR2 is no default."""
    clusters = _with_effects(fit, clusters, is_asked)
    heaviest = np.argsort(-clusters.leverages, kind="stable")[:MOST_EXACT_CLUSTERS]
    exact = np.zeros(clusters.count, dtype=bool)
    exact[heaviest[clusters.cells(heaviest) <= MOST_CELLS]] = True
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


def _with_effects(fit: Fit, clusters: Clusters, is_asked: bool) -> Clusters:
    """The clusters, allowing for the absorbed effects that cross them: exactly, if that can matter or ``is_asked``."""
    if not clusters.effects.cross_clusters:
        return clusters
    shares = cache(clusters.effects.shares)
    is_slight = not is_asked and clusters.count * NEGLIGIBLE_LEVERAGE >= 1 and shares().max() <= MOST_INEXACT_LEVERAGE
    is_wanted = clusters.count <= MOST_EXACT_CLUSTERS and not is_slight
    if is_wanted and (columns := clusters.effects.as_columns()):
        values = cluster_sums(fit, clusters.coding.codes, columns).combined()[1]
        return replace(clusters, leverages=values[:, 1], scores=values[:, 2:], columns=columns)
    return replace(clusters, left=np.maximum(1 - shares(), _LEAST_LEFT))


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
    """One pass over the chosen clusters: for their rows, unless those are many and their cross-products fewer."""
    coding, sizes = clusters.coding, clusters.coding.sizes[chosen]
    fit, rank = in_clusters(fit, coding, chosen), len(clusters.scores[0])
    columns = clusters.columns.of if clusters.columns else attrgetter("q")
    if sizes.sum() > max(len(sizes) * rank, _FEW_CELLS // rank):
        # Each piece gives a matrix per cluster, so pieces are as long as memory allows.
        products = fit.reduce(partial(_products, coding, columns), GroupSums.merged, _PIECE_CELLS // rank)
        spectra = Spectra.of_products(products.combined()[1])
    else:
        pieces = fit.reduce(lambda view: [(coding.codes(view.rows.chunk), columns(view).T)], add)
        codes, rows = zip(*pieces, strict=True)
        order = np.argsort(np.concatenate(codes).astype(np.min_scalar_type(coding.count)), kind="stable")
        # Rows that are contiguous are several times quicker to gather.
        spectra = Spectra.of_rows(np.concatenate(rows, out=np.empty((len(order), rank))), order, sizes)
    return spectra if clusters.left is None else replace(spectra, left=np.repeat(clusters.left[chosen], spectra.counts))


def _sums(view: FittedRows, columns: WiderColumns | None, with_sizes: bool, codes: Ints, count: int) -> Floats:
    q = None if columns is None else columns.of(view)
    scores = scores_by_group(view, codes, count) if q is None else sums_of_rows(q * view.scaled, codes, count)
    if not with_sizes:
        return scores
    leverage = view.leverage if q is None else np.einsum("ij,ij->j", q, q)
    return np.hstack([sums_of_rows([None, leverage], codes, count), scores])


def _products(coding: GroupCoding, columns: Callable[[FittedRows], Floats], view: FittedRows) -> GroupSums:
    return GroupSums.by(coding.codes(view.rows.chunk), partial(products_by_group, columns(view)))
