"""One column of a table in memory, and the NumPy columns that the other kinds build on."""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from linewise.core.arrays import Array
from linewise.core.dates import days, hours
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.data.chunk import BOOLEAN, DATE, DURATION, NUMBER, TEXT, Column, ColumnInfo, Labels

# Integers were never cut to 15 digits; only those beyond 2**53 are rounded at all.
WHOLE_NUMBER = ColumnInfo("number", rounding=2.0**-53)


@dataclass(frozen=True, slots=True)
class Stored:
    """A column that can be read in slices."""

    info: ColumnInfo
    read: Callable[[slice], Column]
    # The same column as text, for whole numbers that floats would round and that are meant as labels.
    identifiers: Callable[[slice], Labels] | None = None
    # The same column as its clocks showed it, for times with a zone.
    written: Callable[[slice], Column] | None = None
    # Whether ``read`` gives numbers where they lie.
    is_view: bool = False


def number_info(item_size: int) -> ColumnInfo:
    """The description of a float column of this many bytes per value."""
    return NUMBER if item_size >= 8 else ColumnInfo("number", rounding=float(np.finfo(f"f{item_size}").eps))


def level_text(value: Any) -> str:
    """A category as it is shown, and matched between tables."""
    if isinstance(value, datetime.datetime):
        return str(_in_utc(value)).removesuffix(" 00:00:00")
    return exact(float(str(value))) if isinstance(value, float | np.floating) else str(value)


def distinct_labels(codes: Array, values: Iterable[Any]) -> Labels:
    """Labels from codes into ``values``; values that read the same (1 and "1") become one level."""
    raw = Labels(codes, [value if type(value) is str else level_text(value) for value in values])
    places = {level: place for place, level in enumerate(dict.fromkeys(raw.levels))}
    if len(places) == len(raw.levels):
        return raw
    return Labels(raw.looked_up(places, -1, np.int32), list(places))


def booleans(values: Array) -> Labels:
    """Labels from true and false, or from 1, 0 and -1 for missing."""
    return Labels(values.astype(np.int8), ("False", "True"))


def unusable(name: str, dtype: object) -> DataError:
    """The error for a column of a type that has no place in a regression."""
    return DataError(f"The column {name} has the type {dtype}. Convert it to numbers, text or dates first.")


def from_array(name: str, values: Array) -> Stored:
    """A column from a one-dimensional NumPy array."""
    match values.dtype.kind:
        case "f" if values.itemsize <= 8:
            return Stored(number_info(values.itemsize), values.__getitem__, is_view=True)
        case "f":
            return from_array(name, values.astype(np.float64))
        case "i" | "u":
            return Stored(WHOLE_NUMBER, values.__getitem__, is_view=True)
        case "b":
            return Stored(BOOLEAN, lambda rows: booleans(values[rows]))
        case "M":
            return Stored(DATE, lambda rows: days(values[rows]))
        case "m":
            return Stored(DURATION, lambda rows: hours(values[rows]))
        case "U":
            return Stored(TEXT, lambda rows: coded(values[rows].tolist()))
        case "O" | "T":
            return from_objects(name, values.tolist())
    raise unusable(name, values.dtype)


def from_objects(name: str, values: list[Any]) -> Stored:
    """A column from Python values, typed by what they all are."""
    absent = {kind for kind in set(map(type, values)) if kind.__name__ in ("NoneType", "NAType", "NaTType")}
    if absent:
        values = [None if type(value) in absent else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if not (kinds <= {float} or kinds <= {int}):
        values = [None if isinstance(value, float) and value != value else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {bool, np.bool_}:
        codes = np.array([-1 if value is None else int(value) for value in values], dtype=np.int8)
        return Stored(BOOLEAN, lambda rows: booleans(codes[rows]))
    # Before numbers, since NumPy counts its durations among the integers.
    if kinds and all(issubclass(kind, datetime.timedelta | datetime.time | np.timedelta64) for kind in kinds):
        return from_array(name, np.array([as_duration(value) for value in values], dtype="m8[us]"))
    if all(not issubclass(kind, np.timedelta64) and issubclass(kind, Real | Decimal) for kind in kinds):
        # Whole numbers stay whole, so that long identifiers stay distinct.
        integers = all(issubclass(kind, Integral) for kind in kinds)
        largest = max((abs(int(value)) for value in values if value is not None), default=0) if integers else 0
        whole = integers and largest < 2**63 and None not in values
        try:
            stored = from_array(name, np.array(values, dtype=np.int64 if whole else np.float64))
            return stored if whole else with_identifiers(stored, largest, values.__getitem__)
        except OverflowError:
            raise DataError(f"The column {name} holds a number too large to compute with. Rescale it.") from None
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        stored = from_array(name, np.array([_in_utc(value) for value in values], dtype="M8[us]"))
        return replace(stored, written=lambda rows: days(np.array(list(map(_unzoned, values[rows])), dtype="M8[us]")))
    for kind in kinds:
        if issubclass(kind, list | dict | set | tuple | np.ndarray | complex | datetime.timedelta | np.timedelta64):
            raise unusable(name, kind.__name__)
    return Stored(TEXT, coded(values).__getitem__)


def with_identifiers(stored: Stored, largest: Any, values: Callable[[slice], list[Any]]) -> Stored:
    """A column of whole numbers with gaps, which has to be floats. ``values`` gives them unrounded, with None."""
    return replace(stored, identifiers=lambda rows: coded(values(rows))) if largest >= 2**53 else stored


def coded(values: list[Any]) -> Labels:
    """Labels from Python values, with None for missing."""
    levels = [value for value in dict.fromkeys(values) if value is not None]
    places = {None: -1} | {level: place for place, level in enumerate(levels)}
    return distinct_labels(np.fromiter(map(places.__getitem__, values), np.int32, len(values)), levels)


def _in_utc(value: Any) -> Any:
    return value.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


def _unzoned(value: Any) -> Any:
    return value.replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


def as_duration(value: Any) -> Any:
    """A time of day as the time since midnight; any other value as it is."""
    if not isinstance(value, datetime.time):
        return value
    return datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
