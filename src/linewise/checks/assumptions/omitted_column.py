"""An omitted column: does one that the formula leaves out explain the residuals, and move the slopes?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linewise.checks.diagnosis import Diagnosis, nothing
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.formulas import with_column
from linewise.checks.patterns.curves import ShapeTests
from linewise.checks.patterns.groups import mid_ranks
from linewise.checks.patterns.shapes import Shape, has_middle, standardised
from linewise.checks.thresholds import (
    DERIVED_SHARE,
    DOMINANT_SHARE,
    EVIDENCE,
    EXPOSURE_POWER,
    FACTOR_CHANGE,
    FEW_STRAYS,
    HARMFUL_SHARE,
    KNOWN_SHARE,
    NUMBER_CHANGE,
    TOO_WIDE,
    verdict,
)
from linewise.core.arrays import Floats, Mask
from linewise.data.chunk import Labels, is_missing
from linewise.inference.distributions import f_p_value

# Bounds the work: the columns, of those that explain the residuals, with which the model is refitted.
_MOST_REFITTED = 6
_LEAST_CHANGE = {"omitted_factor": FACTOR_CHANGE, "omitted_number": NUMBER_CHANGE}
_GRAVITY = ("problem", "unknown", "minor", "ok")


class _Candidate(NamedTuple):
    name: str
    is_factor: bool
    columns: Floats
    known: Mask


def examine(diagnosis: Diagnosis) -> Evidence:
    """The gravest column, sized by a refit with it. Further ones that move a slope are named in the details."""
    if exposure := max(_exposures(diagnosis), key=lambda evidence: evidence.sizes["share"], default=None):
        return exposure
    best = _explaining(diagnosis, list(_candidates(diagnosis)))
    found = [_sized(diagnosis, candidate) for candidate in best]
    found.sort(key=lambda evidence: (_GRAVITY.index(verdict(evidence)), -round(evidence.sizes["share"], 6)))
    if not found or verdict(found[0]) == "ok":
        return nothing()
    evidence, others = found[0], tuple(e.columns[0] for e in found[1:] if verdict(e) in ("problem", "unknown"))
    if diagnosis.sample.complete:
        options = {"formula": str(with_column(diagnosis, evidence.columns[0], evidence.cause == "omitted_factor"))}
        if evidence.move and (move := diagnosis.move(options, _LEAST_CHANGE[evidence.cause])):
            evidence = replace(evidence, move=move, sizes={**evidence.sizes, "shift": move.shift})
    return replace(evidence, details=(*evidence.details, Detail("others", others)))


def _exposures(diagnosis: Diagnosis) -> Iterator[Evidence]:
    """Unused amounts to which the counts are in proportion, such as the time at risk."""
    sample = diagnosis.sample
    if not diagnosis.traits.is_count or diagnosis.design.formula.offsets:
        return
    for name in sample.unused:
        x = sample.chunk.columns[name]
        # Where nothing is exposed, nothing can happen.
        if isinstance(x, Labels) or not np.all((x > 0) | ((x == 0) & (sample.y == 0))) or not has_middle(x):
            continue
        if np.ptp(np.diff(x)) == 0:  # a running number
            continue
        before = diagnosis.whole.on(sample.usable[x[sample.usable] > 0])
        after = before.adding(np.log(np.where(x > 0, x, 1))[None])
        if not after.converged or after.df < 1 or after.df == before.df:
            continue
        power, gain = after.step[-1] / np.linalg.norm(before.roots), before.deviance - after.deviance
        p_value = len(sample.unused) * f_p_value(gain / after.dispersion, 1, after.df)
        share = before.share_removed(after)
        # A column that leaves less than Poisson's scatter is made from the counts.
        is_derived = after.variance < 1 / TOO_WIDE**2 and before.variance > 1
        if abs(power - 1) < EXPOSURE_POWER and p_value < EVIDENCE and share >= HARMFUL_SHARE and not is_derived:
            sizes = {"share": share, "power": float(power), "unexposed": int((x == 0).sum())}
            yield Evidence("exposure", sizes, columns=(name,))


def _explaining(diagnosis: Diagnosis, candidates: list[_Candidate]) -> list[_Candidate]:
    """Those that explain the residuals, each column in its better form: factors first, and then the clearest."""
    dependence, merits = diagnosis.dependence, dict[str, tuple[float, _Candidate]]()
    tests = [ShapeTests(diagnosis.clean, dependence, bool(dependence.drift) and diagnosis.structure.timeline.timed)]
    # The rows of a small level that differs greatly have been set aside as suspects.
    tests += [ShapeTests(diagnosis.whole)] if len(diagnosis.suspects) > FEW_STRAYS else []
    derived = set()
    for candidate in candidates:
        shape = Shape("curve", (), candidate.columns, (len(candidate.columns),))
        for test in tests if candidate.is_factor else tests[:1]:
            for curve in test.passing(shape, EVIDENCE / len(candidates)):
                if not candidate.is_factor and curve.share > DERIVED_SHARE:
                    derived.add(candidate.name)
                is_worth_it = test is tests[0] or curve.share > DOMINANT_SHARE
                if is_worth_it and curve.merit > merits.get(candidate.name, (-np.inf,))[0]:
                    merits[candidate.name] = curve.merit, candidate
    ranked = sorted(merits.values(), key=lambda pair: (not pair[1].is_factor, -pair[0]))
    return [candidate for _, candidate in ranked if candidate.name not in derived][:_MOST_REFITTED]


def _candidates(diagnosis: Diagnosis) -> Iterator[_Candidate]:
    """Unused columns that nearly all rows have: those with few values as factors, and numbers as they are."""
    sample, structure = diagnosis.sample, diagnosis.structure
    factors = {grouping.columns[0]: grouping for grouping in structure.factors}
    groups = diagnosis.dependence.grouping
    for name in sample.unused:
        column = sample.chunk.columns[name]
        known = ~is_missing(column)
        if known.mean() < KNOWN_SHARE or (groups is not None and name in groups.columns):
            continue
        if name in factors:
            yield _Candidate(name, True, factors[name].indicators(), known)
        if not isinstance(column, Labels) and not diagnosis.spec.difference and has_middle(column[known]):
            x = np.where(known, column, column[known].mean())
            # A running number follows however the file was sorted, and another form of the outcome explains nothing.
            first, second = (standardised(mid_ranks(values), diagnosis.whole) for values in (x, sample.y))
            steps, likeness = np.diff(x), np.mean((first * second)[diagnosis.whole.keep]) ** 2
            if steps.min() < 0 < steps.max() and likeness < DERIVED_SHARE:
                yield _Candidate(name, False, standardised(x, diagnosis.clean)[None], known)


def _sized(diagnosis: Diagnosis, candidate: _Candidate) -> Evidence:
    """On the model as it was given, so that the change is the one that a refit shows."""
    whole = diagnosis.whole
    before = whole if candidate.known.all() else whole.on(whole.keep[candidate.known[whole.keep]])
    after = before.adding(candidate.columns)
    sizes = {"share": before.share_removed(after) if after.converged else 0.0}
    cause = "omitted_factor" if candidate.is_factor else "omitted_number"
    # Where the model's terms follow from its levels, the slopes would no longer be the same ones.
    if (before.estimable & ~after.estimable).any() or not diagnosis.design.formula.terms:
        details = (Detail("aliases"),) if diagnosis.design.formula.terms else ()
        return Evidence(cause, sizes, columns=(candidate.name,), details=details)
    move = diagnosis.sample_move(after, _LEAST_CHANGE[cause])
    return Evidence(cause, {**sizes, "shift": move.shift}, columns=(candidate.name,), move=move)
