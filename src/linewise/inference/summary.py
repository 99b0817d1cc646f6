"""The statistics of a whole model, by R's conventions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from linewise.inference.distributions import chi_square_p_value
from linewise.inference.result import JointTest, Result


@dataclass(frozen=True)
class Stats:
    """A model's statistics; None where one is undefined or belongs to another kind of model.

    ``n_dropped`` counts rows with a missing value. ``sigma`` is the root of SSE/(n - p), while ``mse`` is
    SSE/n. Without an intercept, ``ss_total`` and R² are about zero. ``f`` follows the chosen errors, and
    has ``df_model`` (less any infinite coefficients) and ``f_df`` degrees of freedom.
    ``digits`` estimates how many digits are right.
    """

    n: int
    n_dropped: int
    df_model: int
    df_residual: int
    se: str
    digits: float
    r_squared: float | None = None
    adj_r_squared: float | None = None
    sigma: float | None = None
    f: float | None = None
    f_df: float | None = None
    f_p: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    lr: float | None = None
    lr_p: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    ss_model: float | None = None
    ss_residual: float | None = None
    ss_total: float | None = None
    mse: float | None = None
    rmse: float | None = None
    n_clusters: int | None = None


def summarise(result: Result) -> Stats:
    """The statistics of a result."""
    fit, solution, likelihood = result.fit, result.fit.solution, result.fit.likelihood
    count, intercept = solution.count, int(fit.design.formula.intercept)
    df_model = fit.parameters - intercept
    values = information_criteria(likelihood.log_likelihood, count, fit.parameters + (fit.family is None))
    if fit.family is not None:
        values |= {"deviance": likelihood.deviance, "null_deviance": likelihood.null_deviance}
        values["lr"] = max(0.0, likelihood.null_deviance - likelihood.deviance)
    elif fit.huber is not None:
        values["sigma"] = fit.huber.scale
    else:
        values |= least_squares_stats(count, solution.rank, intercept, _explained(result), solution.ss_residual)
    if fit.huber is not None or result.covariance.matrix is not None:
        test = overall_test(result)
        values |= {"f": test.f, "f_df": test.df_residual, "f_p": test.p_value}
    if "lr" in values and not math.isnan(values["lr"]):
        values["lr_p"] = chi_square_p_value(values["lr"], df_model)
    return Stats(
        n=count,
        n_dropped=fit.tally.incomplete,
        df_model=df_model,
        df_residual=fit.df_residual,
        se=result.covariance.kind,
        digits=math.floor(solution.digits),
        n_clusters=result.covariance.clusters,
        **{name: float(value) for name, value in values.items() if math.isfinite(value)},
    )


def least_squares_stats(count: Any, rank: int, intercept: int, explained: Any, residual: Any) -> dict[str, Any]:
    """What follows from the sums of squares, for numbers or for arrays of them. An exact fit has no tests."""
    total, df_residual, df_model = explained + residual, count - rank, rank - intercept
    ratio = explained / np.where(residual > 0, residual, np.nan)
    f = ratio * df_residual / (df_model or math.nan)
    return {
        "r_squared": explained / total,
        "adj_r_squared": 1 - residual / df_residual / (total / (count - intercept)),
        "sigma": np.sqrt(residual / df_residual),
        "f": f,
        "f_df": df_residual + 0 * f,
        "f_p": special.fdtrc(df_model, df_residual, f),
        "lr": count * np.log1p(ratio),
        "ss_model": explained,
        "ss_residual": residual,
        "ss_total": total,
        "mse": residual / count,
        "rmse": np.sqrt(residual / count),
    }


def information_criteria(log_likelihood: Any, count: Any, parameters: int) -> dict[str, Any]:
    """The log-likelihood with its AIC and BIC. As in R, a normal model's variance counts as a parameter."""
    deviance = -2 * log_likelihood
    return {
        "log_likelihood": log_likelihood,
        "aic": deviance + 2 * parameters,
        "bic": deviance + np.log(count) * parameters,
    }


def overall_test(result: Result) -> JointTest:
    """The test that all coefficients but the intercept are zero, under the chosen errors."""
    return result.test_directions(np.eye(result.fit.solution.rank)[int(result.fit.design.formula.intercept) :])


def _explained(result: Result) -> float:
    effects = result.fit.solution.effects[int(result.fit.design.formula.intercept) :]
    return float(effects @ effects)
