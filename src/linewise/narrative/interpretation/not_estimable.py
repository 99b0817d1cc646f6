"""Sentences for a predictor that has no finite estimate: one that is aliased, or that separates the outcome."""

from collections.abc import Iterator

from linewise.core.numbers import percent
from linewise.core.words import counted, listed
from linewise.describe.effects.contrasts import Effect
from linewise.describe.effects.separation import EventCount, Separation, largest_share
from linewise.estimators.fit import Fit
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import Outcome


def undetermined_sentence(fit: Fit, names: Names, effect: Effect) -> str:
    """Why none of an effect's contrasts has a value."""
    quantity, name = effect.quantity, names.of(effect.quantity.node).text
    if quantity.node in fit.design.certain:
        return f"The levels of {name} cannot be compared: in one of them the outcome is always the same."
    if not any(fit.kept[plan.columns].any() for plan in quantity.plans):
        return f"There is no estimate for {name}: it does not vary apart from the other terms (it is aliased)."
    lost = [plan.label for plan in quantity.plans if len(plan.term) > 1 and not fit.kept[plan.columns].all()]
    if lost and quantity.partners:
        partners = listed(names.of(node).text for node in quantity.partners)
        return (
            f"No difference by {name} can be given at stated values of {partners}: that needs {listed(lost)}, which "
            "the data cannot tell apart from other terms. The table's figures take what they leave out as 0."
        )
    return (
        f"The data cannot tell {name} apart from a term that is aliased with it. The table's figure for {name} "
        "comes from leaving that term out, and so takes in its share as well."
    )


def separation_sentences(outcome: Outcome, separation: Separation, name: str) -> Iterator[str]:
    """The counts at the levels where the outcome is always the same, and what they still allow."""

    def share(count: EventCount) -> str:
        return f"{count.events:,.0f} {'of' if outcome.event else 'in'} {counted(round(count.trials), 'observation')}"

    lead = f"The event, {outcome.event}, occurs in" if outcome.event else f"The total of {outcome.named.text} is"
    places = listed(f"{share(count)} where {name} is {count.level}" for count in separation.certain)
    yield f"{lead} {places}, against {share(separation.others)} elsewhere."
    no_events = "0" if outcome.multiplies else "infinite"
    sizes = listed(sorted({"infinite" if count.events else no_events for count in separation.certain}), "or")
    yield f"The {outcome.measure} there is estimated as {sizes}, so the table has no figure for it."
    if separation.test and outcome.event and len(separation.certain) == 1:
        (count,) = separation.certain
        bound = largest_share(count.trials, outcome.fit.spec.level)
        side = f"as low as {percent(1 - bound)}" if count.events else f"as high as {percent(bound)}"
        yield f"The probability there could still be {side} (exact {outcome.ci}, unadjusted)."
