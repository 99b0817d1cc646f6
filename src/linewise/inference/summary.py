"""The statistics of a whole model, by R's conventions."""

import math
from dataclasses import dataclass

import numpy as np

from linewise.inference.distributions import chi_square_p_value, f_p_value
from linewise.inference.result import JointTest, Result


@dataclass(frozen=True)
class Stats:
    """A model's statistics; None where one is undefined or belongs to another kind of model.

    ``n_dropped`` counts rows with a missing value. ``sigma`` is the root of SSE/(n - p), while ``mse`` is
    SSE/n. Without an intercept, ``ss_total`` and R² are about zero. ``f`` follows the chosen errors, and
    has ``df_model`` and ``f_df`` degrees of freedom. ``digits`` estimates how many digits are right.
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
    parameters = fit.parameters + (fit.family is None)
    values = {
        "log_likelihood": likelihood.log_likelihood,
        "aic": 2 * parameters - 2 * likelihood.log_likelihood,
        "bic": math.log(count) * parameters - 2 * likelihood.log_likelihood,
    }
    if fit.family is None or result.covariance.matrix is not None:
        test = overall_test(result)
        values |= {"f": test.f, "f_df": test.df_residual, "f_p": test.p_value}
    if fit.family is not None:
        values |= {"deviance": likelihood.deviance, "null_deviance": likelihood.null_deviance}
        values["lr"] = max(0.0, likelihood.null_deviance - likelihood.deviance)
    elif fit.huber is not None:
        values["sigma"] = fit.huber.scale
    else:
        explained, residual = _explained(result), solution.ss_residual
        total = explained + residual
        values |= {
            "r_squared": explained / total,
            "adj_r_squared": 1 - fit.dispersion / (total / (count - intercept)),
            "sigma": math.sqrt(fit.dispersion),
            "lr": count * math.log1p(explained / residual) if residual else math.nan,
            "ss_model": explained,
            "ss_residual": residual,
            "ss_total": total,
            "mse": residual / count,
            "rmse": math.sqrt(residual / count),
        }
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


def overall_test(result: Result) -> JointTest:
    """The test that all coefficients but the intercept are zero, under the chosen errors."""
    fit, intercept = result.fit, int(result.fit.design.formula.intercept)
    df = fit.solution.rank - intercept
    if result.covariance.matrix is None and df and not fit.exact:
        f = _explained(result) / df / fit.dispersion
        return JointTest(f, df, result.covariance.df, f_p_value(f, df, result.covariance.df))
    return result.test_directions(np.eye(fit.solution.rank)[intercept:])


def _explained(result: Result) -> float:
    effects = result.fit.solution.effects[int(result.fit.design.formula.intercept) :]
    return float(effects @ effects)
