"""How to say that the outcome differs: in its units, in percent, or as a ratio of odds or of rates."""

import math
from dataclasses import dataclass
from typing import Literal

from linewise.core.numbers import exact, level_percent, p_clause, to_precision
from linewise.core.words import listed
from linewise.describe.effects import Estimate
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Call, label
from linewise.inference.prediction.scales import outcome_scale
from linewise.narrative.naming import Named, Names, changes_in

# Past this ratio, "times as high" is easier to grasp than a percentage.
_LARGEST_PERCENT_RATIO = 3.0


def rounded(value: Estimate, ratio: bool = False) -> tuple[str, str, str]:
    """An estimate and its limits, to the digits that its precision supports.

    A ratio's limit is never rounded to 1, which would hide the side that it lies on.
    """
    error = None if math.isnan(value.std_error) else value.std_error

    def limit(x: float) -> str:
        texts = (to_precision(x, error, least) for least in range(3, 16))
        return next((text for text in texts if text.rstrip("0") != "1."), "1") if ratio else to_precision(x, error)

    return to_precision(value.estimate, error, 3 if ratio else 1), limit(value.ci_low), limit(value.ci_high)


@dataclass(frozen=True)
class Outcome:
    """The outcome as the subject of a sentence.

    Attributes
    ----------
    subject : ``weight``, ``the odds of died = yes``
    growth : for a logged outcome, the natural logarithm of the base
    event : a yes/no outcome's event
    per_exposure : whether a rate is per unit of what the offset is the logarithm of
    """

    kind: Literal["units", "percent", "odds", "rate"]
    subject: str
    named: Named
    level: float
    adverb: str = ""
    growth: float = 1.0
    event: str = ""
    per_exposure: bool = False

    @property
    def verb(self) -> str:
        """``is`` or ``are``."""
        return "are" if self.kind == "odds" else "is"

    @property
    def ci(self) -> str:
        """``95% CI``."""
        return f"{level_percent(self.level)} CI"

    @property
    def ratio_name(self) -> str:
        """What the exponential of a difference is called."""
        return {"odds": "odds ratio", "rate": "rate ratio"}.get(self.kind, "ratio")

    def statement(self, value: Estimate) -> str:
        """``weight is on average 3.1 kg higher (95% CI 1.2 to 5.0, p = 0.002)``."""
        return " ".join(filter(None, (self.subject, self.verb, self.adverb, self.difference(value))))

    def difference(self, value: Estimate, place: str = "") -> str:
        """A difference whose direction is clear, or which has no interval; ``place`` says where it holds."""
        shown, unit = self._shown(value)
        if value.estimate == value.std_error == 0:
            text, limits = "the same", ""
        elif unit == "times":
            size, low, high = rounded(shown, ratio=True)
            text, limits = f"{size} times as high", f"{self.ci} {low} to {high}"
            limits = limits if self.kind == "percent" else f"{self.ratio_name}; {limits}"
        else:
            size, low, high = (text.removeprefix("-") for text in rounded(shown))
            text = f"{self._amount(size, unit)} {'lower' if shown.estimate < 0 else 'higher'}"
            limits = f"{low}{unit} to {high}{unit}" if shown.estimate > 0 else f"{high}{unit} to {low}{unit} lower"
            limits = f"{self.ci} {limits}"
        text = f"{text} {place}".rstrip()
        return f"{text} ({limits}, {p_clause(value.p_value)})" if value.std_error > 0 else text

    def left_open(self, value: Estimate) -> str:
        """For an interval that covers no difference: ``from 1.2 kg lower to 5.0 kg higher (...)``."""
        shown, unit = self._shown(value)
        size, low, high = rounded(shown, ratio=unit == "times")
        if unit == "times":
            span, estimate = f"{low} to {high} times as high", f"{self.ratio_name} {size}"
        else:
            span = f"{self._amount(low.removeprefix('-'), unit)} lower to {self._amount(high, unit)} higher"
            estimate = f"estimate {size}{unit}"
        return f"anything from {span} ({self.ci}; {estimate}, {p_clause(value.p_value)})"

    def _shown(self, value: Estimate) -> tuple[Estimate, str]:
        if self.kind == "units":
            return value, ""
        logs = value.times(self.growth)
        if self.kind == "percent" and max(logs.estimate, logs.ci_high) < math.log(_LARGEST_PERCENT_RATIO):
            return logs.ratio(less=1).times(100), "%"
        return logs.ratio(), "times"

    def _amount(self, text: str, unit: str) -> str:
        return text + unit if unit else self.named.difference(text)


def outcome_of(fit: Fit, names: Names) -> Outcome:
    """The wording that suits a fit."""
    formula, spec = fit.design.formula, fit.spec
    named, scale = names.of(formula.outcome), outcome_scale(fit)
    if fit.outcome == "yes_no":
        labels = fit.design.outcome_labels
        event = (
            f"{named.label} = {labels[1] if labels else 1}"
            if labels or fit.design.weight_kind != "trials"
            else f"an event ({named.label})"
        )
        return Outcome("odds", f"the odds of {event}", named, spec.level, event=event)
    if fit.outcome == "count":
        subject = f"the rate of {named.label}" if formula.offsets else f"the mean of {named.label}"
        match formula.offsets:
            case (Call("log", exposure),):
                unit = names.of(exposure)
                subject += f" per {unit.amount('1', 'unit').removeprefix('1 ')} of {unit.label}"
                return Outcome("rate", subject, named, spec.level, per_exposure=True)
        return Outcome("rate", subject, named, spec.level)
    words = fit.vocabulary
    adverb = "exactly" if fit.exact else words.adverb
    if scale is not None and scale.growth and not formula.offsets:
        named = names.columns[scale.column]
        named = Named(f"{named.label} + {exact(scale.constant)}") if scale.constant else named
        # The mean of the logarithms is not that of the outcome.
        adverb = "typically" if adverb == "on average" else adverb
        return Outcome("percent", words.subject.format(named.label), named, spec.level, adverb, scale.growth)
    subject = f"{named.label} less {listed(map(label, formula.offsets))}" if formula.offsets else named.label
    named = Named(named.label, "days") if named.is_date else named
    return Outcome("units", words.subject.format(changes_in(fit, subject)), named, spec.level, adverb)
