"""What a saved model keeps of its imputations: enough for Rubin's rules, and no imputed value."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.core.checked import array, count, number, require, texts, typed
from linewise.inference.result import Result
from linewise.inference.rubin import Imputed, PooledCovariance
from linewise.inference.summary import Stats


def within_tables(result: Result) -> Result:
    """The result with the covariance that is saved as any other: where it is pooled, that within the tables."""
    covariance = result.covariance
    return replace(result, covariance=covariance.within) if isinstance(covariance, PooledCovariance) else result


def written_imputed(result: Result) -> dict[str, Any] | None:
    """The rest of a pooled result as plain values."""
    covariance = result.covariance
    if result.imputed is None or not isinstance(covariance, PooledCovariance):
        return None
    return {**vars(result.imputed), "within": covariance.within.matrix, "between": covariance.between}


def with_imputed(result: Result, saved: Any) -> Result:
    """A loaded result with what :func:`written_imputed` gave, each value checked."""
    if saved is None:
        return result
    fit = result.fit
    within, between = (array(saved[name], fit.rank, fit.rank) for name in ("within", "between"))
    # Null stands for no estimate and no error, and for the degrees of freedom of a z test.
    rows = zip(typed(saved["complete"], list), (math.nan, math.nan, math.inf), strict=True)
    complete = np.array([[number(value, null) for value in typed(row, list)] for row, null in rows])
    imputed = Imputed(
        {name: count(size) for name, size in typed(saved["missing"], dict).items()},
        count(saved["complete_rows"]),
        complete,
        texts(saved["auxiliaries"]),
        {name: number(value) for name, value in typed(saved["statistics"], dict).items()},
    )
    is_whole = imputed.missing and complete.shape == (3, len(fit.kept)) and result.covariance.df < math.inf
    are_known = all("r_squared" in name and name in Stats.__dataclass_fields__ for name in imputed.statistics)
    require(imputed.missing.keys() <= fit.design.info.keys(), "an imputed column is not in the model")
    require(is_whole and are_known and between.diagonal().min() >= 0, "its imputations are not described")
    covariance = PooledCovariance.of(replace(result.covariance, matrix=within), between, count(fit.spec.impute))
    return replace(result, covariance=covariance, imputed=imputed)
