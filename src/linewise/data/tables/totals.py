"""Find a row of sums or means that carries no label, in a table that has lines."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.words import listed
from linewise.data.cells.codes import Tails
from linewise.data.cells.problems import as_missing, as_real
from linewise.data.cells.readings import Numbers


@dataclass(frozen=True)
class ColumnTotal:
    """A run of numbers: the ``total`` and ``count`` of all but its ``last``, and, once known, their range."""

    total: float
    count: int
    last: float
    last_row: int
    low: float = math.nan
    high: float = math.nan

    def merged(self, later: "ColumnTotal") -> "ColumnTotal":
        """The total of two runs of rows."""
        between = [] if math.isnan(self.last) else [self.last]
        total, count = self.total + later.total + sum(between), self.count + later.count + len(between)
        return replace(later, total=total, count=count)

    def with_range(self, whole: Tails) -> "ColumnTotal":
        """With the range, from the tails of the whole column."""
        body = [value for value, count in whole.counts.items() if value != self.last or count > 1]
        return replace(self, low=min(body, default=math.inf), high=max(body, default=-math.inf))


@np.errstate(all="ignore")
def column_total(values: Array, first_row: int) -> ColumnTotal:
    """The total of at least one row."""
    body = values[:-1]
    if math.isnan(total := float(body.sum())):
        body = body[~np.isnan(body)]
        total = float(body.sum())
    return ColumnTotal(total, len(body), float(values[-1]), first_row + len(values) - 1)


def refuse_totals(
    totals: Mapping[str, ColumnTotal], readings: Mapping[str, Numbers], locate: Callable[[int], str]
) -> None:
    """Stop at a row that sums up the others, unless the user keeps it."""
    kept = {name: readings[name].values_among(readings[name].options.keep) for name in totals}
    if not any(seen.last in kept[name] for name, seen in totals.items()) and (found := _summary(totals)):
        name, statistic = found
        value = totals[name].last
        message = (
            f"The last row, {locate(totals[name].last_row)}, looks like a row of totals: its {name}, {exact(value)}, "
            f"is the {statistic} of the rows above."
        )
    elif not any(seen.high in kept[name] for name, seen in totals.items()) and (names := _with_inner_total(totals)):
        name, value = names[0], totals[names[0]].high
        message = (
            f"The row in which {name} is {exact(value)} looks like a row of totals: in {listed(names)}, one value "
            "is the sum of all the others."
        )
    else:
        return
    options, cell = readings[name].options, exact(value).replace(".", readings[name].decimal)
    ways = as_missing(options, cell, purpose="leave that row out"), as_real(options, cell, purpose="keep it as data")
    raise DataError(message, ways)


def _is_sum(seen: ColumnTotal) -> bool:
    # Cells are often rounded after their sum was taken; sums of whole numbers are exact.
    slack = 1e-9 if seen.last.is_integer() and seen.total.is_integer() else 1e-4
    return math.isfinite(seen.last) and seen.last != 0 and math.isclose(seen.last, seen.total, rel_tol=slack)


def _is_mean(seen: ColumnTotal) -> bool:
    decimals = len(exact(seen.last).partition(".")[2])
    slack = 0.501 * 10.0**-decimals if decimals else 0.0
    varies = seen.count > 2 and seen.low < seen.high
    return varies and math.isclose(seen.last, seen.total / seen.count, rel_tol=1e-9, abs_tol=slack)


def _summary(totals: Mapping[str, ColumnTotal]) -> tuple[str, str] | None:
    """A column whose last value sums up the others, and in what way. Any one column may do so by chance."""
    sums = [name for name, seen in totals.items() if _is_sum(seen)]
    for name in sums:
        if abs(totals[name].last) > max(0.0, totals[name].high, -totals[name].low) * (4 if len(sums) == 1 else 1.5):
            return name, "sum"
    # A designed experiment may end on its centre point, which is the mean too, but in round numbers.
    long = [
        name for name, seen in totals.items() if math.isfinite(seen.last) and seen.last != float(f"{seen.last:.3g}")
    ]
    return (long[0], "mean") if long and len(totals) > 1 and all(map(_is_mean, totals.values())) else None


def _with_inner_total(totals: Mapping[str, ColumnTotal]) -> list[str]:
    """A total above or among the rows, such as "All regions", is the largest value and half of its column's sum."""
    names = [
        name
        for name, seen in totals.items()
        if seen.count > 4 and seen.high > 1
        if _is_sum(replace(seen, last=seen.high, total=seen.total + seen.last - seen.high))
    ]
    # A doubling series does that too, but not in two columns.
    return names if len(names) > 1 else []
