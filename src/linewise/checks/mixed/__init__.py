"""The checks of a mixed model, on the level of its rows and on that of its groups."""

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Evidence
from linewise.checks.examination import CHECKS, Check
from linewise.checks.mixed import groups, random_terms, rows
from linewise.checks.thresholds import gravity, verdict
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.result import Result


def mixed_checks(result: Result) -> dict[str, Check]:
    """Its own checks, and those that read the conditional residuals as they would any others."""
    sample = GroupSample(result.fit)
    return {
        "linearity": lambda d: min(CHECKS["linearity"](d), groups.curve_between(d), key=gravity),
        "random_slopes": lambda d: random_terms.missing_slope(d, sample),
        "independence": lambda d: _related(d, rows.serial(d, sample), random_terms.missing_groups(d)),
        "equal_variance": lambda d: rows.spread(d, sample),
        "group_effects": lambda d: groups.examine(d, sample),
    } | {name: CHECKS[name] for name in ("outliers", "normality", "collinearity")}


def _related(diagnosis: Diagnosis, serial: Evidence, missing: Evidence) -> Evidence:
    """Missing groups in blocks make neighbours alike, so they come first, unless a graver harm outlasts their refit."""
    if missing.remedy is None:
        return serial
    if gravity(serial) < gravity(missing) and "unsized" not in serial.sizes:
        other = diagnosis.refit(missing.remedy.options)
        if other and verdict(rows.serial(Diagnosis(other, ()), GroupSample(other.fit))) not in ("ok", "minor"):
            return serial
    return missing
