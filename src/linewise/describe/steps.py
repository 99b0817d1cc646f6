"""Round steps and round values of a numeric column, chosen from its spread."""

import math

from linewise.design.learning import Spread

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


def two_valued(spread: Spread) -> bool:
    """Whether every value is the lowest or the highest: only then is the variance as large as it can be."""
    largest = (spread.mean - spread.low) * (spread.high - spread.mean) * spread.count
    return largest > 0 and math.isclose(spread.squares, largest, rel_tol=1e-9)


def looks_whole(spread: Spread) -> bool:
    """Whether the ends and the sum are whole numbers, as they are for counts and scores."""
    total = spread.mean * spread.count
    return spread.low.is_integer() and spread.high.is_integer() and abs(total - round(total)) < 1e-6 + 1e-14 * total


def natural_step(spread: Spread, is_date: bool = False) -> float:
    """The largest power of ten, or for a date the longest period, within a standard deviation."""
    if not spread.sd > 0:
        return 1.0
    if is_date:
        step = max((days for days in PERIODS.values() if days <= spread.sd), default=PERIODS["second"])
    else:
        step = 10.0 ** math.floor(math.log10(spread.sd * 1.25))
    return max(step, 1.0) if looks_whole(spread) else step


def natural_factor(spread: Spread) -> float:
    """For a logged column: a doubling where the data span several, and otherwise 10% or 1% more."""
    span = spread.high / spread.low if spread.low > 0 else 2.0
    return 2.0 if span >= 8 else 1.1 if span >= 1.3 else 1.01


def round_values(spread: Spread) -> list[float]:
    """A few round values in the body of the data, evenly spaced unless the data are very skewed."""
    if two_valued(spread):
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


def three_values(spread: Spread) -> list[float]:
    """The round value nearest the mean, and its neighbours."""
    values = round_values(spread)
    middle = min(range(len(values)), key=lambda at: abs(values[at] - spread.mean))
    start = max(0, min(middle - 1, len(values) - 3))
    return values[start : start + 3]


def _skewed_values(spread: Spread) -> list[float]:
    """About the 10th, 50th and 90th percentiles of the log-normal distribution with this mean and variance."""
    width = math.sqrt(math.log1p((spread.sd / spread.mean) ** 2))
    values = (float(f"{spread.mean * math.exp(z * width - width**2 / 2):.0e}") for z in (-1.3, 0, 1.3))
    shown = {float(round(value)) if looks_whole(spread) else value for value in values}
    return sorted(value for value in shown if spread.low <= value <= spread.high)
