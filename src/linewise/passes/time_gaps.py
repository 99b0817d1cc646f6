"""Tell a gap in a series from the longer distances that its calendar brings."""

import re

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.passes.time_steps import TimeStep

# Markets close for up to eleven days at a new year.
LONGEST_CLOSURE = 14
SHORTEST_NIGHT = 1 / 6
# A distance within this share of a step from a whole number of steps counts as that number.
_JITTER = 0.25
# Plain numbers with fewer days of rest than this may be years, with gaps that fall alike by chance.
_LEAST_RESTS = 7

_MONTH, _DAY = "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])"
_PACKED_DATE = re.compile(
    rf"""(1[6-9]|2[01])\d\d (               # a year, and its
        [1-4] | \.[1-5]                     # quarter,
        | \.?(0[1-9]|[1-4]\d|5[0-3])        # month or week,
        | [0-3]\d\d                         # day,
        | {_MONTH}{_DAY}(\d\d){{0,3}}       # or month, day and time
    ) | \d\d{_MONTH}{_DAY} | [3-9]\d{_MONTH}  # the same with a short year
    """,
    re.VERBOSE,
)


def are_packed_dates(times: Floats) -> bool:
    """Whether all the numbers read as dates, such as 202401, 20240131 or 2024.1, whose distances mean nothing."""
    return all(_PACKED_DATE.fullmatch(f"{time:.14g}") for time in np.unique(times))


def unpacked_days(times: Floats) -> Floats:
    """Numbers such as 202401 or 20240131 as days since 1970; NaN for any other."""
    packed = np.where(times < 1e6, 100 * times + 1, times)
    packed = np.where((times % 1 == 0) & (packed >= 16e6) & (packed < 22e6), packed, 0).astype(np.int64)
    year, month, day = packed // 10_000, packed // 100 % 100, packed % 100
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.where(exists, dates.astype(np.float64), np.nan)


def has_closures(times: Floats, neighbours: Mask, step: TimeStep) -> bool:
    """Whether a series rests on some days of the week or at night, and so may on holidays too."""
    distinct = np.unique(times)
    if step.unit == "working day":
        # No calendar has holidays that often: rows were lost.
        holes = (step.distances(distinct) > 1).sum()
        return bool(holes <= 3 + len(distinct) / 10) or _skipped_weekdays(distinct) > 2
    if step.unit == "day" and step.size < 6 and np.diff(times)[neighbours].max() > 1 / 3:
        clock = np.sort(distinct % 1)
        night = np.diff(clock, append=clock[0] + 1).max()
        skips = np.ptp(distinct) >= 14 and _skipped_weekdays(distinct) > 0
        # A night that comes only once may be an outage.
        shortest = max(2 * step.size, SHORTEST_NIGHT)
        return bool(skips or (step.size < 1 / 3 and night > shortest and (np.diff(distinct) > shortest).sum() > 1))
    if step.unit or step.size not in (1, 86_400):
        return False
    # Plain numbers may count days or their seconds, which takes some weeks to show.
    days = distinct / step.size
    return (
        len(days) >= 20
        and (np.diff(days) > 1).sum() >= 3
        and _skipped_weekdays(days) * float(np.ptp(days)) / 7 >= _LEAST_RESTS
    )


def _skipped_weekdays(days: Floats) -> int:
    # Counting from the first time makes the zone, daylight saving and jitter of no account.
    counts = np.bincount(np.rint(days - days[0]).astype(np.int64) % 7, minlength=7)
    return int((4 * counts < counts.max()).sum())


def longest_step(times: Floats, neighbours: Mask, step: TimeStep) -> float | None:
    """The longest distance that is no gap, in steps; None if over a twentieth are no whole number of steps."""
    steps = step.distances(times)[neighbours]
    if 20 * (np.abs(steps - np.rint(steps)) > _JITTER).sum() > len(steps):
        return None
    longest = (2 - _JITTER) * step.size
    if step.unit == "day" and (long := neighbours & (np.diff(times) > longest)).any():
        # Times with no zone skip an hour early on a Sunday, when daylight saving starts. Day 3 was a Sunday.
        is_early_sunday = (times[1:][long] - 3) % 7 < 4.5 / 24
        if is_early_sunday.all() and np.allclose(np.diff(times)[long], step.size + 1 / 24):
            longest = (1 + _JITTER) * step.size + 1 / 24
    return longest / step.size
