"""What absorbed effects mean for clustered errors.

Effects that are nested in the clusters cost CR1 no degrees of freedom, and change nothing in CR2 (Pustejovsky and
Tipton 2018, theorem 2, which needs the working model that our weights imply). Those that cross the clusters take up
part of each cluster's residuals. Where they are few they become further orthonormal columns, which gives the errors of
the model with indicators. Otherwise each cluster's share of them is estimated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.passes.group_coding import GroupCoding, pair_keys
from linewise.passes.group_sums import GroupSums, group_codes, sums_of_rows
from linewise.passes.rows import Rows

# Crossing effects become columns up to this many, this many numbers in their tables, and this many products.
MOST_COLUMNS, _MOST_CELLS, _MOST_WORK = 400, 5_000_000, 2e10


def nested_factors(fit: Fit, clusters: GroupCoding) -> tuple[int, ...]:
    """The absorbed factors that have each group within one cluster."""

    def is_nested(groups: GroupCoding) -> bool:
        if set(clusters.columns) <= set(groups.columns) or groups.count < clusters.count:
            return groups.count >= clusters.count
        pairs = fit.data().reduce(partial(_pairs, groups, clusters), GroupSums.merged).combined()[0]
        return bool(len(pairs) == groups.count and pairs[0] >= 0)

    return tuple(factor for factor, groups in enumerate(_codings(fit)) if is_nested(groups))


def crosses_clusters(fit: Fit, nested: Sequence[int]) -> bool:
    """Whether some absorbed factor is not among the ``nested`` ones."""
    return len(nested) < len(_codings(fit))


def counted_parameters(fit: Fit, nested: Sequence[int]) -> int:
    """The parameters in CR1's factor, as fixest counts them: each factor's groups less one, unless it is ``nested``."""
    if fit.absorbed is None:
        return fit.parameters
    crossing = sum(groups - 1 for factor, groups in enumerate(fit.absorbed.counts) if factor not in nested)
    counted = fit.parameters - fit.absorbed.parameters + crossing
    # Factors that largely repeat each other are counted twice, which could leave no row at all.
    return counted if counted < fit.parameters + fit.df_residual / 2 else fit.parameters


@dataclass(frozen=True)
class EffectColumns:
    """Orthonormal columns for the effects that cross the clusters: a sum of ``tables`` (k, groups), one per factor."""

    tables: Sequence[Floats]

    def __call__(self, view: FittedRows) -> Floats:
        """The rows' own orthonormal columns, and then these; shape (r + k, rows)."""
        assert view.rows.absorption is not None
        parts = zip(self.tables, view.rows.absorption.codes(view.rows.chunk), strict=True)
        effects = reduce(iadd, (table.take(codes, axis=1) for table, codes in parts))
        return np.vstack([view.q, effects if view.weights is None else effects * np.sqrt(view.weights)])


def effect_columns(fit: Fit, nested: Sequence[int], clusters: int) -> EffectColumns | None:
    """The other factors' indicators less their means in the finest nested factor, made orthonormal, if few enough."""
    assert fit.absorbed is not None
    counts, finest = fit.absorbed.counts, max(nested, key=fit.absorbed.counts.__getitem__, default=None)
    groups = 1 if finest is None else counts[finest]
    width = fit.rank + sum(count for factor, count in enumerate(counts) if factor != finest)
    cells = max(groups * width, min(fit.row_count, clusters * width) * width)
    if width > MOST_COLUMNS or cells > _MOST_CELLS or fit.row_count * width**2 > _MOST_WORK:
        return None
    return EffectColumns(fit.absorbed.orthonormal_effects(fit, finest))


def effect_shares(fit: Fit, nested: Sequence[int], clusters: GroupCoding) -> Floats:
    """For each cluster, the share of its slopes' columns that the crossing effects would fit from it alone.

    The factors are taken one at a time, which is exact in a balanced panel: 1/G for periods among G units.
    """
    shares, count = np.zeros(clusters.count), clusters.count
    for factor, groups in enumerate(_codings(fit)):
        if factor not in nested:
            keys, sums = fit.reduce(partial(_cell_sums, groups, clusters), GroupSums.merged).combined()
            cluster, group = np.divmod(keys, groups.count)
            fitted = np.square(sums[:, 2:]).sum(axis=1) / np.bincount(group, sums[:, 0])[group]
            shares += np.bincount(cluster, fitted, count) / np.maximum(np.bincount(cluster, sums[:, 1], count), 1e-300)
    return shares


def _codings(fit: Fit) -> tuple[GroupCoding, ...]:
    return () if fit.absorbed is None else fit.absorbed.known.codings


def _pairs(groups: GroupCoding, clusters: GroupCoding, rows: Rows) -> GroupSums:
    """The pairs of group and cluster that occur; only -1 where these rows have a group in two clusters already."""
    keys = group_codes(pair_keys(groups, clusters, rows.chunk))[0]
    keys = keys if np.diff(keys // clusters.count).all() else np.array([-1])
    return GroupSums.of(keys, np.zeros((len(keys), 0)))


def _cell_sums(groups: GroupCoding, clusters: GroupCoding, view: FittedRows) -> GroupSums:
    """For each pair of cluster and group: its weight, its slopes' leverage, and its sums of their columns."""
    slopes = view.q[1:]
    weighted = slopes if view.weights is None else slopes * np.sqrt(view.weights)
    rows = [view.weights, np.einsum("ij,ij->j", slopes, slopes), *weighted]
    return GroupSums.by(pair_keys(clusters, groups, view.rows.chunk), partial(sums_of_rows, rows))
