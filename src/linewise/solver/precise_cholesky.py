"""Cholesky's factor and its inverse in extended precision, leaving out the columns that are aliased.

Halves are joined with sliced BLAS products, and only small leaves are worked in ``decimal``, so
2,000 columns take seconds.
"""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.solver.double_double import DoubleDouble, double_double_zeros
from linewise.solver.sliced_products import precise_matmul

LEAF = 24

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
    size = len(gram.high)
    with localcontext(Context(prec=45)):
        remaining = _decimals(np.triu(gram.high)) + _decimals(np.triu(gram.low))
        steps = np.eye(size, dtype=object)
        factor, inverse = np.zeros((2, size, size), dtype=object)
        for j in range(size):
            pivot = remaining[j, j]
            if pivot <= 0 or is_aliased(first + j, float(pivot), combinations @ steps[:, j].astype(np.float64)):
                continue
            root = pivot.sqrt()
            factor[j, j:] = remaining[j, j:] / root
            inverse[: j + 1, j] = steps[: j + 1, j] / root
            row = factor[j, j + 1 :]
            remaining[j + 1 :, j + 1 :] -= np.multiply.outer(row, row)
            steps[: j + 1, j + 1 :] -= np.multiply.outer(inverse[: j + 1, j], row)
        return _double_doubles(factor), _double_doubles(inverse)


def _decimals(values: Floats) -> Array:
    """The floats as exact decimals. Conversion is slow, so a triangle's zeros are skipped."""
    result = np.zeros(values.shape, dtype=object)
    result[values != 0] = list(map(Decimal.from_float, values[values != 0].tolist()))
    return result


def _double_doubles(values: Array) -> DoubleDouble:
    high = values.astype(np.float64)
    return DoubleDouble(high, (values - _decimals(high)).astype(np.float64))
