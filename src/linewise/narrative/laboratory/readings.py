"""What the general explanation, printout and tables say of a bend, and of a line between two methods."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from linewise.core.advice import Notice
from linewise.inference.result import Result
from linewise.narrative.laboratory.bends import bend_notes
from linewise.narrative.laboratory.two_methods import (
    comparison_answer,
    comparison_caveats,
    error_assumptions,
    is_comparison,
    kinds_of_difference,
    linearity_sentence,
)

if TYPE_CHECKING:
    from linewise.narrative.explanation import Explained


def line_notes(result: Result) -> Iterator[str]:
    """What a table of these coefficients does not show."""
    if result.fit.estimator.structure == "bent":
        yield from bend_notes(result)
    elif is_comparison(result):
        yield from kinds_of_difference(result)


def as_comparison(result: Result, explained: "Explained", has_steps: bool) -> "Explained":
    """An explanation that reads the line against that of identity, where there is one."""
    if not result.fit.estimator.compares_methods:
        return explained
    explained = replace(explained, fit=f"{explained.fit} {linearity_sentence(result)}".rstrip())
    if not is_comparison(result):
        return replace(explained, caveats=(*error_assumptions(result), *explained.caveats))
    # Nobody takes one method for the cause of the other.
    general = (caveat for caveat in explained.caveats if not caveat.startswith(("These are assoc", "Intervals and p")))
    effects = (*comparison_answer(result), *(explained.effects if has_steps else ()))
    caveats = (*comparison_caveats(result), *general)
    return replace(explained, effects=effects, intercept=Notice(""), caveats=caveats)
