"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.imputation import (
    AT_RANDOM,
    Imputations,
    comparison_sentence,
    imputed_columns,
    information_sentence,
)

__all__ = ["AT_RANDOM", "Imputations", "comparison_sentence", "imputed_columns", "information_sentence"]
