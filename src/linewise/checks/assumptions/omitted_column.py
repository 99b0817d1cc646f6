"""An omitted column: does one that the formula leaves out explain the residuals, and move the slopes?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from linewise.checks.assumptions import linearity
from linewise.checks.assumptions.independence import MOST_GROUPED, cluster_options
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy, nothing
from linewise.checks.formulas import adjusted, within_groups
from linewise.checks.patterns.curves import passing
from linewise.checks.patterns.groups import follow, grouping_of, is_part_of_outcome
from linewise.checks.patterns.shapes import Shape, has_middle, standardised
from linewise.checks.thresholds import (
    DERIVED_SHARE,
    DOMINANT_SHARE,
    EVIDENCE,
    EXPOSURE_POWER,
    FACTOR_CHANGE,
    FAR_SHIFT,
    FEW_STRAYS,
    GRADED_SHARE,
    HINT,
    KNOWN_SHARE,
    NUMBER_CHANGE,
    TOO_WIDE,
    YEARS,
    gravity,
    verdict,
)
from linewise.core.arrays import Floats, Mask
from linewise.core.selecting import where_keyword
from linewise.data.chunk import Labels, is_missing
from linewise.formula.syntax import Call, Name
from linewise.inference.diagnostics.comparison import aligned, largest_move
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import Sample
from linewise.inference.distributions import f_p_value

# Bounds the work: the columns, of those that explain the residuals, with which the model is refitted.
_MOST_REFITTED = 6
_LEAST_CHANGE = {"omitted_factor": FACTOR_CHANGE, "possible_result": FACTOR_CHANGE, "omitted_number": NUMBER_CHANGE}


class _Candidate(NamedTuple):
    name: str
    is_factor: bool
    columns: Floats
    known: Mask


def examine(diagnosis: Diagnosis) -> Evidence:
    """The gravest column, sized by a refit with it. Further ones that move a slope are named in the details."""
    lacks_intercept = any(curve.shape.kind == "intercept" for curve in diagnosis.patterns.curves)
    if lacks_intercept and verdict(linearity.examine(diagnosis)) == "problem":
        # Any factor would bring the missing intercept with it, and take the credit.
        return nothing()
    if exposure := max(_exposures(diagnosis), key=lambda evidence: evidence.sizes["share"], default=None):
        return exposure
    found = [_sized(diagnosis, candidate) for candidate in _explaining(diagnosis, list(_candidates(diagnosis)))]
    found += _group_levels(diagnosis)
    found.sort(key=lambda evidence: (gravity(evidence), -round(evidence.sizes.get("share", 0), 6)))
    found = list(dropwhile(partial(_is_refused, diagnosis), found))
    if not found or verdict(found[0]) == "ok":
        return nothing()
    evidence, others = found[0], tuple(e.columns[0] for e in found[1:] if _moves(e))
    if diagnosis.sample.complete and evidence.remedy and evidence.move and evidence.cause in _LEAST_CHANGE:
        move = diagnosis.move(evidence.remedy.options, _LEAST_CHANGE[evidence.cause]) or evidence.move
        move = diagnosis.in_right_errors(move)
        evidence = replace(evidence, move=move, sizes={**evidence.sizes, "shift": move.shift})
    return replace(evidence, details=(*evidence.details, Detail("others", others)))


def _is_refused(diagnosis: Diagnosis, evidence: Evidence) -> bool:
    """As where a column separates the outcomes, which makes it more likely made from them than left out."""
    is_worth_fitting = diagnosis.sample.complete or diagnosis.traits.is_yes_no
    remedy = evidence.remedy if is_worth_fitting and verdict(evidence) != "ok" else None
    return remedy is not None and diagnosis.refit(remedy.options) is None


def _moves(evidence: Evidence) -> bool:
    return verdict(replace(evidence, sizes={**evidence.sizes, "share": 0})) == "unknown"


def _group_levels(diagnosis: Diagnosis) -> Iterator[Evidence]:
    """The move of a slope when the groups are absorbed, in the clustered errors of both fits together."""
    groups = diagnosis.dependence.grouping
    if groups is None or groups.parts or not groups.is_label or diagnosis.sample.count > MOST_GROUPED:
        return
    for remedy in within_groups(diagnosis, groups):
        pooled, within = map(diagnosis.refit, (cluster_options(diagnosis, groups.columns[0]), remedy.options))
        if pooled is not None and within is not None:
            move = largest_move(pooled, within, NUMBER_CHANGE)
            error = np.hypot(*(aligned(pooled, result, "std_error")[move.place] for result in (pooled, within)))
            sizes = {"shift": move.shift * move.error / error}
            yield Evidence("omitted_groups", sizes, columns=groups.columns, move=move, remedy=remedy)


def _parts_of_sum(sample: Sample, names: list[str]) -> set[str]:
    """Those of some numeric columns from which the outcome is added up exactly, as a total is from its parts."""
    if not 1 < len(names) < len(sample) / 2:
        return set()
    columns = np.nan_to_num(np.array([sample.chunk.columns[name] for name in names], dtype=np.float64))
    signs = np.linalg.lstsq(columns.T, sample.y)[0].round().clip(-1, 1)
    is_sum = np.allclose(signs @ columns, sample.y)
    return {name for name, sign in zip(names, signs, strict=True) if sign and is_sum}


def _exposures(diagnosis: Diagnosis) -> Iterator[Evidence]:
    """Unused amounts to which the counts are in proportion, such as the time at risk."""
    sample, formula = diagnosis.sample, diagnosis.design.formula
    for name in sample.unused if diagnosis.traits.is_count and not formula.offsets else ():
        x = sample.chunk.columns[name]
        # Where nothing is exposed, nothing can happen. A running number is no amount.
        if isinstance(x, Labels) or not np.all((x > 0) | ((x == 0) & (sample.y == 0))) or np.ptp(np.diff(x)) == 0:
            continue
        before = diagnosis.whole.on(sample.usable[x[sample.usable] > 0])
        after = before.adding(np.log(np.where(x > 0, x, 1))[None])
        power, p_value = after.step[-1] / np.linalg.norm(before.roots), len(sample.unused) * before.p_value_of(after)
        # A column that leaves less than Poisson's scatter is made from the counts.
        is_derived = after.variance < 1 / TOO_WIDE**2 and (before.variance > 1 or np.mean(x == sample.y) > 0.5)
        if abs(power - 1) < EXPOSURE_POWER and p_value < EVIDENCE and not is_derived:
            options: dict[str, object] = {"formula": str(replace(formula, offsets=(Call("log", Name(name)),)))}
            if x.min() == 0:
                options["where"] = where_keyword(diagnosis.spec.where, (*diagnosis.spec.conditions, f"{name}>0"))
            sizes = {"share": before.share_removed(after), "power": float(power), "unexposed": x.min() == 0}
            yield Evidence("exposure", sizes, columns=(name,), remedy=Remedy(options, (Detail("exposure", (name,)),)))


def _explaining(diagnosis: Diagnosis, candidates: list[_Candidate]) -> list[_Candidate]:
    """Those that explain the residuals, each column in its better form: factors first, and then the clearest."""
    found = []
    for candidate in candidates:
        shape, bar = Shape("curve", (), candidate.columns, (len(candidate.columns),)), EVIDENCE / len(candidates)
        curves = passing(diagnosis.clean, shape, bar, diagnosis.dependence)
        if candidate.is_factor and len(diagnosis.suspects) > FEW_STRAYS:
            # The rows of a small level that differs greatly have been set aside as suspects.
            curves += [curve for curve in passing(diagnosis.whole, shape, bar) if curve.share > DOMINANT_SHARE]
        found += [(curve.merit, curve.share, candidate) for curve in curves]
    derived = {candidate.name for _, share, candidate in found if share > DERIVED_SHARE and not candidate.is_factor}
    # A score of a few grades is an amount, and may be another outcome.
    linear = {candidate.name: share for _, share, candidate in found if not candidate.is_factor}
    found = [f for f in found if not (f[2].is_factor and linear.get(f[2].name, 0) > GRADED_SHARE * f[1])]
    best = {item[2].name: item for item in sorted(found, key=lambda item: item[0]) if item[2].name not in derived}
    return [item[2] for item in sorted(best.values(), key=lambda i: (not i[2].is_factor, -i[0]))[:_MOST_REFITTED]]


def _candidates(diagnosis: Diagnosis) -> Iterator[_Candidate]:
    """Unused columns that nearly all rows have: those with few values as factors, and numbers as they are."""
    sample, groups = diagnosis.sample, diagnosis.dependence.grouping
    factors = {grouping.columns[0]: grouping for grouping in diagnosis.structure.factors}
    parts = _parts_of_sum(sample, [n for n in sample.unused if not isinstance(sample.chunk.columns[n], Labels)])
    offset = sample.view.rows.block.offset
    rates = [] if offset is None or not diagnosis.traits.is_count else [sample.y * np.exp(-offset)]
    for name in (name for name in sample.unused if name not in parts):
        column = sample.chunk.columns[name]
        known = ~is_missing(column)
        if known.mean() < KNOWN_SHARE or (groups and name in groups.columns) or is_part_of_outcome(sample, column):
            continue
        if name in factors:
            yield _Candidate(name, True, factors[name].indicators(), known)
        if isinstance(column, Labels) or (name in factors and factors[name].by_design):
            continue
        if not diagnosis.spec.difference and has_middle(column[known]):
            x = np.where(known, column, column[known].mean())
            # Another form of the outcome or of its rate explains nothing.
            if not (follow(x, [sample.y, *rates]) or _runs(diagnosis, name, x)):
                yield _Candidate(name, False, standardised(x, diagnosis.clean)[None], known)


def _runs(diagnosis: Diagnosis, name: str, x: Floats) -> bool:
    """Whether a column only counts along the rows, however they were sorted, and is no measurement that sorts them."""
    if np.diff(x).min() < 0 < np.diff(x).max():
        return bool((np.diff(np.sort(x)) == 1).all() and not YEARS[0] <= x.min() < x.max() <= YEARS[1])
    grouping = grouping_of(diagnosis.sample, name)
    return diagnosis.structure.timeline.timed or (grouping.is_whole and not grouping.is_histogram)


def _sized(diagnosis: Diagnosis, candidate: _Candidate) -> Evidence:
    """On the model as it was given, so that the change is the one that a refit shows."""
    whole = diagnosis.whole
    before = whole.on(whole.keep[candidate.known[whole.keep]])
    after = before.adding(candidate.columns)
    sizes, remedy = {"share": before.share_removed(after)}, adjusted(diagnosis, candidate.name, candidate.is_factor)
    cause = "omitted_factor" if candidate.is_factor else "omitted_number"
    # Where the model's terms follow from its levels, the slopes would no longer be the same ones.
    if (before.estimable & ~after.estimable).any():
        return Evidence(cause, sizes, columns=(candidate.name,), details=(Detail("aliases"),))
    # It must explain the rows that have it, also beside a missed curve. Else it is their loss that moves the slopes.
    if not before.p_value_of(after) < HINT:
        return nothing()
    has_slopes = bool(diagnosis.design.formula.terms)
    move = diagnosis.in_right_errors(diagnosis.sample_move(after, _LEAST_CHANGE[cause])) if has_slopes else None
    sizes["shift"] = move.shift if move else 0
    if candidate.is_factor and sizes["share"] >= DOMINANT_SHARE and _may_be_result(diagnosis, candidate, after):
        cause = "possible_result"
    return Evidence(cause, sizes, columns=(candidate.name,), move=move, remedy=remedy)


def _may_be_result(diagnosis: Diagnosis, factor: _Candidate, after: Refit) -> bool:
    """Whether a factor outside the design halves every clear slope, as one that the outcome decides does."""
    sample, slopes, grouping = diagnosis.sample, diagnosis.sample.slopes, grouping_of(diagnosis.sample, factor.name)
    is_clear = np.abs(slopes.estimates / diagnosis.result.coefficients["std_error"][slopes.places]) > FAR_SHIFT
    before, left = slopes.estimates[is_clear], (slopes.estimates + after.slope_changes)[is_clear]
    are_lost = is_clear.any() and (np.abs(left) < (1 - DOMINANT_SHARE) * np.abs(before)).all()
    if not are_lost or grouping.by_design:
        return False
    # A confounder halves them too, but it also goes with the predictors among rows of the same outcome.
    fitted = slopes.estimates @ sample.model_columns(slopes.places.tolist())
    columns, added = np.vstack([np.ones(len(sample)), sample.y, grouping.indicators()]).T, grouping.size - 1
    without, beside = (np.var(fitted - x @ np.linalg.lstsq(x, fitted)[0]) for x in (columns[:, :2], columns))
    df = max(len(sample) - added - 2, 1)
    p_value = f_p_value(max(without - beside, 0) / added / (beside / df + 1e-300), added, df)
    return p_value >= EVIDENCE
