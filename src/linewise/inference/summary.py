"""The statistics of a whole model, by R's conventions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from linewise.estimators.fit import Fit
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result


@dataclass(frozen=True)
class Stats:
    """A model's statistics; None where one is undefined or belongs to another kind of model.

    ``n_dropped`` counts rows with a missing value. ``sigma`` is the root of SSE/(n - p), while ``mse`` is
    SSE/n. Without an intercept, ``ss_total`` and R² are about zero. ``f`` follows the chosen errors, and
    has ``df_model`` and ``f_df`` degrees of freedom.
    ``dispersion`` is a quasi family's, and ``theta`` a negative binomial's.
    Absorbed effects count in R², but not in ``within_r_squared``, the sums of squares or the tests.
    ``penalty`` is that of a lasso or ridge, and ``effective_df`` how many slopes it leaves in effect.
    In a mixed model, ``icc`` is the groups' share of the variance that the fixed terms leave, ``marginal_r_squared``
    the fixed terms' share of all variance, and ``conditional_r_squared`` that of both.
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
    within_r_squared: float | None = None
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
    dispersion: float | None = None
    theta: float | None = None
    theta_std_error: float | None = None
    penalty: float | None = None
    effective_df: float | None = None
    icc: float | None = None
    marginal_r_squared: float | None = None
    conditional_r_squared: float | None = None


def summarise(result: Result) -> Stats:
    """The statistics of a result."""
    fit = result.fit
    intercept = int(fit.has_intercept)
    df_model = fit.parameters - fit.absorbed_parameters - intercept
    values: dict[str, Any] = {}
    if fit.log_likelihood is not None:
        values |= information_criteria(fit.log_likelihood, fit.n, fit.parameters + fit.variance_parameters)
    if fit.deviance is not None:
        values |= {"deviance": fit.deviance.residual, "null_deviance": fit.deviance.null}
        explained = fit.estimator.likelihood_ratio(fit)
        if fit.has_dispersion:
            values |= _f_stats(deviance_test(fit, explained, df_model))
        elif fit.design.weight_kind != "sampling":
            values["lr"] = explained
    if fit.sums_of_squares is not None:
        values |= least_squares_stats(
            fit.n, fit.rank + fit.absorbed_parameters, fit.absorbed_parameters + intercept, *fit.sums_of_squares
        )
        # Each absorbed effect would swell the ratio, where F allows for it.
        if fit.log_likelihood is None or fit.groupings:
            del values["lr"]
    values |= fit.estimator.statistics(fit)
    if not result.model_based:
        values.pop("theta_std_error", None)
    values |= result.inference.statistics(result)
    if fit.scatter is not None:
        values["sigma"] = math.sqrt(fit.scatter)
    has_own_test = fit.deviance is not None or fit.sums_of_squares is not None
    if not (has_own_test and result.model_based):
        values |= _f_stats(overall_test(result))
    if "lr" in values and not math.isnan(values["lr"]):
        values["lr_p"] = chi_square_p_value(values["lr"], df_model)
    return Stats(
        n=fit.n,
        n_dropped=fit.tally.incomplete,
        df_model=df_model,
        df_residual=fit.df_residual,
        se=result.covariance.kind,
        digits=math.floor(fit.solution.digits),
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
        "f_df": np.where(np.isnan(f), np.nan, df_residual),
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


def deviance_test(fit: Fit, fall: float, df: int) -> JointTest:
    """The test of a fall in deviance: chi-square, or F against the fit's dispersion where that is estimated."""
    f = max(fall, 0.0) / df / fit.dispersion if df and not fit.exact else math.nan
    return JointTest.of(f, df, fit.df_tests)


def _f_stats(test: JointTest) -> dict[str, float]:
    return {"f": test.f, "f_df": test.df_residual, "f_p": test.p_value}


def overall_test(result: Result) -> JointTest:
    """The test that all coefficients but the intercept are zero, under the chosen errors.

    Wald's test would leave out an infinite coefficient, which is the strongest evidence, and so there is then none.
    """
    fit = result.fit
    if fit.design.certain:
        return JointTest(math.nan, fit.rank + fit.infinite - fit.first_slope, math.nan, math.nan)
    slopes = np.eye(fit.rank)[fit.first_slope :]
    return result.orthonormal.test_directions(slopes)
