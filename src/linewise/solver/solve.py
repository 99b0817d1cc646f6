"""From cross-products to a solution, with a second, precise pass where the first lost too many digits."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from linewise.core.arrays import Array, Floats, Mask
from linewise.solver.block import Layout
from linewise.solver.double_double import DoubleDouble
from linewise.solver.moments import Moments
from linewise.solver.precise import LARGEST, PRECISION, SMALLEST
from linewise.solver.precise_cholesky import factorise
from linewise.solver.products import unpacked
from linewise.solver.sliced_products import precise_matmul
from linewise.solver.solution import Solution

# Gives the packed cross-products about a shift, at a depth of slicing.
PrecisePass = Callable[[Floats, int], DoubleDouble]
# Gives the squared rounding of a combination that ends with a column, allowing for what cancels in it.
JointRounding = Callable[[int, Floats], float]


class Tolerance(NamedTuple):
    """The relative error allowed. A coefficient below ``floor`` standard errors is measured against those."""

    error: float
    floor: float


SMALL, ANY_SIZE = Tolerance(1e-13, 0.01), Tolerance(1e-10, 1.0)
SMALL_ROWS, SMALL_COLUMNS = 5_000, 50
# Above this many columns, inverting a triangle as such saves more time than loading scipy.linalg takes.
_WIDE = 1000


def solve(
    moments: Moments, precise_pass: PrecisePass, joint: JointRounding, tolerance: Tolerance | None = None
) -> Solution:
    """Solve from the fast pass's moments if they meet the tolerance, and otherwise pass again."""
    small = moments.count <= SMALL_ROWS and len(moments.layout.places) <= SMALL_COLUMNS
    tolerance = tolerance or (SMALL if small else ANY_SIZE)
    solution = _solve_fast(moments, tolerance)
    error = math.inf if solution is None else 10.0**-solution.digits
    if solution is not None and error <= tolerance.error:
        return solution
    # An estimate with under two digits cannot be relied on to choose.
    growth = error / fast_precision(moments.count) if error < 1e-2 else math.inf
    allowed = tolerance.error / (100 if small else 1)
    depth = min((depth for depth in PRECISION if growth * PRECISION[depth] < allowed), default=max(PRECISION))
    shift = np.nan_to_num(moments.means, nan=0.0, posinf=0.0, neginf=0.0)
    return _solve_precisely(moments, shift, precise_pass(shift, depth), depth, joint, tolerance)


def fast_precision(count: int) -> float:
    """The relative error of the fast pass's sums. Blocks bound its growth with the rows."""
    return float(2.0**-53 * (1 + min(count, 2**17) ** 0.25 / 2))


def error_growth(inflation: Any, cancellation: Any, rows_per_t_squared: Any) -> Any:
    """How many times an error in the products grows on its way to the results, to first order.

    It reaches each variance in proportion to the inflation, the residual sum of squares by what cancels
    in it, and the least certain coefficient by the root of both.
    """
    return np.maximum(np.maximum(inflation, cancellation), np.sqrt(inflation * cancellation * rows_per_t_squared))


def _solve_fast(moments: Moments, tolerance: Tolerance) -> Solution | None:
    """Cholesky's factorisation of the equilibrated cross-products; None where a column may be aliased."""
    layout = moments.layout
    gram = unpacked(layout, moments.packed, layout.with_outcome)
    squares, kept = gram.diagonal(), np.ones(len(gram) - 1, dtype=bool)
    if not squares.all():
        # An empty column, as that of a level with no weight, is aliased beyond doubt. A unit stands in for it.
        kept[:] = gram[:-1].any(axis=1)
        empty = np.flatnonzero(~kept)
        gram[empty, empty] = 1
    if not all(SMALLEST**2 < square < LARGEST**2 for square in squares.tolist()):
        return None
    norms = np.sqrt(squares)
    try:
        factor: Array = np.linalg.cholesky(gram / norms / norms[:, None]).T
    except np.linalg.LinAlgError:
        return None
    is_wide = len(factor) > _WIDE
    inverse = (scipy.linalg.lapack.dtrtri(factor)[0] if is_wide else np.linalg.inv(factor)) / norms[:, None]
    shift = _model_shift(layout, moments.shift)
    # Nothing is dropped here: a remainder anywhere near the data's rounding is for the precise pass to judge.
    if np.abs(inverse * _noise(layout, norms, shift, moments.weight)[:, None]).max() > 0.01:
        return None
    factor *= norms
    slopes = inverse[:-1, -1] * -factor[-1, -1]
    intercept = slopes[0] + (shift[-1] - shift[:-1] @ slopes)
    first_root = inverse[0, :-1] - shift[:-1] @ inverse[:-1, :-1]
    parts = _Parts(factor, inverse[:-1, :-1], slopes, intercept, first_root, kept)
    if not kept.all():
        parts = _Parts(factor[np.append(kept, True)], parts.basis[:, kept], slopes, intercept, first_root[kept], kept)
    return _solution(moments, shift, norms, parts, fast_precision(moments.count), tolerance)


