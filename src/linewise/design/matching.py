"""Find the level, number or period that a user's value means, and the rows that have it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.dates import days
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.numbers import exact
from linewise.data.cells.dates import is_sas_stamp, written_date
from linewise.data.cells.periods import period_start, written_period
from linewise.data.cells.readings import tidied
from linewise.data.cells.times import written_time
from linewise.data.chunk import Column, ColumnInfo, Labels, as_written, is_missing

_ZONED = re.compile(r"(.*\d:\d\d(?:\.\d+)?) ?(?:Z|([-+]\d\d):?(\d\d))")
_GLANCE_ROWS = 2**13


def matching_level(value: object, levels: Sequence[str], info: ColumnInfo) -> str | None:
    """The level that a user's value means: its own spelling, another letter case, or its number."""
    text = exact(value) if isinstance(value, float) else str(value)
    if text in levels:
        return text
    # In a short code such as a genotype, letter case is the meaning.
    if len(text) > 2 or folded(text) == "no":
        alike = [level for level in levels if folded(level) == folded(text)]
        if len(alike) == 1:
            return alike[0]
    with suppress(ValueError):
        number = {"true": 1.0, "false": 0.0}.get(folded(text))
        number = float(text) if number is None else number
        if info.codes:
            return next((level for level in levels if info.codes.get(level) == number), None)
        # A float32 level is spelled with its own few digits.
        spellings = [exact(number), exact(float(f"{number:.7g}"))] if info.rounding > 1e-9 else [exact(number)]
        return next((spelling for spelling in spellings if spelling in levels), None)
    return None


def present_levels(labels: Labels) -> set[str]:
    """The levels that some row has."""
    seen = np.zeros(len(labels.levels) + 1, dtype=bool)
    # The first rows usually show every level, and spare the others.
    seen[labels.codes[:_GLANCE_ROWS]] = True
    if not seen[:-1].all():
        seen[labels.codes] = True
    return {labels.levels[code] for code in np.flatnonzero(seen[:-1]).tolist()}


def rows_among(
    columns: Mapping[str, Column], name: str, values: Sequence[Any], info: ColumnInfo
) -> tuple[Mask, list[Any]]:
    """Which rows have one of the values, and which of the values some row has. None stands for missing."""
    column = columns[name]
    given = [value for value in values if value is not None]
    if isinstance(column, Labels):
        hits, met = _labels(column, given, info)
    elif info.kind == "date":
        hits, met = _periods(column, as_written(columns, name), given)
    else:
        hits, met = _numbers(name, column, given, info)
    if len(given) < len(values) and (absent := is_missing(column)).any():
        return hits | absent, [*met, None]
    return hits, met


def _labels(column: Labels, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    levels = {value: exact(value) if isinstance(value, float) else tidied(str(value)) for value in values}
    # A chunk sees only some levels, so loose matching is safe only against a declared list.
    declared = set(info.levels or ())
    for value in (value for value in values if declared and levels[value] not in declared):
        levels[value] = matching_level(value, info.levels or (), info) or levels[value]
    present = present_levels(column)
    for value in values:
        if levels[value] not in present and (time := written_time(levels[value])):
            alike = (level for level in present if (other := written_time(level)) and other.seconds == time.seconds)
            levels[value] = min(alike, default=levels[value])
    wanted = set(levels.values())
    hits = column.mapped((level in wanted for level in column.levels), False, bool)
    return hits, [value for value in values if levels[value] in present]


def number_meant(value: Any, info: ColumnInfo) -> float | None:
    """A value as a number of the column: a time in hours, and a long integer whole."""
    if info.unit and (time := written_time(str(value))):
        return time.hours("hm")
    with suppress(ValueError):
        return int(value) if str(value).removeprefix("-").isdecimal() else float(value)
    return None


def _numbers(name: str, column: Array, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    """Compared in the column's own type: a float32 0.1 is not the float64 one, and long integers must stay whole."""
    typed = {}
    for value in values:
        with suppress(ValueError, OverflowError), np.errstate(over="ignore"):
            number = number_meant(value, info)
            if number is not None and (column.dtype.kind == "f" or number == int(number)):
                typed[value] = column.dtype.type(number)
    wanted = np.array(list(typed.values()), dtype=column.dtype)
    hits = np.isin(column, wanted)
    met = [value for value, found in zip(typed, np.isin(wanted, column[hits]), strict=True) if found]
    if column.dtype.kind == "f" and (long := [value for value in met if is_past_floats(value)]):
        raise DataError(
            f"{name} is read as numbers that cannot tell {long[0]} from its neighbours. Store it as text, and use it "
            "only with ==, != and %in%."
        )
    return hits, met


def is_past_floats(value: Any) -> bool:
    """Whether a value is a whole number with more digits than a float holds."""
    digits = str(value).removeprefix("-")
    return digits.isdecimal() and len(digits.rstrip("0")) > 15 and int(digits) > 2**53


def _periods(in_utc: Array, written: Array, values: Sequence[Any]) -> tuple[Mask, list[Any]]:
    """A date stands for all of its period: 2026-01 for that month, and 2026-01-05 for that day.

    It is compared with the days as they are written, unless it has a zone of its own.
    """
    hits, met = np.zeros(len(in_utc), dtype=bool), []
    for value in values:
        if period := period_of(str(value)):
            start, end, zoned = period
            times = in_utc if zoned else written
            if (inside := (times >= start) & (times < end)).any():
                hits |= inside
                met.append(value)
    return hits, met


def period_starts(labels: Labels) -> Floats | None:
    """The first day of each row's period; None if some row has other text."""
    starts = labels.mapped(map(period_start, labels.levels), np.nan, np.float64)
    return starts if np.array_equal(np.isnan(starts), is_missing(labels)) else None


def period_of(text: str) -> tuple[float, float, bool] | None:
    """The days at which a date's period and the next one start, and whether it has a zone."""
    if period := written_period(text):
        return period.start, period.end, False
    if is_sas_stamp(text) and (stamp := written_date(text)) and (moment := stamp.value("ymd")) is not None:
        return moment, moment + 1 / 86_400, False
    zone = np.timedelta64(0, "m")
    if zoned := _ZONED.fullmatch(text):
        text, hours, minutes = zoned.groups("0")
        sign = -1 if hours.startswith("-") else 1
        zone = np.timedelta64(60 * int(hours) + sign * int(minutes), "m")
    with suppress(ValueError, OverflowError):
        first = np.datetime64(text)
        if text[:1].isdecimal() and not np.isnat(first):
            following = first + np.ones((), first.dtype.str.replace("M8", "m8"))
            start, end = days(np.array([first, following], "M8[us]") - zone)
            return float(start), float(end), bool(zoned)
    return None
