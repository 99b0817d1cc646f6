"""How to speak of the outcome. A class for each scale knows the words, so that nothing else asks which it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import ClassVar

from linewise.core.numbers import exact, level_percent, p_clause
from linewise.core.words import listed
from linewise.describe.effects.covariates import outcome_is_zero_one, quantities_of
from linewise.describe.effects.estimate import Estimate
from linewise.estimators.fit import Fit
from linewise.estimators.links import IDENTITY, LOG
from linewise.formula.syntax import Call, Name, label
from linewise.inference.prediction.scales import LOG_BASES, outcome_scale
from linewise.inference.result import Result
from linewise.narrative.phrases.grammar import spaced
from linewise.narrative.phrases.names import Named, Names, changes_in, one_is_yes, step_text
from linewise.narrative.phrases.rounding import rounded

# Past these ratios, "times as high" is easier to grasp than a percentage.
_LARGEST_PERCENT_OF_OUTCOME, _LARGEST_PERCENT_OF_RATIO = 3, 2


@dataclass(frozen=True)
class Outcome:
    """A measured outcome, whose differences are in its own units. Subclasses are the other scales.

    Attributes
    ----------
    subject : the subject of a sentence: ``weight``, ``the odds of death``
    modelled : what the formula's left side is, less any offset: ``the logarithm of weight``
    named : the column, with its unit
    adverb : how it differs: ``on average``
    growth : how much the outcome's natural logarithm rises per unit of the model's scale; 0 where that is not fixed
    event : a yes/no outcome's event
    measure : what a contrast is called: ``difference``, ``odds ratio``
    key : which way a labelled outcome's codes run, to follow its name on an axis: `` (1 = Yes, 2 = No)``
    is_probability : whether a link makes each fitted value a probability
    """

    fit: Fit
    subject: str
    named: Named
    adverb: str = ""
    growth: float = 0.0
    event: str = ""
    measure: str = "difference"
    modelled: str = ""
    key: str = ""

    is_probability: ClassVar[bool] = False
    # Whether contrasts are ratios, so that two of them are compared by dividing.
    multiplies: ClassVar[bool] = False
    plural: ClassVar[bool] = False

    @property
    def ci(self) -> str:
        """``95% CI``."""
        return f"{level_percent(self.fit.spec.level)} CI"

    @property
    def predicate(self) -> str:
        """``weight is on average``."""
        return spaced(self.subject, "are" if self.plural else "is", self.adverb)

    @property
    def differs(self) -> str:
        """``weight differs``."""
        return f"{self.subject} {'differ' if self.plural else 'differs'}"

    @property
    def axis(self) -> str:
        """The title of an axis of fitted values."""
        if self.fit.spec.difference:
            return f"Change in {self.named.with_unit(self.named.text)}{self.key}"
        return self.named.title + ("" if self.named.legend else self.key)

    @property
    def caveat(self) -> str:
        """What the words mean, where a reader could mistake them."""
        return "" if self.fit.exact else self.fit.vocabulary.caveat

    @property
    def at_zero(self) -> str:
        """What a linear predictor of zero amounts to, to follow "it forces"."""
        return f"{self.subject} to 0"

    def difference(self, value: Estimate, place: str = "", *, against: str = "", tested: bool = True) -> str:
        """A contrast whose direction is clear, or which has no interval: ``3.1 kg higher (95% CI 1.2 to 5.0, ...)``.

        ``place`` says where it holds, ``against`` what it is compared with, and ``tested`` adds its p-value.
        """
        size, interval = ("the same", "") if value.estimate == value.std_error == 0 else self._directed(value)
        if against:
            against = f"{'than' if size.endswith(('higher', 'lower')) else 'as'} {against}"
        text = spaced(size, place, against)
        if not value.std_error > 0:
            return text
        return f"{text} ({interval}, {p_clause(value.p_value)})" if tested else f"{text} ({interval})"

    def figures(self, value: Estimate, per: str = "") -> str:
        """A contrast with no direction claimed: ``difference -1.2 kg per year, 95% CI -5.0 to 2.6, p = 0.530``."""
        size, low, high = self.signed(value)
        estimate = f"{self.measure} {size} {per}".rstrip()
        return f"{estimate}, {self.ci} {low} to {high}, {p_clause(value.p_value)}"

    def signed(self, value: Estimate) -> tuple[str, str, str]:
        """A contrast and its limits as plain figures."""
        size, low, high = rounded(value)
        return self.named.difference(size), low, high

    def fitted(self, value: Estimate) -> str:
        """A value of the linear predictor on the outcome's scale: ``weight is on average 70 kg (95% CI ...)``."""
        claim, low, high = self._fitted(value)
        return f"{claim} ({self.ci} {low} to {high})" if value.std_error > 0 else claim

    def deviation(self, text: str) -> str:
        """A standard deviation on the model's scale, with its unit."""
        return self.named.difference(text)

    def _directed(self, value: Estimate) -> tuple[str, str]:
        return self._higher_or_lower(value, self.named)

    def _higher_or_lower(self, value: Estimate, named: Named, mark: str = "") -> tuple[str, str]:
        """A difference's size and side, and its interval. ``mark`` follows every number."""
        size, low, high = (text.removeprefix("-") + mark for text in rounded(value))
        if value.estimate < 0:
            return f"{named.difference(size)} lower", f"{self.ci} {high} to {low} lower"
        return f"{named.difference(size)} higher", f"{self.ci} {low} to {high}"

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        size, low, high = rounded(value)
        return f"{self.predicate} {self.named.amount(size)}", low, high


