"""The analysis as a textbook sets it out, with the model's own numbers in the formulas."""

from collections.abc import Iterator

from linewise.core.document import Bullets, Code, Document, Element, Grid, Heading, Paragraph
from linewise.core.numbers import UNDEFINED, correlation, number, percent
from linewise.core.words import counted
from linewise.describe.effects.estimate import estimates_of
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.inference.textbook import line_sums, outcome_mean
from linewise.narrative.features import features_of, said
from linewise.narrative.phrases.equation import equation
from linewise.narrative.phrases.names import changes_in, linear_predictor_name
from linewise.narrative.textbook.hypothesis_tests import beta, coefficient_tests, whole_model_tests
from linewise.narrative.textbook.intervals import correlation_working, exact_mean, interval_working, operand, worked

_MOST_TERMS = 8


def lesson(result: Result) -> Document:
    """The steps from the models to their tests."""
    estimation = (
        Heading("The two models", 3),
        *_models(result),
        Heading("How the coefficients were found", 3),
        *_estimation(result),
        *said(result, lambda feature: feature.estimation()),
    )
    if not result.fit.has_errors:
        return estimation
    stats = summarise(result)
    # Where groups have levels of their own, the sums are not those about one mean that a textbook works with.
    has_sums = result.fit.has_one_level
    return (
        *estimation,
        *((*_variation(result, stats), *correlation_working(result, stats)) if has_sums else ()),
        *whole_model_tests(result, stats),
        *coefficient_tests(result),
        *(interval_working(result, stats) if has_sums else ()),
        Heading("Which statistic estimates which parameter", 3),
        Paragraph("A parameter belongs to the population and is unknown. A statistic is computed from the sample."),
        _estimators(result, stats),
    )


def _models(result: Result) -> Iterator[Element]:
    fit, formula = result.fit, result.fit.design.formula
    names = fit.coefficient_names
    intercept = ["β₀"] if fit.has_intercept and fit.has_one_level else []
    shown = range(fit.first_slope, min(len(names), _MOST_TERMS))
    slopes = [f"{beta(result, at)} × {changes_in(fit, names[at], 'change in')}" for at in shown]
    if len(names) > _MOST_TERMS:
        slopes.append("…")
    rest = [changes_in(fit, str(offset), "change in") for offset in formula.offsets]
    chooser = "the formula asks for" if fit.has_given_terms else "the search chose"
    text = f"The null model uses no predictor. The full model is the one that {chooser}."
    error = ["ε"] if _has_error_term(fit) else []
    if error and fit.has_exogenous_predictors:
        text += f" The error ε is how far a row lies from the model's {fit.vocabulary.centre}."
    for symbols, meaning in (feature.symbols() for feature in features_of(result)):
        rest, text = [*rest, *symbols], text + meaning
    rest += error
    left = linear_predictor_name(fit)
    null = " + ".join([*intercept, *rest]) or "0"
    full = " + ".join([*intercept, *slopes, *rest])
    yield Paragraph(text)
    yield Code(f"Null: {left} = {null}\nFull: {left} = {full}")
    if fit.sums_of_squares is not None and intercept and not formula.offsets:
        mean = f"{'weighted mean' if fit.spec.weights else 'mean'}, {number(outcome_mean(fit))}"
        yield Paragraph(f"Fitted to these data, the null model is the {mean}. The fitted full model is:")
    else:
        yield Paragraph("Fitted to these data, the full model is:")
    yield Code(equation(result, width=76))


def _has_error_term(fit: Fit) -> bool:
    """Whether the left side is the outcome itself, and not its probability, quantile or true value."""
    return fit.scatter is not None or (fit.outcome == "numeric" and fit.vocabulary.centre == "mean")


def _estimation(result: Result) -> Iterator[Element]:
    fit, formula = result.fit, result.fit.design.formula
    if fit.vocabulary.criterion is not None:
        yield Paragraph(fit.vocabulary.criterion)
        return
    w = "w" if fit.spec.weights else ""
    weight = "its weight divided by the mean weight," if fit.design.weight_kind == "sampling" else "its weight"
    symbols = f"y is a row's response, w {weight}" if w else "y is a row's response"
    yield Paragraph(
        f"Least squares picks the coefficients that make SSE = Σ{w}(y − ŷ)² as small as it can be, where {symbols} "
        "and ŷ its fitted value."
    )
    sums = line_sums(fit) if fit.has_one_level else None
    if sums is None:
        weights = " and the weights in W" if w else ""
        yield Paragraph(f"With a column of X per estimated coefficient{weights}, that gives:")
        yield Code("b = (X′WX)⁻¹ X′Wy" if w else "b = (X′X)⁻¹ X′y")
        return
    intercept, slope = result.estimates.coefficients.values
    x_mean = exact_mean(sums, fit.n)
    x, y, sxx, sxy = map(worked, (x_mean, sums.y_mean, sums.sxx, sums.sxy))
    response = f"{label(formula.outcome)} less the offset" if formula.offsets else label(formula.outcome)
    yield Paragraph(f"Here x is {changes_in(fit, fit.coefficient_names[1])}, and y is {changes_in(fit, response)}.")
    yield Code(
        f"mean(x) = {x}, mean(y) = {y}{', both weighted' if w else ''}\n"
        f"Sxx = Σ{w}(x − mean(x))² = {sxx}\n"
        f"Sxy = Σ{w}(x − mean(x))(y − mean(y)) = {sxy}\n"
        f"b₁ = Sxy / Sxx = {sxy} / {sxx} = {worked(slope)}\n"
        f"b₀ = mean(y) − b₁ × mean(x) = {y} − {operand(slope)} × {operand(x_mean)} = {worked(intercept)}"
    )


