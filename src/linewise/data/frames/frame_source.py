"""A table in memory as a source."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.tables import Flavour
from linewise.data.frames.column import FrameColumn
from linewise.data.frames.scan import FrameGuard, FrameScan
from linewise.data.inputs import is_instance
from linewise.data.source import Scan, Source

# Columns are copied up to this many cells in all, so that nothing done to the frame afterwards reaches the model.
MOST_COPIED_CELLS = 2**20


class FrameSource(Source):
    """The columns of a frame. ``column_at`` gives the native column at a position."""

    def __init__(
        self,
        names: Iterable[Any],
        length: int,
        column_at: Callable[[int], Any],
        options: ReadOptions,
        flavour: Flavour,
    ) -> None:
        self.columns = [str(name) for name in names]
        self.length = length
        self.flavour = flavour
        self._column_at = column_at
        self._options = options
        self._typed: dict[tuple[str, bool], FrameColumn] = {}
        self._spare_cells = MOST_COPIED_CELLS
        self._guard = FrameGuard(length)

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        places = {name: place for place, name in enumerate(self.columns)}
        unread = [name for name in names if (name, name in labels) not in self._typed]
        small = self.length * len(unread) <= self._spare_cells
        new = {
            name: FrameColumn(
                name, self._column_at(places[name]), name in labels, self._options.for_column(name, self.columns), small
            )
            for name in unread
        }
        self._guard.admit(new, labels)
        self._typed |= {(name, name in labels): column for name, column in new.items()}
        self._spare_cells -= self.length * len(unread) if small else 0
        columns = {name: self._typed[name, name in labels] for name in names}
        return FrameScan(columns, self.length, written, self._options.chunk_rows, self._guard)

    def seal(self, read_again: bool = True) -> None:
        """Finish the audit of large columns, and take their fingerprints."""
        self._guard.seal(read_again)


def frame_source(data: Any, options: ReadOptions) -> FrameSource:
    """A source for a pandas, polars or pyarrow table, or a dict of columns. To outlast edits, it must be pinned."""
    if is_instance(data, "pandas", "DataFrame"):
        keys = data.columns.tolist()
        return FrameSource(keys, len(data), partial(_pandas_column, data, keys), options, Flavour(True, data.index))
    if isinstance(data, Mapping):
        return _dict_source(data, options)
    if is_instance(data, "polars", "DataFrame"):
        return FrameSource(data.columns, len(data), data.get_columns().__getitem__, options, Flavour())
    if is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch"):
        return FrameSource(data.column_names, len(data), data.columns.__getitem__, options, Flavour())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _dict_source({name: data[name] for name in data.dtype.names}, options)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _dict_source({name: [row.get(name) for row in data] for name in names}, options)
    raise DataError(
        f"The data must be a path, a pandas, polars or pyarrow table, or a dict of columns; got {type(data).__name__}."
    )


def _pandas_column(frame: Any, keys: list[Any], place: int) -> Any:
    # By name is the quicker way.
    return frame[keys[place]] if frame.columns.is_unique else frame.iloc[:, place]


def _dict_source(data: Mapping[Any, Any], options: ReadOptions) -> FrameSource:
    columns = {name: _native(name, values) for name, values in data.items()}
    length = max((len(values) for values in columns.values() if values is not None), default=1)
    columns = {name: [data[name]] * length if values is None else values for name, values in columns.items()}
    for name, values in columns.items():
        if len(values) != length:
            raise DataError(
                f"The column {name} has {len(values):,} values where another has {length:,}. "
                "Give every column one value per row."
            )
    indexes = {name: v.index for name, v in columns.items() if is_instance(v, "pandas", "Series")}
    index: Any = next(iter(indexes.values()), None)
    for name, other in indexes.items():
        if not other.equals(index):
            raise DataError(
                f"The Series {name} and {next(iter(indexes))} have different row labels, or another order "
                "of them, so their rows cannot be paired. Put them in one DataFrame first."
            )
    return FrameSource(columns, length, list(columns.values()).__getitem__, options, Flavour(bool(indexes), index))


def _native(name: Any, values: Any) -> Any:
    """A column in a form that :class:`FrameColumn` reads, or None for a single value."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__") or getattr(values, "ndim", 1) == 0:
        return None
    if getattr(values, "ndim", 1) != 1 or isinstance(values, Mapping | set):
        raise DataError(f"The column {name} must be one list of values, in row order. Give each column its own name.")
    if isinstance(values, np.ma.MaskedArray):
        # As a list, times in nanoseconds would be plain integers.
        is_time = values.dtype.kind in "mM"
        return np.where(values.mask, np.array("NaT", values.dtype), values.data) if is_time else values.tolist()
    if is_instance(values, "pandas", "Series"):
        return values.copy(deep=False)
    if is_instance(values, "pandas", "Categorical"):
        return sys.modules["pandas"].Series(values)
    if is_instance(values, "polars", "Series"):
        return values.clone()
    return values if isinstance(values, np.ndarray) or type(values).__module__ == "pyarrow.lib" else list(values)
