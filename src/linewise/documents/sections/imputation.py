"""The pooled coefficients beside those of the complete rows."""

from collections.abc import Mapping

from linewise.core.document import Document, Grid, Heading, Paragraph
from linewise.core.numbers import interval, level_percent, percent, to_precision
from linewise.core.tables import records
from linewise.inference.result import Result
from linewise.inference.rubin import imputation_table
from linewise.narrative.imputation import AT_RANDOM, comparison_sentence, imputed_columns, information_sentence


def imputation_grid(result: Result, labels: Mapping[str, str] | None = None) -> Document:
    """A row per coefficient, under its label; nothing for a model with no imputed value."""
    if result.imputed is None:
        return ()
    rows = []
    for row in records(imputation_table(result)):
        cells = [(labels or {}).get(row["term"], row["term"])]
        for side in ("", "complete_"):
            error = row["std_error"]
            cells += [
                to_precision(row[f"{side}estimate"], error),
                interval(row[f"{side}ci_low"], row[f"{side}ci_high"], error),
            ]
        rows.append((*cells, percent(row["missing_information"], 0)))
    limits = f"{level_percent(result.fit.spec.level)} CI"
    sizes = f"All {result.fit.row_count:,} rows", f"{result.imputed.complete_rows:,} complete"
    return (Grid(("Term", sizes[0], limits, sizes[1], limits, "Information missing"), tuple(rows)),)


def imputation_document(result: Result, labels: Mapping[str, str] | None = None) -> Document:
    """What was imputed, the table, and what it shows."""
    assert result.imputed is not None
    told = f"Missing values of {imputed_columns(result)} were imputed {result.fit.spec.impute:,} times. {AT_RANDOM}"
    shown = f"{information_sentence(result)} {comparison_sentence(result)}"
    return Heading("Missing values", 3), Paragraph(told), *imputation_grid(result, labels), Paragraph(shown)
