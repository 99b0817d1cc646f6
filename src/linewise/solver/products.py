"""Cross-products of stored columns, packed in one vector that merges by addition.

The vector starts with every stored column against the head columns, shape (size, head). Each pair
of coded groups follows: a diagonal where they share their codes, and a full table otherwise.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.solver.block import Layout

# Up to this many columns, BLAS is faster on many short products than on one long one.
NARROW = 24
# Up to this many, general products beat symmetric ones on any processor.
_MOST_GENERAL = 10
# Up to this many, a dot product for each pair is up to twice as fast again.
NARROWEST = 7
# With kernels for small products, narrow strips of the triangle are faster than all of those, up to this many.
_MOST_IN_STRIPS, _STRIP = 128, 8
# NumPy lets other threads run only during a product with over 500 results, so the pieces must be many.
SHORT_ROWS = 512
_LEAST_CUT, _FEW_PIECES = 2048, 32
_ONES = np.ones(SHORT_ROWS)


class Operand(NamedTuple):
    """The head columns, shape (head, rows), and each coded group's multiplier; None stands for ones.

    In ``unweighted`` columns the first is all ones.
    """

    head: Floats
    multipliers: Sequence[Floats | None]
    unweighted: bool = False


def cross(layout: Layout, codes: Sequence[Ints], left: Operand, right: Operand) -> Floats:
    """The packed products of two sets of columns with the same codes."""
    parts: list[Array] = [inner_products(left.head, right.head, left.unweighted).ravel()]
    if not codes:
        return parts[0]
    for group, (width, _), multiplier in zip(codes, layout.groups, left.multipliers, strict=True):
        sums = [scattered_sums(group, width + 1, _times(column, multiplier))[:width] for column in right.head]
        parts.append(np.stack(sums, axis=1).ravel())
    for a, b, (rows, columns) in _pairs(layout):
        weights = _times(left.multipliers[a], right.multipliers[b])
        if columns is None:
            parts.append(scattered_sums(codes[a], rows + 1, weights)[:rows])
        else:
            table = np.bincount(codes[a] * (columns + 1) + codes[b], weights, (rows + 1) * (columns + 1))
            parts.append(table.reshape(rows + 1, -1)[:rows, :columns].astype(np.float64).ravel())
    return np.concatenate(parts)


def scattered_sums(groups: Ints, count: int, values: Floats | None) -> Floats:
    """Each group's sum of the values, or its rows. ``np.bincount`` takes half as long again, for it scans the codes."""
    sums = np.zeros(count)
    np.add.at(sums, groups, 1.0 if values is None else np.asarray(values, dtype=np.float64))
    return sums


def inner_products(left: Floats, right: Floats, first_is_one: bool = False) -> Floats:
    """``left @ right.T`` for arrays of shape (columns, rows), in the way that BLAS does fastest."""
    columns, rows = left.shape
    in_strips = left is right and columns <= _MOST_IN_STRIPS and rows >= _LEAST_CUT and _has_small_product_kernels()
    if (columns > NARROW and not in_strips) or columns < 2 or rows < _LEAST_CUT:
        return np.dot(left, right.T) if left.flags.c_contiguous else left @ right.T
    whole = rows - rows % SHORT_ROWS
    a = left[:, :whole].reshape(columns, -1, SHORT_ROWS)
    if left is right and columns <= NARROWEST and not in_strips:
        result = _by_dot_products(a, first_is_one)
    elif left is right and (columns <= _MOST_GENERAL or in_strips):
        result = _by_strips(a.transpose(1, 0, 2), first_is_one)
    else:
        b = right[:, :whole].reshape(len(right), -1, SHORT_ROWS)
        result = _total(a.transpose(1, 0, 2) @ b.transpose(1, 2, 0))
    return result if whole == rows else result + left[:, whole:] @ right[:, whole:].T


