"""Where a line bends, whether it does at all, and its slope on each side."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.numbers import level_percent, number, p_clause, short
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import default_step, natural_factor
from linewise.estimators.bent.regression import bend_column, the_bend
from linewise.formula.syntax import Call, Name, Node
from linewise.formula.terms import bends_in
from linewise.inference.bends.estimates import slope_rows
from linewise.inference.bends.kind import bends_table, has_two_slopes
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature, ReferenceLine
from linewise.narrative.phrases.increments import move_words
from linewise.narrative.phrases.names import Names, step_text
from linewise.narrative.phrases.rounding import rounded

# A printout needs none of what an explanation loads.
if TYPE_CHECKING:
    from linewise.describe.effects.contrasts import Effect
    from linewise.narrative.interpretation.effects import Wording


class Bend(Feature):
    """A change of slope at an estimated place."""

    def summary(self, stats: Stats) -> Iterator[str]:
        return self.table_note()

    def effect(self, wording: "Wording", effect: "Effect") -> Document | None:
        if not bends_in(*effect.quantity.variables):
            return None
        result, fit, outcome = self.result, self.fit, wording.outcome
        change = estimates_of(result.coefficients)[bend_column(fit.design)]
        lead = f"The line bends where {_place_clause(result)}."
        if not fit.exact:
            along = wording.names.of(the_bend(fit.design.formula).inner).text
            claim = f"the line of {outcome.modelled} on {along} bends{wording.adjusted(effect.quantity)}"
            searched = f"{p_clause(change.p_value)}, allowing for the search"
            test = f"{wording.evidence(change.p_value)} that {claim} ({searched})."
            bends = change.p_value < 1 - fit.spec.level
            where = "It does so" if bends else "A straight line may be all there is. The best bend is"
            lead = f"{test} {where} where {_place_clause(result)}."
        if not has_two_slopes(fit):
            size, low, high = rounded(change)
            slopes = f"There the slope changes by {size} ({outcome.ci} {low} to {high}). The table has the other terms."
            return (Paragraph(f"{lead} {slopes} {wording.interaction(effect)}".rstrip()),)
        named, step, per = _step(wording, effect.quantity)
        sides, items = estimates_of(result.estimates.combine(step * slope_rows(fit)).table(fit.spec.level)), []
        for side, value, row in zip(("before", "after"), sides, slope_rows(fit), strict=True):
            if not row.any():
                items.append(f"flat {side} the bend, as the formula asks.")
            elif value.unclear:
                items.append(f"not clearly different {per} {side} the bend ({outcome.figures(value)}).")
            else:
                items.append(f"{outcome.difference(value, f'{per} {side} the bend')}.")
        return Paragraph(f"{lead} Along {named}, {outcome.predicate}:"), Bullets(tuple(items))

    def symbols(self) -> tuple[list[str], str]:
        bend = the_bend(self.fit.design.formula)
        return [], f" {bend} is how far {bend.inner} lies beyond the bend, or 0 before it; that place is estimated too."

    def methods(self) -> Iterator[str]:
        if not self.fit.exact:
            yield (
                "Standard errors allowed for the estimated place of the bend (Muggeo 2003), intervals were widened to "
                "the profile of the sum of squares, and tests of the bend allowed for the search (Davies's bound)."
            )

    def reference_lines(self, along: Node) -> Iterator[ReferenceLine]:
        bent, place = bend_place(self.result)
        if along == bent:
            strip = f", and the grey strip its {level_percent(self.fit.spec.level)} interval"
            limits = strip if place.ci_low < place.ci_high else ""
            yield ReferenceLine("Bend", f"The dotted line is the place of the bend{limits}.", place)

    def table_note(self) -> Iterator[str]:
        result = self.result
        bend, place = the_bend(result.fit.design.formula), _place(result)
        hinge = f"max({bend.inner} {'-' if place.estimate >= 0 else '+'} {short(abs(place.estimate), 6)}, 0)"
        meaning = f"{bend} is {hinge}, so its coefficient is the change of slope."
        yield f"The line bends where {_place_clause(result)}. {meaning}"
        if not result.fit.exact:
            yield (
                "Errors allow for the estimated place. Where that is uncertain an interval is wider than its error "
                f"implies, and t follows it. The t and p-value of {bend} allow for the search (Davies's bound)."
            )


def _step(wording: "Wording", quantity: Quantity) -> tuple[str, float, str]:
    """What the slopes run along, their step in the bent variable, and its words. A logarithm moves by a factor."""
    result, inner = wording.result, the_bend(wording.result.fit.design.formula).inner
    if isinstance(inner, Call) and inner.function in ("log", "log2", "log10") and inner.inner == quantity.node:
        assert quantity.spread is not None
        factor = natural_factor(quantity.spread)
        per = move_words(wording.names, quantity, "factor", 1, factor, differenced=False).per
        return wording.names.of(quantity.node).text, math.log(factor) / LOG_BASES[inner.function], per
    step = wording.steps.get(quantity.node) or (default_step(result, quantity) if isinstance(inner, Name) else 1.0)
    return wording.names.of(inner).text, step, f"per {step_text(wording.names.of(inner), step)}"


def _place(result: Result) -> Estimate:
    return estimates_of(bends_table(result.fit, result.estimates))[0]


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
