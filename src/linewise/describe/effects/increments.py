"""The step that each slope is given for, and round values of a numeric column."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from linewise.core.errors import OptionError
from linewise.core.names import find_columns
from linewise.core.words import listed
from linewise.describe.effects.covariates import Quantity, quantities_of
from linewise.design.arithmetic import Evaluator
from linewise.design.design import Design
from linewise.design.learning import ColumnSummary
from linewise.formula.syntax import Call, Node, columns_in, label
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result
from linewise.solver.double_double import rounded

# In days.
PERIODS = {
    "second": 1 / 86_400,
    "minute": 1 / 1440,
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "30 days": 30.0,
    "year": 365.25,
    "10 years": 3652.5,
}
# Round values stay within this many standard deviations of the mean, where the data are not thin.
_REACH = 2.0
# A slope below this is mostly zeros when it is printed.
_TINY_SLOPE = 1e-4
# A step of more than this many times a column's range describes a difference that no two rows come near.
_MOST_RANGES = 1.5


def steps_of(result: Result, per: Any = None) -> dict[Node, float]:
    """The step of each straight-line predictor, which sentences, tables and figures all use.

    It is the user's entry in ``per``, or else :func:`default_step`. A rescaled variable, such as ``center(x)``,
    has the same step in its own units.
    """
    quantities = quantities_of(result)
    given = checked_steps(per, quantities)
    steps = {}
    for node, quantity in quantities.items():
        if quantity.shape != "line":
            continue
        steps[node] = given.get(node) or default_step(result, quantity)
        unit = _variable_unit(result, quantity)
        if node in given or unit == 1:
            steps[quantity.variables[0]] = steps[node] / unit
    return steps


def default_step(result: Result, quantity: Quantity) -> float:
    """One unit of the formula's variable; a round step if that dwarfs the data or the estimate would round away."""
    spread, fit = quantity.spread, result.fit
    assert spread is not None
    if quantity.column is not None and fit.design.info[quantity.column].kind == "date":
        return natural_step(spread, is_date=True)
    if isinstance(quantity.node, Call) and quantity.node.function in LOG_BASES:
        # The coefficient of a logged ratio is read as it stands, as an elasticity is.
        return 1.0
    unit = _variable_unit(result, quantity)
    step = natural_step(spread)
    slope = result.estimates.coefficients.values[quantity.plans[0].columns.start]
    rounds_away = fit.link.ratio is not None or abs(slope) < _TINY_SLOPE
    leaves_the_data = unit > _MOST_RANGES * (spread.high - spread.low)
    unit_is_too_large = leaves_the_data or step < unit / 10
    unit_is_too_small = rounds_away and step >= 100 * unit
    return step if unit_is_too_large or unit_is_too_small else unit


def _variable_unit(result: Result, quantity: Quantity) -> float:
    """The change in a column that moves its variable by one: 1,000 for ``I(income / 1000)``."""
    design, variable, spread = result.fit.design, quantity.variables[0], quantity.spread
    column = quantity.column or ""
    if spread is None or quantity.shape != "line" or variable == quantity.node or columns_in(variable) != [column]:
        return 1.0
    evaluator = Evaluator({column: np.array([spread.low, spread.high])}, design.info, design.constants)
    rise = float(np.ptp(rounded(evaluator.values(variable)[0])))
    return float(f"{(spread.high - spread.low) / rise:.9g}") if rise > 0 else 1.0


def checked_steps(per: Any, quantities: Mapping[Node, Quantity]) -> dict[Node, float]:
    """The user's ``per``, by quantity."""
    if per is None:
        return {}
    if not isinstance(per, Mapping):
        raise OptionError(f'per must be a dict of steps, such as {{"bmi": 5}}; got {per!r}.')
    numeric = {label(node): node for node, quantity in quantities.items() if quantity.shape != "factor"}
    if per and not numeric:
        raise OptionError(f"per names {listed(per)}, and this model has no numeric predictor. Leave it out.")
    names = find_columns(map(str, per), list(numeric), "the model's numeric part")
    for name, step in per.items():
        if isinstance(step, bool) or not isinstance(step, Real) or not 0 < float(step) < math.inf:
            raise OptionError(f"The step for {name} in per must be a positive number; got {step!r}.")
    return {numeric[names[str(name)]]: float(step) for name, step in per.items()}


def looks_whole(spread: ColumnSummary) -> bool:
    """Whether the ends and the sum are whole numbers, as they are for counts and scores."""
    total = spread.mean * spread.count
    return spread.low.is_integer() and spread.high.is_integer() and abs(total - round(total)) < 1e-6 + 1e-14 * total


def natural_step(spread: ColumnSummary, is_date: bool = False) -> float:
    """The largest power of ten, or for a date the longest period, within a standard deviation."""
    if not spread.sd > 0:
        return 1.0
    if is_date:
        step = max((days for days in PERIODS.values() if days <= spread.sd), default=PERIODS["second"])
    else:
        step = 10.0 ** math.floor(math.log10(spread.sd * 1.25))
    return max(step, 1.0) if looks_whole(spread) else step


def natural_factor(spread: ColumnSummary) -> float:
    """For a logged column: a doubling where the data span several, and otherwise 10% or 1% more."""
    span = spread.high / spread.low if spread.low > 0 else 2.0
    if span >= 8:
        return 2.0
    return 1.1 if span >= 1.3 else 1.01


def round_values(spread: ColumnSummary) -> list[float]:
    """A few round values in the body of the data, evenly spaced unless the data are very skewed."""
    if spread.two_valued:
        return [spread.low, spread.high]
    if spread.low >= 0 and spread.sd > spread.mean and len(values := _skewed_values(spread)) > 1:
        return values
    low = max(spread.low, spread.mean - _REACH * spread.sd)
    high = min(spread.high, spread.mean + _REACH * spread.sd)
    if not high > low:
        return [spread.mean]
    power = math.floor(math.log10(high - low))
    steps = [float(f"{digit}e{power - below}") for below in (0, 1) for digit in (5, 2, 1)]
    for step in steps:
        values = [step * multiple for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(values) >= 3 or (step == 1 and len(values) == 2 and looks_whole(spread)):
            break
    if step < 1 and looks_whole(spread):
        return [math.floor(low), math.ceil(high)]
    return [float(f"{value:.15g}") for value in values]


def three_values(spread: ColumnSummary) -> list[float]:
    """The round value nearest the mean, and those about a standard deviation to each side of it."""
    values = round_values(spread)
    if len(values) <= 3:
        return values
    middle = min(range(1, len(values) - 1), key=lambda at: abs(values[at] - spread.mean))
    reach = min(max(1, round(spread.sd / (values[1] - values[0]))), middle, len(values) - 1 - middle)
    return values[middle - reach : middle + reach + 1 : reach]


def held_values(design: Design, quantity: Quantity) -> list[float]:
    """Where to hold a quantity that another interacts with: at each level's index, or at three values."""
    if quantity.spread is None:
        return list(map(float, range(len(design.levels[quantity.node]))))
    return three_values(quantity.spread)


def _skewed_values(spread: ColumnSummary) -> list[float]:
    """About the 10th, 50th and 90th percentiles of the log-normal distribution with this mean and variance."""
    width = math.sqrt(math.log1p((spread.sd / spread.mean) ** 2))
    values = (float(f"{spread.mean * math.exp(z * width - width**2 / 2):.0e}") for z in (-1.3, 0, 1.3))
    shown = {float(round(value)) if looks_whole(spread) else value for value in values}
    return sorted(value for value in shown if spread.low <= value <= spread.high)
