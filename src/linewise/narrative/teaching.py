"""The analysis as a textbook sets it out, with the model's own numbers in the formulas."""

import math
from collections.abc import Iterator

from linewise.core.document import Bullets, Code, Document, Element, Grid, Heading, Paragraph
from linewise.core.numbers import UNDEFINED, correlation, number, percent, short
from linewise.describe.effects import estimates_of
from linewise.formula.syntax import label
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.inference.textbook import line_sums, outcome_mean
from linewise.narrative.hypotheses import beta, coefficient_tests, whole_model_tests
from linewise.narrative.naming import linear_predictor_name

_MOST_TERMS = 8
# Enough for a reader's calculator to give the result shown.
_DIGITS = 7


def lesson(result: Result, equation: str) -> Document:
    """The steps from the models to their tests. ``equation`` is the fitted one, as the printout has it."""
    stats = summarise(result)
    return (
        Heading("The two models", 3),
        *_models(result, equation),
        Heading("How the coefficients were found", 3),
        *_estimation(result),
        *_variation(result, stats),
        *whole_model_tests(result, stats),
        *coefficient_tests(result),
        Heading("Which statistic estimates which parameter", 3),
        Paragraph("A parameter belongs to the population and is unknown. A statistic is computed from the sample."),
        _estimators(result, stats),
    )


def _models(result: Result, equation: str) -> Iterator[Element]:
    fit, formula = result.fit, result.fit.design.formula
    change, first = "change in " * fit.spec.difference, int(formula.intercept)
    names = fit.design.plan.names
    terms = [f"{beta(result, at)} × {change}{names[at]}" for at in range(first, min(len(names), _MOST_TERMS))]
    terms += ["…"] * (len(names) > _MOST_TERMS)
    left = linear_predictor_name(fit)
    has_errors = fit.scatter is not None
    rest = [*(f"{change}{offset}" for offset in formula.offsets), *["ε"] * has_errors]
    null, full = (" + ".join([*["β₀"] * first, *middle, *rest]) or "0" for middle in ([], terms))
    errors = f" The error ε is how far a row lies from the model's {fit.vocabulary.centre}." if has_errors else ""
    yield Paragraph(f"The null model uses no predictor. The full model is the one that the formula asks for.{errors}")
    yield Code(f"Null: {left} = {null}\nFull: {left} = {full}")
    if fit.sums_of_squares is not None and first and not formula.offsets:
        mean = f"{'weighted ' * bool(fit.spec.weights)}mean, {number(outcome_mean(fit))}"
        yield Paragraph(f"Fitted to these data, the null model is the {mean}. The fitted full model is:")
    else:
        yield Paragraph("Fitted to these data, the full model is:")
    yield Code(equation)


def _estimation(result: Result) -> Iterator[Element]:
    fit, w = result.fit, "w" * bool(result.fit.spec.weights)
    if fit.vocabulary.criterion is not None:
        yield Paragraph(fit.vocabulary.criterion)
        return
    yield Paragraph(
        f"Least squares picks the coefficients that make SSE = Σ{w}(y − ŷ)² as small as it can be, where y is a "
        f"row's response{', w its weight' * bool(w)} and ŷ its fitted value."
    )
    sums = line_sums(fit)
    if sums is None:
        matrix = "b = (X′WX)⁻¹ X′Wy" if w else "b = (X′X)⁻¹ X′y"
        yield Paragraph(f"With a column of X per estimated coefficient{' and the weights in W' * bool(w)}, that gives:")
        yield Code(matrix)
        return
    x, y, sxx, sxy, b0, b1 = (short(v, _DIGITS) for v in (*vars(sums).values(), *result.estimates.coefficients.values))
    changes, offset = "the change in " * fit.spec.difference, " less the offset" * bool(fit.design.formula.offsets)
    yield Paragraph(
        f"Here x is {changes}{fit.design.plan.names[1]}, and y is {changes}{label(fit.design.formula.outcome)}{offset}."
    )
    yield Code(
        f"mean(x) = {x}, mean(y) = {y}{', both weighted' * bool(w)}\n"
        f"Sxx = Σ{w}(x − mean(x))² = {sxx}\n"
        f"Sxy = Σ{w}(x − mean(x))(y − mean(y)) = {sxy}\n"
        f"b₁ = Sxy / Sxx = {sxy} / {sxx} = {b1}\n"
        f"b₀ = mean(y) − b₁ × mean(x) = {y} − {_bracketed(b1)} × {_bracketed(x)} = {b0}"
    )
    if result.model_based and not fit.exact:
        error, s = result.coefficients["std_error"][1], math.sqrt(fit.dispersion)
        yield Code(f"SE(b₁) = s / √Sxx = {short(s, _DIGITS)} / √{sxx} = {number(error)}")


