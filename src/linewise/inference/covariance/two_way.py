"""Errors for rows that are related within either of two groupings, such as firms and years.

The covariance is the sum of the two one-way ones, less that of the cells in which they cross (Cameron, Gelbach and
Miller 2011). With few clusters that difference is noisy, and can be negative. So by default each part is CR2, and no
test gets less variance than either way alone would give it (the rule of MacKinnon, Nielsen and Webb 2024).
"""

from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.words import listed
from linewise.estimators.fit import Fit
from linewise.inference.covariance.clustered import (
    Clusters,
    cluster_sums,
    clustered_errors,
    clusters_of,
    cr1_factor,
    cr2_adjustment,
    in_clusters,
)
from linewise.inference.covariance.covariance import Covariance
from linewise.passes.group_coding import crossed_coding, pair_keys

# The cells are adjusted for their leverage up to this many. Beyond, they are small, and CR1's factor does as well.
MOST_ADJUSTED_CELLS = 200_000
# The numbers that one pass holds for its cells. More cells take more passes.
MOST_HELD = 2**24


def two_way_covariance(fit: Fit, kind: str | None) -> Covariance:
    """CR1 as fixest has it, or else CR2 with the one-way errors as floors."""
    first, second = (clusters_of(fit, name) for name in fit.spec.clusters)
    # Only CR1 is forced on a way. Under CR2, one with no heavy cluster is as well off with CR1.
    floors = tuple(clustered_errors(fit, way, "cr1" if kind == "cr1" else None).covariance for way in (first, second))
    if kind == "cr1":
        return _as_fixest(fit, first, second, _joined(floors))
    effects = replace(first.effects, nested=first.effects.nested & second.effects.nested)
    if np.minimum(first.coding.sizes, second.count).sum() > MOST_ADJUSTED_CELLS:
        shared = _cell_meat(fit, first, second) * (fit.n - 1) / (fit.n - effects.counted_parameters)
    else:
        sums = cluster_sums(fit, partial(pair_keys, first.coding, second.coding))
        coding, values = crossed_coding(first.coding, second.coding, sums)
        crossed = Clusters(coding, values[:, 0], values[:, 1:], replace(effects, clusters=coding))
        cells = cr2_adjustment(fit, crossed, is_asked=kind == "cr2")
        shared = cells.meat(cells.clusters.scores)
    matrix = sum(floor.matrices[0] for floor in floors) - shared
    return replace(_joined(floors), kind="cr2", matrix=matrix, floors=floors)


def _as_fixest(fit: Fit, first: Clusters, second: Clusters, joined: Covariance) -> Covariance:
    """All three parts take the factor of the way with fewer clusters."""
    meat = first.scores.T @ first.scores + second.scores.T @ second.scores - _cell_meat(fit, first, second)
    covariance = replace(joined, matrix=cr1_factor(fit, first, second) * meat)
    root = fit.solution.root
    visible = ~np.isnan(replace(covariance, matrix=np.eye(fit.rank) * fit.dispersion).variances(root))
    negative = visible & fit.kept & np.isnan(covariance.variances(root))
    negative[: fit.first_shown] = False
    if not negative.any() or fit.exact:
        return covariance
    notice = Notice(
        "Two-way CR1 errors subtract one covariance from the sum of two others, and that leaves no positive variance "
        f"for {listed(np.array(fit.coefficient_names)[negative])}. No error is given there.",
        (Change("get errors that are never below the one-way ones", {"se": None}),),
    )
    return replace(covariance, notices=(*covariance.notices, notice))


def _joined(ways: tuple[Covariance, ...]) -> Covariance:
    """The counts of both ways, and the directions in which either has no variance; as yet with no matrix."""
    blind = [way.blind for way in ways if way.blind is not None]
    return Covariance(
        "cr1",
        ways[0].dispersion,
        min(way.df for way in ways),
        blind=np.concatenate(blind) if blind else None,
        cluster_counts=tuple(count for way in ways for count in way.cluster_counts),
        notices=tuple(notice for way in ways for notice in way.notices),
    )


def _cell_meat(fit: Fit, first: Clusters, second: Clusters) -> Floats:
    """The cross-products of the cells' scores, in a pass for each batch of the first way's clusters."""
    batches = np.cumsum(np.minimum(first.coding.sizes, second.count)) * (fit.rank + 1) // MOST_HELD
    meat, cells = np.zeros((fit.rank, fit.rank)), partial(pair_keys, first.coding, second.coding)
    for batch in np.unique(batches):
        scores = cluster_sums(in_clusters(fit, first.coding, batches == batch), cells, with_sizes=False).combined()[1]
        meat += scores.T @ scores
    return meat
