"""Find codes, such as -999 or -200, that stand for a missing value."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from linewise.core.arrays import Array

# How many distinct values are counted at each end of a column, and how many of them can be codes.
TAIL_VALUES = 10
MOST_CODES = 3
# A longer run of rows is narrowed to its ends by about this many spaced values, before it is sorted.
SPACED_VALUES = 2**11

_NINES = [10**digits - 1 for digits in range(2, 11)]
# Rarer as codes, and common enough as values: 99.99 is a price.
_RARE = frozenset(
    [*(nines // 9 * digit for nines in _NINES[1:4] for digit in (7, 8))]
    + [float(f"{nines}.99") for nines in _NINES[:5]]
)
_SIZES = [
    *_NINES,
    *_RARE,
    *(nines - less for nines in _NINES[:4] for less in (1, 2)),
    *(float(f"{nines}.{tail}") for nines in _NINES[:5] for tail in (9, 999)),
]
# The limits of 16-bit and 32-bit integers, which instruments write for no reading.
_LIMITS = (-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1)
# These are so customary that one row is enough.
_NUMBER_CODES = frozenset([*_SIZES, *(-size for size in _SIZES), -9, -8, -88, -77, *_LIMITS])
# So are the fill values of scientific formats, such as 1e20 and -3.4e38, beside values a million times smaller.
_LEAST_FILL = 1e19
# As days since 1970: 9999-12-31, 0001-01-01, and the empty dates of spreadsheets, databases and Unix clocks.
_DATE_CODES = frozenset({2932896, -719162, -25567, -25568, -25569, 0})
_LEAST_NEGATIVE_GAP = 5
_LEAST_DATE_GAP = 20 * 365


@dataclass(frozen=True)
class Tails:
    """The lowest and highest distinct finite values of some rows, ascending, with their counts.

    ``first_rows`` has the first row of the lowest and of the highest.
    """

    counts: Mapping[float, int] = field(default_factory=dict)
    first_rows: Mapping[float, int] = field(default_factory=dict)

    def merged(self, later: "Tails") -> "Tails":
        """The tails of two runs of rows. Counts stay exact: a value in them is in the tails of any run that has it."""
        values = sorted({*self.counts, *later.counts})
        del values[TAIL_VALUES:-TAIL_VALUES]
        rows = {**later.first_rows, **self.first_rows}
        counts = {value: self.counts.get(value, 0) + later.counts.get(value, 0) for value in values}
        return Tails(counts, {end: rows[end] for end in (*values[:1], *values[-1:])})


def tails(column: Array, first_row: int, earlier: Tails | None = None) -> Tails:
    """The tails of a run of rows, of which the first has the number ``first_row``.

    Values that lie inside the ``earlier`` tails, with which these will be merged, may be left out.
    """
    values, places = column, None
    if len(column) > 2 * SPACED_VALUES:
        known: Any = list(earlier.counts) if earlier and column.dtype == np.float64 else []
        if len(known) < 2 * TAIL_VALUES:
            known = _distinct(column[:: len(column) // SPACED_VALUES])[0]
        if len(known) >= 2 * TAIL_VALUES:
            outer = column <= known[TAIL_VALUES - 1]
            outer |= column >= known[-TAIL_VALUES]
            places = outer.nonzero()[0]
            values = column[places]
    distinct, counts = _distinct(values)
    if not len(distinct):
        return Tails()
    if len(distinct) > 2 * TAIL_VALUES:
        distinct, counts = (np.concatenate([a[:TAIL_VALUES], a[-TAIL_VALUES:]]) for a in (distinct, counts))
    # As text, a float32 gives back the decimal that it was stored from.
    exact = distinct.astype(str) if distinct.itemsize < 8 else distinct
    numbers = exact.astype(np.float64).tolist()
    firsts = {numbers[end]: (values == distinct[end]).argmax() for end in (0, -1)}
    rows = {end: first_row + int(at if places is None else places[at]) for end, at in firsts.items()}
    return Tails(dict(zip(numbers, counts.tolist(), strict=True)), rows)


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct finite values, ascending, and their counts. On short columns this is twice as fast as np.unique."""
    ordered = np.sort(values)
    if len(ordered) and not (math.isfinite(ordered[0]) and math.isfinite(ordered[-1])):
        ordered = ordered[np.isfinite(ordered)]
    changes = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    starts = changes.nonzero()[0]
    return ordered[starts[:-1]], starts[1:] - starts[:-1]


def has_gap(ordered: Array) -> bool:
    """Whether some sorted values have a gap that a code or a total could lie beyond. Most columns have none."""
    if len(ordered) < 2:
        return True
    low, high = float(ordered[0]), float(ordered[-1])
    widest = float((ordered[1:] - ordered[:-1]).max()) if math.isfinite(high - low) else math.nan
    if widest != 1 and not widest <= (high - low) / 4:
        return True
    if low >= 0 or high < 0 or widest <= _LEAST_NEGATIVE_GAP:
        return False
    first_positive = ordered.searchsorted(0)
    below, above = ordered[first_positive - 1 : first_positive + 1].tolist()
    return bool(above - below > _LEAST_NEGATIVE_GAP and (below.is_integer() or below <= -99))


def ordered_values(column: Array) -> Array:
    """A column's values as floats, ascending, without the missing ones."""
    ordered = np.sort(column).astype(np.float64, copy=False)
    return ordered[: ordered.searchsorted(np.nan)]


