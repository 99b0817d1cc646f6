"""Errors for rows that are related within either of two groupings, such as firms and years.

The covariance is the sum of the two one-way ones, less that of the cells in which they cross (Cameron, Gelbach and
Miller 2011). With few clusters that difference is noisy, and can be negative. So by default each part is CR2, and no
test gets less variance than either way alone would give it (the rule of MacKinnon, Nielsen and Webb 2024).
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Array, Ints
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.inference.covariance.clustered import (
    Clusters,
    Numbering,
    clusters_of,
    cr1,
    cr1_factor,
    cr2,
    cr2_scores,
    summed,
    with_nesting,
)
from linewise.inference.covariance.covariance import Covariance
from linewise.passes.group_sums import group_codes


def two_way_covariance(fit: Fit, kind: str | None) -> Covariance:
    """CR1 as fixest has it, or else CR2 with the one-way errors as floors."""
    first, second = (clusters_of(fit, name) for name in fit.spec.clusters)
    cells = summed(fit, f"{first.name} and {second.name}", partial(_cells, first.numbering, second.numbering))
    if kind == "cr1":
        return _as_fixest(fit, first, second, cells)
    floors = tuple(cr1(fit, way) if way.is_light else cr2(fit, way) for way in (first, second))
    if first.is_light and second.is_light:
        scores = cells.scores * math.sqrt(cr1_factor(fit, with_nesting(fit, cells)))
    else:
        scores = cr2_scores(fit, with_nesting(fit, cells))[0]
    matrix = sum(floor.matrices[0] for floor in floors) - scores.T @ scores
    return replace(_joined(floors), kind="cr2", matrix=matrix, floors=floors)


def _as_fixest(fit: Fit, first: Clusters, second: Clusters, cells: Clusters) -> Covariance:
    """All three parts take the factor of the way with fewer clusters."""
    meat = first.scores.T @ first.scores + second.scores.T @ second.scores - cells.scores.T @ cells.scores
    matrix = cr1_factor(fit, first, second) * meat
    covariance = replace(_joined((cr1(fit, first), cr1(fit, second))), matrix=matrix)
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
    """The counts of both ways, and what either cannot see."""
    blind = [way.blind for way in ways if way.blind is not None]
    return Covariance(
        "cr1",
        ways[0].dispersion,
        min(way.df for way in ways),
        blind=np.concatenate(blind) if blind else None,
        cluster_counts=tuple(count for way in ways for count in way.cluster_counts),
        notices=tuple(notice for way in ways for notice in way.notices),
    )


def _cells(first: Numbering, second: Numbering, chunk: Chunk) -> tuple[Array, Ints]:
    return group_codes(first.places(chunk) * len(second.keys) + second.places(chunk))
