"""A factor's levels: any column as labels, their order, and matching a value to one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from linewise.core.arrays import Array
from linewise.core.names import folded
from linewise.core.numbers import exact
from linewise.data.chunk import NUMBER, Column, ColumnInfo, Labels
from linewise.design.arithmetic import Evaluator
from linewise.formula.functions import FACTORS
from linewise.formula.syntax import Call, Name, Node
from linewise.solver.double_double import rounded

# Whole numbers that span less than this are their own codes, which saves sorting them.
_SHORT_SPAN = 4096


def factor_inner(node: Node) -> Node:
    """What a factor is made from: the argument of ``factor()``, or the bare column."""
    return node.inner if isinstance(node, Call) and node.function in FACTORS else node


def factor_info(node: Node, info: Mapping[str, ColumnInfo]) -> ColumnInfo:
    """What a factor's values are: its column's description, or numbers for a computed one."""
    inner = factor_inner(node)
    return info[inner.name] if isinstance(inner, Name) else NUMBER


def factor_labels(node: Node, evaluator: Evaluator) -> Labels:
    """A factor's value in each row."""
    inner = factor_inner(node)
    if isinstance(inner, Name):
        return as_labels(evaluator.columns[inner.name], evaluator.info[inner.name])
    return as_labels(rounded(evaluator.value(inner)), NUMBER)


def as_labels(column: Column, info: ColumnInfo) -> Labels:
    """Numbers or dates as labels. Some of the levels may have no row."""
    if isinstance(column, Labels):
        return column
    values, codes = coded_numbers(column)
    if info.kind == "date":
        return Labels(codes, [date_text(value) for value in values])
    return Labels(codes, [_number_text(value) for value in values])


def coded_numbers(column: Array, short_span: int = _SHORT_SPAN) -> tuple[Array, Array]:
    """Sorted values, of which some may have no row, and each row's index among them; -1 where it is missing."""
    if len(column):
        low, high = column.min(), column.max()
        if float(high) - float(low) < min(short_span, 4 * len(column)) and abs(float(high)) < 2**52:
            codes = column.astype(np.intp, copy=False)
            if column.dtype.kind != "f" or (codes == column).all():
                return np.arange(int(low), int(high) + 1), codes - int(low)
    values, codes = np.unique(column, return_inverse=True)
    if len(values) and values[-1] != values[-1]:
        return values[:-1], np.where(codes == len(values) - 1, -1, codes)
    return values, codes


def present_levels(labels: Labels) -> set[str]:
    """The levels that some row has."""
    seen = np.zeros(len(labels.levels) + 1, dtype=bool)
    seen[labels.codes] = True
    return {labels.levels[code] for code in np.flatnonzero(seen[:-1]).tolist()}


def ordered_levels(levels: Iterable[str], info: ColumnInfo) -> list[str]:
    """Levels in the order that the column lists, else numbers by value and text by code point."""
    if info.levels is not None:
        places = {level: place for place, level in enumerate(info.levels)}
        return sorted(levels, key=lambda level: (places.get(level, len(places)), level))
    return sorted(levels, key=lambda level: (float(level), level)) if info.kind == "number" else sorted(levels)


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
        spellings = [exact(number), *[exact(float(f"{number:.7g}"))] * (info.rounding > 1e-9)]
        return next((spelling for spelling in spellings if spelling in levels), None)
    return None


def date_text(days: float) -> str:
    """Days since 1970 as an ISO date, with the time where there is one."""
    moment = np.datetime64(round(float(days) * 86_400_000), "ms")
    return str(moment).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")


def _number_text(value: np.generic) -> str:
    # A float32 reads back from fewer digits than the float64 that equals it.
    return str(value) if isinstance(value, np.integer) else exact(float(str(value)))
