"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.labels import (
    INTERACTION_NOTE,
    TableRow,
    anova_title,
    coefficient_label,
    estimate_name,
    means_title,
    sentence_labels,
    table_rows,
    term_labels,
    variable_label,
)

__all__ = [
    "INTERACTION_NOTE",
    "TableRow",
    "anova_title",
    "coefficient_label",
    "estimate_name",
    "means_title",
    "sentence_labels",
    "table_rows",
    "term_labels",
    "variable_label",
]
