"""All the checks of a fit, each with a remedy that was tried."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from linewise.checks import collinearity, equal_variance, independence, linearity, normality, outliers
from linewise.checks.case import Case
from linewise.checks.clustering import with_clusters
from linewise.checks.finding import Finding
from linewise.checks.leverage import resting_slope
from linewise.core.advice import Change
from linewise.core.errors import LinewiseError
from linewise.data.threads import single_threaded_blas
from linewise.inference.result import Result

# With fewer residual degrees of freedom, no residual can be compared with the others.
LEAST_DF = 2


class _Check(NamedTuple):
    judge: Callable[[Case], Finding]
    remedies: Callable[[Case], Iterator[Change]] | None = None


class _Remedy(NamedTuple):
    """A change that clears a finding, and the refit that showed it."""

    change: Change
    trial: Case


def run_checks(result: Result) -> tuple[Finding, ...]:
    """A finding per assumption."""
    result.fit.data("Checking")
    case, found = Case(result), dict[str, _Remedy]()
    # The products here are long and thin, where BLAS's threads cost more than they give.
    with single_threaded_blas() if result.fit.solution.count > 2_000 else nullcontext():
        findings = [_remedied(case, _judged(case, name), found) for name in _checks(case)]
    return tuple(_with_basis(case, finding) for finding in findings)


def _checks(case: Case) -> dict[str, _Check]:
    checks = {
        "linearity": _Check(linearity.judge, linearity.remedies),
        "independence": _Check(independence.judge, independence.remedies),
    }
    if case.fit.family is None:
        checks["normality"] = _Check(normality.judge)
        checks["equal_variance"] = _Check(equal_variance.judge, equal_variance.remedies)
    else:
        from linewise.checks import events, overdispersion

        if case.spec.family == "poisson" or case.spec.weights:
            checks["overdispersion"] = _Check(overdispersion.judge, overdispersion.remedies)
        checks["events"] = _Check(events.judge)
    return checks | {"outliers": _Check(outliers.judge, outliers.remedies), "collinearity": _Check(collinearity.judge)}


def _judged(case: Case, name: str) -> Finding:
    if name == "collinearity" or (name == "events" and len(case.sample.usable)):
        return _checks(case)[name].judge(case)
    if case.fit.exact:
        if name == "linearity":
            return Finding(name, "ok", "The outcome is an exact function of the predictors.")
        return Finding(name, "unknown", "The fit is exact, so there is no scatter to judge.")
    if case.fit.df_residual < LEAST_DF or len(case.sample.usable) < 3 or case.whole.df < 1:
        return Finding(name, "unknown", "The model leaves too few rows free to judge by.")
    return _checks(case)[name].judge(case)


def _remedied(case: Case, finding: Finding, found: dict[str, _Remedy]) -> Finding:
    """The finding with its remedy, which joins those ``found``. One that is found already is tried first."""
    name, remedies = finding.name, _checks(case)[finding.name].remedies
    optional = (name, finding.verdict) == ("independence", "minor") or finding.gist == outliers.NATURAL
    if remedies is None or not (finding.verdict == "problem" or optional):
        return finding
    for cause, (change, trial) in found.items():
        # A flexible curve can follow the drift of a series, which does not make its rows independent.
        if finding.verdict == "problem" and name != "independence" and _clears(trial, finding):
            if cause == "linearity":
                message = (
                    "The missed pattern disturbs this check too, and with the remedy for linearity it is no problem."
                )
                return replace(finding, verdict="unknown", message=message)
            if name != "outliers":
                message = f"{finding.message} The remedy for {cause.replace('_', ' ')} mends this too."
                return replace(finding, message=message, remedy=change)
    remedy = _best_remedy(case, finding, remedies(case))
    if remedy is None:
        lacking = " No remedy was found that clears this." * (finding.verdict == "problem")
        return replace(finding, message=finding.message + lacking)
    if finding.verdict == "problem":
        found[name] = remedy
    return replace(finding, remedy=remedy.change)


def _with_basis(case: Case, finding: Finding) -> Finding:
    if finding.name in ("collinearity", "events") or case.fit.exact or case.sample.complete:
        return finding
    extremes = ", and the most extreme of all" * (finding.name == "outliers")
    return replace(
        finding, message=f"{finding.message} (Judged on a sample of {len(case.sample.rows):,} rows{extremes}.)"
    )


def _clears(trial: Case, finding: Finding) -> bool:
    after = _judged(trial, finding.name)
    verdict = after.verdict
    if finding.gist == outliers.NATURAL:
        return verdict != "problem" and after.gist != finding.gist
    return verdict not in ("problem", finding.verdict) and not (verdict == "unknown" and trial.fit.df_residual < 6)


def _best_remedy(case: Case, finding: Finding, changes: Iterator[Change]) -> _Remedy | None:
    """The first change that clears the finding. A new shape must also be the one that leaves the least wrong."""
    best: _Remedy | None = None
    least = math.inf
    for change in changes:
        trial = _tried(case, change)
        if trial is None or not _clears(trial, finding):
            continue
        faults = _faults_left(case, trial) if finding.name == "linearity" else 0
        if faults < least:
            best, least = _Remedy(change, trial), faults
        # Each refit of many rows takes a while, so there a fair shape will do.
        if faults < (0.25 if case.sample.complete else 0.75):
            break
    return best


def _faults_left(case: Case, trial: Case) -> float:
    """A point for each problem, and part of one for a shape that falls short of the curve; more if skew is left."""
    problems = sum(_judged(trial, name).verdict == "problem" for name in _checks(trial) if name != "collinearity")
    if trial.fit.exact:
        return 0
    comparable = trial.fit.design.formula.outcome == case.fit.design.formula.outcome and not case.fit.family
    worse = comparable and trial.straight.variance > 1.25 * case.clean.variance + 0.02 * case.straight.variance
    return problems + 0.5 * (_judged(trial, "linearity").verdict != "ok") + 0.4 * worse + 1.1 * trial.skewed


def _tried(case: Case, change: Change) -> Case | None:
    """The refit, unless it fails, loses a coefficient, or leaves one to a single change."""
    unused = [grouping.name for grouping in case.groupings]
    try:
        if change.options.get("cluster") and not case.sample.complete:
            result = with_clusters(case.result, change.options["cluster"])
        else:
            result = case.result.refit(change)
    except LinewiseError:
        return None
    before, after = ((~r.fit.solution.kept).sum() for r in (case.result, result))
    lost = after > before or ("exclude" in change.options and result.fit.parameters < case.fit.parameters)
    trial = Case(result, unused)
    return None if lost or ("difference" in change.options and resting_slope(trial) is not None) else trial
