"""Linearity: does the model follow the mean of the outcome, on the scale of its link?"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse

import numpy as np
from scipy.special import ndtri

from linewise.checks.assumptions.independence import drifts_along
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, flags, nothing, untestable
from linewise.checks.patterns.curves import Curve, passing, suggested
from linewise.checks.patterns.groups import follow
from linewise.checks.patterns.shapes import bendable_variables, candidate_shapes
from linewise.checks.thresholds import (
    BEYOND_DOUBT,
    ENOUGH_EVENTS,
    EVIDENCE,
    FACTOR_CHANGE,
    HARMFUL_SHARE,
    LEAST_DF,
    MANY_GROUPS,
    TINY_MISS,
    verdict,
)
from linewise.formula.syntax import Name, columns_in, label


def examine(diagnosis: Diagnosis) -> Evidence:
    """The missed shapes, sized by their share of the residual variance and by the miss on the scale of the link."""
    curves, clean, straight = diagnosis.patterns.curves, diagnosis.clean, diagnosis.straight
    codes = [Detail("codes", names)] if (names := _possible_codes(diagnosis)) else []
    gain = straight.deviance - clean.deviance - (straight.df - clean.df) * clean.dispersion
    if gain <= 0:
        found = _no_curve(diagnosis)
        return replace(found, details=(*found.details, *codes))
    if drifts_along(diagnosis, curves[0].columns) and not diagnosis.swamped:
        return untestable("drift")
    sizes = {"share": straight.share_removed(clean)}
    if diagnosis.traits.by_signs:
        # A row's side of the fit carries only this part of the variance of a normal residual.
        below = ((diagnosis.sample.residuals < 0).sum() + 1) / (len(diagnosis.sample) + 2)
        carried = math.exp(-(ndtri(below) ** 2)) / (2 * math.pi * below * (1 - below))
        sizes["share"] /= sizes["share"] + carried * (1 - sizes["share"])
    if not diagnosis.traits.is_linear:
        sizes["miss"] = math.sqrt(gain / float(straight.roots @ straight.roots))
        # Large counts show any miss at all, so the share counts only where the miss is not tiny.
        sizes["share"] *= sizes["miss"] >= TINY_MISS
    columns = tuple(columns_in(*(variable for curve in curves for variable in curve.shape.variables)))
    details = dict.fromkeys(Detail(c.shape.kind, tuple(map(label, c.shape.variables)), c.shape.place) for c in curves)
    found = Evidence("curve", sizes, columns=columns, details=(*details, *codes))
    return _with_move(diagnosis, found) if verdict(found) == "minor" else found


def _with_move(diagnosis: Diagnosis, slight: Evidence) -> Evidence:
    """A slight curve can still bias another coefficient, as it does the jump at a cutoff."""
    bent = [curve for curve in diagnosis.patterns.curves if curve.shape.kind in ("curve", "step")]
    if not bent or diagnosis.traits.by_signs:
        return slight
    sample, variables = diagnosis.sample, [curve.shape.variables[0] for curve in bent]
    # A stored square or logarithm is part of the curve too.
    akin = (v for v in bendable_variables(sample) if follow(sample.values(v), map(sample.values, variables)))
    own, terms = set(columns_in(*akin)), map(diagnosis.term_of, sample.slopes.places)
    are_others = np.array([own.isdisjoint(columns_in(*filterfalse(diagnosis.is_step, term))) for term in terms])
    curved = diagnosis.whole.adding(np.vstack([curve.columns for curve in bent]))
    move = diagnosis.in_right_errors(diagnosis.sample_move(curved, FACTOR_CHANGE, are_others))
    return replace(slight, sizes={**slight.sizes, "shift": move.shift}, move=move)


def _no_curve(diagnosis: Diagnosis) -> Evidence:
    sample, clean, traits = diagnosis.sample, diagnosis.clean, diagnosis.traits
    if not (bendable := bendable_variables(sample)):
        return nothing(Detail("no_line"))
    events = float(sample.weights @ sample.y)
    events = min(events, float(sample.weights.sum()) - events) if traits.is_yes_no else events
    if "events" in traits.checks and events < ENOUGH_EVENTS:
        return untestable("few_events")
    if not clean.converged:
        return untestable("separated")
    if not diagnosis.straight.estimable.any():
        return untestable("constant_predictors")
    if drifts_along(diagnosis, np.array([sample.values(variable) for variable in bendable])):
        return untestable("drift")
    if clean.df < LEAST_DF:
        return untestable("few_rows")
    return _discounted_curve(diagnosis) or nothing(*flags(false_curve=diagnosis.patterns.false_curve))


def _discounted_curve(diagnosis: Diagnosis) -> Evidence | None:
    """A large curve that would be beyond doubt among independent rows of equal scatter must not pass in silence."""
    clean, is_related = diagnosis.clean, diagnosis.dependence.grouping or diagnosis.dependence.drift
    if clean.exact or not (is_related or diagnosis.spread.p_value < EVIDENCE):
        return None
    shapes, bars = candidate_shapes(clean)
    curves: Iterable[Curve] = (curve for shape in shapes for curve in suggested(clean, shape, BEYOND_DOUBT))
    if diagnosis.dependence.drift:
        # In a file that is sorted by a predictor, the curve itself makes the neighbours alike.
        curves = chain(curves, *map(partial(passing, clean), shapes, bars))
    is_seen = any(curve.share >= HARMFUL_SHARE for curve in curves)
    return untestable("curve_of_related_rows" if is_related else "curve_in_spread") if is_seen else None


def _possible_codes(diagnosis: Diagnosis) -> tuple[str, ...]:
    """The columns that have one slope, and only the few values 1, 2, 3 and so on."""
    variables = diagnosis.design.formula.variables
    plain = set(columns_in(*variables)).difference(columns_in(*(v for v in variables if not isinstance(v, Name))))
    few = (g for g in diagnosis.structure.groupings if g.columns[0] in plain and 2 < g.size < MANY_GROUPS)
    return tuple(g.columns[0] for g in few if g.values is not None and np.array_equal(g.values, 1 + np.arange(g.size)))
