"""Sentences for one predictor: its slope, its levels, its curve, or its slope in each group."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller

from linewise.core.document import Bullets, Document, Element, Paragraph
from linewise.core.lazy import lazy
from linewise.core.numbers import p_clause, short, to_precision
from linewise.core.words import counted, listed
from linewise.describe.effects.contrasts import Contrast, Effect, Interaction, Move, Moved, effect_of
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.estimate import Estimate
from linewise.describe.effects.increments import PERIODS
from linewise.describe.effects.marginal_effects import ProbabilityDifferences, probability_differences
from linewise.describe.effects.piecewise import periods_of
from linewise.describe.effects.separation import Separation, separation_of
from linewise.formula.syntax import Call, Node, is_condition
from linewise.inference.estimates import JointTest
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result
from linewise.narrative.features import said_instead
from linewise.narrative.interpretation.not_estimable import separation_sentences, undetermined_sentence
from linewise.narrative.phrases.grammar import capitalised, lower_first, spaced
from linewise.narrative.phrases.increments import MoveWords, move_words
from linewise.narrative.phrases.names import Names, changes_in, step_text
from linewise.narrative.phrases.outcome_scales import Outcome, in_points
from linewise.narrative.phrases.rounding import rounded
from linewise.narrative.phrases.statistics import has_too_few_clusters, held_theta, joint_clause, ratio_test_name

MOST_EXPLAINED = 40
# With more predictors than this, the adjustment is stated once and not in each sentence.
_MOST_ADJUSTED_BY_NAME = 3
# More comparisons than this are a list, and so are any of which one is unclear.
_MOST_IN_A_SENTENCE = 3
# A longer list is left to the table, where it would show no clear difference or no clear interaction.
_MOST_IDLE = 6
_NO_INTERVAL = "This rests on a single row or cluster, so it has no interval."
_EXTRAPOLATES = "This extrapolates: the data do not reach here for both sides."


@dataclass(frozen=True)
class Wording:
    """Writes what one model says of its predictors. ``steps`` are the user's."""

    result: Result
    names: Names
    outcome: Outcome
    quantities: Mapping[Node, Quantity]
    steps: Mapping[Node, float]

    @property
    def brief(self) -> bool:
        """Whether the adjustment is stated once for all predictors."""
        return len(self.quantities) > _MOST_ADJUSTED_BY_NAME

    @lazy
    def effects(self) -> list[Effect]:
        """Those of the first predictors, and of any other that has a step."""
        told = (q for at, q in enumerate(self.quantities.values()) if at < MOST_EXPLAINED or q.node in self.steps)
        return [effect_of(self.result, quantity, self.quantities, self.steps) for quantity in told]

    @lazy
    def probabilities(self) -> tuple[dict[Node, ProbabilityDifferences], int]:
        """Each effect's average differences in probability, if any, and how many rows they are averaged over."""
        if not self.outcome.is_probability or self.result.fit.dataset is None:
            return {}, 0
        return probability_differences(self.result, self.effects, self.quantities)

    def paragraphs(self) -> Iterator[Element]:
        """What is said of each predictor."""
        if self.brief:
            clause = self._comparing(["the other predictors"])
            lead = f"comes from {clause}" if clause else "is given after adjusting for the other predictors"
            yield Paragraph(f"Each result {lead}.")
        for effect in self.effects:
            yield from said_instead(self.result, methodcaller("effect", self, effect)) or self.effect(effect)
        if untold := len(self.quantities) - len(self.effects):
            yield Paragraph(f"The table has {counted(untold, 'more predictor')}.")

    def effect(self, effect: Effect) -> Document:
        """A paragraph, with a list where the comparisons are many."""
        quantity, contrasts, lead = effect.quantity, effect.contrasts, self.interaction(effect)
        if separation := separation_of(self.result, quantity):
            return self._comparisons(spaced(self._separation(quantity, separation), lead), effect, effect.determined)
        if contrasts and not effect.determined:
            return (Paragraph(spaced(lead, undetermined_sentence(self.result.fit, self.names, effect))),)
        averages = self.probabilities[0].get(quantity.node, ProbabilityDifferences())
        is_part_of_a_curve = effect.pieces.corners or (quantity.indicators and quantity.shape == "curve")
        if len(contrasts) == 1 and not (quantity.partners or is_part_of_a_curve):
            (contrast,) = contrasts
            in_probability = (self._in_probability(contrast.value, average) for average in averages.each)
            return (Paragraph(spaced(self._single(effect, contrast), *in_probability, self._beside(quantity))),)
        if not quantity.partners:
            lead = self._overall(effect)
        lead = spaced(lead, self._beside(quantity))
        if not contrasts:
            return (Paragraph(spaced(lead, f"The table has the coefficients of {self._name(quantity)}.")),)
        if quantity.partners:
            told = self._within_groups(lead, effect, averages.each)
        else:
            told = self._against_baseline(lead, effect, averages.each)
        if averages.overall and not effect.pieces.corners and averages.overall[1].value.std_error > 0:
            told += (Paragraph(self._overall_probability(quantity, *averages.overall)),)
        return told

    def _beside(self, quantity: Quantity) -> str:
        """How a trend and an indicator of some of its values, as in ``x + I(x == 0)``, go together."""
        if quantity.indicators:
            marks = listed((self.names.of(node).text for node in quantity.indicators), "or")
            return f"The trend in {self._name(quantity)} leaves out the difference by {marks}."
        trends = (other for other in self.quantities.values() if quantity.node in other.indicators)
        return spaced(*(f"This comparison is on top of the trend in {self._name(trend)}." for trend in trends))

    def evidence(self, p_value: float) -> str:
        """``There is evidence`` or ``There is no clear evidence``, at the model's level."""
        return "There is evidence" if self._is_clear(p_value) else "There is no clear evidence"

    def verdict(self, p_value: float, df_residual: float | None) -> str:
        """What a joint test with this denominator shows, up to the claim: ``There is evidence that``."""
        if has_too_few_clusters(self.result, df_residual) and not self._is_clear(p_value):
            return "The clusters are too few to test whether"
        return f"{self.evidence(p_value)} that"

    def _is_clear(self, p_value: float) -> bool:
        return p_value < 1 - self.result.fit.spec.level

    # A predictor with one number.

    def _single(self, effect: Effect, contrast: Contrast) -> str:
        quantity, value, outcome = effect.quantity, contrast.value, self.outcome
        move, adjusted = self._move(quantity, effect.move, contrast), self.adjusted(quantity)
        if outcome.growth and value.std_error > 0 and (rise := _log_rise(effect, contrast)):
            return self._elasticity(effect, contrast, rise)
        if value.unclear:
            figures = outcome.figures(value, move.per)
            return f"There is no clear evidence that {self._differs(quantity)}{adjusted} ({figures})."
        sentence = f"{capitalised(move.lead)}, {outcome.predicate} {outcome.difference(value)}{adjusted}."
        return f"{sentence} {_NO_INTERVAL}" if math.isnan(value.std_error) else sentence

    def _elasticity(self, effect: Effect, contrast: Contrast, rise: float) -> str:
        """The slope of one logarithm on another. The contrast adds ``rise`` to the predictor's natural logarithm."""
        quantity, outcome = effect.quantity, self.outcome
        adjusted = self.adjusted(quantity)
        if isinstance(quantity.node, Call) and effect.move == "step":
            quantity = replace(quantity, node=quantity.node.inner)
            contrast = Contrast(1, 1.1, (), contrast.value.times(math.log(1.1) / rise))
            rise = math.log(1.1)
        size, low, high = rounded(contrast.value.times(outcome.growth / rise))
        interval = f"{outcome.ci} {low} to {high}, {p_clause(contrast.value.p_value)}"
        if contrast.value.unclear:
            return (
                f"There is no clear evidence that {self._differs(quantity)}{adjusted} (elasticity {size}, {interval})."
            )
        subject = outcome.subject.removeprefix("the change in ").removeprefix("the logarithm of ")
        lead = self._move(quantity, "factor", contrast).lead
        return (
            f"The elasticity of {subject} with respect to {self._name(quantity)} is {size} ({interval}){adjusted}: "
            f"{lead}, {outcome.predicate} {outcome.difference(contrast.value, tested=False)}."
        )

    # What opens a predictor with several comparisons.

    def _overall(self, effect: Effect) -> str:
        quantity, test = effect.quantity, effect.overall_test
        name, told = self._name(quantity), []
        if quantity.shape != "factor":
            told.append(self._shape(effect))
        elif test is None or not effect.contrasts:
            told.append(f"The model compares {len(self.names.groups(quantity)):,} levels of {name}.")
        if test is not None:
            # A table of deviance has likelihood-ratio tests, whose p-values differ a little.
            kind = "test" if self.result.fit.deviance is None else "Wald test"
            kind = f"joint {kind}" if test.df > 1 else kind
            if self.result.is_profiled and self.result.fit.dataset is not None:
                kind = f"{ratio_test_name(self.result)} test"
            told.append(self._tested(quantity, test, kind))
        if effect.turning_point is not None and quantity.spread is not None:
            place, sign = effect.turning_point
            named = self.names.of(quantity.node)
            # Near the low end of a skewed column, the range says little of how many digits matter.
            span = min(quantity.spread.high - quantity.spread.low, 10 * (place - quantity.spread.low))
            if named.is_date:
                unit = max((days for days in PERIODS.values() if days <= min(1, span / 10)), default=PERIODS["second"])
                near = named.value(round(place / unit) * unit)
            else:
                near = named.value(float(to_precision(place, span, 2).replace(",", "")))
            told.append(f"The fitted curve is {'highest' if sign > 0 else 'lowest'} where {name} is about {near}.")
        return " ".join(told)

    def _shape(self, effect: Effect) -> str:
        """What the formula lets a numeric predictor's curve do."""
        name, named, pieces = self._name(effect.quantity), self.names.of(effect.quantity.node), effect.pieces
        if effect.cycle:
            periods = [short(period, 6) for period in periods_of(self.result.fit.design, effect.quantity)]
            lengths = listed(f"every {f'{p} days' if named.is_date else named.difference(p, 'units')}" for p in periods)
            if len(periods) > 1:
                return f"The model allows cycles in {name} that repeat {lengths}."
            return f"The model allows a cycle in {name} that repeats {lengths}."
        jumps = sorted({stretch.low for stretch in pieces.stretches if stretch.is_jump})
        bends = [corner for corner in pieces.corners if corner not in jumps]
        changes = [
            f"{verb} at {listed(map(named.value, places), most=12)}"
            for verb, places in (("bends", bends), ("jumps", jumps))
            if places
        ]
        if not changes:
            return f"The model allows a curve in {name}, so no single slope describes it."
        spread, sloped = effect.quantity.spread, sum(stretch.high - stretch.low for stretch in pieces.stretches)
        flat = pieces.straight and spread and not math.isclose(sloped, spread.high - spread.low)
        rest = " It is flat, by the formula, where no slope is given." if flat else ""
        return f"The model has a {'line' if pieces.straight else 'curve'} in {name} that {listed(changes)}.{rest}"

    def interaction(self, effect: Effect) -> str:
        """Whether it depends on its partners. Empty where it has none, or an earlier paragraph has the same test."""
        quantity, outcome = effect.quantity, self.outcome
        if not quantity.partners or self._follows_its_partner(effect):
            return ""
        partners = listed(map(self._name, effect.partners), "or")
        claim = f"the association of {self._name(quantity)} with {outcome.subject}"
        if outcome.multiplies:
            claim += f", as {'an' if outcome.measure[0] in 'aeiou' else 'a'} {outcome.measure},"
        test, depends = effect.interaction_test, f"{claim} depends on {partners}"
        if (found := effect.interaction) is not None:
            return f"{self.evidence((test or found.value).p_value)} that {depends}. {self._interaction_estimate(found)}"
        if test is None:
            return f"The model lets {claim} depend on {partners}."
        return f"{self.verdict(test.p_value, test.df_residual)} {depends} (interaction {joint_clause(test)})."

    def _follows_its_partner(self, effect: Effect) -> bool:
        """Whether it and an earlier predictor interact only with each other."""
        order, partner = list(self.quantities), effect.partners[0]
        is_exclusive = len(effect.quantity.partners) == len(partner.partners) == 1
        return is_exclusive and order.index(partner.node) < min(order.index(effect.quantity.node), MOST_EXPLAINED)

    def _interaction_estimate(self, interaction: Interaction) -> str:
        """The estimate of an interaction that is one number, and what it is a difference or a ratio of."""
        outcome, moved, partner = self.outcome, interaction.own, interaction.partner
        name, per = self._name(moved.quantity), self._move(moved.quantity, moved.move, moved).per
        if is_condition(moved.quantity.node):
            own = f"the {outcome.measure} by {name}"
        elif self.names.is_yes_no(moved.quantity):
            own = f"the {outcome.measure} for {name}"
        elif moved.move == "between":
            own = f"the {outcome.measure} {per}"
        else:
            own = f"the {outcome.measure} for {name} ({per})"
        if partner.move == "between":
            first, second = (self.names.place([(partner.quantity, value)]) for value in (partner.start, partner.end))
            meaning = f"this is {own} {second}, {'divided by' if outcome.multiplies else 'minus'} that {first}"
        else:
            change = "is multiplied by that" if outcome.multiplies else "changes by that much"
            meaning = f"{self._move(partner.quantity, partner.move, partner).lead}, {own} {change}"
        size, low, high = outcome.signed(interaction.value)
        figures = f"{outcome.ci} {low} to {high}, {p_clause(interaction.value.p_value)}"
        return f"The interaction is {size} ({figures}): {meaning}."

    def _separation(self, quantity: Quantity, separation: Separation) -> str:
        told = list(separation_sentences(self.outcome, separation, self._name(quantity)))
        if separation.test is not None:
            name = f"{ratio_test_name(self.result)} test{held_theta(self.result)}"
            told.append(self._tested(quantity, separation.test, name))
        return " ".join(told)

    def _tested(self, quantity: Quantity, test: JointTest, name: str) -> str:
        claim = f"{self._differs(quantity)}{self.adjusted(quantity)}"
        return f"{self.verdict(test.p_value, test.df_residual)} {claim} ({name}, {joint_clause(test)})."

    # The comparisons themselves.

    def _within_groups(self, lead: str, effect: Effect, averages: Sequence[Estimate]) -> Document:
        """The comparisons at its partners' values; and where those may well be the same, the main effect."""
        test = effect.interaction_test
        if test is None or self._is_clear(test.p_value) or effect.averaged is None:
            return self._comparisons(lead, effect, effect.contrasts, averages)
        quantity, (contrasts, joint) = effect.quantity, (effect.averaged.contrasts, effect.averaged.test)
        over = f"Averaged over the levels of {listed(map(self._name, effect.partners))}"
        is_long = len(effect.contrasts) > _MOST_IDLE
        cells = () if is_long else self._comparisons(lead, effect, effect.contrasts, averages)
        lead = lead if is_long else ""
        if len(contrasts) == 1:
            sentence = lower_first(self._single(effect, contrasts[0]))
            return *cells, Paragraph(spaced(lead, f"{over}, {sentence}"))
        if joint is None:
            claim = f"What follows is {lower_first(over)}."
        else:
            verdict = lower_first(self.verdict(joint.p_value, joint.df_residual))
            claim = f"{over}, {verdict} {self._differs(quantity)} ({joint_clause(joint)})."
        main = replace(effect, contrasts=contrasts, unshown=0)
        return *cells, *self._comparisons(spaced(lead, claim), main, contrasts)

    def _against_baseline(self, lead: str, effect: Effect, averages: Sequence[Estimate]) -> Document:
        """The comparisons of a predictor that interacts with none."""
        quantity, contrasts, test = effect.quantity, effect.contrasts, effect.overall_test
        if quantity.shape != "factor" or not all(contrast.value.unclear for contrast in contrasts):
            return self._comparisons(lead, effect, contrasts, averages)
        baseline = self.names.level(quantity, 0)
        if test is not None and self._is_clear(test.p_value):
            lead += f" No one level differs clearly from {baseline}, so compare the others with each other too."
        elif len(contrasts) > _MOST_IDLE:
            lead += f" None of the other {len(contrasts)} levels differs clearly from {baseline}."
        if len(contrasts) > _MOST_IDLE:
            return (Paragraph(f"{lead} The table has each comparison's interval."),)
        return self._comparisons(lead, effect, contrasts, averages)

    def _comparisons(
        self, lead: str, effect: Effect, contrasts: Sequence[Contrast], averages: Sequence[Estimate] = ()
    ) -> Document:
        if not contrasts:
            return (Paragraph(lead),)
        clauses = [self._clause(effect, contrast) for contrast in contrasts]
        remarks = [self._remarks(contrast, averages[at] if averages else None) for at, contrast in enumerate(contrasts)]
        opening = self._opening(effect)
        all_directed = all(contrast.value.clear for contrast in contrasts)
        if len(clauses) <= _MOST_IN_A_SENTENCE and all_directed and not any(remarks) and not effect.unshown:
            return (Paragraph(spaced(lead, f"{opening} {listed(clauses)}.")),)
        items = [f"{clause}. {remark}".rstrip() for clause, remark in zip(clauses, remarks, strict=True)]
        if effect.unshown:
            items.append(f"{counted(effect.unshown, 'more comparison')} of this kind could be made.")
        return Paragraph(spaced(lead, f"{opening}:")), Bullets(tuple(items))

    def _opening(self, effect: Effect) -> str:
        """What the comparisons have in common, up to where they part: ``Compared with placebo, pain is``."""
        quantity = effect.quantity
        if effect.pieces.stretches:
            lead = f"Along {self._name(quantity)}"
        elif effect.one_move:
            lead = capitalised(self._move(quantity, effect.move, effect.contrasts[0]).lead)
        elif quantity.shape != "factor":
            lead = f"Between values of {self._name(quantity)}"
        elif self.result.fit.spec.difference:
            lead = f"On a switch from {self.names.level(quantity, 0)}, compared with no switch"
        else:
            name, baseline = self._name(quantity), self.names.level(quantity, 0)
            is_unnamed = quantity.partners and self._follows_its_partner(effect) and not baseline.startswith(name)
            lead = f"By {name}, and compared with {baseline}" if is_unnamed else f"Compared with {baseline}"
        adjustment_told = effect.overall_test is not None
        return f"{lead}{'' if adjustment_told else self.adjusted(quantity)}, {self.outcome.predicate}"

    def _clause(self, effect: Effect, contrast: Contrast) -> str:
        quantity, value = effect.quantity, contrast.value
        place, against = "", ""
        if (stretch := contrast.stretch) is not None:
            named = self.names.of(quantity.node)
            # The ends of the data need fewer digits than a corner that the formula names.
            low, high = (named.value(x, 10 if x in effect.pieces.corners else 4) for x in (stretch.low, stretch.high))
            place = f"per {step_text(named, contrast.step)} from {low} to {high}"
            if stretch.is_jump:
                above, below = ("after", "before") if named.is_date else ("above", "below")
                place = f"at {low}" if stretch.end == stretch.low else f"just {above} {low}"
                against = f"at {low}" if stretch.start == stretch.low else f"just {below} it"
        elif not effect.one_move and quantity.shape == "factor":
            place = f"for {self.names.level(quantity, contrast.end)}"
        elif not effect.one_move:
            place = f"at {self.names.value(quantity, contrast.end)}"
            against = f"at {self.names.value(quantity, contrast.start)}"
        held = self.names.place([_as_told(effect, *setting) for setting in contrast.at])
        if not (value.unclear or math.isnan(value.estimate)):
            if against:
                return self.outcome.difference(value, place, against=f"{against} {held}".rstrip())
            return self.outcome.difference(value, f"{place} {held}".strip())
        where = spaced(place, against and f"compared with {against.removeprefix('at ')}", held)
        if math.isnan(value.estimate):
            return f"not determined by these data {where}"
        return f"not clearly different {where} ({self.outcome.figures(value)})"

    def _remarks(self, contrast: Contrast, average: Estimate | None) -> str:
        value, remarks = contrast.value, []
        if math.isnan(value.estimate):
            return ""
        if math.isnan(value.std_error):
            remarks.append(_NO_INTERVAL)
        if average is not None and (contrast.stretch is None or contrast.stretch.is_jump):
            remarks.append(self._in_probability(value, average))
        if contrast.beyond:
            remarks.append(_EXTRAPOLATES)
        return spaced(*remarks)

    # Differences in probability.

    def _in_probability(self, value: Estimate, average: Estimate) -> str:
        """What a contrast comes to on average. It has a direction only where both intervals give one."""
        if not (value.std_error > 0 and average.std_error > 0):
            return ""
        points = in_points(self.outcome)
        if value.clear and average.clear:
            return f"On average, the probability is {points.difference(average, tested=False)}."
        size, low, high = points.signed(average)
        told = f"The average difference in probability is {size} ({points.ci} {low} to {high})"
        if value.clear != average.clear:
            return f"{told}; the two scales disagree on whether there is a difference."
        return f"{told}."

    def _overall_probability(self, quantity: Quantity, move: Move, contrast: Contrast) -> str:
        points = in_points(self.outcome)
        size, low, high = points.signed(contrast.value)
        lead = self._move(quantity, move, contrast).lead
        return (
            f"Over the whole sample, the average difference in probability {lead} is {size} "
            f"({points.ci} {low} to {high})."
        )

    # Small phrases.

    def _move(self, quantity: Quantity, move: Move, ends: Contrast | Moved) -> MoveWords:
        return move_words(self.names, quantity, move, ends.start, ends.end, self.result.fit.spec.difference)

    def _comparing(self, adjusted_for: list[str]) -> str | None:
        """What is compared with what, where that is more than adjusting for these predictors."""
        return said_instead(self.result, lambda feature: feature.comparing(adjusted_for))

    def adjusted(self, quantity: Quantity) -> str:
        """``, after adjusting for age``; empty where that is said once for all, or there is nothing to say."""
        if self.brief:
            return ""
        own = (quantity.node, *quantity.partners)
        others = [self._name(other) for node, other in self.quantities.items() if node not in own]
        if clause := self._comparing(others):
            return f", {clause}"
        return (
            f", after adjusting for {changes_in(self.result.fit, listed(others), 'the changes in')}" if others else ""
        )

    def _name(self, quantity: Quantity) -> str:
        return self.names.of(quantity.node).text

    def _differs(self, quantity: Quantity) -> str:
        name = self._name(quantity)
        if self.result.fit.spec.difference:
            return f"{self.outcome.differs} with changes in {name}"
        return f"{self.outcome.differs} {'by' if self.names.groups(quantity) else 'with'} {name}"


def _as_told(effect: Effect, partner: Quantity, value: float) -> tuple[Quantity, float]:
    """A partner's value, or the side of a condition that it stands for."""
    sides = effect.sides.get(partner.node)
    return (sides.factor, sides.values.index(value)) if sides else (partner, value)


def _log_rise(effect: Effect, contrast: Contrast) -> float:
    """How much a contrast adds to the natural logarithm of a logged predictor; 0 for any other."""
    node = effect.quantity.node
    if effect.move == "factor":
        return math.log(contrast.end)
    # The logarithm of a ratio of columns is a quantity of its own, moved in steps.
    if effect.move == "step" and isinstance(node, Call) and node.function != "log1p":
        return contrast.end * LOG_BASES.get(node.function, 0.0)
    return 0.0
