"""What a fit's factorisation says about its columns, with no pass over the rows."""

import math
from collections.abc import Sequence

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.estimators.fit import Fit
from linewise.inference.estimates import Combined
from linewise.inference.result import Result


def column_moments(fit: Fit) -> tuple[Floats, Floats]:
    """Each model column's weighted mean and standard deviation, shape (p,).

    Without an intercept the means count as zero.
    """
    solution, means = fit.solution, fit.solution.shift
    if spreads := fit.estimator.spreads(fit):
        return means, spreads[0]
    if fit.has_intercept:
        means = means + solution.factor[0] / (solution.factor[0, 0] or 1)
    return means, np.linalg.norm(solution.factor[fit.first_slope :], axis=0) / math.sqrt(solution.weight)


def outcome_spread(fit: Fit) -> float:
    """The weighted standard deviation of the outcome of the fit's least-squares problem."""
    if spreads := fit.estimator.spreads(fit):
        return spreads[1]
    effects = fit.solution.effects[fit.first_slope :]
    return math.sqrt((effects @ effects + fit.solution.ss_residual) / fit.solution.weight)


def coefficient_precision(fit: Fit) -> Floats:
    """How far each coefficient can move before a typical row's fit moves by the error of the mean; shape (p,)."""
    means, spreads = column_moments(fit)
    with np.errstate(divide="ignore", invalid="ignore"):
        precision: Floats = math.sqrt(fit.dispersion / fit.solution.weight) / np.hypot(means, spreads)
    return precision


def beyond_the_data(result: Result, rows: Floats, columns: Sequence[int]) -> Mask:
    """Which design rows (k, p) have more leverage than any fitted one, whatever their values outside ``columns``."""
    if not result.fit.has_one_level:
        # The fitted rows' leverage is within their groups, and these rows have none.
        return np.zeros(len(rows), dtype=bool)
    solution = result.fit.solution
    kept = [column for column in (*range(result.fit.first_slope), *columns) if solution.kept[column]]
    triangle = np.asarray(np.linalg.qr(solution.factor[:, kept], "r"))
    coordinates = np.linalg.solve(triangle.T, (rows - solution.shift)[:, kept].T)
    far: Mask = np.square(coordinates).sum(axis=0) > result.domain.leverage_limit
    return far


def origin_is_beyond_the_data(result: Result) -> bool:
    """Whether the row where every term is zero has more leverage than any fitted one."""
    return float(np.square(result.fit.solution.root[0]).sum()) > result.domain.leverage_limit


def with_aliased_following(fit: Fit, rows: Floats) -> Floats:
    """Design rows (k, p) in which each aliased column has the value that follows from the others."""
    rows = rows.copy()
    rows[:, ~fit.kept] -= (rows - fit.solution.shift) @ fit.solution.dependencies
    return rows


def least_squares_on(fit: Fit, columns: Sequence[int]) -> Combined:
    """The coefficients of least squares on these columns alone, with classical errors.

    The intercept and any absorbed effects stay in the model.
    """
    solution = fit.solution
    directions, triangle = np.linalg.qr(solution.factor[1:, columns])
    effects = directions.T @ solution.effects[1:]
    squares = solution.ss_residual + math.fsum(np.square(solution.effects[1:] - directions @ effects))
    df, root = fit.n - fit.absorbed_parameters - 1 - len(columns), np.linalg.inv(triangle)
    return Combined(root @ effects, np.linalg.norm(root, axis=1) * math.sqrt(squares / df), df)
