"""A model in a few lines: its name, how well it fits, and what its errors assume."""

import math
from collections.abc import Iterator

from linewise.core.advice import Dialect
from linewise.core.numbers import correlation, number, percent
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import features_of, said, size_clause
from linewise.narrative.phrases.names import changes_in
from linewise.narrative.phrases.sampling import cluster_counts, clustered_by, size_phrase, weights_notice
from linewise.narrative.phrases.statistics import has_too_few_clusters, variance_clause, whole_model_test


def model_name(result: Result) -> str:
    """The kind of model, as a title."""
    title = result.fit.vocabulary.title
    return f"{title} of changes" if result.fit.spec.difference else title


def model_title(result: Result, outcome: str) -> str:
    """``Linear regression of weight``, or ``Linear regression of changes in weight``."""
    return f"{model_name(result)} {'in' if result.fit.spec.difference else 'of'} {outcome}"


def null_model_name(fit: Fit) -> str:
    """What a model is compared with."""
    return "no predictors" if fit.has_one_level else "the effects alone"


def statistic_name(result: Result) -> str:
    """The letter of a coefficient's test."""
    return "z" if result.covariance.df == math.inf else "t"


def fit_sentences(result: Result, stats: Stats) -> Iterator[str]:
    """How many rows were fitted, how well, and the test of the whole model."""
    fit = result.fit
    formula = fit.design.formula
    outcome = changes_in(fit, label(formula.outcome), "the changes in")
    # Degrees of freedom that are counted from rows would puzzle beside a count of people.
    counts_people = fit.predictor.counted and fit.n != fit.observations
    if counts_people or not (fit.has_errors and fit.has_independent_rows):
        yield f"Fitted to {size_phrase(fit)}{size_clause(result)}."
    else:
        where = " outside the levels whose outcome never varies" if fit.idle_df and fit.has_dispersion else ""
        yield f"Fitted to {size_phrase(fit)}, leaving {counted(stats.df_residual, 'degree')} of freedom{where}."
    baseline = null_model_name(fit)
    if stats.r_squared is not None and stats.df_model:
        variation = f"{'weighted variation' if fit.spec.weights else 'variation'} in {outcome}"
        if not formula.intercept:
            variation += " about zero, as there is no intercept"
        if formula.offsets:
            variation += ", beyond the offset"
        yield (
            f"R² = {correlation(stats.r_squared, 3)} (adjusted {correlation(stats.adj_r_squared, 3)}): the model "
            f"accounts for {percent(stats.r_squared)} of the {variation}."
        )
    yield from said(result, lambda feature: feature.summary(stats))
    if stats.sigma and fit.has_independent_rows:
        meaning = (
            "for a row with a weight of 1" if fit.design.weight_kind == "precision" else f"in the units of {outcome}"
        )
        yield f"{fit.vocabulary.scale} = {number(stats.sigma)}: the scatter about the fit, {meaning}."
    if stats.theta is not None:
        yield f"{variance_clause(stats)}: a count with mean μ has the variance μ + μ²/θ."
    if stats.dispersion is not None:
        family = fit.estimator.family.name
        yield f"Dispersion = {number(stats.dispersion)}: the variance is that many times the {family} one."
    if stats.deviance is not None:
        aic = "" if stats.aic is None else f" AIC = {number(stats.aic, 5)}."
        null = "" if stats.null_deviance is None else f", against {number(stats.null_deviance, 5)} with {baseline}"
        yield f"Deviance = {number(stats.deviance, 5)}{null}.{aic}"
    if test := whole_model_test(result, stats):
        weak = " The clusters are too few for this test." if has_too_few_clusters(result, stats.f_df) else ""
        yield f"Test of the whole model against {baseline}: {test[0]}.{weak}"
    elif fit.design.certain and not result.model_based:
        yield "These errors give no test of the whole model, as a coefficient is infinite."


def errors_phrase(result: Result) -> str:
    """Which standard errors these are, to follow "Standard errors are"."""
    return _errors_kind(result) + "".join(feature.errors_clause() for feature in features_of(result))


def errors_sentence(result: Result) -> str:
    """Which standard errors these are."""
    return "The fit is exact." if result.fit.exact else f"Standard errors are {errors_phrase(result)}."


def bootstrap_caveat(fit: Fit) -> str:
    """What a bootstrap of chosen terms leaves out; empty where they were given."""
    return f"Every resample keeps the same terms, and {fit.caveat}." if fit.caveat else ""


def _errors_kind(result: Result) -> str:
    covariance, spec = result.covariance, result.fit.spec
    if covariance.phrase:
        return covariance.phrase
    if covariance.kind == "hac":
        order = "in the order of the rows" if spec.time_column is None else f"in the order of {spec.time_column}"
        return f"Newey-West with {counted(covariance.lag or 0, 'lag')}, {order}"
    if covariance.clusters:
        df = "Satterthwaite's" if covariance.kind == "cr2" else f"{covariance.clusters - 1:,}"
        details = f"{covariance.kind.upper()}, {cluster_counts(result)} clusters, {df} degrees of freedom"
        floor = ", and never below those of either way alone" if covariance.floors else ""
        return f"{clustered_by(result)} ({details}){floor}"
    if result.is_profiled:
        return "classical; intervals and p-values are from the profile of the penalised likelihood"
    return "classical" if covariance.kind == "classical" else f"robust to unequal variance ({covariance.kind.upper()})"


def assumed(result: Result, dialect: Dialect) -> Iterator[str]:
    """The errors, the meaning of the weights, and each factor's baseline."""
    fit, design = result.fit, result.fit.design
    yield f"Standard errors are {errors_phrase(result)}."
    if fit.spec.weights:
        yield weights_notice(fit).spell(dialect)
    compared = dict.fromkeys(factor for plan in design.plan.terms for factor, first in plan.factors if first)
    if compared:
        baselines = listed(
            (f"{label(factor_inner(factor))} = {design.levels[factor][0]}" for factor in compared), most=50
        )
        yield f"Levels are compared with the {'baseline' if len(compared) == 1 else 'baselines'} {baselines}."
