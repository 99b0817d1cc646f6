"""What a two-stage fit works out in its own way."""

from collections.abc import Mapping
from typing import Any

from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.instruments.evidence import InstrumentedResult, require_first_stage
from linewise.inference.instruments.first_stage import first_stage
from linewise.inference.instruments.saving import restored_first_stage, saved_first_stage
from linewise.inference.result import Inference, Result


class InstrumentsInference(Inference):
    """The usual errors, with the first stage beside them."""

    def result(self, fit: Fit) -> Result:
        result = super().result(fit)
        return InstrumentedResult(fit, result.covariance, first_stage=first_stage(fit, result.model_based))

    def saved(self, result: Result) -> tuple[Covariance, dict[str, Any]]:
        return result.covariance, {"first_stage": saved_first_stage(require_first_stage(result))}

    def restored(self, result: Result, model: Mapping[str, Any]) -> Result:
        first = restored_first_stage(model["first_stage"], result.fit)
        known = result.known_domain, result.known_scatter
        return InstrumentedResult(result.fit, result.covariance, *known, first_stage=first)

    def notes(self, result: Result) -> list[str]:
        weak = "In this group the instruments are weak, so its intervals and p-values cannot be trusted."
        return [weak] if require_first_stage(result).is_weak else []
