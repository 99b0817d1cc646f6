"""What the intercept means, where it means anything."""

import math
from collections.abc import Sequence

from linewise.core.advice import Notice
from linewise.core.words import counted, listed
from linewise.describe.effects.covariates import Quantity, quantities_of
from linewise.describe.effects.intercept import Intercept, intercept_of
from linewise.estimators.fit import Fit
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import Outcome

_MOST_NAMED = 2
_MOST_SETTINGS = 4
_LONGEST_FORMULA = 250


def intercept_notice(wording: Wording) -> Notice:
    """The intercept as a fitted value where that lies within the data, and otherwise why it is not one."""
    fit, names = wording.result.fit, wording.names
    if not fit.has_intercept:
        return Notice(_without_intercept(fit, wording.outcome))
    origin = intercept_of(wording.result, quantities_of(wording.result, joined=True))
    if not origin.estimable:
        return Notice("The intercept is not interpreted: its value depends on which of the aliased terms is left out.")
    fitted = wording.outcome.fitted(origin.value)
    if fit.spec.difference:
        if origin.at and origin.remote:
            return Notice("The intercept is the drift where no predictor changes, which lies outside the data.")
        lead = "With no change in the predictors" if origin.at else "From one row to the next"
        return Notice(f"{lead}, {fitted}. This drift is the intercept.")
    if not origin.at:
        return Notice(f"With no predictors, {fitted}.")
    if unplaced := [names.of(quantity.node).text for quantity, value in origin.at if math.isnan(value)]:
        return Notice(
            f"The intercept is not the fit at any stated value of {listed(unplaced)}, so it is not interpreted."
        )
    if not (origin.outside or origin.remote):
        return Notice(f"{capitalised(_place(names, origin.at))}, {fitted}. This comes from the intercept.")
    if origin.outside:
        reason = f"it is the fit outside the data, where {_outside(names, origin)}"
    else:
        reason = f"it is the fit {_place(names, origin.at)}, a combination that lies beyond the rows"
    ways = (origin.centring,) if origin.centring and len(str(origin.centring)) <= _LONGEST_FORMULA else ()
    return Notice(f"The intercept is not interpreted: {reason}.", ways)


def _without_intercept(fit: Fit, outcome: Outcome) -> str:
    if plan := fit.design.intercepts_term:
        return f"The model has no common intercept: in the table, each level of {plan.label} has one of its own."
    return (
        f"The model has no intercept, so it forces {outcome.at_zero} where every term is 0. "
        "The slopes are right only if that is so."
    )


def _place(names: Names, at: Sequence[tuple[Quantity, float]]) -> str:
    if len(at) > _MOST_SETTINGS and not any(value for _, value in at):
        has_groups = any(names.groups(quantity) for quantity, _ in at)
        return "where every predictor is 0 or at its reference level" if has_groups else "where every predictor is 0"
    return names.place(at)


def _outside(names: Names, origin: Intercept) -> str:
    values = dict(origin.at)
    places = []
    for quantity in origin.outside[:_MOST_NAMED]:
        place = names.setting(quantity, values[quantity])
        if quantity.spread is not None and quantity.column is not None:
            place += f" (the data run from {names.of(quantity.node).span(quantity.spread.low, quantity.spread.high)})"
        places.append(place)
    if more := len(origin.outside) - len(places):
        return f"{listed(places)}; {counted(more, 'more predictor is', 'more predictors are')} out of range too"
    return listed(places)
