"""How well the whole model fits, in sentences."""

from collections.abc import Iterator

from linewise.core.numbers import correlation, number, percent
from linewise.core.words import counted
from linewise.estimators.fit import Fit
from linewise.inference.summary import Stats
from linewise.narrative.features import said, size_clause
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.names import changes_in
from linewise.narrative.phrases.sampling import size_phrase
from linewise.narrative.phrases.statistics import whole_model_test
from linewise.passes.accounting import missing_words


def goodness_sentences(wording: Wording, stats: Stats) -> Iterator[str]:
    """The sample's size, R², the residuals' scale, and the test of all predictors together."""
    fit, outcome = wording.result.fit, wording.outcome
    formula = fit.design.formula
    named = wording.names.of(formula.outcome)
    fitted = changes_in(fit, named.text)
    if formula.offsets and not outcome.multiplies:
        fitted = outcome.subject
    size = _size(fit, stats)
    if fit.exact:
        yield (
            f"In all {size}, {fitted} follows from the predictors exactly, to within rounding. That is a "
            "deterministic relation, not a statistical one, so there are no intervals or tests."
        )
        return
    yield f"The model is fitted to {size}{size_clause(wording.result)}."
    if stats.r_squared is not None and stats.df_model:
        variation = "weighted variation" if fit.design.weight_kind in ("precision", "sampling") else "variation"
        share = f"It accounts for {percent(stats.r_squared)} of the {variation} in {fitted}"
        if formula.intercept:
            yield f"{share} (R² = {correlation(stats.r_squared, 3)})."
        else:
            yield f"{share} about zero, which cannot be compared with the usual R²."
    yield from said(wording.result, lambda feature: feature.goodness(stats))
    if stats.sigma:
        scale = number(stats.sigma, 3)
        scale = f"{scale} on the log scale" if outcome.multiplies else outcome.named.difference(scale)
        where = " at a weight of 1" if fit.design.weight_kind == "precision" else ""
        yield f"The residuals have a {fit.vocabulary.spread} of {scale}{where}."
    test = whole_model_test(wording.result, stats)
    if test and formula.intercept and min(len(wording.quantities), stats.df_model) > 1:
        clause, p_value = test
        yield f"{wording.evidence(p_value)} that {outcome.differs} with the predictors taken together ({clause})."


def _size(fit: Fit, stats: Stats) -> str:
    if fit.observations != fit.row_count:
        size = size_phrase(fit)
    else:
        size = counted(fit.row_count, "change" if fit.spec.difference else "observation")
    return f"{size} ({stats.n_dropped:,} more had {missing_words(fit.tally)})" if stats.n_dropped else size
