"""All the checks that only a mixed model has, or that it makes in its own way."""

from dataclasses import replace

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement
from linewise.checks.mixed import groups, random_terms, rows
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.result import Result

# These read the conditional residuals as they would any others.
SHARED = ("linearity", "normality", "outliers", "collinearity")
_GRAVITY = ("problem", "unknown", "minor", "ok")


def mixed_checks(result: Result, misses_curve: bool) -> list[Judgement]:
    """Its own judgements. One on linearity is among them only where the groups' effects show a curve."""
    diagnosis, sample = Diagnosis(result), GroupSample(result.fit)
    slopes = random_terms.missing_slope(diagnosis, sample)
    serial, spread = rows.serial(sample), rows.spread(sample)
    if len(sample) < result.fit.row_count:
        serial, spread = (replace(judgement, sampled=len(sample)) for judgement in (serial, spread))
    # A missed curve makes neighbours alike, and so do lines that fan out.
    if (misses_curve or slopes.verdict == "problem") and serial.verdict != "ok":
        cause = Detail("curve" if misses_curve else "slope")
        serial = Judgement(serial.name, "unknown", Evidence("symptom", details=(cause,)))
    related = filter(None, [random_terms.missing_groups(diagnosis), serial])
    independence = min(related, key=lambda judgement: _GRAVITY.index(judgement.verdict))
    return [*filter(None, [groups.curve_between(diagnosis)]), independence, spread, slopes, groups.examine(diagnosis)]
