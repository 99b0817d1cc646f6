"""The whole explanation: whether to trust the model, what it says, and how far that reaches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Callout, Document, Element, Paragraph
from linewise.core.words import counted, listed
from linewise.describe.effects.contrasts import effect_of
from linewise.describe.effects.covariates import quantities_of
from linewise.describe.effects.increments import checked_steps
from linewise.describe.effects.intercept import origin_of
from linewise.describe.effects.marginal_effects import ProbabilityDifferences, probability_differences
from linewise.formula.syntax import Node
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import features_of, said
from linewise.narrative.findings.finding import Finding
from linewise.narrative.interpretation.caveats import caveat_sentences
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.interpretation.goodness_of_fit import goodness_sentences
from linewise.narrative.interpretation.intercept import intercept_notice, no_intercept_sentence
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import outcome_of

MOST_EXPLAINED = 40


@dataclass(frozen=True)
class Explained:
    """The parts of an explanation. ``findings`` is None for a model that has no rows to check."""

    findings: Sequence[Finding] | None
    cautions: tuple[Notice, ...]
    effects: Document
    intercept: Notice
    fit: str
    caveats: tuple[str, ...]

    def warnings(self, dialect: Dialect) -> Document:
        """The checks' problems and open questions, and doubts about the reading or the errors, which come first."""
        cautions = tuple(Callout("minor", "Caution.", notice.spell(dialect)) for notice in self.cautions)
        if self.findings is None:
            return Paragraph("A saved model holds no rows, so its assumptions were not checked here."), *cautions
        problems = (
            Callout("problem", f"Problem with {finding.title.lower()}.", finding.spell(dialect))
            for finding in self.findings
            if finding.verdict == "problem"
        )
        return *problems, *self._questions(dialect, leading=True), *cautions

    def _questions(self, dialect: Dialect, leading: bool) -> Document:
        """An omitted column would ask something else of the data, so it follows the answer. Other doubts lead it."""
        asked = (f for f in self.findings or () if f.question and leading == (f.name != "omitted_column"))
        return tuple(Callout("unknown", "Open question.", finding.spell(dialect)) for finding in asked)

    def results(self) -> Document:
        """What the model says of each predictor, and how well it fits."""
        told = (*self.effects, Paragraph(self.fit))
        if any(finding.verdict == "problem" for finding in self.findings or ()):
            doubt = "What follows takes the model as it stands, so it may mislead until that is dealt with."
            return Paragraph(doubt), *told
        return told

    def remarks(self, dialect: Dialect) -> Document:
        """The intercept, how to take the results, and whether to adjust for another column."""
        texts = (self.intercept.spell(dialect), " ".join(self.caveats))
        return *(Paragraph(text) for text in texts if text), *self._questions(dialect, leading=False)

    def answer(self, dialect: Dialect) -> Document:
        """The results and the remarks."""
        return *self.results(), *self.remarks(dialect)


def explain(result: Result, findings: Sequence[Finding] | None, per: Any = None) -> Explained:
    """Put a result into words. ``per`` maps predictors to the steps that their slopes are given for."""
    fit, quantities = result.fit, quantities_of(result)
    steps, names = checked_steps(per, quantities), Names(fit)
    wording = Wording(result, names, outcome_of(result, names), quantities)
    cautions = (*(notice for notice in fit.notices if notice.assumption), *result.covariance.notices)
    problems = " ".join(finding.message for finding in findings or () if finding.verdict == "problem")
    cautions = tuple(notice for notice in cautions if notice.text not in problems)
    make: Callable[[], Explained] = partial(_usual, wording, steps, findings)
    for feature in features_of(result):
        make = partial(feature.explained, wording, steps, make)
    return replace(make(), findings=findings, cautions=cautions)


def _usual(wording: Wording, steps: Mapping[Node, float], findings: Sequence[Finding] | None) -> Explained:
    result, quantities, names = wording.result, wording.quantities, wording.names
    fit, features = result.fit, features_of(result)
    chosen = [q for at, q in enumerate(quantities.values()) if at < MOST_EXPLAINED or q.node in steps]
    effects = [effect_of(result, quantity, quantities, steps) for quantity in chosen]
    probabilities, averaged = [ProbabilityDifferences() for _ in effects], 0
    if wording.outcome.is_probability and fit.dataset is not None:
        probabilities, averaged = probability_differences(result, effects, quantities)
    told: list[Element] = []
    for effect, own in zip(effects, probabilities, strict=True):
        special = (feature.effect(wording, effect.quantity, steps.get(effect.quantity.node)) for feature in features)
        told += next((own_text for own_text in special if own_text), ()) or wording.effect(effect, own)
    if wording.brief:
        clause = wording.comparing(["the other predictors"])
        lead = f"comes from {clause}" if clause else "holds after adjusting for the other predictors"
        told.insert(0, Paragraph(f"Each result {lead}."))
    if len(chosen) < len(quantities):
        told.append(Paragraph(f"The table has {counted(len(quantities) - len(chosen), 'more predictor')}."))
    if text := "".join(feature.intercept() for feature in features):
        intercept = Notice(text)
    elif fit.has_intercept:
        intercept = intercept_notice(fit, names, wording.outcome, origin_of(result, quantities))
    else:
        intercept = Notice(no_intercept_sentence(fit, wording.outcome))
    caveats = (
        *caveat_sentences(wording, effects, averaged),
        *_dependence(result, findings),
        *_unjudged(result, findings),
    )
    fitted = " ".join(goodness_sentences(wording, summarise(result)))
    return Explained(findings, (), tuple(told), intercept, fitted, caveats)


def _dependence(result: Result, findings: Sequence[Finding] | None) -> Iterator[str]:
    """What the intervals assume about related rows, unless a problem or a question has said more."""
    finding = next((finding for finding in findings or () if finding.name == "independence"), None)
    if result.fit.exact or (finding and (finding.verdict == "problem" or finding.question)):
        return
    if finding and finding.verdict == "minor":
        yield finding.message
    elif clusters := result.fit.spec.clusters:
        yield f"The intervals assume that rows with a different {' and a different '.join(clusters)} are independent."
    elif result.covariance.kind != "hac" and not any(said(result, lambda feature: feature.allowance())):
        yield "The intervals assume independent rows, and no check can see groups that the table does not record."


def _unjudged(result: Result, findings: Sequence[Finding] | None) -> Iterator[str]:
    unknown = [
        finding.title.lower() for finding in findings or () if finding.verdict == "unknown" and not finding.question
    ]
    if unknown and not result.fit.exact:
        yield f"The checks could not judge {listed(unknown, 'or')}."
