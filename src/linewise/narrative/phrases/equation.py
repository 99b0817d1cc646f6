"""The fitted equation as text."""

from collections.abc import Sequence

import numpy as np

from linewise.core.numbers import to_precision
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.formula.syntax import label
from linewise.inference.geometry import coefficient_precision
from linewise.inference.result import Result
from linewise.narrative.phrases.labels import multiplied_label, variable_label
from linewise.narrative.phrases.names import Names, changes_in, linear_predictor_name

MOST_TERMS = 30
_MOST_TERMS_IN_A_FIGURE = 8


def equation(result: Result, width: int = 96) -> str:
    """In lines of about ``width`` characters, with enough digits that working it by hand gives the predictions."""
    fit = result.fit
    return _equation(result, linear_predictor_name(fit), fit.coefficient_names, width, MOST_TERMS)


def labelled_equation(result: Result, names: Names, width: int) -> str:
    """As :func:`equation`, under the user's labels and cut short sooner, for a figure."""
    fit = result.fit
    terms = list(fit.coefficient_names)
    for plan in fit.design.plan.terms:
        if len(plan.columns) == 1 and not plan.factors:
            terms[plan.columns.start] = " × ".join(multiplied_label(names, variable) for variable in plan.term)
    left = linear_predictor_name(fit, variable_label(names, fit.design.formula.outcome))
    return _equation(result, left, terms, width, _MOST_TERMS_IN_A_FIGURE)


def _equation(result: Result, left: str, terms: Sequence[str], width: int, most: int) -> str:
    fit, design = result.fit, result.fit.design
    values, precision = result.estimates.coefficients.values, coefficient_precision(fit)
    parts: list[str] = []
    shown = np.flatnonzero(fit.kept if fit.has_errors else values)[fit.first_shown :]
    for at in shown[:most]:
        part = to_precision(abs(float(values[at])), float(precision[at]), 4)
        if at > 0 or not design.formula.intercept:
            part += f" × {changes_in(fit, terms[at], 'change in')}"
        if parts:
            parts.append(f"- {part}" if values[at] < 0 else f"+ {part}")
        else:
            parts.append(f"-{part}" if values[at] < 0 else part)
    if len(shown) > most:
        parts.append(f"+ {counted(len(shown) - most, 'more term')}")
    parts += [f"+ {changes_in(fit, str(offset), 'change in')}" for offset in design.formula.offsets]
    if not fit.has_one_level:
        parts += [f"+ effect of {'^'.join(grouping)}" for grouping in fit.groupings]
    certain = [f"{label(factor_inner(node))} = {level}" for node, levels in design.certain.items() for level in levels]
    if certain:
        parts.append(f"(except where {listed(certain, 'or', most=4)})")
    lines = [f"{left} ="]
    for part in [parts[0].removeprefix("+ "), *parts[1:]] if parts else ["0"]:
        if len(lines[-1]) + len(part) >= width:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines)
