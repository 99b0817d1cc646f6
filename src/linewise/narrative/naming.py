"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.grammar import capitalised, singular, uncapitalised
from linewise.narrative.phrases.names import (
    Named,
    Names,
    changes_in,
    column_names,
    from_header,
    is_no_and_yes,
    linear_predictor_name,
    step_text,
)

__all__ = [
    "Named",
    "Names",
    "capitalised",
    "changes_in",
    "column_names",
    "from_header",
    "is_no_and_yes",
    "linear_predictor_name",
    "singular",
    "step_text",
    "uncapitalised",
]
