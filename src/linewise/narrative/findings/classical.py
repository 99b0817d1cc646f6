"""The classical tests, each with a remark on how it was made or why it was not."""

from linewise.core.tables import Table
from linewise.inference.diagnostics.classical import classical_statistics
from linewise.inference.result import Result

_NOTES = {
    "not_least_squares": "Defined for ordinary and weighted least squares only.",
    "no_scatter": "There is no scatter to test.",
    "few_rows": "Too few rows.",
    "exact": "Two-sided, exact.",
    "approximate": "Two-sided, by a normal approximation.",
    "lag_aliased": "The previous residuals follow from the predictors.",
    "first_order": "Of order 1.",
    "weighted": "Not defined for a weighted fit.",
    "one_size": "All residuals have one size.",
    "no_predictor": "The model has no predictor.",
    "koenker": "Studentized (Koenker).",
    "under_three": "Needs three rows whose residuals differ.",
    "under_eight": "Needs eight rows whose residuals differ.",
    "all_equal": "All residuals are the same.",
    "powers_aliased": "The powers of the fitted values follow from the model's terms.",
    "powers_exact": "The powers of the fitted values leave no scatter.",
    "": "",
    "sample": "On a sample of {:,} rows.",
    "bound": "The p-value is an upper bound.",
    "sample_bound": "On a sample of {:,} rows. The p-value is an upper bound.",
    "powers": "Square and cube of the fitted values; F on 2 and {:,} df.",
    "exact_without": "Without row {} the fit is exact, so its residual has no scale.",
    "largest": "Row {} has the largest studentized residual; Bonferroni's p.",
}


def classical_tests(result: Result) -> Table:
    """``test, statistic, df, p_value, note``."""
    table = dict(classical_statistics(result))
    pairs = zip(table["note"], table.pop("number"), strict=True)
    return table | {"note": [_NOTES[note].format(int(number)) for note, number in pairs]}
