"""What only a whole column shows: a code for missing, a last row of sums or means, a change between passes."""

import math
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.core.numbers import exact, short
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted, listed
from linewise.data.cells.problems import as_missing, as_real
from linewise.data.cells.readings import dates_among, numbers_among
from linewise.data.chunk import Column, Labels
from linewise.data.tables.codes import DATE_CODES, Extent, extent, far_codes

Locate = Callable[[int], str]


@dataclass(frozen=True)
class Tally:
    """A run of numbers. Its last value is kept apart from the ``body`` with its ``total`` and ``count``."""

    body: Extent
    total: float
    count: int
    last: float
    last_row: int

    @property
    def whole(self) -> Extent:
        """The extent with the last value."""
        return self.body.merged(extent(np.array([self.last]), self.last_row))

    def merged(self, later: "Tally") -> "Tally":
        """The tally of two runs of rows."""
        total = self.total + later.total + (0.0 if math.isnan(self.last) else self.last)
        count = self.count + later.count + (not math.isnan(self.last))
        return Tally(self.whole.merged(later.body), total, count, later.last, later.last_row)


def tally(values: Array, first_row: int, summed: bool) -> Tally:
    """The tally of at least one row. Its total is left undefined unless ``summed``."""
    body = values[:-1]
    total, count = math.nan, len(body)
    if summed:
        with np.errstate(all="ignore"):
            total = float(body.sum())
            if math.isnan(total):
                total, count = float(np.nansum(body)), count - int(np.count_nonzero(np.isnan(body)))
    return Tally(extent(body, first_row), total, count, float(str(values[-1])), first_row + len(body))


def audit(columns: Mapping[str, Tally], dates: Collection[str], own: Mapping[str, ReadOptions], locate: Locate) -> None:
    """Stop at a value that is probably no measurement, unless the user keeps it."""
    kept = {name: numbers_among(options.keep) + dates_among(options.keep) for name, options in own.items()}
    tallies = {name: seen for name, seen in columns.items() if name not in dates}
    if not any(seen.last in kept[name] for name, seen in tallies.items()):
        _refuse_summary(tallies, own, locate)
    if not any(seen.body.high in kept[name] for name, seen in tallies.items()):
        _refuse_inner_total(tallies, own)
    for name, seen in columns.items():
        whole = seen.whole
        if codes := [code for code in far_codes(whole, kept[name]) if (code in DATE_CODES) == (name in dates)]:
            texts = [_day(code) if name in dates else exact(code) for code in codes]
            low, high = (_day(end) if name in dates else short(end) for end in (whole.low, whole.high))
            count = sum(whole.codes[code][0] for code in codes)
            raise DataError(
                f"The column {name} holds {listed(texts)} in {counted(count, 'row')}, first in "
                f"{locate(min(whole.codes[code][1] for code in codes))}, far outside its other values "
                f"({low} to {high}). That looks like a code for a missing value.",
                [as_missing(own[name], *texts), as_real(own[name], *texts)],
            )


def _day(days: float) -> str:
    return str(np.datetime64(math.floor(days), "D"))


def _is_sum(seen: Tally) -> bool:
    # Cells are often rounded after their sum was taken; sums of whole numbers are exact.
    slack = 1e-9 if seen.last.is_integer() and seen.total.is_integer() else 1e-4
    return math.isfinite(seen.last) and seen.last != 0 and math.isclose(seen.last, seen.total, rel_tol=slack)


def _is_mean(seen: Tally) -> bool:
    decimals = len(exact(seen.last).partition(".")[2])
    slack = 0.501 * 10.0**-decimals if decimals else 0.0
    varies = seen.count > 2 and seen.body.low < seen.body.high
    return varies and math.isclose(seen.last, seen.total / seen.count, rel_tol=1e-9, abs_tol=slack)


def _summary(tallies: Mapping[str, Tally]) -> tuple[str, str] | None:
    """A column whose last value sums up the others, and in what way. Any one column may do so by chance."""
    sums = [name for name, seen in tallies.items() if _is_sum(seen)]
    for name in sums:
        if abs(tallies[name].last) > tallies[name].body.peak * (4 if len(sums) == 1 else 1.5):
            return name, "sum"
    # A designed experiment may end on its centre point, which is the mean too, but in round numbers.
    long = [
        name for name, seen in tallies.items() if math.isfinite(seen.last) and seen.last != float(f"{seen.last:.3g}")
    ]
    return (long[0], "mean") if long and len(tallies) > 1 and all(map(_is_mean, tallies.values())) else None


def _refuse_summary(tallies: Mapping[str, Tally], own: Mapping[str, ReadOptions], locate: Locate) -> None:
    if found := _summary(tallies):
        name, statistic = found
        text, options = exact(tallies[name].last), own[name]
        raise DataError(
            f"The last row, {locate(tallies[name].last_row)}, looks like a row of totals: its {name}, {text}, "
            f"is the {statistic} of the rows above.",
            [
                as_missing(options, text, purpose="leave that row out"),
                as_real(options, text, purpose="keep it as data"),
            ],
        )


def _refuse_inner_total(tallies: Mapping[str, Tally], own: Mapping[str, ReadOptions]) -> None:
    """A total above or among the rows, such as "All regions", is the largest value and half of its column's sum."""
    names = [
        name
        for name, seen in tallies.items()
        if seen.count > 4 and _is_sum(replace(seen, last=seen.body.high, total=seen.total + seen.last - seen.body.high))
    ]
    # A doubling series or a lone 1 among zeros does that too, but not in two columns.
    names = [name for name in names if tallies[name].body.high > 1]
    if len(names) > 1:
        text, options = exact(tallies[names[0]].body.high), own[names[0]]
        raise DataError(
            f"The row in which {names[0]} is {text} looks like a row of totals: in {listed(names)}, one value "
            "is the sum of all the others.",
            [
                as_missing(options, text, purpose="leave that row out"),
                as_real(options, text, purpose="keep it as data"),
            ],
        )


def checksum(column: Column, first_row: int) -> int:
    """A sum over rows, modulo 2**64, that changes with any value or its place, under any chunking."""
    if isinstance(column, Labels):
        bits = column.mapped((zlib.crc32(level.encode()) + 1 for level in column.levels), 0, np.uint64)
    else:
        # A query's sums may differ in their last bits from one run to the next.
        bits = (np.where(np.isnan(column), np.inf, column).astype(np.float64).view(np.uint64) + 2**11) >> 12
    return int(np.dot(bits, 2 * np.arange(first_row, first_row + len(bits), dtype=np.uint64) + 1))
