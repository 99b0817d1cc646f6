"""``fit`` and ``load``: the two ways to a model."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, overload

from linewise.api import deferred
from linewise.api.keywords import FitKeywords, PandasLike
from linewise.api.model import Model
from linewise.api.public_call import public
from linewise.core.spec import make_spec
from linewise.core.tables import Flavour
from linewise.inference.result import estimate

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@overload
def fit(
    formula: str, data: PandasLike | Mapping[str, PandasLike], **options: Unpack[FitKeywords]
) -> "Model[pd.DataFrame]": ...
@overload
def fit(formula: str, data: object, **options: Unpack[FitKeywords]) -> "Model[pl.DataFrame]": ...
@public
def fit(formula: str, data: Any, **options: Unpack[FitKeywords]) -> Model:
    """Fit a regression.

    Parameters
    ----------
    formula
        R's notation, such as ``"log(y) ~ x * group"``. It is never executed.
    data
        A path, a glob or list of paths, a pandas, polars, pyarrow or Dask table, or a dict of arrays.
    weights
        The column of weights, or ``"1/x"`` or ``"1/x^2"`` for a standard curve.
    weight_kind
        ``precision`` (inverse variances), ``frequency`` (each row stands for so many) or ``sampling`` (a survey's).
    se
        ``classical``, ``hc0`` to ``hc3``, ``hac``, or with ``cluster``, ``cr1``, ``cr2`` or ``hac`` within units.
    cluster, order
        The columns that group related rows, and that put rows in time order. ``order=True`` says
        that the rows stand in time order as they are. A list of two columns gives two-way clusters.
    lag
        Lags for ``se="hac"``; by default ``floor(4 (n/100)^(2/9))``.
    level
        The confidence level of all intervals; 0.95 by default.
    family
        ``gaussian``; for a yes/no outcome or a share, ``binomial`` or ``quasibinomial``; for a count, ``poisson``,
        ``negative_binomial`` or ``quasipoisson``.
    link, event
        For a yes/no outcome: ``logit``, ``probit`` or ``cloglog``, and the label that counts as yes.
    method, quantile
        ``ols``, ``huber`` to resist outliers, or ``quantile`` for the median or another ``quantile``, such as 0.9.
        ``firth`` is logistic regression with a penalty, for few events or predictors that separate the outcomes.
        ``lasso`` and ``ridge`` shrink the coefficients of many predictors. ``deming`` and ``passing_bablok`` fit a
        line where both variables have error.
    penalty
        The strength of a lasso or ridge; by default it is chosen by cross-validation.
    select
        ``aic`` or ``bic``: fit only the terms that this criterion chooses, as :func:`select` does.
    variance_ratio
        For Deming's fit, the variance of the outcome's error over that of the predictor's; 1 by default.
    reml
        ``False`` fits random effects, such as ``(1 + x | subject)``, by maximum likelihood.
    impute, seed
        Fill in missing values this many times, and pool the fits. The seed fixes those draws, or a penalty's folds.
    exclude, where
        Leave out these 1-based data rows; use only rows that meet a condition, such as ``"age >= 18"``, or that
        have ``{column: value or values}``.
    difference
        Fit the changes from one row to the next.
    labels, units
        What to call columns in sentences and figures, and their units.
    sheet, separator, decimal, dates, times, flags, encoding, header_row, hidden_rows, percent_cells
        Settle how an ambiguous file is read.
    missing, keep
        Cell values that mean missing, and that are real though they look like codes: a list, or a dict by column.
    chunk_rows, scheduler
        The rows to read at a time, and the address of a Dask cluster.

    Raises
    ------
    LinewiseError
        For any input that cannot give a right answer. Its message names the cause.

    Examples
    --------
    >>> lw.fit("progression ~ bmi + bp + factor(sex)", lw.example("diabetes")).coefficients["term"].to_list()
    ['(Intercept)', 'bmi', 'bp', 'factor(sex)[2]']
    """
    result = estimate(make_spec(formula, options), data)
    return Model(result, result.fit.data().source.flavour)


@public
def load(path: str | os.PathLike[str]) -> "Model[pl.DataFrame]":
    """Read a model that :meth:`Model.save` wrote. It predicts, tests and prints as the original did.

    >>> diabetes.save("model.json")
    >>> str(lw.load("model.json")) == str(diabetes)
    True
    """
    return Model(deferred.load(path), Flavour())
