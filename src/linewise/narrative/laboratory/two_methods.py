"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.method_comparison import (
    AGAINST_ZERO,
    comparison_answer,
    comparison_caveats,
    error_assumptions,
    estimate_of,
    is_comparison,
    kinds_of_difference,
    linearity_sentence,
    method_names,
)

__all__ = [
    "AGAINST_ZERO",
    "comparison_answer",
    "comparison_caveats",
    "error_assumptions",
    "estimate_of",
    "is_comparison",
    "kinds_of_difference",
    "linearity_sentence",
    "method_names",
]
