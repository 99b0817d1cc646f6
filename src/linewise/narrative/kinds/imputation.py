"""What is said of a model whose missing values were imputed."""

import math
from collections.abc import Iterator

import numpy as np

from linewise.core.document import Code, Document, Grid, Paragraph
from linewise.core.numbers import interval, level_percent, number, percent, to_precision
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.describe.effects.estimate import estimates_of
from linewise.inference.estimates import Combined
from linewise.inference.imputation.result import imputation_table, missing_information, require_pooled
from linewise.inference.result import Result
from linewise.narrative.features import Feature, FootCell, OtherFit
from linewise.narrative.phrases.labels import sentence_labels
from linewise.narrative.phrases.names import Names

AT_RANDOM = (
    "This assumes that values are missing at random: that why one is missing depends on what was recorded, and not "
    "on the value itself. The data cannot test that."
)
# The complete rows' estimate is mentioned as differing from this many of its own standard errors away.
_NOTABLE_MOVE = 1.0


class Imputations(Feature):
    """Missing values that were imputed."""

    def errors_clause(self) -> str:
        return f", pooled over {self.fit.spec.impute:,} imputations by Rubin's rules"

    def grids(self) -> Document:
        """A row per coefficient, beside the complete rows' fit."""
        result = self.result
        rows = []
        for row in records(imputation_table(result)):
            cells = [row["term"]]
            for side in ("", "complete_"):
                error = row["std_error"]
                cells += [
                    to_precision(row[f"{side}estimate"], error),
                    interval(row[f"{side}ci_low"], row[f"{side}ci_high"], error),
                ]
            rows.append((*cells, percent(row["missing_information"], 0)))
        limits = f"{level_percent(result.fit.spec.level)} CI"
        sizes = f"All {result.fit.row_count:,} rows", f"{require_pooled(result).imputed.complete_rows:,} complete"
        return (Grid(("Term", sizes[0], limits, sizes[1], limits, "Information missing"), tuple(rows)),)

    def caveats(self) -> Iterator[str]:
        result = self.result
        yield f"Missing values of {imputed_columns(result)} were imputed, and the intervals allow for that."
        yield from (AT_RANDOM, information_sentence(result), comparison_sentence(result))

    def estimation(self) -> Document:
        text = (
            f"That was done on each of {self.fit.spec.impute:,} tables whose missing values were filled in at random "
            "from the other columns. By Rubin's rules, an estimate is the mean of their m estimates, and its "
            "variance is:"
        )
        return Paragraph(text), Code("the mean of their variances + (1 + 1/m) × the variance of their estimates")

    def methods(self) -> Iterator[str]:
        result = self.result
        imputed, spec, formula = require_pooled(result).imputed, result.fit.spec, result.fit.design.formula
        complete = counted(imputed.complete_rows, "row was", "rows were")
        yield f"Values were missing for {imputed_columns(result)}; {complete} complete."
        groups = list(dict.fromkeys([*formula.group_columns, *spec.clusters]))
        parts = [
            "the outcome",
            "all terms of the analysis model",
            *([f"effects of {listed(groups)}"] if groups else []),
        ]
        if imputed.auxiliaries:
            noun = "variable" if len(imputed.auxiliaries) == 1 else "variables"
            parts.append(f"the auxiliary {noun} {listed(imputed.auxiliaries, most=20)}")
        held = f"{', '.join(parts[:-1])}, and {parts[-1]}" if parts[2:] else listed(parts)
        yield (
            f"Assuming them missing at random, we made {spec.impute:,} imputations (seed {spec.seed}) by chained "
            "equations compatible with the analysis model (Bartlett et al. 2015), with normal regressions for numbers "
            f"and logistic ones for categories. The imputation model held {held}."
        )
        yield (
            "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom, and joint tests by "
            "the D1 statistic."
        )
        if not np.isnan(imputed.complete[0]).all():
            yield "We compared the results with a complete-case analysis."

    def other_fit(self) -> OtherFit:
        fit, imputed = self.fit, require_pooled(self.result).imputed
        values = estimates_of(Combined(*imputed.complete).table(fit.spec.level))
        if all(math.isnan(value.estimate) for value in values):
            return OtherFit(("", ""), {}, "The complete rows alone cannot be fitted.")
        estimates = dict(zip(fit.coefficient_names, values, strict=True))
        note = (
            f"Complete-case: the {counted(imputed.complete_rows, 'row')} with no gap. The rest is of the imputed fit."
        )
        return OtherFit(("Complete-case", "Imputed"), estimates, note)

    def table_foot(self) -> Iterator[FootCell]:
        yield FootCell(2, "Imputations", f"{self.fit.spec.impute:,}")


def imputed_columns(result: Result) -> str:
    """``bmi (64, 32%) and age (3, 2%)``."""
    names, rows = Names(result.fit).columns, result.fit.row_count
    sizes = sorted(require_pooled(result).imputed.missing.items(), key=lambda item: -item[1])
    return listed((f"{names[name].text} ({size:,}, {percent(size / rows, 0)})" for name, size in sizes), most=20)


def information_sentence(result: Result) -> str:
    """How much information the gaps cost, for the slope that they cost most."""
    fit, fractions = result.fit, np.nan_to_num(missing_information(result))
    first = min(fit.first_slope, len(fractions) - 1)
    at = first + int(fractions[first:].argmax())
    others = ", and no more about any other slope" if fit.rank - first > 1 else ""
    return f"The gaps cost {percent(fractions[at], 0)} of the information about {_name(result, at)}{others}."


def comparison_sentence(result: Result) -> str:
    """What the complete rows alone would give, for the slope that differs most."""
    imputed = require_pooled(result).imputed
    (values, errors, _), rows = imputed.complete, counted(imputed.complete_rows, "complete row")
    pooled, first = result.estimates.coefficients.values, min(result.fit.first_slope, len(values) - 1)
    moves = (np.abs(values - pooled) / np.where(errors > 0, errors, np.nan))[first:]
    if np.isnan(moves).all():
        return f"The model cannot be fitted to the {rows} alone."
    at = first + int(np.nanargmax(moves))
    if moves[at - first] < _NOTABLE_MOVE:
        return f"The {rows} alone give much the same: no slope moves by as much as a standard error."
    return (
        f"The {rows} alone would put {_name(result, at)} at {number(values[at], 3)}, and not at "
        f"{number(pooled[at], 3)}: {number(moves[at - first], 2)} of their standard errors away."
    )


def _name(result: Result, place: int) -> str:
    name = result.fit.coefficient_names[place]
    label = sentence_labels(result).get(name, name)
    return "the intercept" if place < result.fit.first_slope else f"the coefficient of {label}"
