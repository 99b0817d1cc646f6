"""Find the rows that have one of the values that ``where`` asks for."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Mask
from linewise.core.numbers import exact
from linewise.data.chunk import Column, ColumnInfo, Labels, is_missing
from linewise.design.levels import matching_level, present_levels


def rows_among(column: Column, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    """Which rows have one of the values, and which of the values some row has. None stands for missing."""
    given = [value for value in values if value is not None]
    if isinstance(column, Labels):
        hits, met = _labels(column, given, info)
    else:
        hits, met = _periods(column, given) if info.kind == "date" else _numbers(column, given)
    if len(given) < len(values) and (absent := is_missing(column)).any():
        return hits | absent, [*met, None]
    return hits, met


def _labels(column: Labels, values: Sequence[Any], info: ColumnInfo) -> tuple[Mask, list[Any]]:
    levels = {value: exact(value) if isinstance(value, float) else str(value) for value in values}
    # A chunk sees only some levels, so loose matching is safe only against a declared list.
    declared = set(info.levels or ())
    for value in (value for value in values if declared and levels[value] not in declared):
        levels[value] = matching_level(value, info.levels or (), info) or levels[value]
    wanted, present = set(levels.values()), present_levels(column)
    return column.mapped((level in wanted for level in column.levels), False, bool), [
        v for v in values if levels[v] in present
    ]


def _numbers(column: Array, values: Sequence[Any]) -> tuple[Mask, list[Any]]:
    """Compared in the column's own type: a float32 0.1 is not the float64 one, and long integers must stay whole."""
    typed = {}
    for value in values:
        with suppress(ValueError, OverflowError), np.errstate(over="ignore"):
            number = int(value) if str(value).removeprefix("-").isdecimal() else float(value)
            if column.dtype.kind == "f" or number == int(number):
                typed[value] = column.dtype.type(number)
    wanted = np.array(list(typed.values()), dtype=column.dtype)
    hits = np.isin(column, wanted)
    return hits, [value for value, met in zip(typed, np.isin(wanted, column[hits]), strict=True) if met]


def _periods(days: Array, values: Sequence[Any]) -> tuple[Mask, list[Any]]:
    """A date stands for all of its period: 2026-01 for that month, and 2026-01-05 for that day."""
    hits, met = np.zeros(len(days), dtype=bool), []
    for value in values:
        with suppress(ValueError, OverflowError):
            moment = np.datetime64(str(value))
            start, end = (
                (t.astype("M8[us]") - np.datetime64(0, "D")) / np.timedelta64(1, "D") for t in (moment, moment + 1)
            )
            if (inside := (days >= start) & (days < end)).any():
                hits |= inside
                met.append(value)
    return hits, met
