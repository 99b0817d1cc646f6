"""A line between two methods, read against the line of identity."""

import math
from collections.abc import Sequence

import numpy as np

from linewise.core.tables import Table
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import round_values
from linewise.design.arithmetic import Evaluator
from linewise.estimators.two_methods.line import Cusum, TwoMethods
from linewise.formula.syntax import Call, Name, columns_in
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result

# Two methods for one quantity have a slope within this factor of 1. Any other line joins two different quantities.
MOST_FACTOR = 3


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


def departures_from_identity(result: Result) -> list[Estimate]:
    """The intercept, and the slope less one."""
    coefficients = result.estimates.coefficients
    return estimates_of(coefficients._replace(values=coefficients.values - [0, 1]).table(result.fit.spec.level))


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


def linearity_test(result: Result) -> Cusum | None:
    """Passing and Bablok's test, for their line while it has its rows."""
    fit = result.fit
    return fit.estimator.linearity(fit) if isinstance(fit.estimator, TwoMethods) else None
