"""Coefficients under the user's names, for tables and figures."""

from collections.abc import Mapping

from linewise.describe.terms import Coefficient
from linewise.design.arithmetic import column_count
from linewise.explain.naming import Names
from linewise.explain.slopes import step_text
from linewise.formula.syntax import Name, Node, label


def coefficient_label(names: Names, coefficient: Coefficient, steps: Mapping[Node, float]) -> tuple[str, float]:
    """``age (per 10 years) × sex = male``, and the multiple of the coefficient that this stands for."""
    parts, multiple = [], 1.0
    for variable, place in coefficient.parts:
        if variable in names.design.levels:
            parts.append(f"{names.of(variable).label} = {names.design.levels[variable][place]}")
        elif column_count(variable) > 1:
            parts.append(f"{label(variable)}[{place + 1}]")
        else:
            named, step = names.of(variable), steps.get(variable, 1.0)
            worth_saying = step != 1 or (isinstance(variable, Name) and (named.unit or named.is_date))
            per = step_text(named, step).removeprefix("1 ")
            parts.append(f"{named.label} (per {per})" if worth_saying else named.label)
            multiple *= step
    return " × ".join(parts), multiple


def estimate_name(family: str) -> str:
    """What the table's numbers are."""
    return {"binomial": "Odds ratio", "poisson": "Rate ratio"}.get(family, "Estimate")
