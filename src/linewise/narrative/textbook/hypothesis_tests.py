"""Each test in four steps: hypotheses, statistic, rejection rule, conclusion."""

import math
from collections.abc import Iterator

from linewise.core.document import Bullets, Element, Heading, Paragraph
from linewise.core.numbers import interval, level_percent, number, p_clause, short, to_precision
from linewise.core.words import counted
from linewise.describe.effects.covariates import Quantity, quantities_of
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.formula.syntax import label
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.inference.textbook import f_critical, t_rule
from linewise.narrative.phrases.names import Names, changes_in
from linewise.narrative.phrases.outcome_scales import outcome_of
from linewise.narrative.phrases.statistics import held_theta, ratio_test_name

MOST_TESTS = 6
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def beta(result: Result, column: int, letter: str = "β") -> str:
    """A coefficient's symbol; the subscript 0 is kept for the intercept."""
    subscript = column if result.fit.has_intercept else column + 1
    return letter + str(subscript).translate(_SUBSCRIPTS)


def whole_model_tests(result: Result, stats: Stats) -> Iterator[Element]:
    """The F test and the likelihood-ratio test, where they apply."""
    fit, level = result.fit, result.fit.spec.level
    if fit.exact:
        yield Paragraph(
            "The residuals are zero, so there is no scatter to test against: the relation is deterministic."
        )
    if fit.exact or not stats.df_model:
        return
    tested = "every coefficient but the intercept" if fit.first_slope > fit.first_shown else "every coefficient"
    hypotheses = f"H₀: {tested} is 0, so the null model is enough. H₁: at least one is not 0."
    claim = f"the full model describes {_response(result)} better than the null model"
    if not fit.has_exogenous_predictors:
        # Such a fit does not aim to lie near the rows, and may describe them worse than their mean does.
        claim = "these coefficients are not all 0"
    if stats.f is not None and stats.f_p is not None:
        df = stats.df_model
        symbol, value = ("F", stats.f) if stats.f_df else ("χ²", stats.f * df)
        degrees = f"{df:,} and {short(stats.f_df)} degrees" if stats.f_df else counted(df, "degree")
        working = f"Wald's {symbol}, from the chosen standard errors"
        if result.covariance.kind == "classical" and stats.ss_model is not None:
            mean_squares = f"{number(stats.ss_model / df, 6)} / {number(fit.dispersion, 6)}"
            working = f"F = MSR / MSE = (SSR / {df:,}) / (SSE / {stats.df_residual:,}) = {mean_squares}"
        elif result.model_based and stats.dispersion is not None:
            working = f"F = (null deviance − deviance) / {df:,} / dispersion"
        elif result.covariance.kind == "ranks":
            working = f"{symbol} = the square of the slope's statistic, which rests on ranks"
        statistic = f"{working} = {number(value)} on {degrees} of freedom"
        rule = f"{symbol} > {number(f_critical(level, df, stats.f_df or math.inf))}"
        yield Heading(f"The {symbol} test of the whole model", 3)
        yield _steps(level, hypotheses, statistic, stats.f_p, rule, claim)
    if result.model_based and stats.lr_p is not None:
        working = "null deviance − deviance"
        if fit.estimator.is_bias_reduced:
            working = "twice the rise in the penalised log-likelihood"
        if fit.sums_of_squares is not None:
            sums = f"{short(stats.ss_total, 7)} / {short(stats.ss_residual, 7)}"
            working = f"n × ln(SSTO / SSE) = {stats.n:,} × ln({sums})"
        statistic = f"χ² = {working} = {number(stats.lr, 5)} on {counted(stats.df_model, 'degree')} of freedom"
        statistic += held_theta(result)
        rule = f"χ² > {number(f_critical(level, stats.df_model, math.inf))}"
        yield Heading(f"The {ratio_test_name(result)} test of the whole model", 3)
        yield _steps(level, hypotheses, statistic, stats.lr_p, rule, claim)
        if fit.sums_of_squares is not None:
            yield Paragraph("This is a large-sample form of the F test. Where the two disagree, go by F.")


