"""The precise pass: the same cross-products, in extended precision."""

import math
from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.solver.block import Block
from linewise.solver.double_double import DoubleDouble, Value, as_double_double, exact_sum, rounded
from linewise.solver.moments import PADDING
from linewise.solver.products import SHORT_ROWS, Operand, cross, inner_products, packed_size
from linewise.solver.sliced_products import cut, slice_anchors, sliced, sliced_product

# The relative precision of the products at each depth of slicing.
PRECISION = {1: 2.0**-67, 2: 2.0**-84, 3: 2.0**-102}
# Beyond these sizes a square, or its low part, leaves the range of a float.
LARGEST, SMALLEST = 1e100, 1e-100
_CELLS = 2**17
_LEAST_ROWS, _MOST_ROWS = 2**10, 2**14 - SHORT_ROWS
# The product of all slices at once has up to sixteen times the cells of the result.
_MOST_STACKED = 200


class OutOfRange(ArithmeticError):
    """A head column's values are too large or too small to square. ``args[0]`` is its stored index."""


def accumulate_precisely(block: Block, shift: Floats, depth: int) -> DoubleDouble:
    """A block's packed cross-products about ``shift``."""
    layout = block.layout
    step = min(_MOST_ROWS, max(_CELLS // layout.head, _LEAST_ROWS, packed_size(layout) // layout.head))
    outcome = block.outcome if block.offset is None else as_double_double(block.outcome) - block.offset
    steps = [slice(start, min(start + step, len(block))) for start in range(0, len(block), step)]
    total = as_double_double(0.0)
    if block.weights is None and not block.coded and layout.head <= _MOST_STACKED:
        stack = np.empty((depth + 1, layout.head, min(step, len(block)) + PADDING))
        for rows in steps:
            total += _stacked_products([*block.dense, outcome], rows, shift, stack[:, :, : rows.stop - rows.start])
        return total
    for rows in steps:
        head = _head([*block.dense, outcome], rows, shift)
        ones = np.ones(head.high.shape[1])
        multipliers = [
            as_double_double(ones) if g.multiplier is None else _part(g.multiplier, rows) for g in block.coded
        ]
        left = right = _operands(head, multipliers, depth)
        if block.weights is not None:
            weights = block.weights[rows]
            left = _operands(head * weights, [multiplier * weights for multiplier in multipliers], depth)
        total += sliced_product(partial(cross, layout, [g.codes[rows] for g in block.coded]), left, right)
    return total


def _part(value: Value, rows: slice) -> DoubleDouble:
    return (
        value[rows]
        if isinstance(value, DoubleDouble) and np.ndim(value.low)
        else as_double_double(rounded(value)[rows])
    )


def _gather(columns: list[Value], rows: slice, high: Floats) -> None:
    """Fill ``high`` with the one and the columns' high parts, which must be fit to be squared."""
    high[0] = 1
    for row, column in zip(high[1:], columns, strict=True):
        row[:] = rounded(column)[rows]
    largest = np.maximum(high.max(axis=1), -high.min(axis=1))
    if (beyond := ~(largest < LARGEST) | ((largest < SMALLEST) & (largest > 0))).any():
        raise OutOfRange(int(beyond.argmax()))


def _low_parts(columns: list[Value], rows: slice) -> dict[int, Floats]:
    """The low parts of the columns that have one, by their place after the one."""
    computed = ((place, column) for place, column in enumerate(columns, start=1) if isinstance(column, DoubleDouble))
    return {place: column.low[rows] for place, column in computed if np.ndim(column.low)}


def _stacked_products(columns: list[Value], rows: slice, shift: Floats, stack: Floats) -> DoubleDouble:
    """The products of unweighted dense columns, from one symmetric product of all their slices.

    The values, their low parts and the shift are each cut at the same places, so the slices add without rounding.
    ``stack`` (depth + 1, head, rows) receives the slices and then the remainder.
    """
    levels, head, count = stack.shape
    _gather(columns, rows, stack[-1])
    centred = np.subtract(stack[-1], shift[:, None], out=stack[0])
    norms = np.sqrt(np.vecdot(centred, centred)) + np.spacing(np.abs(shift)) * math.sqrt(count)
    # An offset that is too large to be cut at those places can be subtracted exactly (Sterbenz's lemma).
    is_offset = norms < np.abs(shift) * 2.0**-20
    stack[-1, is_offset] -= shift[is_offset, None]
    anchors = slice_anchors(norms[:, None], count, levels - 1)
    cut(stack[-1], anchors, stack[:-1])
    of_shift = np.empty((levels, head, 1))
    of_shift[-1, :, 0] = np.where(is_offset, 0, shift)
    cut(of_shift[-1], anchors, of_shift[:-1])
    stack -= of_shift
    for place, low in _low_parts(columns, rows).items():
        of_low = np.empty((levels, count))
        of_low[-1] = low
        cut(of_low[-1], anchors[:, place], of_low[:-1])
        stack[:, place] += of_low
    flat = stack.reshape(levels * head, count)
    products = inner_products(flat, flat).reshape(levels, head, levels, head).transpose(0, 2, 1, 3)
    order = np.add.outer(np.arange(levels), np.arange(levels))
    total = as_double_double(products[order >= levels - 1].sum(axis=0).ravel())
    for exact in products[order < levels - 1][::-1]:
        total += exact.ravel()
    return total


def _head(columns: list[Value], rows: slice, shift: Floats) -> DoubleDouble:
    high = np.empty((len(columns) + 1, rows.stop - rows.start))
    _gather(columns, rows, high)
    head = exact_sum(high, -shift[:, None])
    for place, low in _low_parts(columns, rows).items():
        head[place] = exact_sum(head.high[place], head.low[place] + low)
    return head


def _operands(head: DoubleDouble, multipliers: list[DoubleDouble], depth: int) -> tuple[list[Operand], list[Operand]]:
    groups = [sliced(multiplier, depth) for multiplier in multipliers]
    slices, remainders = (
        [Operand(piece, [group[side][level] for group in groups]) for level, piece in enumerate(pieces)]
        for side, pieces in enumerate(sliced(head, depth))
    )
    return slices, remainders
