"""All the checks of a fit: evidence, then a verdict, then the remedies, each of which is tried."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from operator import itemgetter

import numpy as np

from linewise.checks.assumptions import (
    collinearity,
    counts,
    independence,
    instruments,
    linearity,
    omitted_column,
    outliers,
    scatter,
)
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy, nothing, untestable
from linewise.checks.patterns.influence import resting_slope
from linewise.checks.remedies import REMEDIES, alternatives
from linewise.checks.thresholds import FALLS_SHORT, FAMILY_MISFIT, LACK_OF_FIT, RULES, SWAMPED_SHARE, judged, verdict
from linewise.data.threads import single_threaded_blas
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import Move, loses_terms, with_clusters
from linewise.inference.laboratory.calibration import is_invertible
from linewise.inference.result import Result

Check = Callable[[Diagnosis], Evidence]
# Whether the user's model takes a remedy, where another fit is examined in its place.
Takes = Callable[[Remedy], bool]
# In the order in which one fault can cause the next.
CHECKS: Mapping[str, Check] = {
    "weak_instruments": instruments.examine_strength,
    "overidentification": instruments.examine_agreement,
    "omitted_column": omitted_column.examine,
    "linearity": linearity.examine,
    "independence": independence.examine,
    "equal_variance": scatter.examine_spread,
    "overdispersion": counts.examine_dispersion,
    "outliers": outliers.examine,
    "normality": scatter.examine_shape,
    "events": counts.examine_events,
    "collinearity": collinearity.examine,
}
# The checks that read the fit to all rows, and no sample of its residuals.
_WHOLE = ("weak_instruments", "overidentification", "collinearity", "events", "group_effects")
# The checks that read the residuals' size or shape, which a wrong mean disturbs.
_DISTURBED = ("linearity", "equal_variance", "overdispersion", "outliers")
# Minor faults that get a remedy all the same.
_WORTH_MENDING = ("groups", "tail", "certain_level", "omitted_factor", "missing_term", "confounded", "curve_between")
# Bounds the work: the refits that one finding may try.
_MOST_TRIALS = 10
# And the rows, summed over the remedies that clear a curve and are then compared.
_MOST_COMPARED_ROWS = 10_000


class Examination:
    """A diagnosis, with each check's evidence and each trial of a remedy made once."""

    def __init__(self, diagnosis: Diagnosis, checks: Mapping[str, Check] = CHECKS, takes: Takes = bool) -> None:
        self.diagnosis, self._checks, self.takes = diagnosis, checks, takes
        self._evidence: dict[str, Evidence] = {}
        self._trials: dict[str, Examination | None] = {}

    def evidence(self, name: str) -> Evidence:
        """What a check sees, if the fit leaves it anything to see."""
        if name not in self._evidence:
            self._evidence[name] = self._obstacle(name) or self._checks[name](self.diagnosis)
        return self._evidence[name]

    def _obstacle(self, name: str) -> Evidence | None:
        fit, usable = self.diagnosis.result.fit, len(self.diagnosis.sample.usable)
        if fit.rank == fit.first_shown:
            return untestable("only_effects")
        if name in _WHOLE and (name != "events" or usable):
            return None
        if fit.exact:
            return nothing(Detail("exact")) if name == "linearity" else untestable("exact")
        return untestable("no_freedom") if fit.df_residual < 2 or usable < 3 or self.diagnosis.whole.df < 1 else None

    def trial(self, remedy: Remedy) -> "Examination | None":
        """The examination of the refit, unless that fails, loses a coefficient, or leaves one to a single change."""
        if (key := repr(remedy.options)) not in self._trials:
            self._trials[key] = self._tried(remedy)
        return self._trials[key]

    def _tried(self, remedy: Remedy) -> "Examination | None":
        diagnosis, options = self.diagnosis, remedy.options
        if options.get("cluster") in diagnosis.sample.unused and not diagnosis.sample.complete:
            result: Result | None = with_clusters(diagnosis.result, options["cluster"])
        else:
            result = diagnosis.refit(options)
        if result is None or loses_terms(diagnosis.result, result, "formula" in options):
            return None
        if options.keys() <= {"se", "lag"}:
            return Examination(diagnosis.with_errors(result))
        read = {diagnosis.structure.timeline.column, *(g.columns[0] for g in diagnosis.structure.groupings)}
        trial = Diagnosis(result, [name for name in diagnosis.sample.unused if name in read])
        is_resting = "difference" in options and resting_slope(trial.sample, result)
        return None if is_resting or _spoils_standard_curve(diagnosis.result, result) else Examination(trial)

    def clears(self, remedy: Remedy, name: str) -> bool:
        """Whether a refit shows the fault gone. One that leaves nothing to judge by does not."""
        if (trial := self.trial(remedy)) is None:
            return False
        after = trial.evidence(name)
        if name != "linearity" and trial.diagnosis.design.formula.outcome != self.diagnosis.design.formula.outcome:
            # Another scale asks another question, so it must mend the spread itself, and break nothing.
            return (name == "outliers" or verdict(after) == "ok") and not trial.problems()
        if "family" in remedy.options:
            # Another family is offered only where its variance is near enough for its errors to be right.
            return verdict(after) != "problem" and scatter.robust_ratios(trial.diagnosis).max() < FAMILY_MISFIT
        return verdict(after) != "problem" and not any(map(after.detail, ("no_freedom", "swamped", "drift")))

    def possible(self, remedies: Iterable[Remedy]) -> Iterator[Remedy]:
        """Those that the model takes. A plain one whose terms were not searched needs no refit to tell."""
        takes_all = self.diagnosis.traits.is_plain and self.diagnosis.result.fit.has_given_terms
        return (r for r in filter(self.takes, remedies) if takes_all or self.diagnosis.refit(r.options) is not None)

    def problems(self) -> int:
        """How many checks of the mean and the scatter find a problem."""
        names = (name for name in _DISTURBED if name in self.diagnosis.traits.checks)
        return sum(verdict(self.evidence(name)) == "problem" for name in names)


