"""A line between two methods, read against the line of identity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.tables import Table
from linewise.describe.steps import round_values
from linewise.design.arithmetic import Evaluator
from linewise.estimators.two_methods.deming import level_power
from linewise.estimators.two_methods.line import pairs_of
from linewise.estimators.two_methods.passing_bablok import Cusum, PassingBablok, cusum
from linewise.formula.syntax import Call, Name, columns_in
from linewise.inference.laboratory.agreement import MOST_SHOWN, Trend, far_positions, spread_trend
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result
from linewise.passes.group_sums import group_codes

# Two methods for one quantity have a slope within this factor of 1. Any other line joins two different quantities.
MOST_FACTOR = 3


@dataclass(frozen=True)
class Scatter:
    """How the pairs lie about the line. ``spread`` is that of the weighted residuals with the level."""

    spread: Trend
    far_rows: Ints
    all_positive: bool
    cusum: Cusum | None


def shares_a_scale(result: Result) -> bool:
    """Whether the line is one between two measurements of the same thing: two columns, or their logarithms."""
    fit, formula = result.fit, result.fit.design.formula
    if not fit.estimator.compares_methods or not 1 / MOST_FACTOR < result.coefficients["estimate"][1] < MOST_FACTOR:
        return False
    if columns_in(formula.outcome) == fit.design.predictors:
        return False
    match formula.outcome, formula.variables[0]:
        case (Name(), Name()):
            return True
        case (Call("log" | "log2" | "log10" as first, Name()), Call(second, Name())):
            return first == second
    return False


def line_differences(result: Result, at: Sequence[float] | None = None) -> Table:
    """``level, estimate, std_error, ci_low, ci_high, percent, extrapolated``: the line less that of identity.

    The levels are the predictor's, by default a few round ones. Under logarithms the difference is
    given in the columns' own units.
    """
    design = result.fit.design
    (name,), variable = design.predictors, design.formula.variables[0]
    spread = result.domain.spreads[name]
    if at is None:
        usual = round_values(spread)
        at = usual[::2] if len(usual) > 4 else usual
    levels = np.array(at, dtype=np.float64)
    x = Evaluator({name: levels}, design.info, design.constants).floats(variable)
    line = result.estimates.combine(np.column_stack([np.ones(len(x)), np.where(np.isfinite(x), x, np.nan)]))
    table = line._replace(values=line.values - x).table(result.fit.spec.level)
    if isinstance(variable, Call):
        growth = LOG_BASES[variable.function]
        table["std_error"] = levels * np.exp(growth * table["estimate"]) * growth * table["std_error"]
        table |= {key: levels * np.expm1(growth * table[key]) for key in ("estimate", "ci_low", "ci_high")}
    return {
        "level": levels,
        **{key: table[key] for key in ("estimate", "std_error", "ci_low", "ci_high")},
        "percent": 100 * table["estimate"] / np.where(levels > 0, levels, math.nan),
        "extrapolated": (levels < spread.low) | (levels > spread.high),
    }


def scatter_of(result: Result) -> Scatter:
    """What the rows show of the line's assumptions."""
    fit = result.fit
    view = fit.sample(MOST_SHOWN)
    (x, y), (intercept, slope), chunk = pairs_of(view.rows), result.coefficients["estimate"], view.rows.chunk
    # Halfway between a point and the line, where the level's error is unrelated to the residual.
    levels: Floats = x + view.residuals / (2 * slope)
    positive, power = bool(min(x.min(), y.min(), levels.min()) > 0), level_power(fit.design)
    residuals = view.residuals / levels ** (power / 2) if power and positive else view.weighted_residuals
    groups = np.arange(len(x)) if fit.spec.cluster is None else group_codes(chunk.columns[fit.spec.cluster])[1]
    spread = spread_trend(levels, residuals, groups)
    far = chunk.row_numbers[[] if spread.is_clear else far_positions(residuals)]
    linearity = cusum(x, y, intercept, slope) if isinstance(fit.estimator, PassingBablok) else None
    return Scatter(spread, far, positive, linearity)
