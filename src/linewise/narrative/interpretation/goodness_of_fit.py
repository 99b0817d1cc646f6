"""How well the whole model fits, in sentences."""

import math
from collections.abc import Iterator

from linewise.core.numbers import correlation, number, percent
from linewise.describe.summaries.fitted_sample import event_count
from linewise.estimators.fit import Fit
from linewise.inference.summary import Stats
from linewise.narrative.features import said, size_clause
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.outcome_scales import Outcome
from linewise.narrative.phrases.sampling import UNCOUNTED_WEIGHTS, missing_reason, size_phrase
from linewise.narrative.phrases.statistics import variance_clause, whole_model_test


def goodness_sentences(wording: Wording, stats: Stats) -> Iterator[str]:
    """The sample's size, R², the residuals' scale, and the test of all predictors together."""
    result, fit, outcome = wording.result, wording.result.fit, wording.outcome
    if fit.exact and fit.has_errors:
        yield (
            f"In all {_size(fit)}, {outcome.modelled} follows from the predictors exactly, to within rounding. That "
            "is a deterministic relation, not a statistical one, so there are no intervals or tests."
        )
        return
    yield f"The model is fitted to {_size(fit)}{size_clause(result)}."
    is_counted = fit.dataset is not None and result.is_observed and fit.design.weight_kind not in UNCOUNTED_WEIGHTS
    if fit.outcome == "yes_no" and is_counted:
        events, total = event_count(fit)
        if math.isclose(events, round(events)):
            yield f"The event occurs in {round(events):,} of them ({percent(events / total)})."
    # A fit that was tuned to predict is judged on rows that it has not seen.
    if fit.has_errors and stats.r_squared is not None and stats.df_model:
        yield _r_squared(fit, outcome, stats.r_squared)
    yield from said(result, lambda feature: feature.goodness(stats))
    if not fit.has_errors:
        return
    if stats.sigma:
        where = " at a weight of 1" if fit.design.weight_kind == "precision" else ""
        yield f"The residuals have a {fit.vocabulary.spread} of {outcome.deviation(number(stats.sigma, 3))}{where}."
    if result.model_based and (variance := variance_clause(stats)):
        plain = "Poisson" if fit.outcome == "count" else "binomial"
        size = f"that many times the {plain} one" if stats.theta is None else "μ + μ²/θ where the mean is μ"
        yield f"With {variance}, the variance is {size}, and the intervals allow for that."
    test = whole_model_test(result, stats)
    if test and fit.has_intercept and min(len(wording.quantities), stats.df_model) > 1:
        clause, p_value = test
        verdict = wording.verdict(p_value, stats.f_df)
        yield f"{verdict} {outcome.differs} with the predictors taken together ({clause})."


def _r_squared(fit: Fit, outcome: Outcome, r_squared: float) -> str:
    subject = "It" if fit.has_one_level else "Together with the fixed effects, it"
    variation = "weighted variation" if fit.design.weight_kind in UNCOUNTED_WEIGHTS else "variation"
    share = f"{subject} accounts for {percent(r_squared)} of the {variation} in {outcome.modelled}"
    if not fit.has_intercept:
        return f"{share} about zero, which cannot be compared with the usual R²."
    return f"{share} (R² = {correlation(r_squared, 3)})."


def _size(fit: Fit) -> str:
    size = size_phrase(fit, "change" if fit.spec.difference else "observation")
    return f"{size} ({fit.tally.incomplete:,} more had {missing_reason(fit)})" if fit.tally.incomplete else size
