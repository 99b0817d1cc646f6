"""All the checks of a fit: evidence, then a verdict, then the remedies, each of which is tried."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

import numpy as np

from linewise.checks.assumptions import (
    collinearity,
    equal_variance,
    events,
    independence,
    instruments,
    limits,
    linearity,
    normality,
    omitted_column,
    outliers,
    overdispersion,
)
from linewise.checks.diagnosis import Diagnosis, nothing, untestable
from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy
from linewise.checks.patterns.influence import resting_slope
from linewise.checks.remedies import REMEDIES, alternatives
from linewise.checks.thresholds import FALLS_SHORT, FAMILY_MISFIT, SWAMPED_SHARE, verdict
from linewise.data.threads import single_threaded_blas
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import loses_terms, with_clusters
from linewise.inference.diagnostics.sample import Sample
from linewise.inference.instruments.evidence import require_first_stage
from linewise.inference.laboratory.calibration import is_invertible
from linewise.inference.result import Result

# In the order in which one fault can cause the next.
CHECKS: dict[str, Callable[[Diagnosis], Evidence]] = {
    "weak_instruments": instruments.examine_strength,
    "overidentification": instruments.examine_agreement,
    "omitted_column": omitted_column.examine,
    "linearity": linearity.examine,
    "independence": independence.examine,
    "equal_variance": equal_variance.examine,
    "overdispersion": overdispersion.examine,
    "outliers": outliers.examine,
    "normality": normality.examine,
    "events": events.examine,
    "collinearity": collinearity.examine,
}
# The checks that read the fit to all rows, and no sample of its residuals.
_WHOLE = ("weak_instruments", "overidentification", "collinearity", "events")
# The checks that read the residuals' size or shape, which a wrong mean disturbs.
_DISTURBED = ("linearity", "equal_variance", "overdispersion", "outliers")
# Minor faults that get a remedy all the same.
_WORTH_MENDING = ("groups", "tail", "omitted_factor", "certain_level")
# Bounds the work: the refits that one finding may try.
_MOST_TRIALS = 10
# And the rows, summed over the remedies that clear a curve and are then compared.
_MOST_COMPARED_ROWS = 10_000


class Examination:
    """A diagnosis, with each check's evidence and each trial of a remedy made once."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        self._evidence: dict[str, Evidence] = {}
        self._trials: dict[str, Examination | None] = {}

    def evidence(self, name: str) -> Evidence:
        """What a check sees, if the fit leaves it anything to see."""
        if name not in self._evidence:
            self._evidence[name] = self._obstacle(name) or CHECKS[name](self.diagnosis)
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
        if _spoils_standard_curve(diagnosis.result, result):
            return None
        if options.keys() <= {"se", "lag"}:
            return Examination(diagnosis.with_errors(result))
        structure = diagnosis.structure
        read = [name for name in diagnosis.sample.unused if name in structure.columns]
        trial = Diagnosis(result, read)
        return None if "difference" in options and resting_slope(trial.sample, result) else Examination(trial)

    def clears(self, remedy: Remedy, name: str) -> bool:
        """Whether a refit shows the fault gone. One that leaves nothing to judge by does not."""
        if (trial := self.trial(remedy)) is None or name == "omitted_column":
            return trial is not None
        after = trial.evidence(name)
        if name != "linearity" and trial.diagnosis.design.formula.outcome != self.diagnosis.design.formula.outcome:
            # Another scale asks another question, so it must mend the spread itself, and break nothing.
            return (name == "outliers" or verdict(after) == "ok") and not trial.problems()
        if "family" in remedy.options:
            # Another family is offered only where its variance is near enough for its errors to be right.
            return verdict(after) != "problem" and equal_variance.robust_ratios(trial.diagnosis).max() < FAMILY_MISFIT
        return verdict(after) != "problem" and not after.detail("no_freedom") and not after.detail("swamped")

    def problems(self) -> int:
        """How many checks of the mean and the scatter find a problem."""
        names = (name for name in _DISTURBED if name in self.diagnosis.traits.checks)
        return sum(verdict(self.evidence(name)) == "problem" for name in names)


def _spoils_standard_curve(before: Result, after: Result) -> bool:
    """Whether a refit cannot be read backwards, though the weights follow the one predictor as standards' do."""
    weights, predictors = before.fit.design.weights, list(before.fit.design.predictors)
    is_standard = weights is not None and columns_in(weights) == predictors and is_invertible(before)
    return is_standard and not is_invertible(after)


