"""The precise pass: the same cross-products, in extended precision."""

from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.solver.block import Block
from linewise.solver.double_double import DoubleDouble, Value, as_double_double, exact_sum, rounded
from linewise.solver.products import Operand, cross, packed_size
from linewise.solver.sliced_products import sliced, sliced_product

# The relative precision of the products at each depth of slicing.
PRECISION = {1: 2.0**-67, 3: 2.0**-102}
# Beyond these sizes a square, or its low part, leaves the range of a float.
LARGEST, SMALLEST = 1e100, 1e-100
_CELLS = 2**17
_LEAST_ROWS, _MOST_ROWS = 2**10, 2**14 - 1


class OutOfRange(ArithmeticError):
    """A head column's values are too large or too small to square. ``args[0]`` is its stored index."""


def accumulate_precisely(block: Block, shift: Floats, depth: int) -> DoubleDouble:
    """A block's packed cross-products about ``shift``."""
    layout = block.layout
    step = min(_MOST_ROWS, max(_CELLS // layout.head, _LEAST_ROWS, packed_size(layout) // layout.head))
    outcome = block.outcome if block.offset is None else as_double_double(block.outcome) - block.offset
    total = as_double_double(0.0)
    for start in range(0, len(block), step):
        rows = slice(start, min(start + step, len(block)))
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


def _head(columns: list[Value], rows: slice, shift: Floats) -> DoubleDouble:
    high = np.ones((len(columns) + 1, rows.stop - rows.start))
    for row, column in zip(high[1:], columns, strict=True):
        row[:] = rounded(column)[rows]
    largest = np.maximum(high.max(axis=1), -high.min(axis=1))
    if (beyond := ~(largest < LARGEST) | ((largest < SMALLEST) & (largest > 0))).any():
        raise OutOfRange(int(beyond.argmax()))
    head = exact_sum(high, -shift[:, None])
    for place, column in enumerate(columns, start=1):
        if isinstance(column, DoubleDouble) and np.ndim(column.low):
            head[place] = exact_sum(head.high[place], head.low[place] + column.low[rows])
    return head


def _operands(head: DoubleDouble, multipliers: list[DoubleDouble], depth: int) -> tuple[list[Operand], list[Operand]]:
    groups = [sliced(multiplier, depth) for multiplier in multipliers]
    slices, remainders = (
        [Operand(piece, [group[side][level] for group in groups]) for level, piece in enumerate(pieces)]
        for side, pieces in enumerate(sliced(head, depth))
    )
    return slices, remainders