def coefficient_tests(result: Result) -> Iterator[Element]:
    """The first few coefficients' tests and intervals. A curve's columns mean nothing alone, and are left out."""
    fit, values = result.fit, estimates_of(result.coefficients)
    quantities = quantities_of(result).values()
    owners = {column: q for q in quantities for plan in q.plans for column in plan.columns}
    curved = {column for q in quantities if q.shape == "curve" for plan in q.plans for column in plan.columns}
    columns = [
        at for at in sorted(owners) or range(fit.first_shown, 1) if at not in curved and values[at].std_error > 0
    ]
    for column in columns[:MOST_TESTS]:
        yield from _coefficient_test(result, column, values[column], owners.get(column))
    if len(columns) > MOST_TESTS:
        yield Paragraph(f"The table has the results of {counted(len(columns) - MOST_TESTS, 'more test')} of this kind.")
    if curved and not fit.exact:
        yield Paragraph("The columns of a curve mean little one by one, so they are not tested singly.")


def _coefficient_test(result: Result, column: int, value: Estimate, quantity: Quantity | None) -> Iterator[Element]:
    fit, (df, critical) = result.fit, t_rule(result, column)
    name, level = fit.coefficient_names[column], fit.spec.level
    symbol = "z" if df == math.inf else "t"
    parameter, b = beta(result, column), beta(result, column, "b")
    estimate, error = to_precision(value.estimate, value.std_error, 4), number(value.std_error)
    statistic = f"{symbol} = {b} / SE({b}) = {estimate} / {error} = {number(value.statistic)}"
    is_wald = not result.is_profiled and _is_symmetric(value, critical)
    if result.is_profiled:
        statistic = (
            f"z = the signed root of the {ratio_test_name(result)} χ² for {parameter} = 0 = {number(value.statistic)}"
        )
    elif not is_wald:
        statistic = (
            f"This fit's interval does not come from SE({b}), so {symbol} is the critical value at which it reaches 0: "
            f"{symbol} = {number(value.statistic)}"
        )
    if df != math.inf:
        statistic += f" on {short(df)} {'degree' if df == 1 else 'degrees'} of freedom"
    claim = f"the coefficient of {name} differs from 0"
    if quantity is not None and quantity.shape != "factor" and not quantity.partners and fit.has_exogenous_predictors:
        claim = f"{_response(result)} has a linear association with {changes_in(fit, name)}"
        if len(fit.design.plan.terms) > 1:
            claim += ", given the other predictors"
        if not fit.has_one_level:
            claim += ", within the groups"
    yield Heading(f"The {symbol} test of {name}", 3)
    hypotheses = f"H₀: {parameter} = 0. H₁: {parameter} ≠ 0."
    yield _steps(level, hypotheses, statistic, value.p_value, f"|{symbol}| > {number(critical)}", claim)
    if not is_wald:
        yield Paragraph(
            f"The {level_percent(level)} confidence interval holds each value of {parameter} that this test would not "
            f"reject: {interval(value.ci_low, value.ci_high, value.std_error, 4)}. "
            f"It need not be symmetric about {estimate}."
        )
        return
    yield Paragraph(
        f"The {level_percent(level)} confidence interval is {b} ± critical {symbol} × SE({b}) = {estimate} ± "
        f"{number(critical)} × {error} = {estimate} ± {number(value.ci_high - value.estimate)}, or "
        f"{interval(value.ci_low, value.ci_high, value.std_error, 4)}."
    )


def _is_symmetric(value: Estimate, critical: float) -> bool:
    """Whether the interval is the estimate ± the critical value times the standard error."""
    sides = (value.estimate - value.ci_low, value.ci_high - value.estimate)
    rounding = 4 * math.ulp(value.estimate)
    return all(math.isclose(side, critical * value.std_error, rel_tol=1e-6, abs_tol=rounding) for side in sides)


def _steps(level: float, hypotheses: str, statistic: str, p: float, rule: str, claim: str) -> Bullets:
    alpha = short(1 - level, 8)
    conclusion = (
        f"Reject H₀. There is evidence that {claim}."
        if p < 1 - level
        else f"Do not reject H₀. There is no clear evidence that {claim}, which does not show that H₀ is true."
    )
    return Bullets(
        (
            f"Hypotheses. {hypotheses}",
            f"Statistic. {statistic}, {p_clause(p)}.",
            f"Rule. At α = {alpha}, reject H₀ if {rule}; that is, if p < {alpha}.",
            f"Conclusion. {conclusion}",
        )
    )


def _response(result: Result) -> str:
    fit = result.fit
    outcome = fit.vocabulary.subject.format(changes_in(fit, label(fit.design.formula.outcome)))
    return fit.link.phrase.format(outcome=outcome_of(result, Names(fit)).event or outcome)