class DateOutcome(Outcome):
    """A date, whose differences are in days."""

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        dates = replace(self.named, is_date=True)
        days = (value.estimate, value.ci_low, value.ci_high)
        date, low, high = (dates.value(round(day)) if math.isfinite(day) else "" for day in days)
        return f"{self.predicate} {date}", low, high


class LinearProbability(Outcome):
    """A 0/1 outcome fitted by a line, whose differences are in percentage points."""

    def signed(self, value: Estimate) -> tuple[str, str, str]:
        size, low, high = rounded(value.times(100))
        return _PERCENTAGE.difference(size), low, high

    def _directed(self, value: Estimate) -> tuple[str, str]:
        return self._higher_or_lower(value.times(100), _PERCENTAGE)

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        size, low, high = rounded(value.times(100))
        return f"{self.predicate} {size}%", f"{low}%", f"{high}%"


class LoggedOutcome(Outcome):
    """An outcome whose logarithm was fitted, so that differences are percentages."""

    multiplies = True

    @property
    def axis(self) -> str:
        return self.named.title

    @property
    def caveat(self) -> str:
        if self.fit.exact or self.fit.vocabulary.centre != "mean":
            return super().caveat
        return (
            f'The outcome is logged, so "typically" refers to the geometric mean of {self.subject}, not to its '
            "ordinary mean."
        )

    @property
    def at_zero(self) -> str:
        return f"{label(self.fit.design.formula.outcome)} to 0"

    def deviation(self, text: str) -> str:
        base = "" if self.growth == 1 else f"base-{math.exp(self.growth):.0f} "
        return f"{text} on the {base}log scale"

    def figures(self, value: Estimate, per: str = "") -> str:
        percentage = self._percentage(value)
        if percentage is None:
            return super().figures(value, per)
        size, low, high = rounded(percentage)
        estimate = f"difference {size}% {per}".rstrip()
        return f"{estimate}, {self.ci} {low}% to {high}%, {p_clause(value.p_value)}"

    def signed(self, value: Estimate) -> tuple[str, str, str]:
        return rounded(value.times(self.growth).ratio(), ratio=True)

    def _percentage(self, value: Estimate) -> Estimate | None:
        logs = value.times(self.growth)
        small = max(logs.estimate, logs.ci_high) < math.log(_LARGEST_PERCENT_OF_OUTCOME)
        return logs.ratio(less=1).times(100) if small else None

    def _directed(self, value: Estimate) -> tuple[str, str]:
        if percentage := self._percentage(value):
            return self._higher_or_lower(percentage, Named(""), "%")
        size, low, high = self.signed(value)
        return f"{size} times as high", f"{self.ci} {low} to {high}"

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        return super()._fitted(value.times(self.growth).ratio())


