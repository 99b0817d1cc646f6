"""A factor's levels: any column as labels, and their order."""

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from linewise.core.arrays import Array
from linewise.core.dates import date_text
from linewise.core.numbers import exact
from linewise.data.chunk import BOOLEAN, NUMBER, TEXT, Column, ColumnInfo, Labels, joined
from linewise.design.arithmetic import Evaluator
from linewise.design.intervals import breaks_of, interval_codes, interval_names
from linewise.formula.functions import FACTORS
from linewise.formula.syntax import (
    Call,
    Name,
    Node,
    Text,
    bare,
    branches,
    children,
    columns_in,
    gives_text,
    is_condition,
    is_grouping,
)
from linewise.solver.double_double import rounded

# Whole numbers that span less than this are their own codes, which saves sorting them.
_SHORT_SPAN = 4096


def factor_inner(node: Node) -> Node:
    """What a factor is made from: the argument of ``factor()``, or the bare column."""
    return node.inner if isinstance(node, Call) and node.function in FACTORS else node


def factor_info(node: Node, info: Mapping[str, ColumnInfo]) -> ColumnInfo:
    """What a factor's values are: its column's description, or that of what is computed."""
    inner = factor_inner(node)
    if isinstance(inner, Name):
        return info[inner.name]
    if is_condition(inner):
        return BOOLEAN
    return TEXT if gives_text(inner) or is_grouping(inner) else NUMBER


def factor_labels(node: Node, evaluator: Evaluator) -> Labels:
    """A factor's value in each row."""
    inner = factor_inner(node)
    if isinstance(inner, Name):
        return as_labels(evaluator.columns[inner.name], evaluator.info[inner.name])
    if isinstance(inner, Call) and inner.function == "cut":
        breaks = breaks_of(inner, evaluator.constants)
        values = rounded(evaluator.value(inner.inner))
        return Labels(interval_codes(inner, breaks, np.asarray(values)), interval_names(inner, breaks))
    if isinstance(inner, Call) and inner.function == "interaction":
        return reduce(_crossed, (factor_labels(part, evaluator) for part in children(inner)))
    if gives_text(inner):
        return _chosen(inner, len(evaluator.columns[columns_in(inner)[0]]), evaluator)
    if is_condition(inner):
        return Labels(np.nan_to_num(evaluator.floats(inner), nan=-1).astype(np.int8), BOOLEAN.levels or ())
    return as_labels(rounded(evaluator.value(inner)), NUMBER)


def _crossed(first: Labels, second: Labels) -> Labels:
    """A level for each pair that occurs, named as R names it."""
    pairs = np.where(
        (first.codes < 0) | (second.codes < 0), -1, first.codes.astype(np.int64) * len(second.levels) + second.codes
    )
    present = np.unique(pairs[pairs >= 0])
    places = (divmod(pair, len(second.levels)) for pair in present.tolist())
    levels = [f"{first.levels[a]}.{second.levels[b]}" for a, b in places]
    return Labels(np.where(pairs < 0, -1, np.searchsorted(present, pairs)), levels)


def _chosen(node: Node, count: int, evaluator: Evaluator) -> Labels:
    """The labels of an ``ifelse`` that names categories."""
    call = bare(node)
    if isinstance(call, Text):
        return Labels(np.zeros(count, dtype=np.int8), [call.value])
    if not (isinstance(call, Call) and len(branches(call)) > 1):
        if columns_in(node):
            return factor_labels(node, evaluator)
        return as_labels(np.full(count, evaluator.floats(node)), NUMBER)
    test = evaluator.floats(call.inner)
    both = joined([_chosen(result, count, evaluator) for result in call.more])
    assert isinstance(both, Labels)
    codes = np.where(test != 0, both.codes[:count], both.codes[count:])
    return Labels(np.where(np.isnan(test), -1, codes), both.levels)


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


def ordered_levels(levels: Iterable[str], info: ColumnInfo) -> list[str]:
    """Levels in the order that the column lists, else numbers by value and text by code point."""
    if info.levels is not None:
        places = {level: place for place, level in enumerate(info.levels)}
        return sorted(levels, key=lambda level: (places.get(level, len(places)), level))
    return sorted(levels, key=lambda level: (float(level), level)) if info.kind == "number" else sorted(levels)


def _number_text(value: np.generic) -> str:
    # A float32 reads back from fewer digits than the float64 that equals it.
    return str(value) if isinstance(value, np.integer) else exact(float(str(value)))