def _by_strips(pieces: Floats, first_is_one: bool) -> Floats:
    """The cross-products of columns that are cut into pieces, shape (pieces, columns, SHORT_ROWS)."""
    count, columns, _ = pieces.shape
    lower = np.empty((columns, columns))
    lower[0, 0] = count * SHORT_ROWS if first_is_one else np.vecdot(pieces[:, 0], pieces[:, 0]).sum()
    # Leaving out the first column keeps NumPy from choosing the symmetric routine.
    starts = range(1, columns, _STRIP if columns > 2 * _STRIP else columns)
    for start in starts:
        end = start + starts.step
        lower[start:end, :end] = _total(pieces[:, start:end] @ pieces[:, :end].transpose(0, 2, 1))
    return np.where(_lower_triangle(columns), lower, lower.T)


def _total(by_piece: Floats) -> Floats:
    """The sum over the first axis. NumPy adds pairwise, which keeps the digits of many pieces, only along the last."""
    if len(by_piece) <= _FEW_PIECES:
        return np.asarray(np.add.reduce(by_piece))
    return np.asarray(np.add.reduce(np.ascontiguousarray(by_piece.transpose(1, 2, 0)), axis=2))


@cache
def _lower_triangle(size: int) -> Mask:
    return np.tri(size, dtype=bool)


@cache
def _has_small_product_kernels() -> bool:
    """Whether BLAS multiplies short matrices without packing them first, as OpenBLAS does with AVX-512."""
    return any(blas.get("architecture") in ("SkylakeX", "Cooperlake", "SapphireRapids") for blas in threadpool_info())


def _by_dot_products(pieces: Floats, first_is_one: bool) -> Floats:
    """The cross-products of columns that are cut into pieces, shape (columns, pieces, SHORT_ROWS)."""
    columns, first = len(pieces), int(first_is_one)
    by_piece = np.zeros((columns, *pieces.shape[:2]))
    if first_is_one:
        by_piece[0, 0] = SHORT_ROWS
        np.matmul(pieces[1:], _ONES, out=by_piece[1:, 0])
    for at in range(first, columns):
        np.vecdot(pieces[at], pieces[first : at + 1], out=by_piece[at, first : at + 1])
    lower: Floats = np.add.reduce(by_piece, axis=2)
    return np.where(_lower_triangle(columns), lower, lower.T)


def against_head(layout: Layout, packed: Floats) -> Floats:
    """A view of the products with the head columns, shape (size, head)."""
    return packed[: layout.size * layout.head].reshape(layout.size, layout.head)


def unpacked(layout: Layout, packed: Floats, places: Ints) -> Floats:
    """The symmetric matrix of products among the stored columns at ``places``."""
    full = tall = against_head(layout, packed)
    if layout.groups:
        full = np.zeros((layout.size, layout.size))
        full[: layout.head] = tall.T
        full[:, : layout.head] = tall
        starts = np.cumsum([layout.head, *(width for width, _ in layout.groups)])
        at = tall.size
        for a, b, (rows, columns) in _pairs(layout):
            values = packed[at : at + rows * (columns or 1)]
            at += len(values)
            table = np.diag(values) if columns is None else values.reshape(rows, columns)
            full[starts[a] : starts[a + 1], starts[b] : starts[b + 1]] = table
            full[starts[b] : starts[b + 1], starts[a] : starts[a + 1]] = table.T
    return full.take(places, 0).take(places, 1)


def packed_size(layout: Layout) -> int:
    """The length of the packed vector."""
    return layout.size * layout.head + sum(rows * (columns or 1) for _, _, (rows, columns) in _pairs(layout))


def _pairs(layout: Layout) -> Iterator[tuple[int, int, tuple[int, int | None]]]:
    """Each pair of coded groups with the shape of its table; None columns where that is a diagonal."""
    for a, (rows, key) in enumerate(layout.groups):
        for b, (columns, other_key) in enumerate(layout.groups[: a + 1]):
            yield a, b, (rows, None if key == other_key else columns)


def _times(a: Floats | None, b: Floats | None) -> Floats | None:
    if a is None:
        return b
    return a if b is None else a * b
