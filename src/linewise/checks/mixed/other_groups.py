"""Columns that may make groups beside a mixed model's own, told by their values in any order of the rows."""

from collections.abc import Iterator

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.patterns.group_effects import beyond_parts, group_effect
from linewise.checks.patterns.groups import Grouping, own_groupings
from linewise.checks.thresholds import EVIDENCE
from linewise.core.arrays import Floats
from linewise.inference.mixed.variances import require_random

_SMOOTH_DEGREE = 5


def other_groups(diagnosis: Diagnosis) -> Iterator[tuple[tuple[str, ...], float]]:
    """The columns of each, and the p-value that the residuals give it."""
    sample, random = diagnosis.sample, require_random(diagnosis.result.fit)
    within, level = sample.residuals * sample.roots, sample.roots[None] / np.linalg.norm(sample.roots)
    # Groups that hold the model's own show in the effects, and any others in what those leave.
    both = within + random.added(sample.chunk) * sample.roots, within
    own = own_groupings(sample)
    times = [g.codes for g in diagnosis.structure.groupings if g.used and not any(o.within(g) for o in own)]
    # A copy of the time, such as the year of each visit, makes groups only beyond a smooth curve in it.
    copies = (g for g in diagnosis.structure.identifiers if any(np.array_equal(g.codes, codes) for codes in times))
    curves = {g.name for g in copies if _among(None, g, within, _SMOOTH_DEGREE) >= EVIDENCE}
    labels = _labels([g for g in diagnosis.structure.identifiers if g.name not in curves], own)
    for grouping in (*labels, *_plots(diagnosis, own, within)):
        effects = ([group_effect(g, g.codes, e, level) for g in (grouping, *grouping.parts)] for e in both)
        p_value = min(beyond_parts(whole, parts) for whole, *parts in effects)
        if grouping.values is not None:
            p_value = _beyond_curve(grouping, own, labels, *both)
        # A likelihood ratio would credit the groups with a curve along their numbers, or with a part's own effect.
        is_text = grouping.values is None and not grouping.parts
        yield grouping.columns, p_value if is_text or p_value < EVIDENCE else 1


def _labels(identifiers: list[Grouping], own: list[Grouping]) -> list[Grouping]:
    """Labels, and whole numbers that run without a gap or nest with the model's groups. Of twins, the plainest."""
    found: list[Grouping] = []
    spans = {g.name: 0 if g.values is None else np.ptp(g.values) for g in identifiers}
    for g in sorted((g for g in identifiers if g.is_whole and not g.parts), key=lambda g: spans[g.name]):
        is_code = g.is_label or spans[g.name] < g.size or any(g.within(o) or o.within(g) for o in own)
        found += [g] if is_code and not any(twin.size == g.size and twin.within(g) for twin in found) else []
    return found


def _plots(diagnosis: Diagnosis, own: list[Grouping], e: Floats) -> Iterator[Grouping]:
    """Wafers that are numbered from 1 in each lot are groups only together with their lot."""
    structure = diagnosis.structure
    # The cells of a predictor, however it is coded, are for the check of the slopes.
    predictors = [g for g in structure.groupings if g.name in diagnosis.design.predictors]
    factors = [g for g in structure.factors if not any(predictor.within(g) for predictor in predictors)]
    for outer, inner in ((outer, inner) for at, outer in enumerate(own) for inner in (*own[at + 1 :], *factors)):
        cells = outer.crossed(inner)
        # What has one effect in all groups is a trait of the rows, and no numbering.
        if cells.are_plots and (cells.by_design or _among(cells, inner, e, 0) >= EVIDENCE):
            yield cells


def _beyond_curve(
    numbers: Grouping, own: list[Grouping], labels: list[Grouping], marginal: Floats, within: Floats
) -> float:
    """The p-value that numbers explain more than a parabola, and more than the largest units inside them.

    A measurement of whole schools holds them, but schools with the same value are no more alike than others.
    """
    inside = [g for g in (*own, *labels) if g.size > numbers.size and g.within(numbers)]
    units = inside or [g.crossed(numbers) for g in own]
    between = _among(min(units, key=lambda g: g.size, default=None), numbers, marginal, 2)
    return between if inside else 2 * min(between, _among(None, numbers, within, 2))


def _among(units: Grouping | None, grouping: Grouping, e: Floats, degree: int) -> float:
    """The p-value that the residuals, or their means in smaller units, follow groups beyond a polynomial in those."""
    codes, e = (grouping.codes, e) if units is None else (units.means(grouping.codes).astype(np.intp), units.means(e))
    q = np.linalg.qr(np.vander(codes / grouping.size, degree + 1))[0].T
    return group_effect(grouping, codes, e - e @ q.T @ q, q).p_value