def safe_range(sample: Array) -> tuple[float, float] | None:
    """The bounds within which a column with this sample holds no code; None where the sample has a gap.

    A code that is rare in the sample is trimmed off with its ends, and so lies outside.
    """
    inner = ordered_values(sample)[MOST_CODES:-MOST_CODES]
    if has_gap(inner):
        return None
    low, high = float(inner[0]), float(inner[-1])
    span = high - low
    return low - span if low < 0 else max(0.0, low - span), high + span


def far_codes(seen: Tails, kept: Collection[float], dates: bool) -> list[float]:
    """The values, ascending, that lie too far outside the rest of their column to be measurements."""
    values = [value for value in seen.counts if value not in kept]
    codes = _fill_values(values) or _customary_codes(values, _DATE_CODES if dates else _NUMBER_CODES)
    for inward in (values, values[::-1]):
        codes += _repeated_codes([value for value in inward if value not in codes], seen.counts, dates)
    return sorted(codes)


def _fill_values(values: Sequence[float]) -> list[float]:
    huge = [value for value in values if abs(value) >= _LEAST_FILL]
    if not 0 < len(huge) <= min(MOST_CODES, len(values) - 2):
        return []
    largest = max(abs(value) for value in values if value not in huge)
    return huge if min(map(abs, huge)) > 1e6 * largest else []


def _customary_codes(values: Sequence[float], customary: Collection[float]) -> list[float]:
    """Those at the ends of a column that it does not run through, as prices run through 999."""
    ends = {value for inward in (values, values[::-1]) for value in takewhile(customary.__contains__, inward)}
    if not ends or len(ends) == len(values):
        return []
    low, high = (bound(value for value in values if value not in ends) for bound in (min, max))
    far = []
    for code in sorted(ends, key=lambda code: max(low - code, code - high)):
        gap = max(low - code, code - high)
        # A small code is a likely value too, and so must lie further out.
        ranges = 8 if code in _RARE else 3 if abs(code) < 100 and code * low >= 0 else 1
        distant = gap > ranges * (high - low) and gap > abs(code) / 3
        if distant or (code <= -99 and low >= 0):
            far.append(code)
        else:
            low, high = min(low, code), max(high, code)
    return far


def _repeated_codes(inward: Sequence[float], counts: Mapping[float, int], dates: bool) -> Sequence[float]:
    """The first values of ``inward``, which runs from one end of a column, if they repeat and stand apart.

    Zero is never one: a pile of zeros below the other values is how many quantities are.
    """
    for size in range(min(MOST_CODES, len(inward) - 2), 0, -1):
        codes, rest = inward[:size], inward[size:]
        repeats = min(counts[code] for code in codes)
        if repeats > 1 and (dates or 0 not in codes) and _stands_apart(codes[-1], repeats, rest, counts, dates):
            return codes
    return []


def _stands_apart(code: float, repeats: int, rest: Sequence[float], counts: Mapping[float, int], dates: bool) -> bool:
    """Whether a repeated value lies far enough from the ``rest``, which begins with the value nearest to it.

    How far depends on the column. Doses, and values that a group's rows share, repeat and lie far apart by design.
    """
    # A code at the other end must not hide this one.
    is_end_detached = abs(rest[-1] - rest[-2]) > abs(rest[-2] - rest[0])
    is_code_opposite = is_end_detached and len(rest) > TAIL_VALUES and counts[rest[-1]] > 1
    gap, span = abs(code - rest[0]), abs(rest[0] - rest[-2 if is_code_opposite else -1])
    is_lone_negative = code < 0 <= rest[0] and code.is_integer() and gap > _LEAST_NEGATIVE_GAP and not dates
    if not is_lone_negative and gap <= max(2 * span, _LEAST_DATE_GAP if dates else abs(code) / 3):
        return False
    near = rest[: TAIL_VALUES - MOST_CODES]
    steps = sorted(abs(a - b) for a, b in pairwise(near))
    usual_step, usual_count = steps[len(steps) // 2], sorted(counts[value] for value in near)[len(near) // 2]
    is_scale = usual_step == 1 and rest[0].is_integer()
    has_many_values = len(rest) > TAIL_VALUES + MOST_CODES
    is_finely_spaced = has_many_values and steps[0] > 0.99 * usual_step
    are_ties_rare = usual_count < repeats and usual_count <= max(2, repeats / 4 if has_many_values else 0)
    is_measured = are_ties_rare and len(near) == TAIL_VALUES - MOST_CODES
    is_designed = usual_count / 2 <= repeats <= usual_count * 2
    if is_lone_negative:
        is_beyond_steps = gap > 4 * usual_step
        return is_measured or (is_beyond_steps and (is_scale or is_finely_spaced or code <= -99))
    # In a series of tenfold doses, each gap is ten times the last.
    if gap <= 11 * usual_step or gap <= 4 * abs(rest[0] - rest[1]):
        return False
    if is_finely_spaced or is_measured:
        # Two rows may be one row entered twice, and many digits suggest a computed floor such as log(0.001).
        is_doubtful = repeats == 2 or (round(code, 2) != code and not dates)
        return not is_doubtful or gap > 8 * span
    return gap > (5 if is_scale and not is_designed else 100) * span
