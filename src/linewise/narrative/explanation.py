"""The whole explanation: whether to trust the model, what it says, and how far that reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Callout, Document, Paragraph
from linewise.core.numbers import number, p_clause, percent
from linewise.core.words import counted, listed
from linewise.describe.effects import Effect, Estimate, effect_of
from linewise.describe.origin import origin_of
from linewise.describe.probabilities import probability_differences
from linewise.describe.quantities import quantities_of
from linewise.describe.steps import checked_steps
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.narrative.findings.finding import Finding
from linewise.narrative.intercept import intercept_notice, no_intercept_sentence
from linewise.narrative.naming import Names
from linewise.narrative.outcome import outcome_of
from linewise.narrative.slopes import Wording
from linewise.narrative.weights import size_phrase

MOST_EXPLAINED = 40
# From this many comparisons on, a chance finding among them is likely enough to be worth a warning.
_MANY_COMPARISONS = 6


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

    def answer(self, dialect: Dialect) -> Document:
        """What the model says."""
        doubted = any(finding.verdict == "problem" for finding in self.findings or ())
        doubt = "What follows takes the model as it stands, so it may mislead until that is dealt with."
        closing = (self.fit, self.intercept.spell(dialect), " ".join(self.caveats))
        opening = [Paragraph(doubt)] if doubted else []
        return *opening, *self.effects, *map(Paragraph, filter(None, closing)), *self._questions(dialect, leading=False)


def explain(result: Result, findings: Sequence[Finding] | None, per: Any = None) -> Explained:
    """Put a result into words. ``per`` maps predictors to the steps that their slopes are given for."""
    fit, quantities = result.fit, quantities_of(result)
    steps, names = checked_steps(per, quantities), Names(fit)
    wording = Wording(result, names, outcome_of(fit, names), list(quantities.values()))
    chosen = [q for at, q in enumerate(quantities.values()) if at < MOST_EXPLAINED or q.node in steps]
    effects = [effect_of(result, quantity, quantities, steps.get(quantity.node)) for quantity in chosen]
    chances: list[list[Estimate]] = [[] for _ in effects]
    averaged, outcome_kind = 0, wording.outcome.kind
    if outcome_kind == "odds" and fit.dataset is not None:
        chances, averaged = probability_differences(result, effects)
    told = [element for pair in zip(effects, chances, strict=True) for element in wording.effect(*pair)]
    if wording.brief:
        told = [
            Paragraph(f"Each result holds after adjusting for the other {len(quantities) - 1:,} predictors."),
            *told,
        ]
    if len(chosen) < len(quantities):
        told.append(Paragraph(f"The table has {counted(len(quantities) - len(chosen), 'more predictor')}."))
    if fit.design.formula.intercept:
        intercept = intercept_notice(fit, names, wording.outcome, origin_of(result, quantities))
    else:
        intercept = Notice(no_intercept_sentence(fit, wording.outcome))
    caveats = tuple(_caveats(wording, effects, averaged))
    fitted = " ".join(_fit(wording, summarise(result)))
    cautions = (*(notice for notice in fit.notices if notice.assumption), *result.covariance.notices)
    caveats += (*_dependence(result, findings), *_unjudged(result, findings))
    return Explained(findings, cautions, tuple(told), intercept, fitted, caveats)


def _fit(wording: Wording, stats: Stats) -> Iterator[str]:
    fit = wording.result.fit
    named = wording.names.of(fit.design.formula.outcome)
    subject = wording.outcome.subject if wording.outcome.kind == "units" else named.label
    rows = size_phrase(fit, "change" if fit.spec.difference else "row")
    dropped = f" ({stats.n_dropped:,} more had a missing value)" if stats.n_dropped else ""
    if fit.exact:
        yield (
            f"In all {rows}{dropped}, {subject} follows from the predictors exactly, to within rounding. That is a "
            "deterministic relation, not a statistical one, so there are no intervals or tests."
        )
        return
    if stats.r_squared is not None and stats.df_model:
        about = "" if fit.design.formula.intercept else " about zero, which cannot be compared with the usual R²"
        weighted = "weighted " if fit.spec.weights else ""
        yield (
            f"Over {rows}{dropped}, the model accounts for {percent(stats.r_squared)} of the {weighted}variation in "
            f"{subject}{about}."
        )
    else:
        yield f"The model is fitted to {rows}{dropped}."
    if stats.sigma:
        size = number(stats.sigma, 3)
        size = wording.outcome.named.difference(size) if wording.outcome.kind == "units" else size
        who = (
            "Rows with a weight of 1"
            if fit.design.weight_kind == "precision"
            else "Single changes"
            if fit.spec.difference
            else "Single rows"
        )
        scale = f" in {subject}" if wording.outcome.kind == "percent" else ""
        yield f"{who} scatter about the fit with a {fit.vocabulary.spread} of {size}{scale}."
    p = stats.lr_p if fit.deviance is not None and wording.result.model_based else stats.f_p
    if min(len(wording.quantities), stats.df_model) > 1 and fit.design.formula.intercept and p is not None:
        evidence = "evidence" if p <= 1 - fit.spec.level else "no clear evidence"
        yield f"There is {evidence} that the predictors together do better than none ({p_clause(p)})."


def _caveats(wording: Wording, effects: Sequence[Effect], averaged: int) -> Iterator[str]:
    fit, outcome = wording.result.fit, wording.outcome
    if outcome.kind == "percent" and outcome.adverb == "typically":
        centre = f"a {fit.vocabulary.centre} of the logarithms"
        centre = f"the geometric mean of {outcome.subject}" if fit.vocabulary.centre == "mean" else centre
        yield f'The outcome is logged, so "typically" refers to {centre}, not to its ordinary mean.'
    elif fit.vocabulary.caveat and not fit.exact:
        yield fit.vocabulary.caveat
    if outcome.kind == "odds" and effects:
        yield (
            "Odds are a probability divided by one minus itself. An odds ratio lies further from 1 than the ratio of "
            "the probabilities, and is close to it only where the event is rare."
        )
    if fit.spec.where:
        rules = listed(f"{name} is {listed(values, 'or')}" for name, values in fit.spec.where.items())
        yield f"All of this describes only the rows where {rules}."
    if fit.spec.exclude:
        yield f"The fit leaves out {counted(len(fit.spec.exclude), 'row')}."
    if 0 < averaged < fit.row_count:
        yield f"Differences in probability are averaged over a sample of {averaged:,} rows."
    if fit.spec.weights and outcome.kind != "odds":
        yield f"Rows count in proportion to their weight, {fit.spec.weights}."
    if wording.result.covariance.kind != "classical" and not fit.exact:
        yield f"Intervals and p-values allow for {_allowance(wording.result)}."
    if (count := sum(len(effect.contrasts) for effect in effects)) >= _MANY_COMPARISONS and not fit.exact:
        yield f"The {count} intervals are not adjusted for their number, so some may show a difference by chance."
    if effects and not fit.exact:
        yield f"These are associations: the fit alone does not show that {_causes(wording)} the differences."


def _dependence(result: Result, findings: Sequence[Finding] | None) -> Iterator[str]:
    """What the intervals assume about related rows, unless a problem or a question has said more."""
    finding = next((finding for finding in findings or () if finding.name == "independence"), None)
    if result.fit.exact or (finding and (finding.verdict == "problem" or finding.question)):
        return
    if finding and finding.verdict == "minor":
        yield finding.message
    elif cluster := result.fit.spec.cluster:
        yield f"The intervals assume that rows with a different {cluster} are independent."
    elif result.covariance.kind != "hac":
        yield "The intervals assume independent rows, and no check can see groups that the table does not record."


def _unjudged(result: Result, findings: Sequence[Finding] | None) -> Iterator[str]:
    unknown = [
        finding.title.lower() for finding in findings or () if finding.verdict == "unknown" and not finding.question
    ]
    if unknown and not result.fit.exact:
        yield f"The checks could not judge {listed(unknown, 'or')}."


def _causes(wording: Wording) -> str:
    names = [wording.names.of(quantity.node).label for quantity in wording.quantities]
    return f"{listed(names, 'or') if len(names) < 3 else 'any predictor'} causes"


def _allowance(result: Result) -> str:
    if result.covariance.clusters:
        return f"related rows within each {result.fit.spec.cluster} ({counted(result.covariance.clusters, 'cluster')})"
    if result.covariance.kind == "hac":
        return "unequal variance, and for correlation between neighbouring rows"
    return "unequal variance" if result.fit.has_dispersion else "a variance other than the model's own"
