"""The textbook's working for the correlation, the intervals for a mean, and the prediction interval."""

import math
from collections.abc import Iterator

import numpy as np

from linewise.core.document import Code, Element, Heading, Paragraph
from linewise.core.numbers import correlation, interval, level_percent, number, short
from linewise.core.words import listed
from linewise.describe.effects.covariates import Quantity, quantities_of, rows_at
from linewise.describe.effects.increments import three_values
from linewise.formula.syntax import label
from linewise.inference.distributions import t_critical
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.inference.textbook import LineSums, line_sums, outcome_mean
from linewise.narrative.phrases.names import Names

# Enough for a reader's calculator to give the result shown.
DIGITS = 7
_MOST_PREDICTORS = 8


def worked(value: float | None) -> str:
    """A number that goes into a later step."""
    return short(value, DIGITS)


def operand(value: float) -> str:
    """As :func:`worked`, in brackets if it is negative."""
    return f"({worked(value)})" if value < 0 else worked(value)


def exact_mean(sums: LineSums, count: int) -> float:
    """The mean of x; 0 where it is only the rounding error that centring leaves."""
    return sums.x_mean if abs(sums.x_mean) > 1e-12 * math.sqrt(sums.sxx / count) else 0.0


def correlation_working(result: Result, stats: Stats) -> Iterator[Element]:
    """Pearson's r from the sums of a least-squares line."""
    sums = line_sums(result.fit)
    if sums is None or not stats.ss_total:
        return
    r = sums.sxy / math.sqrt(sums.sxx * stats.ss_total)
    yield Heading("The correlation", 3)
    yield Paragraph(
        "Pearson's r runs from -1 to 1, has the sign of the slope, and has no unit. Syy is the same sum as SSTO. "
        "With one predictor r² is R², and the test that the correlation is 0 is the t test of the slope."
    )
    yield Code(
        f"r = Sxy / √(Sxx × Syy) = {worked(sums.sxy)} / √({worked(sums.sxx)} × {worked(stats.ss_total)}) = "
        f"{correlation(r, 4)}\nr² = {correlation(r * r, 3)}"
    )


def interval_working(result: Result, stats: Stats) -> Iterator[Element]:
    """The intervals of unweighted least squares with classical errors, which are those that textbooks work."""
    fit, formula = result.fit, result.fit.design.formula
    plain = result.model_based and not (fit.spec.weights or fit.spec.difference or formula.offsets or fit.exact)
    if stats.ss_total is None or not plain:
        return
    if formula.intercept:
        yield from _overall_mean(result, stats.ss_total)
    quantities = list(quantities_of(result, joined=True).values())
    if 0 < len(quantities) <= _MOST_PREDICTORS:
        yield from _at_a_point(result, quantities)


def _overall_mean(result: Result, total_squares: float) -> Iterator[Element]:
    fit = result.fit
    mean, deviation = outcome_mean(fit), math.sqrt(total_squares / (fit.n - 1))
    critical = float(t_critical(fit.spec.level, fit.n - 1))
    yield Heading(f"The interval for the mean of {label(fit.design.formula.outcome)}", 3)
    yield Paragraph(
        f"This {level_percent(fit.spec.level)} interval uses no predictor, so its critical t has n − 1 = "
        f"{fit.n - 1:,} degrees of freedom."
    )
    yield Code(
        f"SD = √(SSTO / (n − 1)) = √({worked(total_squares)} / {fit.n - 1:,}) = {worked(deviation)}\n"
        f"mean(y) ± critical t × SD / √n = {worked(mean)} ± {number(critical)} × {worked(deviation)} / √{fit.n:,}\n"
        f"  = {_margin(mean, critical, deviation / math.sqrt(fit.n))}"
    )


def _at_a_point(result: Result, quantities: list[Quantity]) -> Iterator[Element]:
    fit, names = result.fit, Names(result.fit)
    point = [(quantity, _example_value(quantity)) for quantity in quantities]
    row = rows_at(fit.design, [(quantity, np.array([value])) for quantity, value in point])
    combined = result.estimates.combine(np.nan_to_num(row))
    fitted, error = float(combined.values[0]), float(combined.errors[0])
    if not (np.isfinite(row).all() and error > 0):
        return
    s, critical = math.sqrt(fit.dispersion), float(t_critical(fit.spec.level, fit.df_residual))
    single = math.hypot(s, error)
    fitted_working, error_working = "ŷ", "s × √(x₀′(X′X)⁻¹x₀)"
    if sums := line_sums(fit):
        intercept, slope = result.estimates.coefficients.values
        x, mean = row[0, 1], exact_mean(sums, fit.n)
        fitted_working = f"ŷ = b₀ + b₁ × x₀ = {worked(intercept)} + {operand(slope)} × {operand(x)}"
        error_working = (
            "s × √(1/n + (x₀ − mean(x))² / Sxx)\n"
            f"  = {worked(s)} × √(1/{fit.n:,} + ({worked(x)} − {operand(mean)})² / {worked(sums.sxx)})"
        )
    yield Heading("The interval for a mean response, and the prediction interval", 3)
    yield Paragraph(
        f"Take as x₀ the point where {listed(names.setting(*pair) for pair in point)}. The "
        f"{level_percent(fit.spec.level)} confidence interval is for the mean of {label(fit.design.formula.outcome)} "
        f"among all cases there. Its critical t has n − p = {fit.df_residual:,} degrees of freedom."
    )
    yield Code(
        f"{fitted_working} = {worked(fitted)}\n"
        f"SE(ŷ) = {error_working} = {worked(error)}\n"
        f"ŷ ± critical t × SE(ŷ) = {worked(fitted)} ± {number(critical)} × {worked(error)}\n"
        f"  = {_margin(fitted, critical, error)}"
    )
    yield Paragraph(
        "The prediction interval is for one new case there. It is wider, since a single case also scatters about "
        "the mean. It needs normal errors of equal variance, however large the sample."
    )
    yield Code(
        f"SE(new) = √(s² + SE(ŷ)²) = √({worked(s)}² + {worked(error)}²) = {worked(single)}\n"
        f"ŷ ± critical t × SE(new) = {worked(fitted)} ± {number(critical)} × {worked(single)}\n"
        f"  = {_margin(fitted, critical, single)}"
    )


def _example_value(quantity: Quantity) -> float:
    """A factor's baseline, or a round value in the body of the data."""
    if quantity.spread is None:
        return 0.0
    values = three_values(quantity.spread)
    return values[len(values) // 2]


def _margin(centre: float, critical: float, error: float) -> str:
    margin = critical * error
    return f"{worked(centre)} ± {number(margin)}, or {interval(centre - margin, centre + margin, error, 4)}"
