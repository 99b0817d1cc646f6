"""Sentences for one predictor: its slope, its levels, its curve, or its slope in each group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.numbers import number, p_clause, percent, short, to_precision
from linewise.core.words import counted, listed
from linewise.describe.certainty import Certainty, EventCount, certainty_of, largest_share
from linewise.describe.effects import Contrast, Effect, Estimate
from linewise.describe.quantities import Quantity
from linewise.describe.steps import PERIODS
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result
from linewise.narrative.naming import Named, Names
from linewise.narrative.outcome import Outcome, rounded


def step_text(named: Named, step: float) -> str:
    """``5 kg``, ``10 units`` or ``1 year``."""
    if not named.is_date:
        return named.difference(short(step, 10), "units")
    period = next((name for name, days in PERIODS.items() if days == step), f"{short(step, 10)} days")
    return period if period[0].isdigit() else f"1 {period}"


def capitalised(text: str) -> str:
    """A clause that starts with one of our own words, as the start of a sentence."""
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Wording:
    """Writes the effects of one model."""

    result: Result
    names: Names
    outcome: Outcome
    quantities: Sequence[Quantity]

    @property
    def brief(self) -> bool:
        """Whether predictors are so many that the adjustment is stated once, and not in each sentence."""
        return len(self.quantities) > 5

    def effect(self, effect: Effect, chances: Sequence[Estimate] = ()) -> Document:
        """A paragraph, and a list where one number cannot say it. ``chances`` are differences in probability."""
        quantity, contrasts = effect.quantity, effect.contrasts
        extras = [self._chance(c.value, chance) for c, chance in zip(contrasts, chances, strict=False)]
        extras += [""] * (len(contrasts) - len(extras))
        if certainty := certainty_of(self.result, quantity):
            told = [self._item(effect, c) for c in contrasts if not math.isnan(c.value.estimate)]
            lead = self._certainty(quantity, certainty)
            return (
                (Paragraph(f"{lead} {self._list_lead(effect)}"), Bullets(tuple(told))) if told else (Paragraph(lead),)
            )
        if contrasts and all(math.isnan(contrast.value.estimate) for contrast in contrasts):
            return (Paragraph(self._undetermined(quantity)),)
        if len(contrasts) == 1 and not quantity.partners:
            return (Paragraph(self._single(effect, contrasts[0]) + extras[0]),)
        lead = self._interaction(effect) if quantity.partners else self._overall(effect)
        if not contrasts:
            return (Paragraph(f"{lead} Its terms are in the table."),)
        items = [self._item(effect, contrast) + extra for contrast, extra in zip(contrasts, extras, strict=True)]
        if effect.unshown:
            items.append(f"{counted(effect.unshown, 'more comparison')} of this kind could be made.")
        return Paragraph(f"{lead} {self._list_lead(effect)}"), Bullets(tuple(items))

    def _single(self, effect: Effect, contrast: Contrast) -> str:
        value, outcome = contrast.value, self.outcome
        move, adjusted = self._move(effect, contrast), self._adjusted(effect.quantity)
        if value.std_error > 0 and not value.clear and self.brief:
            return (
                f"{capitalised(move)}, there is no clear evidence of a difference in {outcome.subject}: the data "
                f"leave open {outcome.left_open(value)}."
            )
        if value.std_error > 0 and not value.clear:
            return (
                f"There is no clear evidence that {outcome.subject} {self._differs(effect.quantity)}{adjusted}. "
                f"{capitalised(move)}, the data leave open {outcome.left_open(value)}."
            )
        return f"{capitalised(move)}, {outcome.statement(value)}{adjusted}.{self._no_interval(value)}"

    def _overall(self, effect: Effect) -> str:
        quantity, test = effect.quantity, effect.overall
        name, subject = self._name(quantity), self.outcome.subject
        if quantity.shape == "factor":
            text = f"The model compares {len(self.result.fit.design.levels[quantity.node]):,} levels of {name}."
        else:
            text = f"The model allows a curve in {name}, so no single slope describes it."
        if test is not None:
            text += (
                f" There is {self._evidence(test)} that {subject} {self._differs(effect.quantity)}"
                f"{self._adjusted(quantity)} ({self._joint(test)})."
            )
        if effect.turn is not None and quantity.spread is not None:
            place, sign = effect.turn
            named = self.names.of(quantity.node)
            near = named.amount(to_precision(place, quantity.spread.high - quantity.spread.low, 2))
            near = named.value(round(place)) if named.is_date else near
            text += f" The fitted curve is {'highest' if sign > 0 else 'lowest'} near {name} = {near}."
        return text

    def _interaction(self, effect: Effect) -> str:
        quantity, test = effect.quantity, effect.interaction
        partners = listed((self.names.of(node).label for node in quantity.partners), "or")
        what = {"factor": "the difference between levels of", "curve": "the curve in"}.get(
            quantity.shape, "the slope of"
        )
        what = f"{what} {self._name(quantity)}"
        scale = f", as {'an' if self.outcome.kind == 'odds' else 'a'} {self.outcome.ratio_name},"
        what += "" if self.outcome.kind == "units" else scale
        if test is None:
            return f"The model lets {what} depend on {partners}."
        if test.p_value <= 1 - self.outcome.level:
            return f"There is evidence that {what} depends on {partners} (interaction {p_clause(test.p_value)})."
        return (
            f"The model lets {what} depend on {partners}, but there is no clear evidence that it does "
            f"(interaction {p_clause(test.p_value)})."
        )

    def _list_lead(self, effect: Effect) -> str:
        quantity, first, outcome = effect.quantity, effect.contrasts[0], self.outcome
        tail = " ".join(filter(None, (outcome.subject, outcome.verb, outcome.adverb)))
        told = effect.overall is not None and not quantity.partners
        adjusted = "" if told else self._adjusted(quantity)
        if len({(contrast.start, contrast.end) for contrast in effect.contrasts}) == 1:
            return f"{capitalised(self._move(effect, first))}{adjusted}, {tail}:"
        if quantity.shape != "factor":
            return f"Between these values of {self._name(quantity)}{adjusted}, {tail}:"
        baseline = self.names.setting(quantity, 0)
        if self.result.fit.spec.difference:
            return f"On a switch from {baseline}, compared with no switch{adjusted}, {tail}:"
        return f"Compared with {baseline}{adjusted}, {tail}:"

    def _item(self, effect: Effect, contrast: Contrast) -> str:
        quantity, value = effect.quantity, contrast.value
        unclear = value.std_error > 0 and not value.clear
        places = [f"where {listed(self.names.setting(*pair) for pair in contrast.at)}"] if contrast.at else []
        if len({(other.start, other.end) for other in effect.contrasts}) > 1:
            start, end = (self.names.value(quantity, x) for x in (contrast.start, contrast.end))
            between = f"at {end} {'and' if unclear or math.isnan(value.estimate) else 'than'} at {start}"
            places.insert(
                0, f"for {self.names.setting(quantity, contrast.end)}" if quantity.spread is None else between
            )
        place = ", ".join(places)
        if math.isnan(value.estimate):
            return f"not determined by these data {place}."
        caution = " This extrapolates: the data do not reach here for both sides." * contrast.beyond
        if unclear:
            return f"not clearly different {place}: {self.outcome.left_open(value)}.{caution}"
        return f"{self.outcome.difference(value, place)}.{self._no_interval(value)}{caution}"

    def _move(self, effect: Effect, contrast: Contrast) -> str:
        quantity, named = effect.quantity, self.names.of(effect.quantity.node)
        differenced = self.result.fit.spec.difference
        if effect.move == "between":
            start, end = (self.names.value(quantity, value) for value in (contrast.start, contrast.end))
            if differenced:
                return f"when {named.label} switches from {start} to {end}, compared with no switch"
            return f"where {named.label} is {end} rather than {start}"
        if effect.move == "factor":
            more = f"{short(100 * (contrast.end - 1))}%"
            if differenced:
                return f"for each {more} more growth in {named.label} from one row to the next"
            return f"for each doubling of {named.label}" if contrast.end == 2 else f"for each {more} more {named.label}"
        step = step_text(named, contrast.end)
        if differenced:
            return f"for each {step} more change in {named.label} from one row to the next"
        return f"for each {step} {'later in' if named.is_date else 'more'} {named.label}"

    def _chance(self, value: Estimate, chance: Estimate) -> str:
        if not (value.std_error > 0 and chance.std_error > 0):
            return ""
        size, low, high = rounded(chance.times(100))
        interval = f"({self.outcome.ci} {low} to {high})"
        if not (value.clear and chance.clear):
            return f" The average difference in probability is {size} percentage points {interval}."
        side = "higher"
        if chance.estimate < 0:
            size, side, interval = size[1:], "lower", f"({self.outcome.ci} {high[1:]} to {low[1:]} lower)"
        return f" On average over the fitted rows, the probability is {size} percentage points {side} {interval}."

    def _certainty(self, quantity: Quantity, certainty: Certainty) -> str:
        fit, name = self.result.fit, self._name(quantity)
        is_odds, units = self.outcome.kind == "odds", "rows" if fit.observations == fit.row_count else "observations"

        def share(count: EventCount) -> str:
            return f"{count.events:,.0f} {'of' if is_odds else 'in'} {count.trials:,.0f} {units}"

        lead = (
            f"The event, {self.outcome.event}, occurs in" if is_odds else f"The total of {self.outcome.named.label} is"
        )
        places = listed(f"{share(count)} where {name} = {count.level}" for count in certainty.certain)
        ratios = listed(sorted({"infinite" if count.events else "0" for count in certainty.certain}), "or")
        sentences = [
            f"{lead} {places}, against {share(certainty.others)} elsewhere.",
            f"The {self.outcome.ratio_name} there is estimated as {ratios}, so the table has no figure for it.",
        ]
        if test := certainty.test:
            sentences.append(
                f"There is {self._evidence(test)} that {self.outcome.subject} {self._differs(quantity)}"
                f"{self._adjusted(quantity)} (likelihood-ratio test, χ²({test.df}) = {number(test.f * test.df, 3)}, "
                f"{p_clause(test.p_value)})."
            )
        if test and is_odds and len(certainty.certain) == 1:
            (count,) = certainty.certain
            bound = largest_share(count.trials, self.outcome.level)
            side = f"as low as {percent(1 - bound)}" if count.events else f"as high as {percent(bound)}"
            sentences.append(f"The probability there could still be {side} (exact {self.outcome.ci}, unadjusted).")
        return " ".join(sentences)

    def _undetermined(self, quantity: Quantity) -> str:
        kept, name = self.result.fit.kept, self._name(quantity)
        if quantity.node in self.result.fit.design.certain:
            return f"The levels of {name} cannot be compared: in one of them the outcome is always the same."
        if not any(kept[plan.columns].any() for plan in quantity.plans):
            return f"There is no estimate for {name}: it does not vary apart from the other terms (it is aliased)."
        return (
            f"The data cannot tell {name} apart from a term that is aliased with it. The table's figure for {name} "
            "comes from leaving that term out, and so takes in its share as well."
        )

    def _adjusted(self, quantity: Quantity) -> str:
        others = [self._name(q) for q in self.quantities if q is not quantity and q.node not in quantity.partners]

        changes = "the changes in " * self.result.fit.spec.difference
        return f", after adjusting for {changes}{listed(others)}" if others and not self.brief else ""

    def _evidence(self, test: JointTest) -> str:
        return "evidence" if test.p_value <= 1 - self.outcome.level else "no clear evidence"

    def _joint(self, test: JointTest) -> str:
        return f"joint {'test' if self.result.fit.has_dispersion else 'Wald test'}, {p_clause(test.p_value)}"

    def _name(self, quantity: Quantity) -> str:
        return self.names.of(quantity.node).label

    def _differs(self, quantity: Quantity) -> str:
        verb = "differ" if self.outcome.verb == "are" else "differs"
        changes = "changes in " * self.result.fit.spec.difference
        return (
            f"{verb} {'by' if quantity.shape == 'factor' and not changes else 'with'} {changes}{self._name(quantity)}"
        )

    @staticmethod
    def _no_interval(value: Estimate) -> str:
        return " This rests on a single row or cluster, so it has no interval." * math.isnan(value.std_error)
