"""Where a line bends, whether it does at all, and its slope on each side."""

import math
from collections.abc import Iterator

from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.numbers import level_percent, number, p_clause, short
from linewise.core.tables import records
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import default_step
from linewise.estimators.bent.regression import bend_column, the_bend
from linewise.formula.syntax import Call, Name, Node
from linewise.formula.terms import bends_in
from linewise.inference.bends import bends_table, has_two_slopes, slope_rows
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.kinds.method_comparison import estimate_of
from linewise.narrative.phrases.names import Names, step_text
from linewise.narrative.phrases.rounding import rounded


class Bend(Feature):
    """A change of slope at an estimated place."""

    def summary(self, stats: Stats) -> Iterator[str]:
        return self.table_note()

    def effect(self, wording: Wording, quantity: Quantity, per: float | None) -> Document:
        result, outcome = wording.result, wording.outcome
        if not bends_in(*quantity.variables):
            return ()
        fit, level = result.fit, result.fit.spec.level
        inner, change = the_bend(fit.design.formula).inner, estimates_of(result.coefficients)[bend_column(fit.design)]
        named = wording.names.of(inner)
        adjusted = (
            ", after adjusting for the other predictors" if len(wording.quantities) > 1 and not wording.brief else ""
        )
        claim = f"the line of {outcome.subject} on {named.text} bends{adjusted}"
        if fit.exact:
            lead = f"The line bends where {_place_clause(result)}."
        else:
            searched = f"{p_clause(change.p_value)}, allowing for the search"
            test = f"{wording.evidence(change.p_value)} that {claim} ({searched})."
            where = (
                "It does so" if change.p_value <= 1 - level else "A straight line may be all there is. The best bend is"
            )
            lead = f"{test} {where} where {_place_clause(result)}."
        if not has_two_slopes(fit):
            size, low, high = rounded(change)
            slopes = f"There the slope changes by {size} ({outcome.ci} {low} to {high}). The table has the other terms."
            return (Paragraph(f"{lead} {slopes}"),)
        step = per or (default_step(result, quantity) if isinstance(inner, Name) else 1.0)
        sides, items = estimates_of(result.estimates.combine(step * slope_rows(fit)).table(level)), []
        for side, value, row in zip(("before", "after"), sides, slope_rows(fit), strict=True):
            place = f"per {step_text(named, step)} {side} the bend"
            if not row.any():
                items.append(f"flat {side} the bend, as the formula asks.")
            elif value.std_error > 0 and not value.clear:
                items.append(f"not clearly different {place} ({outcome.figures(value)}).")
            else:
                items.append(f"{outcome.difference(value, place)}.")
        return Paragraph(f"{lead} Along {named.text}, {outcome.predicate}:"), Bullets(tuple(items))

    def table_note(self) -> Iterator[str]:
        result = self.result
        bend, place = the_bend(result.fit.design.formula), _place(result)
        hinge = f"max({bend.inner} {'-' if place.estimate >= 0 else '+'} {short(abs(place.estimate), 6)}, 0)"
        meaning = f"{bend} is {hinge}, so its coefficient is the change of slope."
        yield f"The line bends where {_place_clause(result)}. {meaning}"
        if not result.fit.exact:
            searched = f"the t and p-value of {bend} for the search (Davies's bound)"
            yield f"Errors allow for the estimated place, and {searched}."


def _place(result: Result) -> Estimate:
    return estimate_of(records(bends_table(result.fit, result.estimates))[0])


def bend_place(result: Result) -> tuple[Node, Estimate]:
    """What the line bends along, and where. Under a logarithm that is the column, in its own units."""
    place, inner = _place(result), the_bend(result.fit.design.formula).inner
    if isinstance(inner, Call) and inner.function in LOG_BASES and isinstance(inner.inner, Name):
        place = place.times(LOG_BASES[inner.function]).ratio(less=float(inner.function == "log1p"))
        inner = inner.inner
    return inner, place


def _place_clause(result: Result) -> str:
    """``age is 41.2 years (95% CI 38.0 to 45.1)``."""
    inner, place = bend_place(result)
    named, values = Names(result.fit).of(inner), (place.estimate, place.ci_low, place.ci_high)
    if math.isnan(place.ci_low):
        return f"{named.text} is {named.value(place.estimate)}"
    if named.is_date:
        at, low, high = (named.value(round(value)) for value in values)
    else:
        at, low, high = rounded(place) if place.std_error > 0 else (number(value, 3) for value in values)
        at = named.amount(at)
    return f"{named.text} is {at} ({level_percent(result.fit.spec.level)} CI {low} to {high})"
