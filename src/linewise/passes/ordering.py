"""Put rows in the order that ``order`` gives."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.data.cells.periods import period_fault, period_length, period_start
from linewise.data.chunk import DATE, Chunk, ColumnInfo, Labels, codes_or_values, concatenate
from linewise.data.derived import DerivedScan
from linewise.data.held import HeldScan
from linewise.data.source import Scan, Source
from linewise.design.matching import present_levels

# Streamed data is gathered and sorted if the columns in use have no more cells than this.
MOST_SORTED_CELLS = 2**22
# More than the weeks of all the years that a period can have.
_MOST_PERIODS = 2**15


def in_order(source: Source, scan: Scan, order: str | None, within: str | None) -> Scan:
    """The scan sorted by ``order``, inside each group of ``within``. Ties keep their places."""
    if within is None and (order is None or scan.reduce(partial(_run, order, scan.info[order]), _joined)[0]):
        return scan
    too_large = f"{source.name} is too large to be sorted by {order} here. Sort it first."
    if within is not None:
        too_large = (
            f"{source.name} is too large to be differenced within each {within} here. "
            "Add the differences to it as columns."
        )
    rows = gathered(source, scan, too_large)
    keys = [] if order is None else [order_key(order, scan.info[order], rows)]
    if within is not None:
        keys.append(codes_or_values(rows.columns[within]))
    return HeldScan(scan, rows.take(np.lexsort(keys)))


def with_periods(scan: Scan, order: str | None, as_labels: bool) -> Scan:
    """The scan with text in ``order`` as dates, or ``as_labels`` whose codes rise with time.

    Text is refused unless it names periods, or lists an order of its own.
    """
    if order is None or scan.info[order].kind != "text":
        return scan
    if not is_unlisted_text(scan.info[order]):
        _require_listed_in_time(order, scan.info[order].levels or ())
        return scan
    levels = scan.reduce(partial(_levels, order), _some_of_both)
    if len(levels) > _MOST_PERIODS or period_length(levels) is None:
        fault = period_fault(levels) or "holds text. Give a column that counts the time."
        raise DataError(f"order needs numbers, dates or periods such as 2020Q1, and {order} {fault}")
    if not as_labels:
        return DerivedScan(scan, partial(_dated, order, scan.info[order]), {order: DATE})
    ranked = sorted(sorted(levels), key=period_start)
    # Two spellings of one period would be one time, but two levels.
    for first, second in pairwise(ranked):
        if period_start(first) == period_start(second):
            raise DataError(f"In {order}, {first!r} and {second!r} are the same period. Write it in one way.")
    return DerivedScan(scan, partial(_recoded, order, ranked))


def _require_listed_in_time(name: str, levels: Sequence[str]) -> None:
    """Ordered categories that were made by sorting text have 2020m10 before 2020m2."""
    if period_length(levels) is not None:
        for first, second in pairwise(levels):
            if period_start(first) > period_start(second):
                raise DataError(f"The categories of {name} list {first!r} before {second!r}. Give them as plain text.")


def _dated(name: str, info: ColumnInfo, chunk: Chunk) -> Chunk:
    return Chunk(chunk.rows, {**chunk.columns, name: order_key(name, info, chunk)})


def _recoded(name: str, levels: Sequence[str], chunk: Chunk) -> Chunk:
    column = chunk.columns[name]
    assert isinstance(column, Labels)
    codes = column.looked_up({level: place for place, level in enumerate(levels)}, -1, np.int32)
    return Chunk(chunk.rows, {**chunk.columns, name: Labels(codes, levels)})


def _some_of_both(first: set[str], second: set[str]) -> set[str]:
    return first if len(first) > _MOST_PERIODS else first | second


def is_unlisted_text(info: ColumnInfo) -> bool:
    """Whether a column is text with no order of its own. As ``order`` it then holds periods."""
    return info.kind == "text" and (info.levels is None or not info.ordered)


def _levels(name: str, chunk: Chunk) -> set[str]:
    column = chunk.columns[name]
    return present_levels(column) if isinstance(column, Labels) else set()


def gathered(source: Source, scan: Scan, too_large: str) -> Chunk:
    """All the rows in one chunk, unless they are streamed and too many, which the message says."""
    parts, cells = [], 0
    for chunk in scan.map(lambda chunk: chunk):
        parts.append(chunk)
        cells += len(chunk) * len(chunk.columns)
        if source.streamed and cells > MOST_SORTED_CELLS:
            raise DataError(too_large)
    return concatenate(parts)


def order_key(name: str, info: ColumnInfo, chunk: Chunk) -> Array:
    """The values to sort by: the numbers themselves, the first days of periods, or the places of listed levels."""
    column = chunk.columns[name]
    if not isinstance(column, Labels):
        return column
    if is_unlisted_text(info):
        return column.mapped(map(period_start, column.levels), np.nan, np.float64)
    places = {level: place for place, level in enumerate(info.levels or ())}
    return column.mapped((places.get(level, len(places)) for level in column.levels), np.nan, np.float64)


# Whether the values never fall, and the first and last of them.
_Run = tuple[bool, Sequence[float]]


def _run(name: str, info: ColumnInfo, chunk: Chunk) -> _Run:
    values = order_key(name, info, chunk)
    values = values[values == values]
    return bool((values[1:] >= values[:-1]).all()), [*values[:1].tolist(), *values[-1:].tolist()]


def _joined(first: _Run, second: _Run) -> _Run:
    ends = [*first[1], *second[1]]
    return first[0] and second[0] and ends == sorted(ends), [*ends[:1], *ends[-1:]]
