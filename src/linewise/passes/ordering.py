"""Put rows in the order that ``order`` gives."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk, ColumnInfo, Labels, codes_or_values, concatenate
from linewise.data.held import HeldScan
from linewise.data.source import Scan, Source

# Streamed data is gathered and sorted if the columns in use have no more cells than this.
MOST_SORTED_CELLS = 2**22


def in_order(source: Source, scan: Scan, order: str | None, within: str | None) -> Scan:
    """The scan sorted by ``order``, inside each group of ``within``. Ties keep their places."""
    require_order(scan, order)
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


def require_order(scan: Scan, order: str | None) -> None:
    """Refuse text that lists no order of its own."""
    info = None if order is None else scan.info[order]
    if info and info.kind == "text" and (info.levels is None or not info.ordered):
        raise DataError(f"order needs numbers or dates, and {order} holds text. Give a column that counts the time.")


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
    """The values to sort by: the numbers themselves, or the places of listed levels."""
    column = chunk.columns[name]
    if not isinstance(column, Labels):
        return column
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