def _solve_precisely(
    moments: Moments, head_shift: Floats, packed: DoubleDouble, depth: int, joint: JointRounding, tolerance: Tolerance
) -> Solution:
    """The same in double-double, leaving out each column whose remainder is within the data's rounding."""
    layout = moments.layout
    high, low = (unpacked(layout, part, layout.with_outcome) for part in (packed.high, packed.low))
    norms = np.sqrt(high.diagonal())
    shift = _model_shift(layout, head_shift)
    # Powers of two scale without rounding. A column whose weights have all but vanished counts as empty.
    scale = np.ldexp(1.0, -np.frexp(np.where(norms > 1e-140, norms, 0))[1])
    noise = _noise(layout, norms, shift, moments.weight) * scale
    function_noise = 4e-16 * layout.inexact * np.hypot(norms, shift * math.sqrt(moments.weight)) * scale
    last = len(norms) - 1

    def is_aliased(column: int, remainder: float, combination: Floats) -> bool:
        if remainder <= 16 * PRECISION[depth] * float(combination @ combination):
            return True
        # Calling a fit perfect takes stronger evidence where the outcome itself hardly varies.
        if column == last and remainder > 1e-12:
            remainder *= 64
        if remainder > float(np.square(combination * noise).sum()):
            return False
        from_functions = float(np.square(combination * function_noise).sum())
        return remainder <= from_functions + 2 * joint(column, combination * scale)

    both = scale * scale[:, None]
    factor, inverse = factorise(DoubleDouble(high * both, low * both), depth, is_aliased)
    kept = factor.high.diagonal()[:-1] > 0
    basis = DoubleDouble(inverse.high[:-1, :-1] * scale[:-1, None], inverse.low[:-1, :-1] * scale[:-1, None])
    scaled_slopes = precise_matmul(inverse[:-1, :-1], factor[:-1, -1:], depth)
    slopes = scaled_slopes * (scale[:-1, None] / scale[-1])
    unshift = DoubleDouble(-shift[None, :-1] * scale[:-1], 0.0 * scale[None, :-1])
    unshift.high[0, 0] = scale[0]
    intercept = precise_matmul(unshift, scaled_slopes, depth) / scale[-1] + shift[-1]
    first_root = precise_matmul(unshift, inverse[:-1, :-1], depth).high[0]
    parts = _Parts(
        (factor.high / scale)[np.append(kept, True)],
        basis.high[:, kept],
        slopes.high[:, 0],
        intercept.high[0, 0],
        first_root[kept],
        kept,
    )
    return _solution(moments, shift, norms, parts, PRECISION[depth], tolerance)


class _Parts(NamedTuple):
    factor: Floats  # with the outcome's row and column
    basis: Floats
    slopes: Floats
    intercept: float
    first_root: Floats
    kept: Mask


def _model_shift(layout: Layout, head_shift: Floats) -> Floats:
    stored = np.concatenate([head_shift, np.zeros(layout.size - layout.head)]) if layout.groups else head_shift
    return stored[layout.with_outcome]


def _noise(layout: Layout, norms: Floats, shift: Floats, weight: float) -> Floats:
    """The norm of each column's rounding, at its uncentred size."""
    return layout.rounding * np.hypot(norms, shift * math.sqrt(weight))


def _solution(
    moments: Moments, shift: Floats, norms: Floats, parts: _Parts, precision: float, tolerance: Tolerance
) -> Solution:
    """The solution, with an estimate of its correct digits from products of this relative ``precision``."""
    estimates = parts.slopes.copy()
    effects = parts.factor[:-1, -1].copy()
    if moments.layout.intercept:
        estimates[0] = parts.intercept
        effects[0] += shift[-1] * parts.factor[0, 0]
    variances = np.vecdot(parts.basis, parts.basis)
    inflation = float((variances * norms[:-1] ** 2).max(initial=1))
    ss_residual = float(parts.factor[-1, -1]) ** 2
    error = inflation
    if ss_residual and len(effects):
        sizes = parts.slopes * norms[:-1]
        cancellation = (sizes @ sizes + norms[-1] ** 2) / ss_residual
        variances[0] = parts.first_root @ parts.first_root
        t_squared = (estimates[parts.kept] ** 2 / variances[parts.kept]).min() * moments.count / ss_residual
        error = float(error_growth(inflation, cancellation, moments.count / max(t_squared, tolerance.floor**2)))
    return Solution(
        count=moments.count,
        weight=moments.weight,
        estimates=estimates,
        slopes=parts.slopes,
        kept=parts.kept,
        shift=shift[:-1],
        outcome_shift=float(shift[-1]),
        # In one memory order, a loaded model's arithmetic rounds exactly as the original's.
        basis=np.ascontiguousarray(parts.basis),
        first_root=parts.first_root,
        factor=np.ascontiguousarray(parts.factor[:-1, :-1]),
        effects=effects,
        ss_residual=ss_residual,
        rounding=moments.layout.rounding[:-1],
        inflation=inflation,
        digits=min(15.0, -math.log10(precision * error)),
    )