def _variation(result: Result, stats: Stats) -> Iterator[Element]:
    fit, formula = result.fit, result.fit.design.formula
    if fit.deviance is not None and stats.null_deviance is not None:
        left, null = fit.deviance
        meaning = "The predictors remove a part of it."
        if fit.estimator.is_bias_reduced:
            meaning = "Firth's fit does not make it least, so its fall is not the statistic of the test."
        yield Heading("Accounting for the deviance", 3)
        yield Paragraph(f"Deviance measures misfit, as SSE does for a line. {meaning}")
        yield Code(f"null deviance − deviance = {number(null, 6)} − {number(left, 6)} = {number(null - left, 6)}")
    if stats.ss_total is None:
        return
    ssr, sse, ssto = map(worked, (stats.ss_model, stats.ss_residual, stats.ss_total))
    squares = "weighted sum of squares" if fit.spec.weights else "sum of squares"
    response = "the response, less the offset," if formula.offsets else "the response"
    centre = "its mean" if formula.intercept else "zero, as there is no intercept"
    df, total_df = f"{stats.df_residual:,}", f"{stats.df_residual + stats.df_model:,}"
    unknown = "estimated coefficient" if fit.parameters == fit.rank else "estimated parameter"
    yield Heading("Accounting for the variation", 3)
    yield Paragraph(
        f"SSTO is the {squares} of {response} about {centre}. It splits into SSR, which the model accounts for, and "
        f"SSE, which is left in the residuals. There are n = {counted(stats.n, 'observation')} and "
        f"p = {counted(fit.parameters, unknown)}."
    )
    working = [
        f"SSR + SSE = SSTO\n{ssr} + {sse} = {ssto}",
        f"R² = SSR / SSTO = {ssr} / {ssto} = {correlation(stats.r_squared, 3)}",
        f"adjusted R² = 1 − (SSE / {df}) / (SSTO / {total_df}) = {correlation(stats.adj_r_squared, 3)}",
        f"MSE = s² = SSE / (n − p) = {sse} / {df} = {number(fit.dispersion, 6)}, so s = {number(stats.sigma)}",
        f"SSE / n = {sse} / {stats.n:,} = {number(stats.mse, 6)}, so RMSE = {number(stats.rmse)}",
    ]
    if (sums := line_sums(fit)) and result.model_based and not fit.exact:
        error = result.estimates.coefficients.errors[1]
        working.append(f"SE(b₁) = s / √Sxx = {worked(stats.sigma)} / √{worked(sums.sxx)} = {number(error)}")
    yield Code("\n".join(working))
    yield Bullets(
        (
            f"R² is the share of the variation that is accounted for: {percent(stats.r_squared)}. Adjusted R² charges "
            "for each coefficient, so that models of different sizes can be compared. It is not a share.",
            "The MSE of a textbook, and of the ANOVA table, is SSE over its degrees of freedom, n − p. It estimates "
            "the errors' variance σ², and its root s is the residual standard error.",
            "SSE / n is the plain mean of the squared residuals, and is smaller. Work on prediction calls "
            "that the MSE, and its root the RMSE. So do the statistics mse and rmse of a linewise model.",
        )
    )


def _estimators(result: Result, stats: Stats) -> Grid:
    fit, rows = result.fit, []
    for at, value in list(enumerate(estimates_of(result.coefficients)))[fit.first_shown : _MOST_TERMS]:
        is_intercept = at == 0 and fit.has_intercept
        name = "the intercept" if is_intercept else f"the coefficient of {fit.coefficient_names[at]}"
        rows.append((beta(result, at, "b"), number(value.estimate), f"{beta(result, at)}, {name}"))
    if fit.sums_of_squares is not None:
        at_one = " at a weight of 1" if fit.design.weight_kind == "precision" else ""
        rows.append(("s", number(stats.sigma), f"σ, the standard deviation of the errors{at_one}"))
    centre = "the mean response" if fit.vocabulary.centre == "mean" else f"the {fit.vocabulary.centre} of the response"
    rows.append(("ŷ", UNDEFINED, f"{centre} at given values of the predictors"))
    if _has_error_term(fit):
        rows.append(("residual e = y − ŷ", UNDEFINED, "a row's error ε"))
    return Grid(("Statistic", "Value", "Estimates"), tuple(rows), "lrl")
