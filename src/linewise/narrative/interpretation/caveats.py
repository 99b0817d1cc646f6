"""What a reader must know to take the sentences of an explanation rightly."""

from collections.abc import Iterator, Sequence

from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.design.selection import selection_words
from linewise.formula.syntax import Name, columns_in
from linewise.formula.tokens import lag_of
from linewise.inference.result import Result
from linewise.narrative.features import said, said_instead
from linewise.narrative.findings.finding import Finding
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.outcome_scales import code_sentences
from linewise.narrative.phrases.sampling import UNCOUNTED_WEIGHTS, weights_notice, within_clusters

# From this many comparisons on, a chance finding among them is likely enough to be worth a warning.
_MANY_COMPARISONS = 6


def caveat_sentences(wording: Wording, findings: Sequence[Finding]) -> Iterator[str]:
    """What the words mean, which rows they describe, and what the intervals rest on. Some may be empty."""
    result, fit = wording.result, wording.result.fit
    yield from _meanings(wording)
    if rules := selection_words(fit.spec):
        yield f"All of this describes only the rows where {rules}."
    if fit.spec.exclude:
        yield f"The fit leaves out {counted(len(fit.spec.exclude), 'row')}."
    if fit.design.weight_kind in UNCOUNTED_WEIGHTS:
        yield weights_notice(fit).text
    yield from said(result, lambda feature: feature.caveats())
    if fit.exact:
        return
    if fit.has_errors:
        yield from _of_the_intervals(wording)
    yield _dependence(result, findings)
    if unknown := [f.title.lower() for f in findings if f.verdict == "unknown" and not f.question]:
        yield f"The checks could not judge {listed(unknown, 'or')}."


def _of_the_intervals(wording: Wording) -> Iterator[str]:
    result, fit = wording.result, wording.result.fit
    if 0 < (averaged := wording.probabilities[1]) < fit.row_count:
        yield f"Differences in probability are averaged over a sample of {averaged:,} rows."
    allowance = said_instead(result, lambda feature: feature.allowance())
    yield _allowance(result) if allowance is None else allowance
    if sum(len(effect.determined) for effect in wording.effects) >= _MANY_COMPARISONS:
        yield "The intervals are not adjusted for their number, so some may show a difference by chance."
    causation = said_instead(result, lambda feature: feature.causation())
    yield _causation(wording) if causation is None else causation


def _meanings(wording: Wording) -> Iterator[str]:
    design, quantities = wording.result.fit.design, wording.quantities.values()
    yield from code_sentences(wording.result, wording.names)
    yield wording.outcome.caveat
    if not wording.outcome.growth and any(q.shape == "log" and not q.two_valued for q in quantities):
        yield "The table gives the coefficient of a logged predictor per unit of its logarithm."
    lagged = {lag[0] for name in design.predictors if (lag := lag_of(name))}
    if len(quantities) > 1 and not lagged.isdisjoint(columns_in(design.formula.outcome)):
        yield (
            "The outcome's own earlier value is held fixed, so the other results are for one step in time, and leave "
            "out what carries over to later ones."
        )


def _allowance(result: Result) -> str:
    covariance = result.covariance
    if covariance.kind == "classical":
        return ""
    allowed = "unequal variance" if result.fit.deviance is None else "a variance other than the model's own"
    if covariance.clusters:
        allowed = f"related rows {within_clusters(result)}"
    elif covariance.kind == "hac":
        allowed = "unequal variance, and for correlation between neighbouring rows"
    elif result.fit.design.weight_kind == "sampling":
        allowed = "the weights, but for no strata or clusters of a survey's design"
    return f"Intervals and p-values allow for {allowed}."


def _causation(wording: Wording) -> str:
    nodes = list(wording.quantities)
    if not nodes:
        return ""
    cause = "the predictor" if len(nodes) == 1 else "any predictor"
    # A condition or a logarithm is no cause of anything, and makes a clumsy subject.
    if len(nodes) < 3 and all(isinstance(factor_inner(node), Name) for node in nodes):
        cause = listed((wording.names.of(node).text for node in nodes), "or")
    return f"These are associations: the fit alone does not show that {cause} causes the differences."


def _dependence(result: Result, findings: Sequence[Finding]) -> str:
    """What the intervals assume about related rows, unless a problem or a question has said more."""
    finding = next((finding for finding in findings if finding.name == "independence"), None)
    if finding and (finding.verdict == "problem" or finding.question):
        return ""
    if finding and finding.verdict == "minor":
        return finding.message
    assumes = "The intervals assume" if result.fit.has_errors else "The fit assumes"
    if clusters := result.fit.spec.clusters:
        return f"{assumes} that rows with a different {' and a different '.join(clusters)} are independent."
    if result.covariance.kind == "hac" or not result.fit.has_independent_rows:
        return ""
    return f"{assumes} independent rows, and no check can see groups that the table does not record."
