"""Cholesky's factor and its inverse in extended precision, leaving out the columns that are aliased.

Halves are joined with sliced BLAS products, and only small leaves are worked in long integers, so
2,000 columns take seconds.
"""

import math
from collections.abc import Callable

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.solver.double_double import DoubleDouble, double_double_zeros
from linewise.solver.sliced_products import precise_matmul

LEAF = 24
# The cross-products are scaled to about 1 and known to 2^-102, so a pivot that matters keeps 78 bits.
_BITS = 180
_ONE = 1 << _BITS

# Takes a column's index, its squared remainder after the earlier columns, and the combination of
# all columns that leaves that remainder.
IsAliased = Callable[[int, float, Floats], bool]


def factorise(gram: DoubleDouble, depth: int, is_aliased: IsAliased) -> tuple[DoubleDouble, DoubleDouble]:
    """Upper triangular R with ``R.T @ R = gram``, and its inverse W.

    An aliased column has a row of zeros in R, and a row and a column of zeros in W.
    """
    return _factorise(gram, depth, is_aliased, 0, np.eye(len(gram.high)))


def _factorise(
    gram: DoubleDouble, depth: int, is_aliased: IsAliased, first: int, combinations: Floats
) -> tuple[DoubleDouble, DoubleDouble]:
    size = len(gram.high)
    if size <= LEAF:
        return _leaf(gram, is_aliased, first, combinations)
    a, b = slice(size // 2), slice(size // 2, size)
    factor, inverse = double_double_zeros(size, size), double_double_zeros(size, size)
    factor[a, a], inverse[a, a] = _factorise(gram[a, a], depth, is_aliased, first, combinations[:, a])
    factor[a, b] = precise_matmul(inverse[a, a].T, gram[a, b], depth)
    slopes = precise_matmul(inverse[a, a], factor[a, b], depth)
    factor[b, b], inverse[b, b] = _factorise(
        gram[b, b] - precise_matmul(factor[a, b].T, factor[a, b], depth),
        depth,
        is_aliased,
        first + size // 2,
        combinations[:, b] - combinations[:, a] @ slopes.high,
    )
    inverse[a, b] = -precise_matmul(slopes, inverse[b, b], depth)
    return factor, inverse


def _leaf(
    gram: DoubleDouble, is_aliased: IsAliased, first: int, combinations: Floats
) -> tuple[DoubleDouble, DoubleDouble]:
    """Column by column, in whole multiples of 2^-BITS: Python's integers are quicker than arrays this small."""
    size = len(gram.high)
    products = _fixed_point(gram.high) + _fixed_point(gram.low)
    factor, inverse = np.zeros((2, size, size), dtype=object)
    for j in range(size):
        above = factor[:j, j]
        row = products[j, j:] - (above @ factor[:j, j:] >> _BITS)
        steps = np.append(-(inverse[:j, :j] @ above >> _BITS), _ONE)
        combination = combinations[:, : j + 1] @ np.ldexp(steps.astype(np.float64), -_BITS)
        if row[0] <= 0 or is_aliased(first + j, row[0] / _ONE, combination):
            continue
        reciprocal = _ONE * _ONE // math.isqrt(row[0] << _BITS)
        factor[j, j:] = row * reciprocal >> _BITS
        inverse[: j + 1, j] = steps * reciprocal >> _BITS
    return _double_doubles(factor), _double_doubles(inverse)


def _fixed_point(values: Floats) -> Array:
    return np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(values, _BITS)))


def _double_doubles(integers: Array) -> DoubleDouble:
    high = np.ldexp(integers.astype(np.float64), -_BITS)
    return DoubleDouble(high, np.ldexp((integers - _fixed_point(high)).astype(np.float64), -_BITS))
