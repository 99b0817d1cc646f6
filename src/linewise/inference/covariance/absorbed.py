"""What absorbed effects mean for clustered errors.

Effects that are nested in the clusters cost CR1 no degrees of freedom, and change nothing in CR2 (Pustejovsky and
Tipton 2018, theorem 2, which needs the working model that our weights imply). Those that cross the clusters take up
part of each cluster's residuals. Where they are few they become further orthonormal columns, which gives the errors of
the model with indicators. Otherwise each cluster's share of them is estimated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np
import scipy

from linewise.core.arrays import Floats, Ints
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.sandwich import sums_of_rows
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.rows import Rows

# Crossing effects become columns up to this many, this many numbers in their tables, and this many products.
MOST_COLUMNS, _MOST_CELLS, _MOST_WORK = 400, 5_000_000, 2e10

# Gives each row's cluster, as a number.
Places = Callable[[Chunk], Ints]


def nested_factors(fit: Fit, cluster: str, places: Places, count: int) -> tuple[int, ...]:
    """The absorbed factors that have each group within one of the ``count`` clusters."""
    if fit.absorbed is None:
        return ()
    nested = []
    for factor, (columns, groups) in enumerate(zip(fit.design.formula.absorbed, fit.absorbed.counts, strict=True)):
        if cluster in columns:
            nested.append(factor)
        elif groups >= count:
            pairs = fit.data().reduce(partial(_pairs, factor, places, count), GroupSums.merged).combined()[0]
            nested += [factor] if len(pairs) == groups and pairs[0] >= 0 else []
    return tuple(nested)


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
    """Orthonormal columns for the effects that cross the clusters: a sum of ``tables`` (groups, k), one per factor."""

    tables: Sequence[Floats]

    def __call__(self, view: FittedRows) -> Floats:
        """The rows' own orthonormal columns, and then these; shape (r + k, rows)."""
        extra = sum(table.take(codes, axis=0) for table, codes in zip(self.tables, _codes(view.rows), strict=True))
        return np.vstack([view.q, np.transpose(extra) * np.sqrt(_weights(view))])


def effect_columns(fit: Fit, nested: Sequence[int], clusters: int) -> EffectColumns | None:
    """The other factors' indicators less their means in the finest nested factor, made orthonormal, if few enough."""
    assert fit.absorbed is not None
    counts, finest = fit.absorbed.counts, max(nested, key=fit.absorbed.counts.__getitem__, default=None)
    groups, others = 1 if finest is None else counts[finest], [f for f in range(len(counts)) if f != finest]
    starts = np.cumsum([0, *(counts[factor] for factor in others)])
    width = int(starts[-1]) + fit.rank
    cells = max(groups * width, min(fit.row_count, clusters * width) * width)
    if width > MOST_COLUMNS or cells > _MOST_CELLS or fit.row_count * width**2 > _MOST_WORK:
        return None
    products = partial(_indicator_products, dict(zip(others, starts, strict=False)), starts[-1], finest, groups)
    stacked = fit.reduce(products, add).toarray()
    gram, totals = stacked[: starts[-1]], stacked[starts[-1] :]
    means = totals / totals[:, : counts[others[0]]].sum(axis=1, keepdims=True)
    sizes = np.sqrt(gram.diagonal())
    values, vectors = np.linalg.eigh((gram - totals.T @ means) / np.outer(sizes, sizes))
    basis = vectors[:, values > 1e-10] / np.sqrt(values[values > 1e-10]) / sizes[:, None]
    tables = dict(zip(others, np.split(basis, starts[1:-1]), strict=True))
    centred = others[0] if finest is None else finest
    tables[centred] = tables.get(centred, 0) - means @ basis
    return EffectColumns([tables[factor] for factor in range(len(counts))])


def effect_shares(fit: Fit, nested: Sequence[int], places: Places, count: int) -> Floats:
    """For each cluster, the share of its slopes' columns that the crossing effects would fit from it alone.

    The factors are taken one at a time, which is exact in a balanced panel: 1/G for periods among G units.
    """
    assert fit.absorbed is not None
    shares = np.zeros(count)
    for factor, groups in enumerate(fit.absorbed.counts):
        if factor not in nested:
            keys, sums = fit.reduce(partial(_cell_sums, factor, places, count), GroupSums.merged).combined()
            group, cluster = np.divmod(keys, count)
            fitted = np.square(sums[:, 2:]).sum(axis=1) / np.bincount(group, sums[:, 0], groups)[group]
            shares += np.bincount(cluster, fitted, count) / np.maximum(np.bincount(cluster, sums[:, 1], count), 1e-300)
    return shares


def _codes(rows: Rows) -> list[Ints]:
    assert rows.absorption is not None
    return rows.absorption.codes(rows.chunk)


def _weights(view: FittedRows) -> Floats:
    return np.ones(len(view.rows.chunk)) if view.weights is None else view.weights


def _pairs(factor: int, places: Places, count: int, rows: Rows) -> GroupSums:
    """The pairs of group and cluster that occur; only -1 where these rows have a group in two clusters already."""
    keys = np.unique(_codes(rows)[factor].astype(np.int64) * count + places(rows.chunk))
    keys = keys if np.diff(keys // count).all() else np.array([-1])
    return GroupSums.of(keys, np.zeros((len(keys), 0)))


def _indicator_products(
    starts: dict[int, int], width: int, finest: int | None, groups: int, view: FittedRows
) -> "scipy.sparse.csr_array":
    """The weighted products of the indicators with themselves, and below them with the finest nested factor's."""
    codes, count = _codes(view.rows), len(view.rows.chunk)
    columns = [codes[factor] + start for factor, start in starts.items()]
    columns.append(width + (np.zeros(count, dtype=np.intp) if finest is None else codes[finest]))
    at = np.tile(np.arange(count), len(columns)), np.concatenate(columns)
    indicators = scipy.sparse.csr_array((np.tile(np.sqrt(_weights(view)), len(columns)), at), (count, width + groups))
    return indicators.T @ indicators[:, :width]


def _cell_sums(factor: int, places: Places, count: int, view: FittedRows) -> GroupSums:
    """For each pair of group and cluster: its weight, its slopes' leverage, and its sums of their columns."""
    keys, codes = group_codes(_codes(view.rows)[factor].astype(np.int64) * count + places(view.rows.chunk))
    weights, slopes = _weights(view), view.q[1:]
    parts = [weights, np.square(slopes).sum(axis=0), *(slopes * np.sqrt(weights))]
    return GroupSums.of(keys, sums_of_rows(parts, codes, len(keys)))
