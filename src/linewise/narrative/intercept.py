"""What the intercept means, where it means anything."""

import math
from collections.abc import Sequence

from linewise.core.advice import Notice
from linewise.core.words import listed
from linewise.describe.effects import Estimate
from linewise.describe.origin import Origin
from linewise.describe.quantities import Quantity
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.narrative.naming import Names
from linewise.narrative.outcome import Outcome, rounded

_MOST_NAMED = 4
_LONGEST_FORMULA = 250


def intercept_notice(fit: Fit, names: Names, outcome: Outcome, origin: Origin) -> Notice:
    """The intercept as a fitted value where that lies within the data, and otherwise why it is not one."""
    if fit.spec.difference:
        still = "With no change in the predictors" if origin.at else "From one row to the next"
        if origin.at and origin.remote:
            return Notice("The intercept is the drift where no predictor changes, which lies outside the data.")
        return Notice(f"{still}, {_level(fit, names, outcome, origin.value)}. This drift is the intercept.")
    if not origin.at:
        return Notice(f"With no predictors, {_level(fit, names, outcome, origin.value)}.")
    ways = (origin.centring,) if origin.centring and len(str(origin.centring)) <= _LONGEST_FORMULA else ()
    hint = " Putting those predictors inside center() would move it into the data." * bool(origin.centring and not ways)
    if unplaced := [names.of(quantity.node).label for quantity, value in origin.at if math.isnan(value)]:
        return Notice(
            f"The intercept is not the fit at any stated value of {listed(unplaced)}, so it is not interpreted."
        )
    if origin.outside:
        values = dict(origin.at)
        places = [_beyond(names, quantity, values[quantity]) for quantity in origin.outside[:_MOST_NAMED]]
        more = len(origin.outside) - len(places)
        places += [f"{more} more {'predictors are' if more > 1 else 'predictor is'} out of range"] * bool(more)
        return Notice(
            f"The intercept is not interpreted: it is the fit outside the data, where {listed(places)}.{hint}", ways
        )
    if origin.remote:
        return Notice(
            f"The intercept is not interpreted: it is the fit where {_place(names, origin.at)}, and no row comes "
            f"near that combination.{hint}",
            ways,
        )
    level = _level(fit, names, outcome, origin.value)
    return Notice(f"Where {_place(names, origin.at)}, {level}. This comes from the intercept.")


def no_intercept_sentence(fit: Fit, outcome: Outcome) -> str:
    """What leaving out the intercept does."""
    if any(len(plan.term) == 1 and plan.factors for plan in fit.design.plan.terms):
        return "The model has no common intercept: in the table, each level of its first factor has one of its own."
    forced = {
        "units": f"{outcome.subject} to 0",
        "percent": f"{label(fit.design.formula.outcome)} to 0",
        "odds": "the probability to one half",
        "rate": f"{outcome.subject} to 1",
    }[outcome.kind]
    return (
        f"The model has no intercept, so it forces {forced} where every term is 0. "
        "The slopes are right only if that is so."
    )


def _place(names: Names, at: Sequence[tuple[Quantity, float]]) -> str:
    if len(at) > 2 * _MOST_NAMED and not any(value for _, value in at):
        factors = any(quantity.shape == "factor" for quantity, _ in at)
        return f"every predictor is 0{' or at its baseline' * factors}"
    return listed((names.setting(*pair) for pair in at), most=2 * _MOST_NAMED)


def _beyond(names: Names, quantity: Quantity, value: float) -> str:
    if quantity.spread is None or quantity.column is None:
        return names.setting(quantity, value)
    low, high = (names.of(quantity.node).value(end, 4) for end in (quantity.spread.low, quantity.spread.high))
    return f"{names.setting(quantity, value)} (the data run from {low} to {high})"


def _level(fit: Fit, names: Names, outcome: Outcome, value: Estimate) -> str:
    """The intercept on the outcome's own scale."""
    has_offset = fit.link.ratio and fit.design.formula.offsets and not outcome.per_exposure
    subject = f"the probability of {outcome.event}" if outcome.kind == "odds" else outcome.subject
    shown = value if outcome.kind == "units" else value.times(outcome.growth).ratio()
    size, low, high = rounded(value.probability().times(100) if outcome.kind == "odds" else shown)
    own = names.of(fit.design.formula.outcome)
    if outcome.kind == "odds":
        size, low, high = (f"{text}%" for text in (size, low, high))
    elif own.is_date and not fit.spec.difference:
        days = (value.estimate, value.ci_low, value.ci_high)
        size, low, high = (own.value(round(day)) if math.isfinite(day) else "" for day in days)
    elif outcome.kind != "rate":
        size = outcome.named.amount(size)
    words = (subject, "at an offset of 0" * bool(has_offset), "is", outcome.adverb, size)
    return " ".join(filter(None, words)) + f" ({outcome.ci} {low} to {high})" * (value.std_error > 0)
