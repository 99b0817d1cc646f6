"""What a fit to imputed tables works out in its own way."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linewise.core.checked import array, count, require
from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.imputation.pooling import pooled
from linewise.inference.imputation.result import (
    Imputed,
    PooledResult,
    require_pooled,
)
from linewise.inference.imputation.rubin import PooledCovariance, PooledEstimates
from linewise.inference.result import Inference, Result


class PooledInference(Inference):
    """Rubin's rules, over the inference of any kind of model."""

    def result(self, fit: Fit) -> Result:
        assert fit.completions is not None
        return pooled(fit, fit.completions)

    def estimates(self, result: Result) -> PooledEstimates:
        return PooledEstimates.of(result.fit, require_pooled(result).covariance)

    def statistics(self, result: Result) -> Mapping[str, float]:
        return require_pooled(result).imputed.statistics

    def saved(self, result: Result) -> tuple[Covariance, dict[str, Any]]:
        """What Rubin's rules need, and no imputed value."""
        result = require_pooled(result)
        covariance = result.covariance
        imputed = {**vars(result.imputed), "within": covariance.within.matrix, "between": covariance.between}
        return covariance.within, {"imputed": imputed}

    def restored(self, result: Result, model: Mapping[str, Any]) -> Result:
        fit, saved = result.fit, model["imputed"]
        within, between = (array(saved[name], fit.rank, fit.rank) for name in ("within", "between"))
        require(result.covariance.df < math.inf and between.diagonal().min() >= 0, "its imputations are not described")
        covariance = PooledCovariance.of(replace(result.covariance, matrix=within), between, count(fit.spec.impute))
        imputed = Imputed.restored(saved, fit)
        return PooledResult(fit, covariance, result.known_domain, result.known_scatter, imputed=imputed)
