"""The printout of a model: its equation, table, fit and notices."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Bullets, Code, Document, Grid, Heading
from linewise.core.numbers import correlation, interval, level_percent, number, p_clause, percent, short, to_precision
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.documents.sections.tables import coefficient_grid
from linewise.formula.syntax import label
from linewise.inference.geometry import coefficient_precision
from linewise.inference.importance import ratios
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.narrative.labels import estimate_name
from linewise.narrative.naming import linear_predictor_name
from linewise.narrative.weights import size_phrase, weights_notice

MOST_EQUATION_TERMS = 30
_LINE = 96


def printout(result: Result, dialect: Dialect = "python") -> Document:
    """What ``print(model)`` shows."""
    return summary(result, dialect) + notes(result.notices, dialect)


def summary(result: Result, dialect: Dialect = "python") -> Document:
    """The equation, the table and the fit."""
    fit, stats = result.fit, summarise(result)
    statistic = "z" if result.covariance.df == math.inf else "t"
    return (
        Heading(f"{model_name(result)}: {' '.join(fit.spec.formula.split())}", 3),
        Code(equation(result)),
        coefficient_grid(result.coefficients, fit.spec.level, statistic),
        *_ratios(result),
        Bullets((*fit_sentences(result, stats), *assumed(result, dialect))),
    )


def notes(notices: Sequence[Notice], dialect: Dialect) -> Document:
    """The notices under their heading; nothing if there are none."""
    return (Heading("Notes", 4), Bullets(tuple(notice.spell(dialect) for notice in notices))) if notices else ()


def model_name(result: Result) -> str:
    """The kind of model, as a title."""
    title = result.fit.vocabulary.title
    return f"{title} of changes" if result.fit.spec.difference else title


def equation(result: Result) -> str:
    """The fitted equation, with enough digits that working it by hand gives the model's predictions."""
    fit, design = result.fit, result.fit.design
    change = "change in " if fit.spec.difference else ""
    values, precision = result.estimates.coefficients.values, coefficient_precision(fit)
    parts = []
    for at in np.flatnonzero(fit.kept)[:MOST_EQUATION_TERMS]:
        value = float(values[at])
        text = to_precision(abs(value), float(precision[at]), 4)
        name = "" if at == 0 and design.formula.intercept else f" × {change}{design.plan.names[at]}"
        parts.append(f"{'-' if value < 0 else '+'} {text}{name}")
    parts[0] = parts[0].removeprefix("+ ").replace("- ", "-", parts[0].startswith("- "))
    if fit.rank > MOST_EQUATION_TERMS:
        parts.append(f"+ {counted(fit.rank - MOST_EQUATION_TERMS, 'more term')}")
    certain = [f"{label(factor_inner(node))} = {level}" for node, levels in design.certain.items() for level in levels]
    exceptions = [f"(except where {listed(certain, 'or', most=4)})"] if certain else []
    lines = [f"{linear_predictor_name(fit)} ="]
    for part in (*parts, *(f"+ {change}{offset}" for offset in design.formula.offsets), *exceptions):
        if len(lines[-1]) + len(part) >= _LINE:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines)


def fit_sentences(result: Result, stats: Stats) -> Iterator[str]:
    """How many rows were fitted, how well, and the test of the whole model."""
    fit = result.fit
    outcome = ("the changes in " if fit.spec.difference else "") + label(fit.design.formula.outcome)
    leaving = f", leaving {counted(stats.df_residual, 'degree')} of freedom"
    yield f"Fitted to {size_phrase(fit)}{'' if fit.predictor.counted and fit.n != fit.observations else leaving}."
    if stats.r_squared is not None and stats.df_model:
        about = "" if fit.design.formula.intercept else " about zero, as there is no intercept"
        about += ", beyond the offset" if fit.design.formula.offsets else ""
        yield (
            f"R² = {correlation(stats.r_squared, 3)} (adjusted {correlation(stats.adj_r_squared, 3)}): the model "
            "accounts for "
            f"{percent(stats.r_squared)} of the {'weighted ' * bool(fit.spec.weights)}variation in {outcome}{about}."
        )
    if stats.sigma:
        meaning = (
            "for a row with a weight of 1" if fit.design.weight_kind == "precision" else f"in the units of {outcome}"
        )
        yield f"{fit.vocabulary.scale} = {number(stats.sigma)}: the scatter about the fit, {meaning}."
    if stats.deviance is not None:
        aic = "" if stats.aic is None else f" AIC = {number(stats.aic, 5)}."
        deviance, null = number(stats.deviance, 5), number(stats.null_deviance, 5)
        yield f"Deviance = {deviance}, against {null} with no predictors.{aic}"
    if stats.f is not None:
        df = stats.df_model - fit.infinite
        test = (
            f"F({df:,}, {short(stats.f_df, 3)}) = {number(stats.f)}"
            if stats.f_df
            else f"Wald χ²({df:,}) = {number(stats.f * df)}"
        )
        yield f"Test of the whole model against no predictors: {test}, {p_clause(stats.f_p)}."
    elif fit.deviance is not None and stats.lr_p is not None and result.model_based:
        yield (
            f"Test of the whole model against no predictors: likelihood-ratio χ²({stats.df_model:,}) = "
            f"{number(stats.lr)}, {p_clause(stats.lr_p)}."
        )


def errors_phrase(result: Result) -> str:
    """Which standard errors these are, to follow "Standard errors are"."""
    covariance, spec = result.covariance, result.fit.spec
    if covariance.phrase:
        return covariance.phrase
    if covariance.kind == "hac":
        order = "in the order of the rows" if spec.time_column is None else f"in the order of {spec.time_column}"
        return f"Newey-West with {counted(covariance.lag or 0, 'lag')}, {order}"
    if covariance.clusters:
        df = "Satterthwaite's" if covariance.kind == "cr2" else f"{covariance.clusters - 1:,}"
        return (
            f"clustered by {spec.cluster} ({covariance.kind.upper()}, "
            f"{counted(covariance.clusters, 'cluster')}, {df} degrees of freedom)"
        )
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
        yield f"Levels are compared with the baseline{'s' * (len(compared) > 1)} {baselines}."


def _ratios(result: Result) -> Document:
    table = ratios(result)
    if table is None or not table["term"]:
        return ()
    name = estimate_name(result.fit)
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
