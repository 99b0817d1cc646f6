"""Linearity: does the model follow the mean of the outcome, on the scale of its link?"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from linewise.checks.case import Case
from linewise.checks.curves import Curve
from linewise.checks.finding import Finding, Verdict
from linewise.checks.phrases import outcome_name
from linewise.core.advice import Change
from linewise.core.numbers import number, percent
from linewise.core.words import listed
from linewise.design.arithmetic import column_count
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Call, Name, Node, columns_in, label
from linewise.formula.terms import Formula

# The share of the residual variance from which a missed shape is a problem.
HARMFUL_SHARE = 0.10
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
        gain = straight.misfit - clean.misfit - (straight.df - clean.df) * max(1, clean.variance)
        miss = math.sqrt(max(0, gain) / float(straight.roots @ straight.roots))
        size = f"The fitted {_SCALES[family]} is typically off by {number(miss, 2)}"
        harmful = miss >= HARMFUL_MISS or (harmful and miss >= HARMLESS_MISS)
    variables = [v for curve in case.curves for v in curve.shape.variables]
    columns = tuple(columns_in(*variables))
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
    serial = case.dependence.serial
    if serial is not None and serial.correlation > 0.8 and case.dependence.follows_order(case.sample.pulls):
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
    scale, names = _SCALES.get(case.spec.family), [label(variable) for variable in curve.shape.variables]
    outcome = f"the {scale} of {outcome_name(case)}" if scale else outcome_name(case)
    match curve.shape.kind:
        case "curve":
            return f"{outcome} curves away from the fit along {names[0]}"
        case "interaction":
            return f"how {outcome} changes with {names[0]} depends on {names[1]}"
        case "intercept":
            return f"{outcome} does not pass through zero, as a model with no intercept assumes"
    return f"{outcome} curves away from the fit as the fitted value grows"


def remedies(case: Case) -> Iterator[Change]:
    """Other formulas, those that are simplest to read first."""
    formula, curves = case.fit.design.formula, case.curves
    bent = list(dict.fromkeys(curve.shape.variables[0] for curve in curves if curve.shape.kind == "curve"))
    crossed = [curve.shape.variables for curve in curves if curve.shape.kind == "interaction"]
    lacks_intercept = any(curve.shape.kind == "intercept" for curve in curves)
    base = replace(formula, terms=(*formula.terms, *crossed), intercept=formula.intercept or lacks_intercept)
    names = listed(map(label, bent))
    logs = _logarithms(case, bent)
    logged = list(logged_outcomes(case))
    # Where the spread grows with the curve, the logarithm of the outcome may mend both.
    both = case.spread.p_value < 0.01
    yield from logged if both else ()
    if not bent and base != formula:
        yield Change("add an intercept" if lacks_intercept else "let the slopes differ", {"formula": str(base)})
    if bent:
        if len(logs) == len(bent):
            yield Change(f"use the logarithm of {names}", {"formula": str(_substituted(base, logs))})
        yield Change(f"let the fit bend along {names}", {"formula": str(_with_next_powers(base, bent))})
        if len(logs) == len(bent) == 1:
            inverse = parse_variable(f"I(1/{bent[0]})")
            yield Change(f"use the reciprocal of {names}", {"formula": str(_substituted(base, {bent[0]: inverse}))})
    yield from () if both else logged
    for df in (4, 8) if bent else ():
        splines: dict[Node, Node] = {v: Call("ns", v, (("df", float(df)),)) for v in bent}
        yield Change(f"fit a smooth curve in {names}", {"formula": str(_substituted(base, splines))})


def logged_outcomes(case: Case) -> Iterator[Change]:
    """The formula with the logarithm of the outcome, and then of a few predictors too, where they are positive."""
    formula = case.fit.design.formula
    if (
        case.fit.family
        or formula.offsets
        or not isinstance(formula.outcome, Name)
        or not _can_log(case, formula.outcome)
    ):
        return
    logged = replace(formula, outcome=Call("log", formula.outcome))
    yield Change(f"model the logarithm of {label(formula.outcome)}", {"formula": str(logged)})
    logs = _logarithms(case, [v for v in formula.variables if v not in case.fit.design.levels])
    if 0 < len(logs) <= 3:
        yield Change("take logarithms on both sides", {"formula": str(_substituted(logged, logs))})


def _can_log(case: Case, column: Name) -> bool:
    design = case.fit.design
    values = design.evaluator(case.sample.chunk).floats(column)
    varied = ((values > values.min()) & (values < values.max())).any()
    return design.info[column.name].kind == "number" and bool(values.min() > 0 and varied)


def _kin(formula: Formula, variable: Node) -> list[Node]:
    """The formula's variables that are made from the same columns."""
    return [other for other in formula.variables if columns_in(other) == columns_in(variable)]


def _logarithms(case: Case, variables: list[Node]) -> dict[Node, Node]:
    """The logarithm of each that is a positive column, and stands in the formula only as it is."""
    plain = [v for v in variables if isinstance(v, Name) and _kin(case.fit.design.formula, v) == [v]]
    return {column: Call("log", column) for column in plain if _can_log(case, column)}


def _substituted(formula: Formula, replacements: Mapping[Node, Node]) -> Formula:
    """The formula with each new variable in the place of all that were made from its columns."""
    new = {other: value for variable, value in replacements.items() for other in _kin(formula, variable)}
    terms = (tuple(dict.fromkeys(new.get(v, v) for v in term)) for term in formula.terms)
    return replace(formula, terms=tuple(dict.fromkeys(terms)))


def _with_next_powers(formula: Formula, variables: list[Node]) -> Formula:
    for variable in variables:
        kin = _kin(formula, variable)
        degree = sum(map(column_count, kin)) + 1
        if variable in kin:
            formula = replace(formula, terms=(*formula.terms, (parse_variable(f"I({variable}^{degree})"),)))
        else:
            formula = _substituted(formula, {variable: Call("poly", variable, (("degree", float(degree)),))})
    return formula
