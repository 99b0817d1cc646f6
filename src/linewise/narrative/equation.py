"""The fitted equation as text."""

import numpy as np

from linewise.core.numbers import to_precision
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.formula.syntax import label
from linewise.inference.geometry import coefficient_precision
from linewise.inference.result import Result
from linewise.narrative.naming import changes_in, linear_predictor_name

MOST_TERMS = 30


def equation(result: Result, width: int = 96) -> str:
    """In lines of about ``width`` characters, with enough digits that working it by hand gives the predictions."""
    fit, design = result.fit, result.fit.design
    values, precision = result.estimates.coefficients.values, coefficient_precision(fit)
    parts: list[str] = []
    for at in np.flatnonzero(fit.kept)[:MOST_TERMS]:
        part = to_precision(abs(float(values[at])), float(precision[at]), 4)
        if at > 0 or not design.formula.intercept:
            part += f" × {changes_in(fit, design.plan.names[at], 'change in')}"
        if parts:
            parts.append(f"- {part}" if values[at] < 0 else f"+ {part}")
        else:
            parts.append(f"-{part}" if values[at] < 0 else part)
    if fit.rank > MOST_TERMS:
        parts.append(f"+ {counted(fit.rank - MOST_TERMS, 'more term')}")
    parts += [f"+ {changes_in(fit, str(offset), 'change in')}" for offset in design.formula.offsets]
    certain = [f"{label(factor_inner(node))} = {level}" for node, levels in design.certain.items() for level in levels]
    if certain:
        parts.append(f"(except where {listed(certain, 'or', most=4)})")
    lines = [f"{linear_predictor_name(fit)} ="]
    for part in parts:
        if len(lines[-1]) + len(part) >= width:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines)