def run_checks(result: Result, only: tuple[str, ...] = ()) -> tuple[Judgement, ...]:
    """A judgement per assumption, or for ``only`` some; and one on an omitted column, where one is found."""
    rows = result.fit.df_residual
    result.fit.data("Checking")
    # The products here are long and thin, where BLAS's threads cost more than they give.
    with single_threaded_blas() if rows * len(result.fit.coefficient_names) > 5_000 else nullcontext():
        examination, judged = Examination(Diagnosis(result)), dict[str, Judgement]()
        sample = examination.diagnosis.sample
        names = only or _applicable(result, sample)
        for name in (name for name in CHECKS if name in names):
            judged[name] = _judged(examination, name, [j for j in judged.values() if j.verdict == "problem"])
        # Outliers are judged after the spread, which can explain them. But a wrong row can also pass for spread.
        strays, spread = judged.get("outliers"), judged.get("equal_variance")
        if strays and spread and _makes_spread(examination, strays, spread):
            judged[spread.name] = _as_symptom(spread, strays)
        judged |= limits.reconciled(examination.diagnosis, judged)
    names = tuple(name for name in names if name != "omitted_column" or judged[name].evidence.columns)
    whole = _WHOLE if not (sample.complete or result.fit.exact) else names
    return tuple(judged[name] if name in whole else replace(judged[name], sampled=len(sample)) for name in names)


def _applicable(result: Result, sample: Sample) -> tuple[str, ...]:
    names = sample.traits.checks
    if "instruments" in result.features:
        has_spare = require_first_stage(result).overidentification.df > 0
        return "weak_instruments", *(["overidentification"] if has_spare else []), *names
    return (*names, "omitted_column") if sample.unused and sample.traits.has_scores else names


def _judged(examination: Examination, name: str, earlier: list[Judgement]) -> Judgement:
    evidence = examination.evidence(name)
    judgement = Judgement(name, verdict(evidence), evidence)
    if evidence.cause not in REMEDIES or judgement.verdict == "ok":
        return judgement
    for cause in earlier:
        if _is_symptom(examination, judgement, cause):
            return _as_symptom(judgement, cause)
        # Other errors can hide far rows, but do not mend them.
        may_mend = name in _DISTURBED and cause.remedy and (name != "outliers" or "formula" in cause.remedy.options)
        if may_mend and judgement.verdict == "problem" and _is_mended(examination, judgement, cause):
            return replace(judgement, remedy=cause.remedy, shared_with=cause.name)
    if judgement.verdict == "minor" and evidence.cause not in _WORTH_MENDING:
        return judgement
    present, offered = (
        examination.diagnosis.spec.options().items(),
        REMEDIES[evidence.cause](examination.diagnosis, evidence),
    )
    remedies = list(
        islice((r for r in offered if not all(item in present for item in r.options.items())), _MOST_TRIALS)
    )
    if judgement.verdict == "unknown":
        return replace(judgement, others=tuple(islice(_possible(examination.diagnosis, remedies), 2)))
    return _with_remedy(examination, replace(judgement, tried=judgement.verdict == "problem"), remedies)


def _possible(diagnosis: Diagnosis, remedies: Iterable[Remedy]) -> Iterator[Remedy]:
    """Those that this kind of model takes. A plain one whose terms were not searched takes all that it is offered."""
    takes_all = diagnosis.traits.is_plain and not diagnosis.result.fit.search
    return (remedy for remedy in remedies if takes_all or diagnosis.refit(remedy.options) is not None)


def _as_symptom(judgement: Judgement, cause: Judgement) -> Judgement:
    details = (Detail(cause.evidence.cause, cause.evidence.columns),)
    symptom = Evidence("symptom", judgement.evidence.sizes, rows=judgement.evidence.rows, details=details)
    return Judgement(judgement.name, verdict(symptom), symptom)


