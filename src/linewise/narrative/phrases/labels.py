"""Coefficients under the user's names, for tables and figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from linewise.describe.effects.coefficients import Coefficient, Parts, coefficients_of
from linewise.design.arithmetic import column_count
from linewise.design.levels import factor_inner
from linewise.design.plan import INTERCEPT, TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Call, Chain, Name, Node, Wrapped, bare, columns_in, is_condition, label, renamed
from linewise.inference.result import Result
from linewise.narrative.phrases.names import Names, is_no_and_yes, step_text
from linewise.narrative.phrases.outcome_scales import ratio_name

INTERACTION_NOTE = (
    "Where predictors interact, the row of each alone holds only where the others are 0 or at their reference, "
    "which may lie outside the data."
)
_MARKS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠", "%in%": "in"}
_POWERS = {"2": "²", "3": "³"}


@dataclass(frozen=True)
class TableRow:
    """A row of a table or of a forest plot. A factor has a ``heading``, its ``reference`` and a row per other level.

    Attributes
    ----------
    label, full_label : as it stands below any heading, and as it stands alone
    name : the coefficient that it shows; for a heading or a reference, the factor's first one
    plan : its term; None for the intercept
    multiple : the multiple of the coefficient that it shows
    """

    kind: Literal["estimate", "heading", "reference"]
    label: str
    full_label: str
    name: str
    plan: TermPlan | None = None
    multiple: float = 1.0
    indented: bool = False


def table_rows(result: Result, names: Names, steps: Mapping[Node, float]) -> Iterator[TableRow]:
    """The rows of a model, in the order of its coefficients."""
    design = result.fit.design
    if design.formula.intercept and not result.fit.first_shown:
        yield TableRow("estimate", INTERCEPT, INTERCEPT, INTERCEPT)
    for coefficient in coefficients_of(result):
        name, plan, (variable, place) = coefficient.name, coefficient.plan, coefficient.parts[0]
        text, multiple = coefficient_label(names, coefficient, steps)
        if len(plan.term) > 1 or not plan.factors:
            yield TableRow("estimate", text, text, name, plan, multiple)
            continue
        levels, factor = design.levels[variable], variable_label(names, variable)
        if is_condition(variable) and is_no_and_yes(levels):
            levels = ("no", "yes")
        if place == plan.factors[0][1]:
            yield TableRow("heading", factor, factor, name, plan)
            if place:
                yield TableRow("reference", levels[0], f"{factor} = {levels[0]}", name, plan, indented=True)
        yield TableRow("estimate", levels[place], text, name, plan, indented=True)


def variable_label(names: Names, variable: Node) -> str:
    """A variable with each column under its label: ``log(Wage)``, and ``Experience²`` for ``I(exper^2)``."""
    inner = factor_inner(variable)
    if isinstance(inner, Name):
        return names.of(inner).label
    if isinstance(inner, Call) and inner.function in ("cut", "cbind") and isinstance(inner.inner, Name):
        return names.of(inner).label
    inner = bare(inner)
    # Labels are put in last, so that none is quoted or taken for a part of the formula.
    columns = columns_in(inner)
    text = str(renamed(inner, {column: f"column_{at}_" for at, column in enumerate(columns)}))
    text = re.sub(r"\^([23])(?![\d.^])", lambda power: _POWERS[power[1]], text)
    text = re.sub(r" ([<>=!]=|%in%) ", lambda mark: f" {_MARKS[mark[1]]} ", text)
    return re.sub(r"column_(\d+)_", lambda found: names.columns[columns[int(found[1])]].label, text)


def multiplied_label(names: Names, variable: Node) -> str:
    """As :func:`variable_label`, in brackets where a product would otherwise read differently: ``(age - 50)``."""
    match bare(variable):
        case Chain(_, ("+" | "-" | "%%" | "%/%", *_)) | Wrapped("-"):
            return f"({variable_label(names, variable)})"
    return variable_label(names, variable)


def term_label(names: Names, term: Sequence[Node]) -> str:
    """A term's variables under their labels: ``(age - 50) × sex``."""
    return " × ".join((multiplied_label if len(term) > 1 else variable_label)(names, variable) for variable in term)


def coefficient_label(names: Names, coefficient: Coefficient, steps: Mapping[Node, float]) -> tuple[str, float]:
    """``age (per 10 years) × sex = male (vs female)``, and the multiple of the coefficient that this stands for."""
    return column_label(names, coefficient.plan, coefficient.parts, steps)


def column_label(names: Names, plan: TermPlan, places: Parts, steps: Mapping[Node, float]) -> tuple[str, float]:
    """As :func:`coefficient_label`, for a column of a fixed or a random term."""
    parts, multiple, compared = [], 1.0, dict(plan.factors)
    for variable, place in places:
        text = (multiplied_label if len(places) > 1 else variable_label)(names, variable)
        if variable in compared:
            levels = names.design.levels.get(variable) or names.design.other_levels[variable]
            baseline = f" (vs {levels[0]})" if compared[variable] else ""
            is_yes_no = is_no_and_yes if is_condition(factor_inner(variable)) else names.of(variable).is_yes_no
            is_yes = baseline and is_yes_no(levels)
            parts.append(text if is_yes else f"{text} = {levels[place]}{baseline}")
        elif column_count(variable) > 1:
            parts.append(f"{text}[{place + 1}]")
        else:
            named, step = names.of(variable), steps.get(variable, 1.0)
            worth_saying = step != 1 or named.unit or named.is_date
            per = step_text(named, step)
            parts.append(f"{text} (per {per})" if worth_saying else text)
            multiple *= step
    return " × ".join(parts), multiple


def term_labels(result: Result, names: Names | None = None) -> dict[str, str]:
    """The label of each column, term and coefficient, by the name that it has in a result's frames."""
    names = names or Names(result.fit)
    coefficients = {c.name: coefficient_label(names, c, {})[0] for c in coefficients_of(result)}
    plans = result.fit.design.plan.terms
    columns = {name: named.label for name, named in names.columns.items()}
    return columns | coefficients | {plan.label: term_label(names, plan.term) for plan in plans}


def sentence_labels(result: Result) -> dict[str, str]:
    """As :func:`term_labels`, with the outcome, for running text. Empty where no column has a label."""
    names, outcome = Names(result.fit), result.fit.design.formula.outcome
    if all(named.label == name for name, named in names.columns.items()):
        return {}
    names.columns = {name: replace(named, label=named.text) for name, named in names.columns.items()}
    return term_labels(result, names) | {label(outcome): variable_label(names, outcome)}


def estimate_name(result: Result) -> str:
    """What the table's numbers are."""
    return (ratio_name(result) or "estimate").capitalize()


def anova_title(fit: Fit) -> str:
    """What the tests of the terms are called."""
    if fit.deviance is not None:
        return "Analysis of deviance"
    return "Tests of the terms" if fit.sums_of_squares is None else "Analysis of variance"


def means_title(fit: Fit) -> str:
    """What a factor's adjusted values are: ``Adjusted means``, ``Adjusted medians``."""
    return f"Adjusted {fit.vocabulary.centre}s"


def comparisons_title(fit: Fit, title: str, adjustment: str) -> str:
    """The title of a table of pairwise differences, with their adjustment where they have tests."""
    return f"{title} (adjustment: {adjustment})" if fit.has_errors else title
