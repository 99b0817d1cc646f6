"""Find codes such as -999 that stand for a missing value."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from linewise.core.arrays import Array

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
# As days since 1970: 9999-12-31, 0001-01-01, and the empty dates of spreadsheets and databases around 1900-01-01.
DATE_CODES = (2932896, -719162, -25567, -25568, -25569)
CODES = frozenset([*DATE_CODES, *_SIZES, *(-size for size in _SIZES), -9, -8, -88, -77, -32768, -32767, -(2**31)])


@dataclass(frozen=True)
class Extent:
    """A column's range without the codes at its ends, and each such code's count and first row.

    A code beyond the whole column's range is at an end in every chunk, so its count is exact.
    """

    low: float = math.inf
    high: float = -math.inf
    codes: Mapping[float, tuple[int, int]] = field(default_factory=dict)

    def merged(self, later: "Extent") -> "Extent":
        """The extent of two runs of rows."""
        codes = dict(self.codes)
        for code, (count, row) in later.codes.items():
            before, first = codes.get(code, (0, row))
            codes[code] = before + count, first
        return Extent(min(self.low, later.low), max(self.high, later.high), codes)

    @property
    def peak(self) -> float:
        """The largest size of any value."""
        return max([0.0, self.high, -self.low, *map(abs, self.codes)])


def extent(values: Array, first_row: int) -> Extent:
    """The extent of a run of rows. Without codes this costs a minimum and a maximum."""
    codes: dict[float, tuple[int, int]] = {}
    rest = values
    while len(rest):
        ends = np.fmin.reduce(rest), np.fmax.reduce(rest)
        if math.isnan(ends[0]):
            break
        # As text, a float32 gives back the decimal that it was stored from.
        found = {code: end for end in ends if (code := float(str(end))) in CODES}
        if not found:
            return Extent(float(ends[0]), float(ends[1]), codes)
        for code, end in found.items():
            same = values == end
            codes[code] = int(np.count_nonzero(same)), first_row + int(same.argmax())
            rest = rest[rest != end]
    return Extent(codes=codes)


def far_codes(seen: Extent, kept: Collection[float]) -> list[float]:
    """The codes that lie far outside the rest of their column, so that it does not run through them."""
    low, high = seen.low, seen.high
    if low > high:
        return []
    far = []
    for code in sorted(seen.codes, key=lambda code: max(low - code, code - high)):
        gap = max(low - code, code - high)
        # A small code is a likely value too, and so must lie further out.
        ranges = 8 if code in _RARE else 3 if abs(code) < 100 and code * low >= 0 else 1
        distant = gap > ranges * (high - low)
        impossible = code <= -99 and low >= 0
        if code not in kept and ((distant and gap > abs(code) / 3) or impossible):
            far.append(code)
        elif code not in kept:
            low, high = min(low, code), max(high, code)
    return far