def _spoils_standard_curve(before: Result, after: Result) -> bool:
    """Whether a refit cannot be read backwards, though the weights follow the one predictor as standards' do."""
    weights, predictors = before.fit.design.weights, list(before.fit.design.predictors)
    is_standard = weights is not None and columns_in(weights) == predictors and is_invertible(before)
    return is_standard and not is_invertible(after)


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
    return tuple(replace(j, sampled=not (sample.complete or j.name in _WHOLE)) for j in shown)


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
        if (is_misfit or judgement.verdict == "problem") and _is_mended(examination, judgement, cause):
            shared = replace(judgement, remedy=cause.remedy, shared_with=cause.name)
            return _as_symptom(judgement, cause) if is_misfit else shared
    if evidence.cause not in REMEDIES:
        return judged(name, replace(evidence, remedy=next(examination.possible(filter(None, [evidence.remedy])), None)))
    present = diagnosis.spec.options().items()
    offered = filter(examination.takes, REMEDIES[evidence.cause](diagnosis, evidence))
    remedies = islice((r for r in offered if not all(item in present for item in r.options.items())), _MOST_TRIALS)
    if judgement.verdict == "unknown":
        return replace(judgement, others=tuple(islice(examination.possible(remedies), 2)))
    return _with_remedy(examination, replace(judgement, tried=judgement.verdict == "problem"), list(remedies))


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
    if cause.remedy is None or judgement.evidence.cause not in (*REMEDIES, "row_order"):
        return False
    may_mend = judgement.name != "outliers" or cause.remedy.options.keys() & {"formula", "difference"}
    trial = examination.trial(cause.remedy) if may_mend else None
    return trial is not None and verdict(trial.evidence(judgement.name)) not in ("problem", judgement.verdict)


