"""Compare a column with values or with another column. A truth is 1 or 0, and NaN where a value is missing."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import DataError
from linewise.core.words import listed
from linewise.data.chunk import DATE, Column, ColumnInfo, Labels, as_written, is_missing
from linewise.design.matching import is_past_floats, matching_level, number_meant, period_of, period_starts, rows_among
from linewise.formula.syntax import (
    TRUTHS,
    Chain,
    Literal,
    Name,
    Node,
    Number,
    Text,
    Values,
    Wrapped,
    is_comparison,
    walk,
)
from linewise.formula.tokens import MIRRORED

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def literals(node: Node) -> tuple[Literal, ...] | None:
    """The values that a node spells out, if it is nothing else."""
    match node:
        case Number(value) | Text(value):
            return (value,)
        case Wrapped("-", Number(number)):
            return (-number,)
        case Values(values):
            return values
    return None


def sides(comparison: Chain) -> tuple[Node, str, Node]:
    """A comparison with any plain value on its right."""
    (left, right), mark = comparison.operands, comparison.operators[0]
    return (right, MIRRORED.get(mark, mark), left) if literals(left) and not literals(right) else (left, mark, right)


def matched_levels(*nodes: Node) -> dict[str, list[Literal]]:
    """The values with which ``==``, ``!=`` and ``%in%`` match each bare column."""
    matched: dict[str, list[Literal]] = {}
    for left, mark, right in (sides(part) for part in walk(*nodes) if isinstance(part, Chain) and is_comparison(part)):
        if isinstance(left, Name) and mark in ("==", "!=", "%in%") and (values := literals(right)):
            matched.setdefault(left.name, []).extend(values)
    return matched


def truth(hits: Mask, *columns: Column) -> Floats:
    """Hits as 1 and 0, and NaN where any of the columns has no value."""
    missing: Any = False
    for column in columns:
        missing = missing | is_missing(column)
    return np.where(missing, np.nan, hits)


def joined_truths(mark: str, parts: Iterable[Floats]) -> Floats:
    """``&`` or ``|`` as in R: one false part settles the first, and one true part the second."""
    settled: Any = False
    unknown: Any = False
    for part in parts:
        unknown = unknown | np.isnan(part)
        settled = settled | (part == 0 if mark == "&" else np.abs(part) > 0)
    return np.where(settled, float(mark == "|"), np.where(unknown, np.nan, float(mark == "&")))


def against_values(
    columns: Mapping[str, Column], name: str, info: ColumnInfo, mark: str, values: Sequence[Literal]
) -> Floats:
    """A column compared with a value, or sought among several. A date stands for its whole period."""
    column = columns[name]
    if mark in ("==", "!=", "%in%"):
        wanted = [_stored(value, column, info) for value in values]
        return truth(rows_among(columns, name, wanted, info)[0] != (mark == "!="), column)
    value = values[0]
    is_timed = isinstance(value, str) and period_of(value) and not (info.codes or (info.levels and info.ordered))
    if isinstance(column, Labels) and is_timed and (starts := period_starts(column)) is not None:
        return against_values({name: starts}, name, DATE, mark, values)
    if isinstance(column, Labels):
        places = _places(name, info, value)
        column = column.looked_up(places, np.nan, np.float64)
        value = places[_level(name, info, value)] if isinstance(value, str) else value
    elif info.kind == "date":
        period = period_of(value) if isinstance(value, str) else None
        if period is None:
            raise DataError(
                f'{name} holds dates, and {_shown(value)} is not one. Write a date in quotes, as "2026-03-01".'
            )
        start, end, zoned = period
        column = column if zoned else as_written(columns, name)
        mark, value = {"<": ("<", start), ">=": (">=", start), "<=": ("<", end), ">": (">=", end)}[mark]
    elif isinstance(value, str):
        value = as_number(name, _stored(value, column, info), info)
    if column.dtype.kind in "iu" and float(value).is_integer():
        return truth(COMPARISONS[mark](column, int(value)), column)
    # Rounding keeps the order of all numbers but those that it makes equal.
    if is_past_floats(value) and (column == float(value)).any():
        raise _too_close(f"{name} is read as numbers that cannot tell {value} from its neighbours")
    # A Python float is compared in the column's own type, so that a float32 0.1 is not above 0.1.
    return truth(COMPARISONS[mark](column, float(value)), column)


def against_column(names: Sequence[str], left: Column, mark: str, right: Column) -> Floats:
    """Two columns compared as they are stored, so that integers keep their last digits. Text must name periods."""
    first, second = (period_starts(side) if isinstance(side, Labels) else side for side in (left, right))
    if first is None or second is None:
        raise not_comparable(f" {mark} ".join(names))
    if "f" in (first.dtype.kind, second.dtype.kind):
        tied = np.abs(np.where(first == second, first, 0), dtype=np.float64)
        if ((tied >= 2**53) & (tied <= 2**64)).any():
            raise _too_close(f"{listed(names)} are read as numbers that cannot tell values of 16 digits or more apart")
    return truth(COMPARISONS[mark](first, second), first, second)


def not_comparable(comparison: object) -> DataError:
    """The error for text that is ranked, or set against something else than text."""
    return DataError(f"{comparison} cannot be computed: text can only be the same as other text, or not. Use == or !=.")


def _too_close(cause: str) -> DataError:
    return DataError(
        f"{cause}. Give whole numbers with no gaps in a frame or a Parquet file, or add the comparison's result to the "
        "table as a column."
    )


def same_labels(left: Labels, right: Labels) -> Mask:
    """Which rows have the same text in two columns."""
    places = {level: place for place, level in enumerate(right.levels)}
    same: Mask = left.looked_up(places, -2, np.intp) == right.codes
    return same


def as_number(name: str, value: Literal, info: ColumnInfo) -> float:
    """A value that is compared with numbers."""
    number = number_meant(TRUTHS.get(value, value) if isinstance(value, str) else value, info)
    if number is None:
        raise DataError(
            f"{name} holds numbers, and {_shown(value)} is not one. If a column is meant, check its name and put it in "
            f"brackets, as in {Name(name)} == ({Name(str(value))})."
        )
    return number


def _stored(value: Literal, column: Column, info: ColumnInfo) -> Literal:
    """A label as its code, where the column comes as codes."""
    if isinstance(column, Labels) or not isinstance(value, str):
        return value
    if info.codes and (level := matching_level(value, list(info.codes), info)):
        return info.codes[level]
    return float(TRUTHS[value]) if value in TRUTHS else value


def _places(name: str, info: ColumnInfo, value: Literal) -> Mapping[str, float]:
    if info.codes:
        return info.codes
    if info.levels is None or not info.ordered or not isinstance(value, str):
        raise DataError(
            f"{name} holds text, which is not above or below {_shown(value)}. Name its levels, as in "
            f'{Name(name)} %in% c("a", "b").'
        )
    return {level: place for place, level in enumerate(info.levels)}


def _level(name: str, info: ColumnInfo, value: str) -> str:
    levels = list(info.codes or info.levels or ())
    if (level := matching_level(value, levels, info)) is None:
        raise DataError(f"{name} has no level {_shown(value)}. Its levels are {listed(levels)}.")
    return level


def _shown(value: Literal) -> str:
    return str(Text(value) if isinstance(value, str) else Number(value))
