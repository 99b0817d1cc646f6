"""A table as the page shows it: how each column was read, the doubts about it, and any run of its rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.dates import date_text
from linewise.core.errors import DataError, LinewiseError
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.core.spec import FitSpec
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, concatenate
from linewise.data.layout.replicates import Replicates
from linewise.data.opening import open_source
from linewise.data.pieces.table_source import TableSource
from linewise.data.source import Scan, Source
from linewise.describe.summaries.columns import ColumnSums, readable_columns
from linewise.describe.summaries.exploration import chosen_columns
from linewise.design.levels import ordered_levels
from linewise.design.screen import Screen
from linewise.design.selection import all_of, read_condition
from linewise.formula.syntax import columns_in
from linewise.narrative.exploration import contents
from linewise.web.memo import Memo
from linewise.web.wording import without_calls

# A column with more distinct values than this gets no list of them to choose from.
MOST_LEVELS = 200
_MOST_NUMERIC_LEVELS = 50
_BARS = 16
# A streamed file's cells are kept up to this size, so that the histograms and the grid need no more passes.
_KEPT_BYTES = 2**28
# Of a table that is too large to hold, so many cells are kept around the rows that are looked at.
_BLOCK_CELLS = 2**21

# A numeric column's histogram, and its distinct values if they are few.
_Shape = tuple[Ints, Floats | None]


@dataclass(frozen=True)
class ColumnOverview:
    """``sort`` tells apart the outcomes that need different kinds of model: ``two``, ``count`` or ``other``."""

    name: str
    kind: str
    missing: int
    holds: str
    levels: Sequence[str] | None
    bars: Sequence[int]
    sort: str


@dataclass(frozen=True)
class _Contents:
    scan: Scan
    rows: int
    columns: dict[str, ColumnOverview]
    doubts: Sequence[Notice]
    notices: Sequence[Notice]

    @lazy
    def like_calls(self) -> list[str]:
        """The variable labels and levels that could be taken for a formula's notation, such as ``I(a)``."""
        texts = [own.label or "" for own in self.scan.info.values()]
        texts += [level for column in self.columns.values() for level in column.levels or ()]
        return [text for text in texts if "(" in text and without_calls(text) != text]


