"""Find a row of sums or means by its numbers alone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.read_options import CellValues
from linewise.core.words import listed
from linewise.data.cells.codes import Tails
from linewise.data.cells.numerals import written_number
from linewise.data.cells.problems import as_real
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
    totals: Mapping[str, ColumnTotal], readings: Mapping[str, Numbers], locate: Callable[[int], str], typed: bool
) -> None:
    """Stop at a row that sums up the others, unless the user keeps it.

    A ``typed`` table, such as a frame, is often a few made-up rows, so only the sum of five or more counts there.
    """
    totals = {name: seen for name, seen in totals.items() if seen.count > 4 or not typed}
    kept = {name: readings[name].values_among(readings[name].options.keep) for name in totals}
    sums = _with_last_sum(totals)
    names = sums or ([] if typed else _with_last_mean(totals))
    if names and not any(seen.last in kept[name] for name, seen in totals.items()):
        name, values = names[0], [totals[name].last for name in names]
        message = (
            f"The last row, {locate(totals[name].last_row)}, looks like a row of totals: its {name}, "
            f"{exact(values[0])}, is the {'sum' if sums else 'mean'} of the rows above."
        )
    elif (names := _with_inner_total(totals)) and not any(seen.high in kept[name] for name, seen in totals.items()):
        name, values = names[0], [totals[name].high for name in names]
        message = (
            f"The row in which {name} is {exact(values[0])} looks like a row of totals: in {listed(names)}, one "
            "value is the sum of all the others."
        )
    else:
        return
    cells = {n: (readings[n].text(value),) for n, value in zip(names, values, strict=True)}
    options = readings[name].options
    leave_out = Change("leave that row out", {"missing": options.missing.joined(CellValues(cells)).keyword()})
    raise DataError(message, [leave_out, as_real(options, *cells[name], purpose="keep it as data")])


def _is_sum(seen: ColumnTotal) -> bool:
    # Cells are often rounded after their sum was taken; sums of whole numbers are exact.
    slack = 1e-9 if seen.last.is_integer() and seen.total.is_integer() else 1e-4
    return math.isfinite(seen.last) and seen.last != 0 and math.isclose(seen.last, seen.total, rel_tol=slack)


def _is_mean(seen: ColumnTotal) -> bool:
    written = None if seen.last.is_integer() else written_number(exact(seen.last))
    slack = 0.501 * written.last_place(".") if written else 0.0
    varies = seen.count > 2 and seen.low < seen.high
    return varies and math.isclose(seen.last, seen.total / seen.count, rel_tol=1e-9, abs_tol=slack)


def _with_last_sum(totals: Mapping[str, ColumnTotal]) -> list[str]:
    """The columns whose last value is the sum of the others, with those that stand out first.

    One column alone may be so by chance, and must stand out further.
    """
    sums = [name for name, seen in totals.items() if _is_sum(seen)]
    times = 4 if len(sums) == 1 else 1.5
    far = [name for name in sums if abs(totals[name].last) > times * max(0.0, totals[name].high, -totals[name].low)]
    return list(dict.fromkeys(far + sums)) if far else []


def _with_last_mean(totals: Mapping[str, ColumnTotal]) -> list[str]:
    """One column, if all end on their means. A designed experiment may too, but in round numbers or at its centre."""
    if len(totals) < 2 or not all(map(_is_mean, totals.values())):
        return []
    return [name for name, seen in totals.items() if not _may_be_designed(seen)][:1]


def _may_be_designed(seen: ColumnTotal) -> bool:
    is_round = seen.last == float(f"{seen.last:.3g}")
    return is_round or math.isclose(seen.last, (seen.low + seen.high) / 2)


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