class RatioOutcome(Outcome):
    """An outcome whose coefficients are the logarithms of ratios."""

    multiplies = True

    def signed(self, value: Estimate) -> tuple[str, str, str]:
        return rounded(value.ratio(), ratio=True)

    def _directed(self, value: Estimate) -> tuple[str, str]:
        size, low, high = self.signed(value)
        interval = f"{self.ci} {low} to {high}"
        # The percentage comes from the ratio as it is printed, if it is, so that the two agree.
        ratio = Decimal(size.replace(",", "") if value.std_error > 0 else value.ratio().estimate)
        if not Decimal("0.01") <= ratio < _LARGEST_PERCENT_OF_RATIO:
            return f"{size} times as high", f"{self.measure}; {interval}"
        percentage = Context(prec=2, rounding=ROUND_HALF_UP).scaleb(abs(ratio - 1), 2)
        change = f"{percentage:f}% {'lower' if value.estimate < 0 else 'higher'}"
        return change, f"{self.measure} {size}, {interval}"


@dataclass(frozen=True)
class Rate(RatioOutcome):
    """A count. ``exposure`` is what it is counted per, where the offset is a logarithm: ``per year of follow-up``."""

    exposure: str = ""

    @property
    def axis(self) -> str:
        if self.exposure:
            return f"{self.named.label} {self.exposure}"
        return self.named.title + self._offset_clause

    @property
    def at_zero(self) -> str:
        return f"{self.subject} to 1"

    @property
    def _offset_clause(self) -> str:
        return " at an offset of 0" if self.fit.design.formula.offsets and not self.exposure else ""

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        size, low, high = rounded(value.ratio())
        return f"{self.subject}{self._offset_clause} is {size}", low, high


class Probability(Outcome):
    """A yes/no outcome under a link whose coefficients are no ratios, and so give only a direction."""

    is_probability = True

    @property
    def axis(self) -> str:
        return f"Probability of {self.event}"

    @property
    def at_zero(self) -> str:
        at_zero = Estimate(0, 0, 0, 0, 0, 0).through(self.fit.link)
        return f"the probability to {100 * at_zero.estimate:.0f}%"

    def signed(self, value: Estimate) -> tuple[str, str, str]:
        return rounded(value)

    def _directed(self, value: Estimate) -> tuple[str, str]:
        size, low, high = rounded(value)
        return "lower" if value.estimate < 0 else "higher", f"{self.measure} {size}, {self.ci} {low} to {high}"

    def _fitted(self, value: Estimate) -> tuple[str, str, str]:
        size, low, high = rounded(value.through(self.fit.link).times(100))
        offset = " at an offset of 0" if self.fit.design.formula.offsets else ""
        return f"the probability of {self.event}{offset} is {size}%", f"{low}%", f"{high}%"


class Risk(RatioOutcome, Probability):
    """A yes/no outcome under a log link, whose coefficients give ratios of probabilities."""


class Odds(RatioOutcome, Probability):
    """A yes/no outcome under the logit link."""

    plural = True

    @property
    def caveat(self) -> str:
        if not self.fit.design.plan.terms:
            return ""
        return (
            "An odds ratio lies further from 1 than the ratio of the probabilities, and is close to it only where "
            "the event is rare. If the rows were chosen by their outcome, as in a case-control study, the odds ratios "
            "hold but the probabilities do not."
        )


_PERCENTAGE = Named("", "%")


def in_points(outcome: Outcome) -> Outcome:
    """The wording for differences in the probability of a yes/no outcome."""
    return LinearProbability(outcome.fit, "the probability", outcome.named)


def ratio_name(result: Result) -> str | None:
    """What the exponential of a coefficient is called. A log link on a yes/no outcome gives a risk ratio."""
    fit = result.fit
    if fit.link is LOG and (fit.outcome == "yes_no" or outcome_is_zero_one(result)):
        return "risk ratio"
    return fit.link.ratio


