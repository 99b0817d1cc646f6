"""Per-row quadratic forms and weighted sums in the orthonormal columns, without expanding large factors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.solver.block import Block, Layout
from linewise.solver.double_double import rounded
from linewise.solver.products import scattered_sums
from linewise.solver.solution import Solution

# Working from the codes squares the loss of digits, which is harmless up to this variance inflation.
MOST_INFLATION = 1e5
# A row or cluster whose leverage is this close to 1 is fitted exactly, whatever its outcome.
FULL_LEVERAGE = 1 - 1e-9


def works_from_codes(solution: Solution, layout: Layout) -> bool:
    """Whether a block's factors can stay as codes in a quadratic form."""
    return bool(layout.groups) and solution.inflation < MOST_INFLATION


def squared_lengths(solution: Solution, block: Block, shifted: Floats) -> Floats:
    """Each row's squared length in the orthonormal columns: its leverage at a weight of one."""
    if works_from_codes(solution, block.layout):
        return _quadratic_form(solution.inverse, block, shifted)
    coordinates = solution.coordinates(block, shifted)
    lengths: Floats = np.einsum("ij,ij->j", coordinates, coordinates)
    return lengths


def group_totals(groups: Ints, count: int) -> Callable[[Floats | None], Floats]:
    """A function that sums values, or counts rows, by group. Rows sorted by group are summed several times faster."""
    changes = groups[1:] != groups[:-1]
    if np.count_nonzero(changes) * 8 > len(groups):
        return partial(scattered_sums, groups, count)
    starts = np.append(0, np.flatnonzero(changes) + 1)
    owners, lengths = groups[starts], np.diff(starts, append=len(groups))
    return lambda values: np.asarray(
        np.bincount(owners, lengths if values is None else np.add.reduceat(values, starts), count), dtype=np.float64
    )


def sums_by_group(
    solution: Solution, block: Block, shifted: Floats, values: Floats, groups: Ints, count: int
) -> Floats:
    """Each group's sum of its rows in the orthonormal columns, each times its value; shape (count, r)."""
    total = group_totals(groups, count)
    parts = [total(row * values)[:, None] for row in shifted]
    parts.append(np.zeros((count, 1)))
    for group, (width, _) in zip(block.coded, block.layout.groups, strict=True):
        weights = values if group.multiplier is None else values * rounded(group.multiplier)
        table = np.bincount(groups * (width + 1) + group.codes, weights, count * (width + 1))
        parts.append(np.asarray(table, dtype=np.float64).reshape(count, -1)[:, :width])
    sums: Floats = np.concatenate(parts, axis=1)[:, block.layout.places] @ solution.basis
    return sums


def products_by_group(columns: Floats, groups: Ints, count: int) -> Floats:
    """Each group's cross-products of ``columns`` (k, rows); shape (count, k, k)."""
    size = len(columns)
    # Either a sum by group per entry, or a sort and a matrix product per group.
    cost_by_entry, cost_by_group = size * size * len(groups), 30 * len(groups) + 5000 * count
    if cost_by_entry < cost_by_group:
        total = group_totals(groups, count)
        entries, product = np.empty((size, size, count)), np.empty(len(groups))
        for i in range(size):
            for j in range(i + 1):
                entries[i, j] = entries[j, i] = total(np.multiply(columns[i], columns[j], out=product))
        return entries.transpose(2, 0, 1)
    result = np.zeros((count, size, size))
    ordered = columns.take(np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable"), axis=1)
    for group, part in enumerate(np.split(ordered, np.cumsum(np.bincount(groups, minlength=count))[:-1], axis=1)):
        result[group] = part @ part.T
    return result


def _quadratic_form(matrix: Floats, block: Block, shifted: Floats) -> Floats:
    """x'Mx for each shifted row x, with ``matrix`` M of shape (p, p) looked up by the factors' codes."""
    layout = block.layout
    # Stored columns that are not in the model point at a weight of zero.
    columns = np.zeros(layout.size + 1, dtype=np.intp)
    columns[layout.places] = np.arange(len(layout.places))
    used = np.zeros(layout.size + 1)
    used[layout.places] = 1
    dense, dense_used = columns[: len(shifted)], used[: len(shifted)]
    against_dense = matrix[:, dense] * dense_used
    result: Floats = np.einsum("ij,ij->j", (against_dense[dense] * dense_used[:, None]) @ shifted, shifted)
    earlier: list[tuple[Ints, Floats]] = []
    start = layout.head
    for group, (width, _) in zip(block.coded, layout.groups, strict=True):
        places = np.append(np.arange(start, start + width), layout.size)
        index, value = columns[places].take(group.codes), used[places].take(group.codes)
        value = value if group.multiplier is None else value * rounded(group.multiplier)
        others = np.einsum("ji,ij->j", against_dense.take(index, axis=0), shifted)
        for other_index, other_value in earlier:
            others += matrix[index, other_index] * other_value
        result += value * (2 * others + value * matrix.diagonal().take(index))
        earlier.append((index, value))
        start += width
    return result
