"""The columns of ``poly``, ``ns`` and ``bs``, the same as R's, from constants learnt once."""

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.formula.syntax import Call, whole_setting


def curve_columns(call: Call, x: Floats, constants: Floats) -> Floats:
    """Shape (columns, rows)."""
    if call.function == "bs":
        return _b_spline(x, constants, whole_setting(call, "degree", 3))
    return _polynomials(x, constants) if call.function == "poly" else _natural_spline(x, constants)


def chebyshev(x: Floats, low: float, high: float, degree: int) -> Floats:
    """Chebyshev's polynomials 0 to ``degree`` over a range, which are nearly orthogonal already."""
    result = np.ones((degree + 1, len(x)))
    result[1] = (x - (low + high) / 2) / ((high - low) / 2)
    for k in range(2, degree + 1):
        result[k] = 2 * result[1] * result[k - 1] - result[k - 2]
    return result


def polynomial_constants(low: float, high: float, factor: Floats) -> Floats:
    """The range, then the matrix that makes Chebyshev's polynomials orthonormal, from their QR factor."""
    return np.concatenate([[low, high], np.linalg.inv(factor * np.sign(factor.diagonal())[:, None]).ravel()])


def _polynomials(x: Floats, constants: Floats) -> Floats:
    size = round((len(constants) - 2) ** 0.5)
    return constants[2:].reshape(size, size)[:, 1:].T @ chebyshev(x, constants[0], constants[1], size - 1)


def oriented_knots(knots: Floats) -> Floats:
    """The knots of ``ns``, moved by a last digit where that is needed for its columns to be R's.

    With two inner knots, the sign of a curvature that should be zero turns the columns, and in one case of eighty
    it rounds to below zero. Saved models hold only their knots, so it is those that must give way.
    """
    knots, last_digit = knots.copy(), np.spacing(np.abs(knots).max())
    while len(knots) == 4 and _pieces((knots - knots[0]) / (knots[-1] - knots[0]), 3)[2, -1, 2] < 0:
        knots[2] -= last_digit
    return knots


def _natural_spline(x: Floats, knots: Floats) -> Floats:
    """Cubic B-splines without the first, combined so that they are straight beyond the outer knots."""
    low, high = knots[0], knots[-1]
    breaks = (knots - low) / (high - low)
    pieces = _pieces(breaks, 3)[:, :, 1:]
    curvature = np.stack([2 * pieces[2, 0], 2 * pieces[2, -1]], axis=1)
    pieces = pieces @ np.linalg.qr(curvature, mode="complete")[0][:, 2:]
    # Straight continuations: one before the first knot, and the one that starts at the last.
    pieces = np.concatenate([pieces[:, :1], pieces], axis=1)
    pieces[2:, [0, -1]] = 0
    position = (x - low) / (high - low)
    piece = np.searchsorted(breaks, position, side="right")
    step = position - np.append(0.0, breaks)[piece]
    return _evaluated(pieces, piece, step)


def _b_spline(x: Floats, knots: Floats, degree: int) -> Floats:
    """B-splines without the first. Beyond the outer knots the outer polynomials go on."""
    low, high = knots[0], knots[-1]
    breaks, position = (knots - low) / (high - low), (x - low) / (high - low)
    piece = np.maximum(np.searchsorted(breaks, position, side="right") - 1, 0)
    return _evaluated(_pieces(breaks, degree)[:, :, 1:], piece, position - breaks[piece])


def _evaluated(pieces: Floats, piece: Ints, step: Floats) -> Floats:
    """Each spline at a ``step`` past the start of each row's ``piece``, by Horner's rule."""
    result = np.empty((pieces.shape[2], len(step)))
    for row, coefficients in zip(result, pieces.transpose(2, 0, 1), strict=True):
        coefficients[-1].take(piece, out=row)
        for coefficient in coefficients[-2::-1]:
            row *= step
            row += coefficient.take(piece)
    return result


def _pieces(breaks: Floats, degree: int) -> Floats:
    """Taylor coefficients of each B-spline at each break, shape (degree + 1, breaks, splines), by Cox and de Boor."""
    knots = np.concatenate([[0.0] * degree, breaks, [1.0] * degree])
    pieces = np.zeros((degree + 1, len(breaks), len(knots) - 1))
    # The last break belongs to the interval that ends there.
    pieces[0, np.arange(len(breaks)), degree + np.minimum(np.arange(len(breaks)), len(breaks) - 2)] = 1
    for order in range(1, degree + 1):
        spans = knots[order:] - knots[:-order]
        scaled = pieces / np.where(spans > 0, spans, 1)
        rising = scaled * (breaks[:, None] - knots[:-order])
        rising[1:] += scaled[:-1]
        pieces = rising[:, :, :-1] + (pieces - rising)[:, :, 1:]
    return pieces