def code_sentences(result: Result, names: Names) -> Iterator[str]:
    """Which way each labelled column runs that is used as a number, unless it is plainly 0 for no and 1 for yes."""
    for name, spread in result.domain.spreads.items():
        node = Name(name)
        # Both values of a predictor are named where it is told.
        is_told = spread.two_valued and node in quantities_of(result)
        if names.hides_codes(node) and not (is_told or one_is_yes(names.value_labels(node))):
            low, high = names.number(node, spread.low), names.number(node, spread.high)
            yield f"The codes of {names.of(node).text} are used as numbers, from {low} to {high}."


def outcome_of(result: Result, names: Names) -> Outcome:
    """The wording that suits a fit."""
    node = result.fit.design.formula.outcome
    labels, key = names.value_labels(node), ""
    if names.hides_codes(node) and not one_is_yes(labels):
        key = f" ({', '.join(f'{exact(code)} = {labels[code]}' for code in sorted({min(labels), max(labels)}))})"
    return replace(_scale_of(result, names), modelled=_modelled(result.fit, names.of(node)), key=key)


def _scale_of(result: Result, names: Names) -> Outcome:
    fit, ratio = result.fit, ratio_name(result)
    named, event = names.of(fit.design.formula.outcome), names.event
    if ratio == "risk ratio":
        return Risk(fit, f"the risk of {event}", named, growth=1.0, event=event, measure=ratio)
    if fit.outcome == "yes_no":
        if ratio == "odds ratio":
            return Odds(fit, f"the odds of {event}", named, event=event, measure=ratio)
        return Probability(
            fit, f"the probability of {event}", named, event=event, measure=f"{fit.link.scale} difference"
        )
    if ratio is not None:
        return _rate(fit, names, ratio)
    if fit.link is IDENTITY and fit.vocabulary.centre == "mean" and not named.unit and outcome_is_zero_one(result):
        return LinearProbability(fit, f"the probability of {event}", named)
    return _measured(fit, names)


def _rate(fit: Fit, names: Names, ratio: str) -> Rate:
    formula = fit.design.formula
    named = names.of(formula.outcome)
    exposure = ""
    match formula.offsets:
        case (Call("log", inner),):
            exposure = f"per {step_text(names.of(inner), 1)} of {names.of(inner).text}"
    subject = f"the rate of {named.text} {exposure}".rstrip() if formula.offsets else f"the mean of {named.text}"
    return Rate(fit, subject, named, growth=1.0, measure=ratio, exposure=exposure)


def _measured(fit: Fit, names: Names) -> Outcome:
    formula, words = fit.design.formula, fit.vocabulary
    node, named = formula.outcome, names.of(formula.outcome)
    adverb = "exactly" if fit.exact else words.adverb
    growth = LOG_BASES.get(node.function, 0.0) if isinstance(node, Call) and not formula.offsets else 0.0
    if growth and isinstance(node, Call) and not fit.spec.difference:
        scale = outcome_scale(fit)
        named = names.of(node.inner) if scale is None else names.columns[scale.column]
        if constant := (float(node.function == "log1p") if scale is None else scale.constant):
            named = Named(f"{named.text} + {exact(constant)}")
        # The mean of the logarithms is not that of the outcome.
        adverb = "typically" if adverb == "on average" else adverb
        return LoggedOutcome(fit, words.subject.format(named.text), named, adverb, growth, measure="ratio")
    # A higher code may mean less, as where 1 is "Yes" and 2 is "No".
    measured = replace(named, in_sentence=f"the code of {named.text}") if names.hides_codes(node) else named
    subject = words.subject.format(_modelled(fit, measured))
    if named.is_date:
        kind = Outcome if fit.spec.difference else DateOutcome
        return kind(fit, subject, replace(named, unit="days", is_date=False), adverb)
    return Outcome(fit, subject, named, adverb, growth)


def _modelled(fit: Fit, named: Named) -> str:
    formula = fit.design.formula
    if not formula.offsets:
        return changes_in(fit, named.text)
    # "The logarithm of y less x" could be that of the difference.
    whole = named.text if isinstance(formula.outcome, Name) else named.label
    return changes_in(fit, f"{whole} less {listed(map(label, formula.offsets))}")
