"""Which of the remedies for a finding is offered: one that clears it in a refit, or else a first step."""

import math
from dataclasses import replace
from itertools import islice
from operator import itemgetter

import numpy as np

from linewise.checks.evidence import Judgement, Remedy
from linewise.checks.examination import Examination
from linewise.checks.remedies import REMEDIES, alternatives
from linewise.checks.thresholds import FALLS_SHORT, LOG_FALLS_SHORT, SWAMPED_SHARE, verdict
from linewise.inference.diagnostics.comparison import Move
from linewise.inference.result import Result

# Bounds the work: the rows, summed over the remedies that clear a curve and are then compared.
_MOST_COMPARED_ROWS = 10_000


def with_remedy(examination: Examination, judgement: Judgement, remedies: list[Remedy]) -> Judgement:
    """The first remedy that clears the fault; for a curve, the one that leaves least wrong. Else a first step."""
    name, cleared = judgement.name, list[tuple[tuple[int, ...], Remedy]]()
    for remedy in (remedy for remedy in remedies if examination.clears(remedy, name)):
        faults = _faults_left(examination, remedy) if name == "linearity" else ()
        if name == "overdispersion" and (trial := examination.trial(remedy)):
            faults = (int(verdict(trial.evidence(name)) != "ok"),)
        # A shape that fits far worse than an earlier one can seem to have fewer faults, by hiding them.
        if name != "linearity" or not any(_outdoes(examination, other, remedy) for _, other in cleared):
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
    if best and name == "linearity":
        # A logarithm that leaves a slight curve may still describe the data far better than a spline.
        logs = (r for r in remedies[: remedies.index(best)] if r.steps[0].kind == "log_both" and examination.trial(r))
        steps += (r._replace(partial=True) for r in logs if _outdoes(examination, r, best))
    if best and "exclude" in best.options:
        # The rows may as well be sound, on a scale where none of them is far.
        scales = (r for r in remedies if r.steps[0].kind.startswith("log") and examination.clears(r, name))
        rows = set(judgement.evidence.rows)
        steps += islice(
            (r for r in scales if (t := examination.trial(r)) and rows.isdisjoint(t.evidence(name).rows)), 1
        )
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
        if not isinstance(further.options.get("cluster"), str) and examination.clears(both, "independence"):
            return both
    return None


def _faults_left(examination: Examination, remedy: Remedy) -> tuple[int, ...]:
    """Whether a new shape fits no better, which can hide faults; those it leaves; and whether it falls short."""
    trial, before, left = examination.trial(remedy), examination.diagnosis, _variance_left(examination, remedy)
    assert trial is not None
    is_logged = trial.diagnosis.design.formula.outcome != before.design.formula.outcome
    allowed = (LOG_FALLS_SHORT if is_logged else FALLS_SHORT) * before.clean.variance
    allowed += SWAMPED_SHARE * before.straight.variance
    falls_short = left > allowed or trial.evidence("linearity").cause == "curve"
    return left > max(allowed, before.straight.variance), trial.problems(), falls_short


def _outdoes(examination: Examination, remedy: Remedy, other: Remedy) -> bool:
    return LOG_FALLS_SHORT * _variance_left(examination, remedy) < _variance_left(examination, other)


def _variance_left(examination: Examination, remedy: Remedy) -> float:
    """The residual variance of a numeric outcome under a new formula."""
    trial, before = examination.trial(remedy), examination.diagnosis
    assert trial is not None
    after = trial.diagnosis
    # On the same rows, since a curve that falls short would set aside those that it misses.
    rest = after.whole.on(np.intersect1d(after.whole.keep, before.clean.keep))
    # The geometric mean puts the residuals of a logarithm back on the outcome's scale (Box and Cox 1964).
    is_logged = after.design.formula.outcome != before.design.formula.outcome
    unit = math.exp(after.sample.y[rest.keep].mean()) if is_logged else 1
    return rest.variance * unit**2 if before.traits.is_linear else 0


def _is_progress(examination: Examination, judgement: Judgement, remedy: Remedy) -> bool:
    """Whether a refit leaves a fault of other columns, or under half of a curve, drift, scatter or far rows' pull."""
    if (trial := examination.trial(remedy)) is None:
        return False
    before, after = judgement.evidence, trial.evidence(judgement.name)
    if judgement.name == "outliers":
        return "method" in remedy.options and _resists(before.move, trial.diagnosis.result)
    shrinks = any(after.sizes.get(size, 1) < before.sizes.get(size, 0) / 2 for size in ("share", "miss", "dispersion"))
    first, second = examination.diagnosis, trial.diagnosis
    if first.design.formula.outcome == second.design.formula.outcome:
        # What is left of a curve or a drift can be as large a share of much smaller residuals.
        shrinks |= second.whole.variance < first.whole.variance / 2
    return shrinks or bool(before.columns and set(before.columns).isdisjoint(after.columns))


def _resists(move: Move | None, resistant: Result) -> bool:
    """Whether a resistant fit goes most of the way to the slope without the far rows."""
    if move is None:
        return False
    return bool(abs(resistant.coefficients["estimate"][move.place] - move.after) < abs(move.before - move.after) / 2)
