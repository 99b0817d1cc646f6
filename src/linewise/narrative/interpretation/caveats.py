"""What a reader must know to take the sentences of an explanation rightly."""

from collections.abc import Iterator, Sequence

from linewise.core.words import counted, listed
from linewise.describe.effects.contrasts import Effect
from linewise.design.selection import selection_words
from linewise.formula.syntax import columns_in
from linewise.formula.tokens import lag_of
from linewise.inference.result import Result
from linewise.narrative.features import said
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.sampling import within_clusters

# From this many comparisons on, a chance finding among them is likely enough to be worth a warning.
_MANY_COMPARISONS = 6


def caveat_sentences(wording: Wording, effects: Sequence[Effect], averaged: int) -> Iterator[str]:
    """``averaged`` is how many rows the differences in probability are averaged over."""
    fit = wording.result.fit
    if wording.outcome.caveat:
        yield wording.outcome.caveat
    if not wording.outcome.growth and any(effect.move == "factor" for effect in effects):
        yield "The table gives the coefficient of a logged predictor per unit of its logarithm."
    outcomes = columns_in(fit.design.formula.outcome)
    if len(wording.quantities) > 1 and any(
        (lag := lag_of(name)) and lag[0] in outcomes for name in fit.design.predictors
    ):
        yield (
            "The outcome's own earlier value is held fixed, so the other results are for one step in time, and leave "
            "out what carries over to later ones."
        )
    if rules := selection_words(fit.spec):
        yield f"All of this describes only the rows where {rules}."
    if fit.spec.exclude:
        yield f"The fit leaves out {counted(len(fit.spec.exclude), 'row')}."
    if 0 < averaged < fit.row_count:
        yield f"Differences in probability are averaged over a sample of {averaged:,} rows."
    if fit.design.weight_kind in ("precision", "sampling"):
        yield f"Rows count in proportion to their weight, {fit.spec.weights}."
    yield from said(wording.result, lambda feature: feature.caveats())
    if fit.exact or not fit.has_errors:
        return
    if allowance := list(said(wording.result, lambda feature: feature.allowance())):
        yield from allowance
    elif wording.result.covariance.kind != "classical":
        yield f"Intervals and p-values allow for {_allowance(wording.result)}."
    comparisons = sum(len(effect.contrasts) for effect in effects)
    if comparisons >= _MANY_COMPARISONS:
        yield "The intervals are not adjusted for their number, so some may show a difference by chance."
    if causation := list(said(wording.result, lambda feature: feature.causation())):
        yield from causation
    elif effects:
        names = [wording.names.of(node).text for node in wording.quantities]
        cause = listed(names, "or") if len(names) < 3 else "any predictor"
        yield f"These are associations: the fit alone does not show that {cause} causes the differences."


def _allowance(result: Result) -> str:
    if result.covariance.clusters:
        return f"related rows {within_clusters(result)}"
    if result.covariance.kind == "hac":
        return "unequal variance, and for correlation between neighbouring rows"
    return "unequal variance" if result.fit.deviance is None else "a variance other than the model's own"