def _is_symptom(examination: Examination, judgement: Judgement, cause: Judgement) -> bool:
    """Whether an earlier problem with the mean accounts for a fault."""
    if judgement.name == "independence" and judgement.evidence.cause != "row_order":
        may_be = cause.name == "omitted_column" and judgement.verdict != "minor"
        return may_be and _is_mended(examination, judgement, cause)
    if cause.name == "omitted_column":
        return True
    if cause.name == "independence" and judgement.evidence.detail("together"):
        return True
    if cause.name == "independence" and judgement.verdict == "unknown" and judgement.evidence.cause == "influential":
        return _is_mended(examination, judgement, cause)
    if judgement.verdict == "minor" or cause.evidence.cause not in ("curve", "wandering"):
        return False
    is_lack_of_fit = judgement.evidence.cause in ("influential", "tail") or judgement.evidence.detail("table")
    return bool(is_lack_of_fit) or _is_mended(examination, judgement, cause)


def _makes_spread(examination: Examination, strays: Judgement, spread: Judgement) -> bool:
    """Whether leaving out wrong rows takes away most of what unequal variance does to the intervals."""
    if not (spread.verdict == strays.verdict == "problem" and strays.remedy and "exclude" in strays.remedy.options):
        return False
    trial = examination.trial(strays.remedy)
    assert trial is not None
    before, after = (e.sizes.get("too_narrow", 1) - 1 for e in (spread.evidence, trial.evidence(spread.name)))
    return after < before / 2


def _is_mended(examination: Examination, judgement: Judgement, cause: Judgement) -> bool:
    trial = cause.remedy and examination.trial(cause.remedy)
    return trial is not None and verdict(trial.evidence(judgement.name)) not in ("problem", judgement.verdict)


def _with_remedy(examination: Examination, judgement: Judgement, remedies: list[Remedy]) -> Judgement:
    """The first remedy that clears the fault; for a curve, the one that leaves least wrong. Else a first step."""
    name, cleared = judgement.name, list[tuple[tuple[int, ...], Remedy]]()
    for remedy in (remedy for remedy in remedies if examination.clears(remedy, name)):
        faults = _faults_left(examination, remedy) if name == "linearity" else ()
        if name == "overdispersion" and "formula" not in remedy.options and (trial := examination.trial(remedy)):
            faults = (int(verdict(trial.evidence(name)) != "ok"),)
        cleared.append((faults, remedy))
        if not any(faults) or len(cleared) * len(examination.diagnosis.sample) > _MOST_COMPARED_ROWS:
            break
    best, steps = min(cleared, key=lambda pair: pair[0])[1] if cleared else None, []
    if best is None and judgement.tried:
        steps = list(islice((r._replace(partial=True) for r in remedies if _is_progress(examination, judgement, r)), 1))
    others = (*steps, *_possible(examination.diagnosis, alternatives(examination.diagnosis, judgement.evidence, best)))
    return replace(judgement, remedy=best, others=tuple(r for r in others if best is None or r.options != best.options))


def _faults_left(examination: Examination, remedy: Remedy) -> tuple[int, ...]:
    """The problems after a new shape, and whether it falls short of the curve that was found."""
    trial, before = examination.trial(remedy), examination.diagnosis
    assert trial is not None
    after = trial.diagnosis
    if after.result.fit.exact:
        return 0, 0
    comparable = after.design.formula.outcome == before.design.formula.outcome and before.traits.is_linear
    allowed = FALLS_SHORT * before.clean.variance + SWAMPED_SHARE * before.straight.variance
    # On the same rows, since a curve that falls short would set aside those that it misses.
    falls_short = comparable and after.whole.on(np.intersect1d(after.whole.keep, before.clean.keep)).variance > allowed
    return trial.problems(), int(falls_short or trial.evidence("linearity").cause == "curve")


def _is_progress(examination: Examination, judgement: Judgement, remedy: Remedy) -> bool:
    """Whether a refit leaves a fault of other columns, or less than half of a curve or of the extra scatter."""
    if (trial := examination.trial(remedy)) is None or judgement.name == "outliers" or remedy.steps[0].kind == "break":
        return False
    before, after = judgement.evidence, trial.evidence(judgement.name)
    shrinks = any(after.sizes.get(size, 1) < before.sizes.get(size, 0) / 2 for size in ("share", "miss", "dispersion"))
    old, new = examination.diagnosis, trial.diagnosis
    # Where a curve is all of the residuals, what is left of it is all of the smaller residuals too.
    if old.swamped and old.design.formula.outcome == new.design.formula.outcome:
        shrinks = new.whole.variance < old.whole.variance / 2
    return shrinks or bool(before.columns and set(before.columns).isdisjoint(after.columns))
