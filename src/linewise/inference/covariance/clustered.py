"""Errors that allow for related rows within clusters: CR1 and CR2."""

from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Array, Floats, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.covariance import FULL_LEVERAGE, Covariance
from linewise.inference.covariance.satterthwaite import Satterthwaite
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.solver.leverage import products_by_group, sums_by_group

# Below this many clusters, CR1's intervals are too narrow.
FEW_CLUSTERS = 100
# Clusters times squared coefficients: what CR2 and the cluster bootstrap hold in memory.
MOST_CLUSTER_CELLS = 10_000_000


def clustered_covariance(fit: Fit, cluster: str, kind: str | None) -> Covariance:
    """CR1 or CR2; where ``kind`` is None, whichever suits the number of clusters."""
    keys, sums = fit.reduce(partial(_scores, cluster), GroupSums.merged).combined()
    scores, asked = sums[:, :-1], kind
    count, notices = len(scores), []
    if count < 2:
        raise DataError(f"All fitted rows have the same {cluster}, and clustered errors need at least two clusters.")
    if kind is None and count < FEW_CLUSTERS and count * fit.solution.rank**2 > MOST_CLUSTER_CELLS:
        kind = "cr1"
        notices.append(
            Notice(f"The model is too wide for CR2 errors. With {count} values of {cluster}, CR1's may be too small.")
        )
    if kind == "cr2" or (kind is None and count < FEW_CLUSTERS):
        return _bias_reduced(fit, cluster, scores)
    factor = count / (count - 1) * ((fit.n - 1) / fit.df_residual if fit.has_dispersion else 1)
    # Only a cluster whose leverages add up to 1 can be fitted exactly, and there are at most as many as coefficients.
    suspects, blind = keys[sums[:, -1] > FULL_LEVERAGE], None
    too_many = len(suspects) * fit.solution.rank**2 > MOST_CLUSTER_CELLS
    if len(suspects) and not too_many:
        narrow = fit.data().narrowed(partial(_among, cluster, suspects))
        values, vectors = np.linalg.eigh(cluster_products(replace(fit, dataset=narrow), cluster, len(suspects)))
        blind = vectors.transpose(0, 2, 1)[values > FULL_LEVERAGE] if values.max() > FULL_LEVERAGE else None
    if blind is not None and asked is None:
        notices.append(_blind_notice(cluster))
    elif blind is not None or too_many:
        notices.append(
            Notice(
                f"CR1 errors are far too small for a coefficient that rests on a single value of {cluster}, "
                "such as its own indicator."
            )
        )
    matrix, blind = factor * (scores.T @ scores), blind if asked is None else None
    return Covariance("cr1", fit.dispersion, count - 1, matrix, blind, clusters=count, notices=tuple(notices))


def _among(cluster: str, keys: Array, chunk: Chunk) -> Mask:
    if not len(chunk):
        return np.zeros(0, dtype=bool)
    own, codes = group_codes(chunk.columns[cluster])
    return np.isin(own, keys).take(codes)


def _blind_notice(cluster: str) -> Notice:
    return Notice(f"A coefficient that rests on a single value of {cluster} has no clustered error, and none is given.")


def cluster_products(fit: Fit, cluster: str, count: int) -> Floats:
    """Each of ``count`` clusters' cross-products in the orthonormal columns; shape (G, r, r)."""
    if count * fit.solution.rank**2 > MOST_CLUSTER_CELLS:
        raise DataError(
            f"{count:,} clusters by {fit.solution.rank:,} squared coefficients is past the limit of "
            f"{MOST_CLUSTER_CELLS:,} for this method.",
            [Change("get the usual clustered errors", {"se": "cr1"})],
        )
    sums: GroupSums = fit.reduce(partial(_products, cluster), GroupSums.merged)
    return sums.combined()[1]


def _bias_reduced(fit: Fit, cluster: str, scores: Floats) -> Covariance:
    values, vectors = np.linalg.eigh(cluster_products(fit, cluster, len(scores)))
    # Where a cluster is fitted exactly, as under its own indicator, the inverse is the generalised one.
    lone = values > FULL_LEVERAGE
    stretch = 1 / np.sqrt(np.where(lone, np.inf, 1 - values))

    def with_values(new: Floats) -> Floats:
        matrices: Floats = (vectors * new[:, None, :]) @ vectors.transpose(0, 2, 1)
        return matrices

    adjusted = np.einsum("gij,gj->gi", with_values(stretch), scores)
    return Covariance(
        "cr2",
        fit.dispersion,
        len(scores) - 1,
        adjusted.T @ adjusted,
        blind=vectors.transpose(0, 2, 1)[lone] if lone.any() else None,
        satterthwaite=Satterthwaite(with_values(values * ~lone), with_values(values * stretch)),
        clusters=len(scores),
        notices=(_blind_notice(cluster),) if lone.any() else (),
    )


def _scores(cluster: str, view: FittedRows) -> GroupSums:
    """Each cluster's sum of residuals times orthonormal columns, and then of its leverages."""
    keys, codes = group_codes(view.rows.chunk.columns[cluster])
    values = view.scaled if view.weights is None else view.scaled * np.sqrt(view.weights)
    solution = view.predictor.solution
    scores = sums_by_group(solution, view.rows.block, view.shifted, values, codes, len(keys))
    return GroupSums.of(keys, np.column_stack([scores, np.bincount(codes, view.leverage)]))


def _products(cluster: str, view: FittedRows) -> GroupSums:
    keys, codes = group_codes(view.rows.chunk.columns[cluster])
    return GroupSums.of(keys, products_by_group(view.q, codes, len(keys)))
