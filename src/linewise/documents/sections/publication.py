"""The table for a paper: ``Predictor | Estimate (95% CI) | p-value``, for one model or several."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from linewise.core.document import Grid
from linewise.core.errors import LinewiseError
from linewise.core.numbers import UNDEFINED, correlation, level_percent, number, p_value
from linewise.core.tables import records
from linewise.core.words import listed
from linewise.describe.effects import Estimate, checked_steps, estimates_of, step_of
from linewise.describe.quantities import quantities_of
from linewise.describe.terms import coefficients_of, unadjusted
from linewise.design.plan import INTERCEPT
from linewise.documents.sections.printout import errors_phrase, model_name
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node, label
from linewise.inference.hypotheses.comparison import Compared
from linewise.inference.result import Result
from linewise.narrative.labels import INTERACTION_NOTE, coefficient_label, estimate_name
from linewise.narrative.naming import Names
from linewise.narrative.outcome import outcome_of, rounded
from linewise.narrative.weights import size_phrase, weights_name

# A row's key, its label, whether it is indented, and the multiple of the coefficient that it shows.
_Row = tuple[str, str, bool, float]
# Before the next level's name, this makes the key of a baseline's row.
_REFERENCE = "\0"


def publication_grid(result: Result, per: Any = None, beside: bool = True) -> Grid:
    """One model. With ``beside``, each predictor's unadjusted estimate stands next to the adjusted one."""
    fit, quantities, names = result.fit, quantities_of(result), Names(result.fit)
    steps = _needed_steps(result) | checked_steps(per, quantities)
    try:
        alone = unadjusted(result, quantities) if beside else {}
    except LinewiseError as error:
        alone = f"a predictor cannot be fitted alone ({error.message.rstrip('.')})"
    notes = list(_notes(result, names))
    if isinstance(alone, str):
        notes.append(f"Unadjusted estimates are left out: {alone}.")
        alone = {}
    elif alone:
        notes.insert(0, "Unadjusted: that predictor alone, on the same rows. Adjusted: all predictors together.")
    columns = [alone, _values(result)] if alone else [_values(result)]
    name = f"{estimate_name(fit)} ({level_percent(fit.spec.level)} CI)"
    titles = [f"{kind} {name[0].lower()}{name[1:]}" for kind in ("Unadjusted", "Adjusted")] if alone else [name]
    rows = list(_rows(result, names, {node: step for node, step in steps.items() if quantities[node].shape == "line"}))
    outcome = outcome_of(fit, names).event or names.of(fit.design.formula.outcome).title
    return Grid(
        ("Predictor", *(cell for title in titles for cell in (title, "p-value"))),
        tuple((row[1], *(cell for values in columns for cell in _cells(result, row, values))) for row in rows),
        caption=f"{model_name(result)} {'in' if fit.spec.difference else 'of'} {outcome} (n = {_size(fit)})",
        note=" ".join(notes),
        indented=frozenset(at for at, row in enumerate(rows) if row[2]),
    )


def comparison_grid(compared: Compared, alone: bool = True) -> Grid:
    """Several models, a column each. A table that stands ``alone`` also has their formulas, sizes and fits."""
    results = compared.results
    # All models get the same names, so that a predictor has one row.
    given = {key: {k: v for r in results for k, v in getattr(r.fit.spec, key).items()} for key in ("labels", "units")}
    names = [
        Names(replace(result.fit, spec=replace(result.fit.spec, labels=given["labels"], units=given["units"])))
        for result in results
    ]
    # A row's label names its baseline, so that estimates share a row only if they measure the same thing.
    columns = [
        {row[1]: _cells(result, row, values)[0] for row in _rows(result, own, _needed_steps(result), flat=True)}
        for result, own, values in zip(results, names, map(_values, results), strict=True)
    ]
    labels = dict.fromkeys(text for column in columns for text in column)
    body = [(text, *(column.get(text, "") for column in columns)) for text in labels]
    models, notes = records(compared.table), []
    if alone:
        body.append(("n", *(f"{result.fit.observations:,}" for result in results)))
        for title, name in (("R²", "r_squared"), ("Adjusted R²", "adj_r_squared"), ("AIC", "aic")):
            if any(model[name] is not None for model in models):
                body.append(
                    (title, *(number(m[name], 5) if name == "aic" else correlation(m[name], 3) for m in models))
                )
        notes = [f"Model {at}: {' '.join(model['model'].split())}." for at, model in enumerate(models, start=1)]
        notes += map(str, compared.notices)
    methods = [_method(result) for result in results]
    several = [f"In model {at}, {method}" for at, method in enumerate(methods, start=1)]
    notes += several if len(set(methods)) > 1 else [f"In all models, {methods[0]}"]
    outcomes = [label(result.fit.design.formula.outcome) for result in results]
    scales = [f": {outcome}" * (len(set(outcomes)) > 1) for outcome in outcomes]
    header = ("Predictor", *(f"Model {at}{scale}" for at, scale in enumerate(scales, start=1)))
    caption = f"{estimate_name(results[0].fit)}s with confidence intervals"
    return Grid(header, tuple(body), caption=caption, note=" ".join(notes))