class Overview:
    """An opened table. Its cells are first read when ``contents`` is asked for."""

    def __init__(self, source: Source) -> None:
        assert isinstance(source, TableSource)
        self.source, table = source, source.stack.tables[0]
        self.sheets, self.sheet = list(table.sheets), table.sheet
        self.headings = [own.heading for own in table.notices if isinstance(own, Replicates) and own.evident]
        self._contents = Memo[_Contents](1)
        self._blocks = Memo[Chunk](3)

    @property
    def contents(self) -> _Contents:
        """The number of rows, the columns, the doubts that would stop a fit, and what was assumed."""
        return self._contents.get(None, self._read)

    def cells(self, start: int, count: int, names: Sequence[str]) -> list[list[str | None]]:
        """The rows from the 0-based position ``start``, as text. A missing cell is None."""
        info = self.contents.scan.info
        rows: list[list[str | None]] = []
        for chunk in self._run(start, count):
            rows += map(list, zip(*(_texts(chunk.columns[name], info[name]) for name in names), strict=True))
        return rows

    def outside(self, start: int, count: int, spec: FitSpec) -> list[bool]:
        """For the same rows, whether ``where`` leaves each out. Empty if it leaves out none, or cannot be applied."""
        info, source = self.contents.scan.info, self.source
        # The fit says what is wrong with a filter.
        with suppress(LinewiseError):
            conditions = [read_condition(text, source.columns, source.name) for text in spec.conditions]
            needed = {*spec.where, *columns_in(*conditions)}
            if needed and needed <= info.keys():
                screen = Screen(info, (), where=spec.where, condition=all_of(conditions))
                masks = (screen.selected(chunk)[0] for chunk in self._run(start, count))
                return [not is_kept for mask in masks if mask is not None for is_kept in mask]
        return []

    def _run(self, start: int, count: int) -> Iterator[Chunk]:
        read = self.contents
        size, stop = max(1000, _BLOCK_CELLS // len(read.columns)), min(start + count, read.rows)
        for first in range(start - start % size, stop, size):
            block = self._blocks.get(first, partial(self._block, first, first + size))
            yield block.take(slice(max(0, start - first), stop - first))

    def as_read(self, column: str, text: str) -> str:
        """A typed number or date, read as the column's cells were, in the library's own notation."""
        scan, told = self.contents.scan, self.source.options
        options = ReadOptions(
            decimal=told.decimal, dates=told.dates, times=told.times, usual=scan.settled, seeks_codes=False
        )
        typed = open_source({column: [text]}, options).scan([column])
        kind, (chunk,) = scan.info[column].kind, (load() for load in typed.loaders())
        (value,) = _texts(chunk.columns[column], typed.info[column])
        found = typed.info[column].kind
        if value is None or found == "text" or (found == "date") != (kind == "date"):
            wanted = "a date" if kind == "date" else "a number"
            raise DataError(f"{column} needs {wanted}; got “{text}”. Type it as the file writes them.")
        return value

    def _block(self, start: int, stop: int) -> Chunk:
        parts, at = [], 0
        for load in self.contents.scan.loaders():
            chunk = load()
            if at + len(chunk) > start:
                parts.append(chunk.take(slice(max(0, start - at), stop - at)))
            at += len(chunk)
            if at >= stop:
                break
        return concatenate(parts)

    def _read(self) -> _Contents:
        names, left_out = chosen_columns(self.source, None)
        # Only this copy may cache so many bytes. The page keeps many fits, and those use the original.
        roomy = copy(self.source)
        roomy.kept_bytes = _KEPT_BYTES
        scan, sums, doubts = readable_columns(roomy, names)
        ranges = {name: (own.spread.low, own.spread.high) for name, own in sums.items() if own.spread}
        shapes = scan.reduce(partial(_shapes, ranges), _merged)
        columns = {name: _summary(name, own, scan.info[name], shapes.get(name)) for name, own in sums.items()}
        return _Contents(scan, next(iter(sums.values())).rows, columns, doubts, (*left_out, *scan.notices))


def _shapes(ranges: dict[str, tuple[float, float]], chunk: Chunk) -> dict[str, _Shape]:
    shapes = {}
    for name, (low, high) in ranges.items():
        values = np.asarray(chunk.columns[name], dtype=np.float64)
        values = values[np.isfinite(values)]
        # Halved, so that the widest range cannot overflow.
        places = (values / 2 - low / 2) / (high / 2 - low / 2 or 1) * _BARS
        counts = np.bincount(np.clip(places.astype(np.intp), 0, _BARS - 1), minlength=_BARS)
        shapes[name] = counts, None if _distinct(values[:1000]) is None else _distinct(values)
    return shapes


def _distinct(values: Floats) -> Floats | None:
    distinct = np.unique(values)
    return distinct if len(distinct) <= _MOST_NUMERIC_LEVELS else None


def _merged(first: dict[str, _Shape], second: dict[str, _Shape]) -> dict[str, _Shape]:
    def both(a: _Shape, b: _Shape) -> _Shape:
        return a[0] + b[0], None if a[1] is None or b[1] is None else _distinct(np.concatenate([a[1], b[1]]))

    return {name: both(shape, second[name]) for name, shape in first.items()}


def _summary(name: str, sums: ColumnSums, info: ColumnInfo, shape: _Shape | None) -> ColumnOverview:
    levels, bars = None, []
    if shape is not None:
        bars = shape[0].tolist()
        levels = None if shape[1] is None else [text for text in _texts(shape[1], info) if text]
        if levels and len(levels) < _BARS:
            bars = list(filter(None, bars))
    elif sums.counts and len(sums.counts) <= MOST_LEVELS:
        levels = ordered_levels(sums.counts, info)
        bars = [sums.counts[level] for level in levels[:_BARS]]
    is_count = info.kind == "number" and sums.whole and sums.spread is not None and sums.spread.low >= 0
    sort = "count" if is_count else "other"
    if levels and len(levels) == 2:
        sort = "two"
    return ColumnOverview(name, info.kind, sums.missing, contents(sums, info), levels, bars, sort)


def _texts(column: Column, info: ColumnInfo) -> list[str | None]:
    if isinstance(column, Labels):
        return [None if code < 0 else column.levels[code] for code in column.codes.tolist()]
    show = date_text if info.kind == "date" else exact
    # By way of str, a float32 keeps its own few digits.
    return [None if value != value else show(float(str(value))) for value in column]
