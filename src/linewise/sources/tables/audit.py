"""What only a whole column shows: a code for missing, a last row of sums, a change between passes."""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.core.numbers import exact, short
from linewise.core.spec import ReadOptions
from linewise.core.words import counted, listed
from linewise.sources.cells.problems import as_missing, as_real
from linewise.sources.cells.readings import numbers_among
from linewise.sources.chunk import Column, Labels
from linewise.sources.tables.codes import Extent, extent, far_codes

Locate = Callable[[int], str]


@dataclass(frozen=True)
class Tally:
    """A run of numbers. Its last value is kept apart from the ``body`` and its ``total``."""

    body: Extent
    total: float
    last: float
    last_row: int

    @property
    def whole(self) -> Extent:
        """The extent with the last value."""
        return self.body.merged(extent(np.array([self.last]), self.last_row))

    def merged(self, later: "Tally") -> "Tally":
        """The tally of two runs of rows."""
        total = self.total + later.total + (0.0 if math.isnan(self.last) else self.last)
        return Tally(self.whole.merged(later.body), total, later.last, later.last_row)


def tally(values: Array, first_row: int, summed: bool) -> Tally:
    """The tally of at least one row. Its total is left undefined unless ``summed``."""
    body = values[:-1]
    total = math.nan
    if summed:
        with np.errstate(all="ignore"):
            total = float(body.sum())
            total = float(np.nansum(body)) if math.isnan(total) else total
    return Tally(extent(body, first_row), total, float(str(values[-1])), first_row + len(body))


def audit(tallies: Mapping[str, Tally], options: ReadOptions, locate: Locate) -> None:
    """Stop at a value that is probably no measurement, unless the user keeps it."""
    kept = numbers_among(options.keep)
    _refuse_sums({name: seen for name, seen in tallies.items() if _is_sum(seen)}, kept, options, locate)
    for name, seen in tallies.items():
        whole = seen.whole
        if codes := far_codes(whole, kept):
            texts = [exact(code) for code in codes]
            count = sum(whole.codes[code][0] for code in codes)
            raise DataError(
                f"The column {name} holds {listed(texts)} in {counted(count, 'row')}, first in "
                f"{locate(min(whole.codes[code][1] for code in codes))}, far outside its other values "
                f"({short(whole.low)} to {short(whole.high)}). That looks like a code for a missing value.",
                [as_missing(options, *texts), as_real(options, *texts)],
            )


def _is_sum(seen: Tally) -> bool:
    # Cells are often rounded after their sum was taken; sums of whole numbers are exact.
    slack = 1e-9 if seen.last.is_integer() and seen.total.is_integer() else 1e-4
    return math.isfinite(seen.last) and seen.last != 0 and math.isclose(seen.last, seen.total, rel_tol=slack)


def _refuse_sums(sums: Mapping[str, Tally], kept: list[float], options: ReadOptions, locate: Locate) -> None:
    """One column may end on its sum by chance, so alone it must also tower over its other values."""
    for name, seen in sums.items():
        towers = abs(seen.last) > seen.body.peak * (4 if len(sums) == 1 else 1.5)
        if towers and not any(other.last in kept for other in sums.values()):
            text = exact(seen.last)
            raise DataError(
                f"The last row, {locate(seen.last_row)}, looks like a Total row: its {name}, {text}, "
                "is the sum of the rows above.",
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