def _method(result: Result) -> str:
    fit = result.fit
    unusual = "" if fit.vocabulary.centre == "mean" else f"the fit is of the {fit.vocabulary.centre}, "
    return f"intervals are {level_percent(fit.spec.level)}, {unusual}and standard errors are {errors_phrase(result)}."


def _size(fit: Fit) -> str:
    return (
        size_phrase(fit)
        if fit.design.weight_kind == "trials" and fit.observations != fit.row_count
        else f"{fit.observations:,}"
    )


def _needed_steps(result: Result) -> dict[Node, float]:
    """Where one unit is out of all proportion to the data, an estimate per unit is too small or large to read."""
    steps = {}
    for quantity in quantities_of(result).values():
        tiny = abs(result.estimates.coefficients.values[quantity.plans[0].columns.start]) < 1e-4
        if quantity.shape == "line" and (result.fit.link.ratio or tiny):
            steps[quantity.node] = step_of(result, quantity)
    return {node: step for node, step in steps.items() if step > 100 or (step < 0.1 and result.fit.link.ratio)}


def _values(result: Result) -> dict[str, Estimate]:
    return dict(zip(result.fit.design.plan.names, estimates_of(result.coefficients), strict=True))


def _rows(result: Result, names: Names, steps: Mapping[Node, float], flat: bool = False) -> Iterator[_Row]:
    design = result.fit.design
    if design.formula.intercept and (result.fit.link.ratio is None or not design.plan.terms):
        yield INTERCEPT, INTERCEPT, False, 1.0
    for coefficient in coefficients_of(result):
        plan, (variable, place) = coefficient.plan, coefficient.parts[0]
        text, multiple = coefficient_label(names, coefficient, steps)
        if flat or len(plan.term) > 1 or not plan.factors:
            yield coefficient.name, text, False, multiple
            continue
        if place == plan.factors[0][1]:
            yield "", names.of(variable).label, False, 1.0
            if place:
                yield _REFERENCE + coefficient.name, design.levels[variable][0], True, 1.0
        yield coefficient.name, design.levels[variable][place], True, 1.0


def _cells(result: Result, row: _Row, values: Mapping[str, Estimate]) -> tuple[str, str]:
    if row[0] not in values:
        return "reference" * (row[0].removeprefix(_REFERENCE) in values), ""
    value = values[row[0]].times(row[3])
    if math.isnan(value.estimate):
        return "not estimable", UNDEFINED
    size, low, high = rounded(value.ratio(), ratio=True) if result.fit.link.ratio else rounded(value)
    return size + f" ({low} to {high})" * (value.std_error > 0), p_value(value.p_value)


def _notes(result: Result, names: Names) -> Iterator[str]:
    fit = result.fit
    if not fit.exact:
        yield f"Standard errors are {errors_phrase(result)}."
    if fit.design.weight_kind in ("precision", "sampling"):
        yield f"Rows are weighted by {fit.spec.weights}, as {weights_name(fit)}."
    if outcome_of(fit, names).kind == "percent":
        yield f"Estimates are on the scale of {label(fit.design.formula.outcome)}."
    if fit.link.ratio and not fit.design.plan.terms:
        yield f"The intercept is the {fit.link.ratio.removesuffix(' ratio')} itself, not a ratio."
    elif fit.link.ratio and not fit.design.formula.intercept:
        yield "With no intercept, the levels of a first factor are not ratios but odds or rates themselves."
    quantities = quantities_of(result).values()
    if any(quantity.partners for quantity in quantities):
        yield INTERACTION_NOTE
    if curves := [names.of(quantity.node).label for quantity in quantities if quantity.shape == "curve"]:
        yield f"The rows for {listed(curves)} describe a curve together, and mean little one by one."
