"""Extended-precision products from ordinary ones (Ozaki, Ogita, Oishi and Rump 2012).

Each operand is cut into slices of so few bits that BLAS adds up their products with no rounding.
Only the last, tiny remainders are rounded, so each level of slicing gains about 19 bits.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from linewise.core.arrays import Floats
from linewise.solver.double_double import DoubleDouble, exact_sum

T = TypeVar("T")


def slice_anchors(norms: Floats, count: int, depth: int) -> Floats:
    """For each level, the number whose adding and removing pushes the later bits off the end of a float.

    No sum of ``count`` products exceeds the product of two slices' norms, so each norm may have 26 bits.
    """
    bits = (52 - count.bit_length()) // 2
    return np.array([np.ldexp(1.5, np.frexp(norms)[1] + 26 - bits * level) for level in range(depth)])


def cut(values: Floats, anchors: Floats, slices: Floats) -> None:
    """Write a slice of ``values`` for each anchor, and leave the remainder in ``values``."""
    for anchor, piece in zip(anchors, slices, strict=True):
        np.add(values, anchor, out=piece)
        piece -= anchor
        values -= piece


def sliced(value: DoubleDouble, depth: int) -> tuple[list[Floats], list[Floats]]:
    """Slices along the last axis, and what remains of the value after 0, 1, ... ``depth`` of them."""
    # Scaled, since weights may be too small or too large to square.
    scale = np.abs(value.high).max(axis=-1, keepdims=True, initial=np.finfo(np.float64).tiny)
    shares = value.high / scale
    norms = scale * np.sqrt(np.vecdot(shares, shares))[..., None]
    slices, remainders = [], [value.high]
    high, low = value.high, value.low
    for level, anchor in enumerate(slice_anchors(norms, high.shape[-1], depth)):
        piece = high + anchor
        piece -= anchor
        slices.append(piece)
        high = high - piece
        # After two slices the low part is as large as what is left, so the next slice must draw on it too.
        if level == 1 and depth > 2:
            rest = exact_sum(high, low)
            high, low = rest.high, rest.low
        remainders.append(high + low)
    return slices, remainders


def sliced_product(
    multiply: Callable[[T, T], Floats],
    left: tuple[Sequence[T], Sequence[T]],
    right: tuple[Sequence[T], Sequence[T]],
) -> DoubleDouble:
    """A bilinear function of two sliced operands, in extended precision."""
    (left_slices, left_remainders), (right_slices, right_remainders) = left, right
    depth = len(left_slices)
    small = multiply(left_remainders[depth], right_remainders[0])
    for level, piece in enumerate(left_slices):
        small += multiply(piece, right_remainders[depth - level])
    total = DoubleDouble(small, 0.0)
    for order in reversed(range(depth)):
        for level in range(order + 1):
            step = exact_sum(total.high, multiply(left_slices[level], right_slices[order - level]))
            total = DoubleDouble(step.high, step.low + total.low)
    return exact_sum(total.high, total.low)


def precise_matmul(left: DoubleDouble, right: DoubleDouble, depth: int) -> DoubleDouble:
    """The matrix product ``left @ right``."""
    return sliced_product(lambda a, b: a @ b.T, sliced(left, depth), sliced(right.T, depth))
