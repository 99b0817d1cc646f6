"""Errors that allow for related rows within clusters: CR1 and CR2."""

from functools import partial

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Array, Floats
from linewise.core.errors import DataError
from linewise.design.levels import factor_inner
from linewise.fitting.fit import Fit, FittedRows
from linewise.fitting.groups import GroupSums, group_codes
from linewise.formula.syntax import Name
from linewise.inference.covariance import FULL_LEVERAGE, Covariance
from linewise.inference.satterthwaite import Satterthwaite
from linewise.solver.leverage import products_by_group, sums_by_group

# Below this many clusters, CR1's intervals are too narrow.
FEW_CLUSTERS = 100
# Clusters times squared coefficients: what CR2 and the cluster bootstrap hold in memory.
MOST_CLUSTER_CELLS = 10_000_000


def clustered_covariance(fit: Fit, cluster: str, kind: str | None) -> Covariance:
    """CR1 or CR2; where ``kind`` is None, whichever suits the number of clusters."""
    scores = cluster_scores(fit, cluster)[1]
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
    if any(factor_inner(factor) == Name(cluster) for factor in fit.design.levels):
        notices.append(
            Notice(
                f"Errors clustered by {cluster} are too small for the intercept and the coefficients of "
                f"{cluster} itself."
            )
        )
    factor = count / (count - 1) * (1 if fit.family else (fit.solution.count - 1) / fit.df_residual)
    return Covariance(
        "cr1", fit.dispersion, count - 1, factor * (scores.T @ scores), clusters=count, notices=tuple(notices)
    )


def cluster_scores(fit: Fit, cluster: str) -> tuple[Array, Floats]:
    """The clusters, and each one's sum of residuals times orthonormal columns; shape (G, r)."""
    return fit.reduce(partial(_scores, cluster), GroupSums.merged).combined()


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
    notice = Notice(
        f"A coefficient that rests on a single value of {cluster} has no clustered error, and none is given."
    )
    return Covariance(
        "cr2",
        fit.dispersion,
        len(scores) - 1,
        adjusted.T @ adjusted,
        blind=vectors.transpose(0, 2, 1)[lone] if lone.any() else None,
        satterthwaite=Satterthwaite(with_values(values * ~lone), with_values(values * stretch)),
        clusters=len(scores),
        notices=(notice,) if lone.any() else (),
    )


def _scores(cluster: str, view: FittedRows) -> GroupSums:
    keys, codes = group_codes(view.rows.chunk.columns[cluster])
    values = view.scaled if view.weights is None else view.scaled * np.sqrt(view.weights)
    solution = view.predictor.solution
    return GroupSums.of(keys, sums_by_group(solution, view.rows.block, view.shifted, values, codes, len(keys)))


def _products(cluster: str, view: FittedRows) -> GroupSums:
    keys, codes = group_codes(view.rows.chunk.columns[cluster])
    return GroupSums.of(keys, products_by_group(view.q, codes, len(keys)))
