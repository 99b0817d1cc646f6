"""Find the rows that have one of the values that ``where`` asks for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Mask
from linewise.core.numbers import exact
from linewise.data.cells.readings import tidied
from linewise.data.cells.times import written_time
from linewise.data.chunk import Chunk, ColumnInfo, Labels, as_written, is_missing
from linewise.design.levels import matching_level, present_levels

_ZONED = re.compile(r"(.*\d:\d\d(?:\.\d+)?) ?(?:Z|([-+]\d\d):?(\d\d))")


def rows_among(chunk: Chunk, name: str, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    """Which rows have one of the values, and which of the values some row has. None stands for missing."""
    column = chunk.columns[name]
    given = [value for value in values if value is not None]
    if isinstance(column, Labels):
        hits, met = _labels(column, given, info)
    elif info.kind == "date":
        hits, met = _periods(column, np.asarray(chunk.columns.get(as_written(name), column)), given)
    else:
        hits, met = _numbers(column, given, info)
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
    return column.mapped((level in wanted for level in column.levels), False, bool), [
        v for v in values if levels[v] in present
    ]


def _numbers(column: Array, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    """Compared in the column's own type: a float32 0.1 is not the float64 one, and long integers must stay whole."""
    typed = {}
    for value in values:
        with suppress(ValueError, OverflowError), np.errstate(over="ignore"):
            if info.unit and (time := written_time(str(value))):
                number = time.hours("hm")
            else:
                number = int(value) if str(value).removeprefix("-").isdecimal() else float(value)
            if column.dtype.kind == "f" or number == int(number):
                typed[value] = column.dtype.type(number)
    wanted = np.array(list(typed.values()), dtype=column.dtype)
    hits = np.isin(column, wanted)
    return hits, [value for value, met in zip(typed, np.isin(wanted, column[hits]), strict=True) if met]


def _periods(in_utc: Array, written: Array, values: Sequence[Any]) -> tuple[Mask, list[Any]]:
    """A date stands for all of its period: 2026-01 for that month, and 2026-01-05 for that day.

    It is compared with the days as they are written, unless it has a zone of its own.
    """
    hits, met = np.zeros(len(in_utc), dtype=bool), []
    for value in values:
        text, days, zone = str(value), written, np.timedelta64(0, "m")
        if zoned := _ZONED.fullmatch(text):
            text, hours, minutes = zoned.groups("0")
            sign = -1 if hours.startswith("-") else 1
            days, zone = in_utc, np.timedelta64(60 * int(hours) + sign * int(minutes), "m")
        with suppress(ValueError, OverflowError):
            first = np.datetime64(text)
            if np.isnat(first):
                continue
            following = first + np.ones((), first.dtype.str.replace("M8", "m8"))
            start, end = (np.array([first, following], "M8[us]") - zone - np.datetime64(0, "D")) / np.timedelta64(
                1, "D"
            )
            if (inside := (days >= start) & (days < end)).any():
                hits |= inside
                met.append(value)
    return hits, met
