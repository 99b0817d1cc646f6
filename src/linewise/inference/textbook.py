"""The quantities of a hand calculation: the null model, sums about the means, and critical values."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.distributions import t_critical
from linewise.inference.result import Result


@dataclass(frozen=True)
class LineSums:
    """For one predictor with an intercept: the (weighted) means, and the sums of products about them."""

    x_mean: float
    y_mean: float
    sxx: float
    sxy: float


def outcome_mean(fit: Fit) -> float:
    """The (weighted) mean of what a least-squares fit with an intercept explains."""
    return float(fit.solution.effects[0] / fit.solution.factor[0, 0])


def line_sums(fit: Fit) -> LineSums | None:
    """The sums of a least-squares line, read off its factorisation; None for any other model."""
    solution = fit.solution
    if fit.sums_of_squares is None or not fit.has_intercept or (solution.rank, len(solution.kept)) != (2, 2):
        return None
    (one, along), (_, across) = solution.factor.tolist()
    return LineSums(float(solution.shift[1]) + along / one, outcome_mean(fit), across**2, across * solution.effects[1])


def null_fitted(fit: Fit, view: FittedRows) -> Floats:
    """What the model with no predictors fits to these rows: any intercept, offset and effects of groups."""
    if fit.groupings:
        # The groups' effects need a level to vary about.
        rows = fit.data("The null model")
        null = fit.estimator.fit(rows.with_design(rows.reader.design.with_terms((), intercept=True)))
        return FittedRows(null.predictor, null.data().reader.rows(view.rows.chunk, None)).fitted
    block = view.rows.block
    offset = np.zeros(len(block)) if block.offset is None else block.offset
    constant = 0.0
    if fit.has_intercept and fit.sums_of_squares is None:
        constant = float(fit.with_terms((), "The null model").solution.estimates[0])
    elif fit.has_intercept:
        constant = outcome_mean(fit)
    return fit.link.mean(constant + offset)


def f_critical(level: float, df: int, df_residual: float) -> float:
    """The value that F passes with probability 1 - ``level``; for an infinite ``df_residual``, chi-square."""
    if df_residual == math.inf:
        return float(special.chdtri(df, 1 - level))
    return float(special.fdtri(df, df_residual, level))


def t_rule(result: Result, column: int) -> tuple[float, float]:
    """The degrees of freedom of a coefficient's test, and its critical value."""
    df = float(np.broadcast_to(result.estimates.coefficients.df, len(result.fit.kept))[column])
    return df, float(t_critical(result.fit.spec.level, df))
