"""Which of the remedies for a finding is offered: one that clears it in a refit, or else a first step."""

import math
from dataclasses import replace
from itertools import islice
from operator import itemgetter

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Judgement, Remedy
from linewise.checks.examination import Examination
from linewise.checks.remedies import REMEDIES, alternatives
from linewise.checks.thresholds import FALLS_SHORT, LOG_FALLS_SHORT, SWAMPED_SHARE, verdict

# Bounds the work: the rows, summed over the remedies that clear a curve and are then compared.
_MOST_COMPARED_ROWS = 10_000


def with_remedy(examination: Examination, judgement: Judgement, remedies: list[Remedy]) -> Judgement:
    """The first remedy that clears the fault; for a curve, the one that leaves least wrong. Else a first step."""
    name, diagnosis, steps = judgement.name, examination.diagnosis, list[Remedy]()
    best = _best(examination, name, remedies)
    tried = examination.trials(remedies if best is None and judgement.tried else ())
    for step, trial in islice((pair for pair in tried if _is_progress(diagnosis, judgement, *pair)), 1):
        # A missed curve would pass for a second kind of groups.
        is_clear = diagnosis.structure.timeline.timed or verdict(examination.evidence("linearity")) != "problem"
        best = _completed(examination, step, trial) if name == "independence" and is_clear else None
        steps = [] if best else [step._replace(partial=True)]
    if best and name == "linearity" and (chosen := examination.trial(best)):
        # A logarithm that leaves a slight curve may still describe the data far better than a spline.
        logs = examination.trials(r for r in remedies[: remedies.index(best)] if r.steps[0].kind == "log_both")
        steps += (log._replace(partial=True) for log, trial in logs if _outdoes(diagnosis, trial, chosen))
    if best and "exclude" in best.options:
        # The rows may as well be sound, on a scale where none of them is far.
        logs = examination.trials(r for r in remedies if r.steps[0].kind[:3] == "log" and examination.clears(r, name))
        rows = set(judgement.evidence.rows)
        steps += islice((log for log, trial in logs if rows.isdisjoint(trial.evidence(name).rows)), 1)
    others = (*steps, *examination.possible(alternatives(diagnosis, judgement.evidence, best)))
    return replace(judgement, remedy=best, others=others)


def _best(examination: Examination, name: str, remedies: list[Remedy]) -> Remedy | None:
    diagnosis, cleared = examination.diagnosis, list[tuple[tuple[int, ...], Remedy, Examination]]()
    for remedy, trial in examination.trials(r for r in remedies if examination.clears(r, name)):
        is_left = name == "overdispersion" and verdict(trial.evidence(name)) != "ok"
        faults = _faults_left(diagnosis, trial) if name == "linearity" else (is_left,)
        # A shape that fits far worse than an earlier one can seem to have fewer faults, by hiding them.
        if not any(_outdoes(diagnosis, earlier, trial) for *_, earlier in cleared):
            cleared.append((faults, remedy, trial))
        if not any(faults) or len(cleared) * len(diagnosis.sample) > _MOST_COMPARED_ROWS:
            break
    return min(cleared, key=itemgetter(0))[1] if cleared else None


def _completed(examination: Examination, step: Remedy, trial: Examination) -> Remedy | None:
    """Clusters in one direction or a series' changes, with the remedy for what they leave, if that clears."""
    left, first = trial.evidence("independence"), trial.diagnosis.structure.clusters
    are_larger = first and (groups := trial.diagnosis.dependence.groups) and first.within(groups.grouping)
    for further in REMEDIES[left.cause](trial.diagnosis, left) if left.cause in REMEDIES else ():
        both = Remedy({**step.options, **further.options}, (*step.steps, *further.steps))
        # A single way of clustering takes the place of the first, which only larger groups can do.
        tried = (further if are_larger else None) if isinstance(further.options.get("cluster"), str) else both
        if tried and examination.clears(tried, "independence"):
            return tried
    return None


def _faults_left(before: Diagnosis, trial: Examination) -> tuple[int, ...]:
    """Whether a new shape fits no better, which can hide faults; those it leaves; and whether it falls short."""
    allowed = (FALLS_SHORT if trial.diagnosis.outcome == before.outcome else LOG_FALLS_SHORT) * before.clean.variance
    allowed += SWAMPED_SHARE * before.straight.variance
    left = _variance_left(before, trial.diagnosis)
    falls_short = left > allowed or trial.evidence("linearity").cause == "curve"
    return left > max(allowed, before.straight.variance), trial.problems(), falls_short


def _outdoes(before: Diagnosis, trial: Examination, other: Examination) -> bool:
    return LOG_FALLS_SHORT * _variance_left(before, trial.diagnosis) < _variance_left(before, other.diagnosis)


def _variance_left(before: Diagnosis, after: Diagnosis) -> float:
    """The residual variance of a numeric outcome under a new formula."""
    # On the same rows, since a curve that falls short would set aside those that it misses.
    rest = after.whole.on(np.intersect1d(after.whole.keep, before.clean.keep))
    # The geometric mean puts the residuals of a logarithm back on the outcome's scale (Box and Cox 1964).
    unit = 1 if after.outcome == before.outcome else math.exp(after.sample.y[rest.keep].mean())
    return rest.variance * unit**2 if before.traits.is_linear else 0


def _is_progress(first: Diagnosis, judgement: Judgement, remedy: Remedy, trial: Examination) -> bool:
    """Whether a refit leaves a fault of other columns, or under half of a curve, drift, scatter or far rows' pull."""
    before, second = judgement.evidence, trial.diagnosis
    if judgement.name == "outliers":
        if "method" not in remedy.options or (move := before.move) is None:
            return False
        resisting = second.result.coefficients["estimate"][move.place]
        return bool(abs(resisting - move.after) < abs(move.before - move.after) / 2)
    after = trial.evidence(judgement.name)
    shrinks = any(after.sizes.get(size, 1) < before.sizes.get(size, 0) / 2 for size in ("share", "miss", "dispersion"))
    # What is left of a curve or a drift can be as large a share of much smaller residuals.
    shrinks |= first.outcome == second.outcome and second.whole.variance < first.whole.variance / 2
    # Clusters of days leave the months that hold them, but a curve that stays in one column is not mended.
    left = set(before.columns).intersection(after.columns)
    return shrinks or len(left) < (len(before.columns) if judgement.name == "independence" else bool(before.columns))
