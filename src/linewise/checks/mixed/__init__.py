"""The checks of a mixed model, on the level of its rows and on that of its groups."""

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Evidence, Remedy, nothing
from linewise.checks.examination import CHECKS, Check
from linewise.checks.mixed import groups, random_terms, rows
from linewise.checks.thresholds import gravity, verdict
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.result import Result


def mixed_checks(result: Result) -> dict[str, Check]:
    """Its own checks, and those that read the conditional residuals as they would any others."""
    sample = GroupSample(result.fit)
    return {
        "linearity": lambda d: min(CHECKS["linearity"](d), _curve(d), key=gravity),
        "random_slopes": lambda d: random_terms.missing_slope(d, sample),
        "independence": lambda d: _related(d, rows.serial(d, sample)),
        "equal_variance": lambda d: rows.spread(d, sample),
        "group_effects": lambda d: groups.examine(d, sample),
    } | {name: CHECKS[name] for name in ("outliers", "normality", "collinearity")}


def _after(diagnosis: Diagnosis, remedy: Remedy) -> Diagnosis:
    """The refit with the remedy for another cause."""
    return Diagnosis(diagnosis.refit(remedy.options) or diagnosis.result, diagnosis.sample.unused)


def _missing(diagnosis: Diagnosis) -> Evidence:
    """Missing groups, unless a curve explains them: the arms of a trial differ by their dose."""
    found = random_terms.missing_groups(diagnosis)
    if found.remedy and (curve := groups.curve_between(diagnosis).remedy):
        return found if random_terms.missing_groups(_after(diagnosis, curve)).cause == "missing_term" else nothing()
    return found


def _curve(diagnosis: Diagnosis) -> Evidence:
    """A curve between the groups, unless it is the chance of a few larger groups that the model lacks."""
    found = groups.curve_between(diagnosis)
    if found.remedy and (missing := _missing(diagnosis).remedy):
        return found if groups.curve_between(_after(diagnosis, missing)).remedy else nothing()
    return found


def _related(diagnosis: Diagnosis, serial: Evidence) -> Evidence:
    """Missing groups in blocks make neighbours alike, so they come first, unless a graver harm outlasts their refit."""
    if (missing := _missing(diagnosis)).remedy is None:
        return serial
    if gravity(serial) < gravity(missing) and "unsized" not in serial.sizes:
        after = _after(diagnosis, missing.remedy)
        if verdict(rows.serial(after, GroupSample(after.result.fit))) not in ("ok", "minor"):
            return serial
    return missing
