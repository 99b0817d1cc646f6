"""Coefficients under the user's names, for tables and figures."""

from collections.abc import Mapping

from linewise.describe.terms import Coefficient
from linewise.design.arithmetic import column_count
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node, label
from linewise.narrative.naming import Names
from linewise.narrative.slopes import step_text

INTERACTION_NOTE = (
    "Where predictors interact, the row of each alone holds only where the others are 0 or at their reference, "
    "which may lie outside the data."
)


def coefficient_label(names: Names, coefficient: Coefficient, steps: Mapping[Node, float]) -> tuple[str, float]:
    """``age (per 10 years) × sex = male (vs female)``, and the multiple of the coefficient that this stands for."""
    parts, multiple, compared = [], 1.0, dict(coefficient.plan.factors)
    for variable, place in coefficient.parts:
        if variable in compared:
            levels = names.design.levels[variable]
            parts.append(f"{names.of(variable).label} = {levels[place]}" + f" (vs {levels[0]})" * compared[variable])
        elif column_count(variable) > 1:
            parts.append(f"{label(variable)}[{place + 1}]")
        else:
            named, step = names.of(variable), steps.get(variable, 1.0)
            worth_saying = step != 1 or named.unit or named.is_date
            per = step_text(named, step).removeprefix("1 ")
            parts.append(f"{named.label} (per {per})" if worth_saying else named.label)
            multiple *= step
    return " × ".join(parts), multiple


def estimate_name(fit: Fit) -> str:
    """What the table's numbers are."""
    return (fit.link.ratio or "estimate").capitalize()


def anova_title(fit: Fit) -> str:
    """What the tests of the terms are called."""
    if fit.deviance is not None:
        return "Analysis of deviance"
    return "Tests of the terms" if fit.sums_of_squares is None else "Analysis of variance"


def means_title(fit: Fit) -> str:
    """What a factor's adjusted values are: ``Adjusted means``, ``Adjusted medians``."""
    return f"Adjusted {fit.vocabulary.centre}s"
