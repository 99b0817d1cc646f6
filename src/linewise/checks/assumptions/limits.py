"""Prediction limits: the findings doubt them exactly where a prediction warns of them."""

from collections.abc import Mapping
from dataclasses import replace

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement
from linewise.checks.thresholds import verdict
from linewise.inference.prediction.scatter import doubt_of


def reconciled(diagnosis: Diagnosis, judged: Mapping[str, Judgement]) -> dict[str, Judgement]:
    """The findings on spread and shape, with a detail that says whether the usual limits are rough or sound.

    A doubt that no finding accounts for becomes one.
    """
    result = diagnosis.result
    found = {name: j for name, j in judged.items() if j.evidence.cause in ("spread", "shape")}
    # Among many rows the checks see any fault that could matter, so without one the pass is spared.
    if "normality" not in judged or not (found or diagnosis.sample.complete) or result.scatter is None:
        return {}
    doubt = doubt_of(result.fit, result.scatter, diagnosis.spec.level)
    is_unequal = doubt is not None and doubt.ratio is not None
    is_misshapen = doubt is not None and (doubt.skewness is not None or doubt.missed is not None)
    rough = {"equal_variance": is_unequal, "normality": is_misshapen}
    for name, judgement in found.items():
        # Unequal spread gives the residuals a shape too, which must not then be called harmless.
        is_rough = is_unequal if name == "equal_variance" else doubt is not None
        details = (*judgement.evidence.details, Detail("rough_limits" if is_rough else "sound_limits"))
        found[name] = replace(judgement, evidence=replace(judgement.evidence, details=details))
    if doubt is not None and not any(j.evidence.detail("rough_limits") for j in found.values()):
        names = [name for name in rough if rough[name] and name in judged and judged[name].verdict == "ok"]
        is_explained = any(judged[name].verdict != "ok" for name in ("linearity", "outliers") if name in judged)
        evidence = Evidence("rough_limits")
        found |= {name: Judgement(name, verdict(evidence), evidence) for name in names[:1] if not is_explained}
    return found
