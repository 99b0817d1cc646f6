"""All the checks of a fit: evidence, then a verdict, then the remedies, each of which is tried."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

from linewise.checks.assumptions import instruments, scatter
from linewise.checks.choosing import with_remedy
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy
from linewise.checks.examination import CHECKS, WHOLE, Check, Examination, Takes
from linewise.checks.remedies import REMEDIES
from linewise.checks.thresholds import GROSS_DISTANCE, LACK_OF_FIT, RULES, judged, verdict
from linewise.data.threads import single_threaded_blas
from linewise.inference.result import Result

# Minor faults that get a remedy all the same.
_WORTH_MENDING = ("groups", "tail", "certain_level", "omitted_factor", "missing_term", "confounded", "curve_between")
# Bounds the work: the refits that one finding may try.
_MOST_TRIALS = 10


def run_checks(result: Result, checks: Mapping[str, Check] = CHECKS, takes: Takes = bool) -> tuple[Judgement, ...]:
    """A judgement by each of the ``checks`` that applies."""
    rows = result.fit.df_residual
    result.fit.data("Checking")
    # The products here are long and thin, where BLAS's threads cost more than they give.
    with single_threaded_blas if rows * len(result.fit.coefficient_names) > 5_000 else nullcontext():
        examination, found = Examination(Diagnosis(result), checks, takes), dict[str, Judgement]()
        sample = examination.diagnosis.sample
        names = [*instruments.names(result), *sample.traits.checks]
        has_others = sample.unused or result.fit.spec.cluster
        # These are shown only where they find something.
        optional = ["omitted_column"] if has_others and sample.traits.has_plain_mean else []
        optional += ["outliers"] if sample.traits.by_signs else []
        names += optional
        for name in (name for name in checks if name in names):
            found[name] = _judged(examination, name, [j for j in found.values() if j.verdict == "problem"])
        # Outliers are judged after the spread, which can explain them. But a wrong row can also pass for spread.
        strays, spread = found.get("outliers"), found.get("equal_variance")
        if strays and spread and _makes_spread(examination, strays, spread):
            found[spread.name] = _as_symptom(spread, strays)
        if sample.traits.by_signs and _makes_curve(examination, found):
            found["outliers"] = _judged(examination, "outliers", [])
            found["linearity"] = _as_symptom(found["linearity"], found["outliers"])
        found |= scatter.reconciled(examination.diagnosis, found)
    shown = (found[n] for n in names if n in found and (n not in optional or found[n].verdict != "ok"))
    return tuple(replace(j, sampled=not (sample.complete or j.name in WHOLE)) for j in shown)


def _judged(examination: Examination, name: str, earlier: list[Judgement]) -> Judgement:
    diagnosis, evidence = examination.diagnosis, examination.evidence(name)
    judgement = Judgement(name, verdict(evidence), evidence)
    if judgement.verdict == "ok" or (judgement.verdict == "minor" and evidence.cause not in _WORTH_MENDING):
        return judgement
    for cause in earlier if judgement.verdict != "minor" else ():
        is_together = cause.name == "independence" and evidence.detail("together")
        if cause.evidence.cause in RULES[evidence.cause].follows or is_together:
            return _as_symptom(judgement, cause)
        is_misfit = cause.evidence.cause in LACK_OF_FIT
        # A scale that evens the spread can only hide a row that is so far, by letting it steer.
        may_share = judgement.verdict == "problem" and evidence.sizes.get("distance", 0) < GROSS_DISTANCE**2
        if (is_misfit or may_share) and _is_mended(examination, judgement, cause):
            shared = replace(judgement, remedy=cause.remedy, shared_with=cause.name)
            return _as_symptom(judgement, cause) if is_misfit else shared
    if evidence.cause not in REMEDIES:
        return judged(name, replace(evidence, remedy=next(examination.possible(filter(None, [evidence.remedy])), None)))
    present = diagnosis.spec.options().items()
    offered = filter(examination.takes, REMEDIES[evidence.cause](diagnosis, evidence))
    remedies = islice((r for r in offered if not all(item in present for item in r.options.items())), _MOST_TRIALS)
    if judgement.verdict == "unknown":
        return replace(judgement, others=tuple(islice(examination.possible(remedies), 2)))
    return with_remedy(examination, replace(judgement, tried=judgement.verdict == "problem"), list(remedies))


def _as_symptom(judgement: Judgement, cause: Judgement) -> Judgement:
    details = tuple(Detail(part.evidence.cause, part.evidence.columns) for part in (cause, judgement))
    symptom = Evidence("symptom", judgement.evidence.sizes, rows=judgement.evidence.rows, details=details)
    return Judgement(judgement.name, verdict(symptom), symptom)


def _makes_spread(examination: Examination, strays: Judgement, spread: Judgement) -> bool:
    """Whether leaving out wrong rows takes away most of what unequal variance does to the intervals."""
    remedy = strays.remedy if spread.verdict == strays.verdict == "problem" else None
    if not (remedy and "exclude" in remedy.options and (trial := examination.trial(remedy))):
        return False
    before, after = (e.sizes.get("too_narrow", 1) - 1 for e in (spread.evidence, trial.evidence(spread.name)))
    return after < before / 2


def _makes_curve(examination: Examination, found: Mapping[str, Judgement]) -> bool:
    """Whether a quantile fit's curve comes from remote rows alone. Other fits set those aside before seeking one."""
    remote = examination.evidence("outliers")
    without = Remedy(examination.diagnosis.leaving_out(remote.rows), ())
    return verdict(remote) == found["linearity"].verdict == "problem" and examination.clears(without, "linearity")


def _is_mended(examination: Examination, judgement: Judgement, cause: Judgement) -> bool:
    """Whether an earlier problem's remedy mends a fault too. Other errors can hide far rows, but do not mend them."""
    if cause.remedy is None or judgement.evidence.cause not in {*REMEDIES, "row_order"} - {"seasons"}:
        return False
    may_mend = judgement.name != "outliers" or cause.remedy.options.keys() & {"formula", "difference"}
    trial = examination.trial(cause.remedy) if may_mend else None
    return trial is not None and verdict(trial.evidence(judgement.name)) not in ("problem", judgement.verdict)
