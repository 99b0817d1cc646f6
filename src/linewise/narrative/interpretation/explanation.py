"""The whole explanation: whether to trust the model, what it says, and how far that reaches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Callout, Document, Paragraph
from linewise.describe.effects.covariates import quantities_of
from linewise.describe.effects.increments import checked_steps
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import said_instead
from linewise.narrative.findings.finding import Finding
from linewise.narrative.interpretation.caveats import caveat_sentences
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.interpretation.goodness_of_fit import goodness_sentences
from linewise.narrative.interpretation.intercept import intercept_notice
from linewise.narrative.interpretation.stored_products import stored_product_notice
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import outcome_of


@dataclass(frozen=True)
class ExplanationParts:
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
        """The open questions that stand before the answer, or else the one on an omitted column, which follows it."""
        open_ones = (finding for finding in self.findings or () if finding.question and finding.verdict != "problem")
        asked = (finding for finding in open_ones if leading == (finding.name != "omitted_column"))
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


def explain(result: Result, findings: Sequence[Finding] | None, per: Any = None) -> ExplanationParts:
    """Put a result into words. ``per`` maps predictors to the steps that their slopes are given for."""
    names, quantities = Names(result.fit), quantities_of(result)
    wording = Wording(result, names, outcome_of(result, names), quantities, checked_steps(per, quantities))
    cautions = (*(notice for notice in result.fit.notices if notice.assumption), *result.covariance.notices)
    cautions += tuple(filter(None, [stored_product_notice(result.fit)]))
    problems = " ".join(finding.message for finding in findings or () if finding.verdict == "problem")
    intercept = said_instead(result, lambda feature: feature.intercept())
    return ExplanationParts(
        findings,
        cautions=tuple(notice for notice in cautions if notice.text not in problems),
        effects=said_instead(result, lambda feature: feature.answer(wording)) or tuple(wording.paragraphs()),
        intercept=intercept_notice(wording) if intercept is None else Notice(intercept),
        fit=" ".join(goodness_sentences(wording, summarise(result))),
        caveats=tuple(filter(None, caveat_sentences(wording, findings or ()))),
    )