def _with_remedy(examination: Examination, judgement: Judgement, remedies: list[Remedy]) -> Judgement:
    """The first remedy that clears the fault; for a curve, the one that leaves least wrong. Else a first step."""
    name, cleared = judgement.name, list[tuple[tuple[int, ...], Remedy]]()
    for remedy in (remedy for remedy in remedies if examination.clears(remedy, name)):
        faults = _faults_left(examination, remedy) if name == "linearity" else ()
        if name == "overdispersion" and (trial := examination.trial(remedy)):
            faults = (int(verdict(trial.evidence(name)) != "ok"),)
        cleared.append((faults, remedy))
        if not any(faults) or len(cleared) * len(examination.diagnosis.sample) > _MOST_COMPARED_ROWS:
            break
    diagnosis, best, steps = examination.diagnosis, min(cleared, key=itemgetter(0))[1] if cleared else None, []
    progress = (remedy for remedy in remedies if _is_progress(examination, judgement, remedy))
    if best is None and judgement.tried and (step := next(progress, None)):
        # A missed curve would pass for a second kind of groups.
        is_clear = diagnosis.structure.timeline.timed or verdict(examination.evidence("linearity")) != "problem"
        best = _completed(examination, step) if name == "independence" and is_clear else None
        steps = [] if best else [step._replace(partial=True)]
    others = (*steps, *examination.possible(alternatives(diagnosis, judgement.evidence, best)))
    return replace(judgement, remedy=best, others=others)


def _completed(examination: Examination, step: Remedy) -> Remedy | None:
    """Clusters in one direction or a series' changes, with the remedy for what they leave, if that clears."""
    trial = examination.trial(step)
    assert trial is not None
    left = trial.evidence("independence")
    for further in REMEDIES[left.cause](trial.diagnosis, left) if left.cause in REMEDIES else ():
        both = Remedy({**step.options, **further.options}, (*step.steps, *further.steps))
        # Too few groups for a second way of clustering would take the place of the first.
        is_displaced = "cluster" in step.options and isinstance(further.options.get("cluster"), str)
        if not is_displaced and examination.clears(both, "independence"):
            return both
    return None


def _faults_left(examination: Examination, remedy: Remedy) -> tuple[int, ...]:
    """The problems after a new shape, and whether it falls short of the curve that was found."""
    trial, before = examination.trial(remedy), examination.diagnosis
    assert trial is not None
    after = trial.diagnosis
    allowed = FALLS_SHORT * before.clean.variance + SWAMPED_SHARE * before.straight.variance
    # On the same rows, since a curve that falls short would set aside those that it misses.
    rest = after.whole.on(np.intersect1d(after.whole.keep, before.clean.keep))
    # The geometric mean puts the residuals of a logarithm back on the outcome's scale (Box and Cox 1964).
    is_logged = after.design.formula.outcome != before.design.formula.outcome
    unit = math.exp(after.sample.y[rest.keep].mean()) if is_logged else 1
    falls_short = before.traits.is_linear and rest.variance * unit**2 > allowed
    return trial.problems(), int(falls_short or trial.evidence("linearity").cause == "curve")


def _is_progress(examination: Examination, judgement: Judgement, remedy: Remedy) -> bool:
    """Whether a refit leaves a fault of other columns, or under half of a curve, drift, scatter or far rows' pull."""
    if (trial := examination.trial(remedy)) is None:
        return False
    before, after = judgement.evidence, trial.evidence(judgement.name)
    if judgement.name == "outliers":
        return "method" in remedy.options and _resists(before.move, trial.diagnosis.result)
    shrinks = any(after.sizes.get(size, 1) < before.sizes.get(size, 0) / 2 for size in ("share", "miss", "dispersion"))
    first, second = examination.diagnosis, trial.diagnosis
    if first.traits.is_linear and first.design.formula.outcome == second.design.formula.outcome:
        # What is left of a curve or a drift can be as large a share of much smaller residuals.
        shrinks |= second.whole.variance < first.whole.variance / 2
    return shrinks or bool(before.columns and set(before.columns).isdisjoint(after.columns))


def _resists(move: Move | None, resistant: Result) -> bool:
    """Whether a resistant fit goes most of the way to the slope without the far rows."""
    if move is None:
        return False
    return bool(abs(resistant.coefficients["estimate"][move.place] - move.after) < abs(move.before - move.after) / 2)
