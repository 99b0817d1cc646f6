"""Sentences for a predictor that has no finite estimate: one that is aliased, or that separates the outcome."""

from collections.abc import Iterator

from linewise.core.numbers import percent
from linewise.core.words import listed
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.separation import Certainty, EventCount, largest_share
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.narrative.phrases.outcome_scales import Outcome


def undetermined_sentence(fit: Fit, quantity: Quantity, name: str) -> str:
    """Why none of a quantity's contrasts has a value."""
    if quantity.node in fit.design.certain:
        return f"The levels of {name} cannot be compared: in one of them the outcome is always the same."
    if not any(fit.kept[plan.columns].any() for plan in quantity.plans):
        return f"There is no estimate for {name}: it does not vary apart from the other terms (it is aliased)."
    absorbed = () if fit.absorbed is None else fit.absorbed.variables
    if gone := [variable for variable in map(label, quantity.variables) if variable in absorbed]:
        return (
            f"The fixed effects absorb {listed(gone)}, so no difference by {name} can be given. The table's other "
            f"terms in {name} describe only how its curve bends."
        )
    return (
        f"The data cannot tell {name} apart from a term that is aliased with it. The table's figure for {name} "
        "comes from leaving that term out, and so takes in its share as well."
    )


def certainty_sentences(outcome: Outcome, certainty: Certainty, name: str) -> Iterator[str]:
    """The counts at the levels where the outcome is always the same, and what they still allow."""

    def share(count: EventCount) -> str:
        return f"{count.events:,.0f} {'of' if outcome.event else 'in'} {count.trials:,.0f} observations"

    lead = f"The event, {outcome.event}, occurs in" if outcome.event else f"The total of {outcome.named.text} is"
    places = listed(f"{share(count)} where {name} is {count.level}" for count in certainty.certain)
    yield f"{lead} {places}, against {share(certainty.others)} elsewhere."
    no_events = "0" if outcome.multiplies else "infinite"
    sizes = listed(sorted({"infinite" if count.events else no_events for count in certainty.certain}), "or")
    yield f"The {outcome.measure} there is estimated as {sizes}, so the table has no figure for it."
    if certainty.test and outcome.event and len(certainty.certain) == 1:
        (count,) = certainty.certain
        bound = largest_share(count.trials, outcome.fit.spec.level)
        side = f"as low as {percent(1 - bound)}" if count.events else f"as high as {percent(bound)}"
        yield f"The probability there could still be {side} (exact {outcome.ci}, unadjusted)."
