"""The checks of a mixed model, on the level of its rows and on that of its groups."""

from linewise.checks.evidence import Evidence
from linewise.checks.examination import CHECKS, Check
from linewise.checks.mixed import groups, random_terms, rows
from linewise.checks.thresholds import gravity
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.result import Result


def mixed_checks(result: Result) -> dict[str, Check]:
    """Its own checks, and those that read the conditional residuals as they would any others."""
    sample = GroupSample(result.fit)
    return {
        "linearity": lambda d: min(CHECKS["linearity"](d), groups.curve_between(d), key=gravity),
        "random_slopes": lambda d: random_terms.missing_slope(d, sample),
        "independence": lambda d: _related(rows.serial(d, sample), random_terms.missing_groups(d)),
        "equal_variance": lambda d: rows.spread(d, sample),
        "group_effects": groups.examine,
    } | {name: CHECKS[name] for name in ("outliers", "normality", "collinearity")}


def _related(serial: Evidence, missing: Evidence) -> Evidence:
    """The graver. Missing groups that stand in blocks make neighbours alike, so they settle a doubt about those."""
    return missing if missing.remedy and "unsized" in serial.sizes else min(serial, missing, key=gravity)
