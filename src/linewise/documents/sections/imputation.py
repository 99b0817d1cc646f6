"""The pooled coefficients beside those of the complete rows."""

from collections.abc import Mapping

from linewise.core.document import Document, Heading, Paragraph
from linewise.inference.result import Result
from linewise.narrative.kinds.imputation import (
    AT_RANDOM,
    Imputations,
    comparison_sentence,
    imputed_columns,
    information_sentence,
)


def imputation_document(result: Result, labels: Mapping[str, str] | None = None) -> Document:
    """What was imputed, the table, and what it shows."""
    assert result.imputed is not None
    told = f"Missing values of {imputed_columns(result)} were imputed {result.fit.spec.impute:,} times. {AT_RANDOM}"
    shown = f"{information_sentence(result)} {comparison_sentence(result)}"
    return Heading("Missing values", 3), Paragraph(told), *Imputations(result).grids(labels), Paragraph(shown)