def _variation(result: Result, stats: Stats) -> Iterator[Element]:
    fit = result.fit
    if fit.deviance is not None:
        null, left, gain = (
            number(value, 6)
            for value in (fit.deviance.null, fit.deviance.residual, fit.deviance.null - fit.deviance.residual)
        )
        yield Heading("Accounting for the deviance", 3)
        yield Paragraph("Deviance measures misfit, as SSE does for a line. The predictors remove a part of it.")
        yield Code(f"null deviance − deviance = {null} − {left} = {gain}")
    if stats.ss_total is None:
        return
    ssr, sse, ssto = (short(value, _DIGITS) for value in (stats.ss_model, stats.ss_residual, stats.ss_total))
    centre = "its mean" if fit.design.formula.intercept else "zero, as there is no intercept"
    beyond = ", less the offset," * bool(fit.design.formula.offsets)
    yield Heading("Accounting for the variation", 3)
    yield Paragraph(
        f"SSTO is the {'weighted ' * bool(fit.spec.weights)}sum of squares of the response{beyond} about {centre}. It "
        "splits into SSR, which the model accounts for, and SSE, which is left in the residuals."
    )
    units = "rows" if fit.n == fit.row_count else "observations"
    count, df, total_df = f"{stats.n:,}", f"{stats.df_residual:,}", f"{stats.df_residual + stats.df_model:,}"
    yield Code(
        f"SSR + SSE = SSTO\n{ssr} + {sse} = {ssto}\n"
        f"R² = SSR / SSTO = {ssr} / {ssto} = {correlation(stats.r_squared, 3)}\n"
        f"adjusted R² = 1 − (SSE / {df}) / (SSTO / {total_df}) = {correlation(stats.adj_r_squared, 3)}\n"
        f"s² = SSE / (n − p) = {sse} / {df} = {number(fit.dispersion, 6)}, so s = {number(stats.sigma)}\n"
        f"SSE / n = {sse} / {count} = {number(stats.mse, 6)}, so RMSE = {number(stats.rmse)}"
    )
    yield Bullets(
        (
            f"R² is the share of the variation that is accounted for: {percent(stats.r_squared)}. Adjusted R² charges "
            "for each coefficient, so that models of different sizes can be compared. It is not a share.",
            f"s is the residual standard error, with n = {count} {units} and p = {fit.parameters:,} estimated "
            f"coefficient{'s' * (fit.parameters > 1)}. Books call either s² or SSE / n the MSE; "
            "linewise keeps that name for SSE / n.",
        )
    )


def _estimators(result: Result, stats: Stats) -> Grid:
    fit, rows = result.fit, []
    for at, value in enumerate(estimates_of(result.coefficients)[:_MOST_TERMS]):
        name = (
            "the intercept" if at < fit.design.formula.intercept else f"the coefficient of {fit.design.plan.names[at]}"
        )
        rows.append((beta(result, at, "b"), number(value.estimate), f"{beta(result, at)}, {name}"))
    if fit.sums_of_squares is not None:
        at_one = " at a weight of 1" if fit.design.weight_kind == "precision" else ""
        rows.append(("s", number(stats.sigma), f"σ, the standard deviation of the errors{at_one}"))
    centre = "the mean response" if fit.vocabulary.centre == "mean" else f"the {fit.vocabulary.centre} of the response"
    rows.append(("ŷ", UNDEFINED, f"{centre} at given values of the predictors"))
    if fit.scatter is not None:
        rows.append(("residual e = y − ŷ", UNDEFINED, "a row's error ε"))
    return Grid(("Statistic", "Value", "Estimates"), tuple(rows), "lrl")


def _bracketed(text: str) -> str:
    return f"({text})" if text.startswith("-") else text
