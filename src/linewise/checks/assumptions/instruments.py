"""Whether the instruments are strong enough, and whether they agree with each other."""

import math

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Evidence
from linewise.checks.thresholds import EVIDENCE, HINT, STRONG_F
from linewise.inference.instruments.evidence import require_first_stage
from linewise.inference.result import Result


def names(result: Result) -> list[str]:
    """The checks that a result's instruments call for."""
    if not result.fit.design.formula.instrumented:
        return []
    has_spare = require_first_stage(result).overidentification.df > 0
    return ["weak_instruments", "overidentification"] if has_spare else ["weak_instruments"]


def examine_strength(diagnosis: Diagnosis) -> Evidence:
    """Judge by the least effective F."""
    first = require_first_stage(diagnosis.result)
    weakest = first.weakest
    if weakest.is_exact or weakest.effective_f >= STRONG_F:
        cause = "strong_instruments"
    else:
        cause = "unknown_instruments" if math.isnan(weakest.effective_f) else "weak_instruments"
    columns = () if cause == "strong_instruments" else diagnosis.columns_of(weakest.place)
    return Evidence(cause, {"weak": float(first.is_weak)}, columns=columns)


def examine_agreement(diagnosis: Diagnosis) -> Evidence:
    """Judge by the test of over-identification."""
    first = require_first_stage(diagnosis.result)
    p_value = first.overidentification.p_value
    # The usual 5% is too little for a problem, but a referee would ask about it.
    is_open = math.isnan(p_value) or (p_value < HINT and (p_value >= EVIDENCE or first.may_feign_conflict))
    return Evidence("doubtful_instruments") if is_open else Evidence("conflicting_instruments", p_value=p_value)
