"""The pooled coefficients beside those of the complete rows."""

from linewise.core.document import Document, Heading, Paragraph
from linewise.documents.amendment import Amendment, Section
from linewise.documents.sections.appendix import captioned
from linewise.inference.result import Result
from linewise.narrative.kinds.imputation import (
    AT_RANDOM,
    Imputations,
    comparison_sentence,
    imputed_columns,
    information_sentence,
)


class ImputationReport(Amendment):
    """What was imputed follows the checks."""

    def sections(self) -> dict[str, Section]:
        result, caption = self.result, "The coefficients per one unit, with and without the incomplete rows"
        return {"checks": Section("Missing values", lambda: captioned(result, imputation_document(result), caption))}

    def lacks(self) -> tuple[str, ...]:
        # Values that were imputed from the outcome obey the model, and would flatter it in these.
        return "validation", "classical", "sensitivity"


def imputation_document(result: Result) -> Document:
    """What was imputed, the table, and what it shows."""
    told = f"Missing values of {imputed_columns(result)} were imputed {result.fit.spec.impute:,} times. {AT_RANDOM}"
    shown = f"{information_sentence(result)} {comparison_sentence(result)}"
    return Heading("Missing values", 3), Paragraph(told), *Imputations(result).grids(), Paragraph(shown)
