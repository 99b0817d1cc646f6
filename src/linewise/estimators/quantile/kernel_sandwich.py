"""The covariance of a quantile fit, under any spread of the errors.

It is the sandwich H⁻¹JH⁻¹ (Koenker 2005, section 3.2.3). H weights each row by the density of its error at the fit,
which a normal kernel estimates. As in Brown and Wang's (2005) induced smoothing, a row's bandwidth follows the standard
error of its own fitted value, so it adapts to a group with another spread or with few rows.

In a small table the plain sandwich errs in three ways, which are corrected: the kernel smooths the density's slope and
curvature away, the inverse of a noisy H is too large, and the noise itself needs an allowance. The sizes of the
corrections were chosen by simulation, and benchmarks/quantile_coverage.py tries them on other designs too.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.quantile.held_rows import HeldRows, SimplexColumns, leverage_sample
from linewise.estimators.quantile.simplex import TIE, Points
from linewise.solver.leverage import FULL_LEVERAGE
from linewise.solver.solution import Solution

# Densities come from a sample of about this many rows, or this many to a coefficient if that is more.
SAMPLE_ROWS, _ROWS_PER_COEFFICIENT = 12_000, 300
# The r rows that the fit passes through were put there by it, and count for this share of a row.
_OWN_SHARE = 0.5
# A bandwidth is this many standard errors, times this power of the rows that a fitted value rests on.
_WIDTH, _WIDTH_POWER = 1.3, 0.2
# A row's weight in H grows by this share of its leverage there.
_LEVERAGE_SHARE = 1 / 3
# The density's local shape is drawn towards a flat one by this many rows.
_FLAT_ROWS = 2
_ITERATIONS = 5


class Sandwich(NamedTuple):
    """Matrices of shape (r, r) in the orthonormal columns.

    ``bread`` is H⁻¹ and ``matrix`` the covariance for independent rows. ``steps`` is what ties add to any covariance,
    and ``tied`` their share of the rows, or 0 if they are too few to matter. ``lone`` (k, r) has the directions of
    the rows of leverage 1.
    """

    bread: Floats
    matrix: Floats
    steps: Floats
    tied: float
    lone: Floats


@dataclass(frozen=True)
class ResidualSample:
    """A sample whose ``points`` have the residuals as outcomes, and weights that make it stand for all the rows.

    ``units`` is how many observations each row stands for.
    """

    columns: SimplexColumns
    held: HeldRows
    points: Points
    units: Floats


def sampled_residuals(fit: Fit, size: float | None = None) -> ResidualSample:
    """The residuals of about ``size`` rows, with an exact zero for a row on the fit."""
    solution = fit.solution
    columns = SimplexColumns.of(solution, fit.design.plan.layout)
    held = leverage_sample(fit.data(), columns, size or max(SAMPLE_ROWS, _ROWS_PER_COEFFICIENT * fit.rank))
    points = held.points.reweighted(1 / held.chances)
    fitted = points.x @ np.linalg.solve(columns.factor, solution.factor @ solution.slopes)
    residuals = points.y - solution.outcome_shift - fitted
    residuals[np.abs(residuals) <= tie_limit(solution, fitted)] = 0
    units = points.weights if fit.predictor.counted else 1 / held.chances
    return ResidualSample(columns, held, replace(points, y=residuals), units)


def tie_limit(solution: Solution, centred: Floats) -> Floats:
    """The largest residual that is only rounding, given the fitted values less the outcome's shift."""
    typical = math.sqrt((np.square(solution.factor @ solution.slopes).sum() + solution.ss_residual) / solution.weight)
    limit: Floats = 50 * TIE * (np.abs(centred) + typical) + 2**-51 * abs(solution.outcome_shift)
    return limit


