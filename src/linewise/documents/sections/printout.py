"""The printout of a model: its equation, table, fit and notices."""

import math
from collections.abc import Iterator, Sequence

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Bullets, Code, Document, Grid, Heading
from linewise.core.numbers import correlation, interval, level_percent, number, percent, to_precision
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.documents.sections.tables import coefficient_grid
from linewise.formula.syntax import label
from linewise.inference.importance import ratios
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.narrative.features import features_of, said, size_clause
from linewise.narrative.phrases.equation import equation
from linewise.narrative.phrases.labels import estimate_name
from linewise.narrative.phrases.names import changes_in
from linewise.narrative.phrases.sampling import cluster_counts, clustered_by, size_phrase, weights_notice
from linewise.narrative.phrases.statistics import variance_clause, whole_model_test


def printout(result: Result, dialect: Dialect = "python") -> Document:
    """What ``print(model)`` shows."""
    return summary(result, dialect) + notes(result.notices, dialect)


def summary(result: Result, dialect: Dialect = "python") -> Document:
    """The equation, the table and the fit."""
    fit, stats = result.fit, summarise(result)
    return (
        Heading(f"{model_name(result)}: {' '.join(fit.spec.formula.split())}", 3),
        Code(equation(result)),
        coefficient_table(result),
        *_ratios(result),
        *(grid for feature in features_of(result) for grid in feature.grids()),
        Bullets((*fit_sentences(result, stats), *assumed(result, dialect))),
    )


def coefficient_table(result: Result) -> Grid:
    """The coefficients under the formula's names, with their errors and tests."""
    for grid in filter(None, (feature.coefficient_grid() for feature in features_of(result))):
        return grid
    statistic = "z" if result.covariance.df == math.inf else "t"
    return coefficient_grid(result.shown_coefficients, result.fit.spec.level, statistic)


def notes(notices: Sequence[Notice], dialect: Dialect) -> Document:
    """The notices under their heading; nothing if there are none."""
    return (Heading("Notes", 4), Bullets(tuple(notice.spell(dialect) for notice in notices))) if notices else ()


def model_name(result: Result) -> str:
    """The kind of model, as a title."""
    title = result.fit.vocabulary.title
    return f"{title} of changes" if result.fit.spec.difference else title


def fit_sentences(result: Result, stats: Stats) -> Iterator[str]:
    """How many rows were fitted, how well, and the test of the whole model."""
    fit = result.fit
    formula = fit.design.formula
    outcome = changes_in(fit, label(formula.outcome), "the changes in")
    # Degrees of freedom that are counted from rows would puzzle beside a count of people.
    if fit.random or not fit.has_errors or (fit.predictor.counted and fit.n != fit.observations):
        yield f"Fitted to {size_phrase(fit)}{size_clause(result)}."
    else:
        yield f"Fitted to {size_phrase(fit)}, leaving {counted(stats.df_residual, 'degree')} of freedom."
    baseline = "no predictors" if fit.absorbed is None else "the effects alone"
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
    if stats.sigma and fit.random is None:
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
        deviance, null = number(stats.deviance, 5), number(stats.null_deviance, 5)
        yield f"Deviance = {deviance}, against {null} with {baseline}.{aic}"
    if test := whole_model_test(result, stats):
        yield f"Test of the whole model against {baseline}: {test[0]}."


def errors_phrase(result: Result) -> str:
    """Which standard errors these are, to follow "Standard errors are"."""
    return _errors_kind(result) + "".join(feature.errors_clause() for feature in features_of(result))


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


def _ratios(result: Result) -> Document:
    table = ratios(result)
    if table is None or not table["term"] or not result.fit.has_errors:
        return ()
    name = estimate_name(result)
    rows = []
    for row in records(table):
        error = row["ratio"] and row["ci_low"] and (row["ratio"] - row["ci_low"]) / 2
        rows.append(
            (
                row["term"],
                to_precision(row["ratio"], error, 3),
                interval(row["ci_low"], row["ci_high"], error, 3),
            )
        )
    return (Grid(("Term", name, f"{level_percent(result.fit.spec.level)} CI"), tuple(rows)),)
