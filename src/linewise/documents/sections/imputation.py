"""The pooled coefficients beside those of the complete rows."""

import math

from linewise.core.document import Document, Heading, Paragraph
from linewise.core.words import counted
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.inference.estimates import Combined
from linewise.inference.result import Result
from linewise.narrative.kinds.imputation import (
    AT_RANDOM,
    Imputations,
    comparison_sentence,
    imputed_columns,
    information_sentence,
)


def imputation_document(result: Result) -> Document:
    """What was imputed, the table, and what it shows."""
    assert result.imputed is not None
    told = f"Missing values of {imputed_columns(result)} were imputed {result.fit.spec.impute:,} times. {AT_RANDOM}"
    shown = f"{information_sentence(result)} {comparison_sentence(result)}"
    return Heading("Missing values", 3), Paragraph(told), *Imputations(result).grids(), Paragraph(shown)


def complete_case_estimates(result: Result) -> tuple[dict[str, Estimate], str]:
    """Each coefficient in the rows with no gap, unless they cannot be fitted, and a table's note on them."""
    fit, imputed = result.fit, result.imputed
    assert imputed is not None
    estimates = estimates_of(Combined(*imputed.complete).table(fit.spec.level))
    is_fitted = not all(math.isnan(value.estimate) for value in estimates)
    note = f"Complete-case: the {counted(imputed.complete_rows, 'row')} with no gap. The rest is of the imputed fit."
    return dict(zip(fit.coefficient_names, estimates, strict=True)) if is_fitted else {}, note