def kernel_sandwich(sample: ResidualSample, quantile: float) -> Sandwich:
    """The covariance of the effects. Bandwidths and standard errors depend on each other, and are iterated together."""
    points, units, columns = sample.points, sample.units, sample.columns
    score_variance = quantile * (1 - quantile)
    meat = points.products(points.weights**2 / units)
    inverse = np.asarray(np.linalg.inv(columns.factor.T @ columns.factor), dtype=np.float64)
    # The variance of each fitted value, were the fit a mean of errors with variance 1: one over its effective rows.
    unit_variances = np.maximum(points.quadratic_forms(inverse @ meat @ inverse), 1e-200)
    on_fit = points.y == 0
    fitted_units = max(float(units[on_fit].sum()), len(meat))
    tied = (fitted_units - len(meat)) / float(units.sum())
    # Ties matter once their share nears the sampling error of a share.
    share_error = math.sqrt(score_variance * float(np.average(unit_variances, weights=points.weights)))
    step = min(1.0, tied / share_error) * _off_fit_quantile(sample, 2 * share_error)
    chances = sample.held.chances
    multiples = _WIDTH * (score_variance * chances / unit_variances) ** _WIDTH_POWER / np.sqrt(chances)
    shares = np.where(on_fit, 1 - (1 - _OWN_SHARE) * len(meat) / fitted_units, 1)
    counts = units * chances
    variances = unit_variances * (2 * _off_fit_quantile(sample, 0.5)) ** 2
    for _ in range(_ITERATIONS):
        bandwidths = np.sqrt(multiples**2 * variances + step**2 / 6)
        densities, noise = _densities(points.y / bandwidths, shares * counts)
        bread = _bread(points, points.weights * shares * densities / bandwidths, counts)
        matrix = score_variance * bread @ meat @ bread
        variances = np.maximum(points.quadratic_forms(matrix), 1e-12 * variances)
    bread, matrix = bread * math.sqrt(1 + noise), matrix * (1 + noise)
    steps = _step_covariance(sample, quantile, inverse, unit_variances) * step**2 if step else 0 * matrix
    factor, remoteness = columns.factor, sample.held.remoteness
    lone = np.flatnonzero((units == 1) & (remoteness * points.weights > FULL_LEVERAGE))
    directions = points.dense(lone) @ inverse @ factor.T / np.sqrt(remoteness[lone, None])
    bread, matrix, steps = (factor @ part @ factor.T for part in (bread, matrix, steps))
    return Sandwich(bread, matrix + steps, steps, tied if tied >= share_error else 0.0, directions)


def _densities(distances: Floats, counts: Floats) -> tuple[Floats, float]:
    """Each row's share of the density at the fit, for residuals in bandwidths; and one over the rows near the fit.

    The density is log-quadratic near the fit (Loader 1996): the normal kernel, corrected by the mean and the variance
    of the residuals under it. A fit leans towards the dense side, so the mean's correction is made once more.
    """
    distances = np.clip(distances, -6, 6)
    kernel = np.exp(-0.5 * distances**2)
    near = kernel * counts
    total = float(near.sum()) + _FLAT_ROWS
    mean = float(near @ distances) / total
    # Among ties the variance could vanish.
    variance = max(0.25, (float(near @ distances**2) + _FLAT_ROWS) / total - mean**2)
    return kernel * math.exp(-(mean**2) * (1 / variance + 1) / 2) / math.sqrt(2 * math.pi * variance), 1 / total


def _bread(points: Points, weights: Floats, counts: Floats) -> Floats:
    """The inverse of X'WX, less its excess where few rows carry the ``weights``. Each row is ``counts`` draws."""
    leverage = weights / counts * points.quadratic_forms(points.inverse_products(weights))
    return points.inverse_products(weights * (1 + _LEVERAGE_SHARE * leverage))


def _off_fit_quantile(sample: ResidualSample, share: float) -> float:
    """The distance from the fit within which ``share`` of the other rows lie."""
    off = sample.points.y != 0
    if not off.any():
        return 1.0
    sizes = np.abs(sample.points.y[off])
    return float(np.quantile(sizes, min(share, 0.5), weights=sample.units[off], method="inverted_cdf"))


def _step_covariance(sample: ResidualSample, quantile: float, inverse: Floats, unit_variances: Floats) -> Floats:
    """The covariance that ties add, for a step of 1 between values: a quantile is either right or a step off.

    A fitted value gets an error of half a step, so that its interval reaches the next value, unless the shares of rows
    below and above it rule that value out. Those shares come from linear probability models.
    """
    points = sample.points
    errors = np.sqrt(quantile * (1 - quantile) * unit_variances)
    below, above = (
        points.x @ (inverse @ ((points.weights * side) @ points.x)) for side in (points.y < 0, points.y > 0)
    )
    chance = special.ndtr((below - quantile) / errors) + special.ndtr((above - (1 - quantile)) / errors)
    variances = np.maximum(np.minimum(chance / 0.025, 1) / 4, errors**2)
    spread = points.products(points.weights * variances / np.maximum(sample.held.remoteness, 1e-200))
    return inverse @ spread @ inverse
