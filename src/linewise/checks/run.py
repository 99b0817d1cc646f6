"""All the checks of a fit, in the order in which they are shown."""

import numpy as np

from linewise.checks.finding import Finding
from linewise.core.advice import Change
from linewise.core.numbers import number
from linewise.inference.result import Result


def run_checks(result: Result) -> tuple[Finding, ...]:
    """A finding per assumption."""
    result.fit.data("Checking")
    ratios = result.with_errors(se="hc3").coefficients["std_error"] / np.maximum(
        result.coefficients["std_error"], 1e-300
    )
    ratio = float(np.nanmax(ratios))
    if ratio > 1.3:
        message = f"An interval is {number(ratio, 2)} times too narrow."
        return (Finding("equal_variance", "problem", message, Change("allow for unequal variance", {"se": "hc3"})),)
    return (Finding("equal_variance", "ok", "Errors that allow for unequal variance are about the same."),)
