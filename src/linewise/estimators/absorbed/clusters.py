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
from linewise.estimators.clustered_effects import ClusteredEffects, WiderColumns
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.passes.group_coding import GroupCoding, pair_keys
from linewise.passes.group_sums import GroupSums, group_codes, sums_of_rows
from linewise.passes.rows import Rows
from linewise.solver.group_system import Factors
from linewise.solver.group_tables import CrossTables, LevelSums, without_effects

# Crossing effects become columns up to this many, this many numbers in their tables, and this many products.
MOST_COLUMNS, _MOST_CELLS, _MOST_WORK = 400, 5_000_000, 2e10


@dataclass(frozen=True)
class AbsorbedInClusters(ClusteredEffects):
    """The nested and the crossing factors of a fit with absorbed effects."""

    @staticmethod
    def of(fit: Fit, clusters: GroupCoding) -> "AbsorbedInClusters":
        """Find the nested factors, which takes a pass for each that might be."""
        nested = (factor for factor, groups in enumerate(_codings(fit)) if _is_nested(fit, groups, clusters))
        return AbsorbedInClusters(fit, clusters, frozenset(nested))

    @property
    def _crossing(self) -> list[GroupCoding]:
        return [groups for factor, groups in enumerate(_codings(self.fit)) if factor not in self.nested]

    @property
    def cross_clusters(self) -> bool:
        return bool(self._crossing)

    @property
    def counted_parameters(self) -> int:
        """As fixest counts them: each factor's groups less one, unless it is nested."""
        fit = self.fit
        counted = fit.parameters - fit.absorbed_parameters + sum(groups.count - 1 for groups in self._crossing)
        # Factors that largely repeat each other are counted twice, which could leave no row at all.
        return counted if counted < fit.parameters + fit.df_residual / 2 else fit.parameters

    def as_columns(self) -> WiderColumns | None:
        """The other factors' indicators less their means in the finest nested factor, made orthonormal."""
        fit, counts = self.fit, [groups.count for groups in _codings(self.fit)]
        finest = max(sorted(self.nested), key=counts.__getitem__, default=None)
        groups = 1 if finest is None else counts[finest]
        width = fit.rank + sum(count for factor, count in enumerate(counts) if factor != finest)
        cells = max(groups * width, min(fit.row_count, self.clusters.count * width) * width)
        if width > MOST_COLUMNS or cells > _MOST_CELLS or fit.row_count * width**2 > _MOST_WORK:
            return None
        tables = _orthonormal_effects(fit, finest)
        return WiderColumns(fit.rank + len(tables[0]), partial(_with_effects, tables))

    def shares(self) -> Floats:
        """The factors are taken one at a time, which is exact in a balanced panel: 1/G for periods among G units."""
        count = self.clusters.count
        shares = np.zeros(count)
        for groups in self._crossing:
            keys, sums = self.fit.reduce(partial(_cell_sums, groups, self.clusters), GroupSums.merged).combined()
            cluster, group = np.divmod(keys, groups.count)
            fitted = np.square(sums[:, 2:]).sum(axis=1) / np.bincount(group, sums[:, 0])[group]
            shares += np.bincount(cluster, fitted, count) / np.maximum(np.bincount(cluster, sums[:, 1], count), 1e-300)
        return shares

    def fitted(self, view: FittedRows, columns: Floats) -> Floats:
        assert view.rows.absorption is not None
        codes, roots = (
            view.rows.absorption.codes(view.rows.chunk),
            1.0 if view.weights is None else np.sqrt(view.weights),
        )
        fitted = columns - without_effects(codes, columns / roots, view.weights) * roots
        result: Floats = fitted - np.outer(fitted @ view.q[0], view.q[0])
        return result


def _codings(fit: Fit) -> tuple[GroupCoding, ...]:
    assert fit.absorbed is not None
    return fit.absorbed.known.codings


def _is_nested(fit: Fit, groups: GroupCoding, clusters: GroupCoding) -> bool:
    if set(clusters.columns) <= set(groups.columns) or groups.count < clusters.count:
        return groups.count >= clusters.count
    pairs = fit.data().reduce(partial(_pairs, groups, clusters), GroupSums.merged).combined()[0]
    return bool(len(pairs) == groups.count and pairs[0] >= 0)


def _orthonormal_effects(fit: Fit, given: int | None) -> list[Floats]:
    """Each factor's effects (k, groups) in orthonormal columns for all that the factors add to a ``given`` one."""
    sizes = [coding.sizes for coding in _codings(fit)]
    # Where none is given, a further factor of one group stands for the intercept.
    factors = Factors([*sizes, np.array([fit.row_count])], len(sizes)) if given is None else Factors(sizes, given)
    sums, shared = fit.reduce(partial(_weight_sums, factors), lambda a, b: (a[0].merged(b[0]), a[1].merged(b[1])))
    tables = shared.system(sums.totals()[1]).orthonormal_effects()
    if given is None:
        tables[0] = tables[0] + tables.pop()
    return [np.ascontiguousarray(table.T) for table in tables]


def _weight_sums(factors: Factors, view: FittedRows) -> tuple[LevelSums, CrossTables]:
    rows = view.rows
    assert rows.absorption is not None
    codes = [*rows.absorption.codes(rows.chunk), np.zeros(len(rows.chunk), dtype=np.intp)][: len(factors.sizes)]
    weights = np.ones(len(rows.chunk)) if view.weights is None else view.weights
    return LevelSums.of(factors, codes, [], np.zeros(0), weights), CrossTables.of(factors, codes, weights)


def _with_effects(tables: Sequence[Floats], view: FittedRows) -> Floats:
    """The rows' own orthonormal columns, and then the sum of each factor's table (k, groups); shape (r + k, rows)."""
    assert view.rows.absorption is not None
    parts = zip(tables, view.rows.absorption.codes(view.rows.chunk), strict=True)
    effects = reduce(iadd, (table.take(codes, axis=1) for table, codes in parts))
    return np.vstack([view.q, effects if view.weights is None else effects * np.sqrt(view.weights)])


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
