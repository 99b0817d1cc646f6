"""Linearity: does the model follow the mean of the outcome, on the scale of its link?"""

import math
from collections.abc import Iterator

import numpy as np

from linewise.checks.case import Case
from linewise.checks.curves import HARMFUL_SHARE, Curve
from linewise.checks.finding import Finding, Verdict
from linewise.checks.phrases import as_fitted, outcome_name
from linewise.checks.reshaping import adjusted_for, other_shapes
from linewise.checks.shapes import bendable_variables
from linewise.core.advice import Change
from linewise.core.numbers import number, percent, to_precision
from linewise.formula.syntax import columns_in, label

# A yes/no or count outcome is mostly noise, so there the typical miss in log odds or log rate counts too.
HARMFUL_MISS, HARMLESS_MISS = 0.3, 0.05
LEAST_EVENTS = 10
_DRIFT = "The residuals wander so much that a curve cannot be told from their drift."
_SCALES = {"binomial": "log odds", "poisson": "log mean"}


def judge(case: Case) -> Finding:
    """A missed shape is a problem if it is a tenth of the residual variance."""
    if not case.curves:
        return Finding("linearity", *_nothing_found(case))
    serial = case.dependence.serial
    if (
        serial is not None
        and serial.correlation > 0.8
        and case.dependence.follows_order(case.curves[0].columns)
        and not case.swamped
    ):
        return Finding("linearity", "unknown", _DRIFT)
    clean, straight, family = case.clean, case.straight, case.spec.family
    scatter = clean.misfit / clean.df
    share = max(0.0, 1 - scatter / (straight.misfit / straight.df))
    found = "; ".join(dict.fromkeys(_described(case, curve) for curve in case.curves))
    size, harmful = (
        f"That accounts for {percent(share, int(share < 0.1))} of the residual variance",
        share >= HARMFUL_SHARE,
    )
    if family != "gaussian":
        miss = math.sqrt(max(0, straight.gain(clean)) / float(straight.roots @ straight.roots))
        size = f"The fitted {_SCALES[family]} is typically off by {number(miss, 2)}"
        harmful = miss >= HARMFUL_MISS or (harmful and miss >= HARMLESS_MISS)
    variables = [v for curve in case.curves for v in curve.shape.variables]
    columns = tuple(columns_in(*variables))
    if case.mixed is not None:
        factor = case.mixed.grouping.name
        found += f". It fades once the unused column {factor} is allowed for, so it may come from mixing those groups"
        size, columns = size.replace("That", "The pattern"), (*columns, factor)
    if harmful:
        message = f"The model misses a pattern: {found}. {size}, so the coefficients misdescribe the relationship."
        return Finding("linearity", "problem", message, columns=columns)
    message = (
        f"The model misses a slight pattern: {found}. {size}. The coefficients stand as average trends, but "
        "predictions at the edges of the data may be off."
    )
    return Finding("linearity", "minor", message, columns=columns, gist="a slight pattern is missed")


def _nothing_found(case: Case) -> tuple[Verdict, str]:
    design, clean = case.fit.design, case.clean
    if not design.formula.terms:
        return "ok", "The model has no predictor, so there is no line to bend."
    if all(variable in design.levels for variable in design.formula.variables):
        return "ok", "The predictors are categories, so there is no line to bend."
    if not clean.settled or (case.fit.family and _events_read(case) < LEAST_EVENTS):
        return "unknown", "The rows that were read hold too few events to show a curve."
    if not case.straight.estimable.any():
        return "unknown", "Apart from single rows the predictors do not vary, so a curve could not show."
    if not (bendable := bendable_variables(case.sample)):
        return "ok", "No predictor has more than two numeric values, so there is no line to bend."
    serial = case.dependence.serial
    drifts = serial is not None and serial.correlation > 0.8
    if drifts and case.dependence.follows_order(np.array([case.sample.values(variable) for variable in bendable])):
        return "unknown", _DRIFT
    if clean.df < 6:
        return "unknown", "There are too few rows to show a curve."
    scale = _SCALES.get(case.spec.family)
    return "ok", f"No curve was found in {f'the {scale}' if scale else 'the residuals'}."


def _events_read(case: Case) -> float:
    """The events in the sample, or the non-events if those are fewer."""
    events = float(case.sample.weights @ case.sample.y)
    return events if case.spec.family == "poisson" else min(events, float(case.sample.weights.sum()) - events)


def _described(case: Case, curve: Curve) -> str:
    scale, names = _SCALES.get(case.spec.family), [as_fitted(case, label(v)) for v in curve.shape.variables]
    outcome = f"the {scale} of {outcome_name(case)}" if scale else outcome_name(case)
    match curve.shape.kind:
        case "curve":
            return f"{outcome} curves away from the fit along {names[0]}"
        case "step":
            place = to_precision(curve.shape.place, float(case.sample.values(curve.shape.variables[0]).std()) / 10, 1)
            return f"{outcome} jumps where {names[0]} passes about {place}"
        case "interaction":
            return f"how {outcome} changes with {names[0]} depends on {names[1]}"
        case "intercept":
            return f"{outcome} does not pass through zero, as a model with no intercept assumes"
    return f"{outcome} curves away from the fit as the fitted value grows"


def remedies(case: Case) -> Iterator[Change]:
    """The factor that makes the pattern, if one does; else other shapes."""
    if case.mixed is not None:
        yield adjusted_for(case, case.mixed.grouping.name)
        yield adjusted_for(case, case.mixed.grouping.name, [v for c in case.curves for v in c.shape.variables[:1]])
    yield from other_shapes(case)
