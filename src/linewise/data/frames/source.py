"""A table in memory as a source."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from collections.abc import Collection as Names
from typing import Any

import numpy as np

from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.tables import Flavour
from linewise.data.frames.scan import FrameScan
from linewise.data.frames.stored import Stored, from_array, from_objects
from linewise.data.source import Scan, Source


class FrameSource(Source):
    """A shallow snapshot of a frame. ``column_at`` gives the native column at a position."""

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
        # Kept between scans: what was learnt of a column's content, so that a later change is noticed.
        self._checksums: dict[tuple[str, int, int], int] = {}

    def scan(self, names: Sequence[str], labels: Names[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        places = {name: place for place, name in enumerate(self.columns)}
        natives = {name: self._column_at(places[name]) for name in names}
        return FrameScan(natives, stored_column, self.length, labels, self._options, self._checksums)


def frame_source(data: Any, options: ReadOptions) -> FrameSource:
    """A source for a pandas, polars or pyarrow table, or a dict of columns."""
    if is_instance(data, "pandas", "DataFrame"):
        frame = data.copy(deep=False)
        flavour = Flavour(True, frame.index)
        return FrameSource(frame.columns.tolist(), len(frame), _PandasColumns(frame), options, flavour)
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


def is_instance(value: Any, module: str, name: str) -> bool:
    """Whether a value is of a library's class, without importing that library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def stored_column(name: str, native: Any) -> Stored:
    """Any library's column, ready to be read in slices."""
    if isinstance(native, np.ndarray):
        return from_array(name, native, shared=True)
    if isinstance(native, list):
        return from_objects(name, native)
    if is_instance(native, "pandas", "Series"):
        from linewise.data.frames.from_pandas import from_pandas

        return from_pandas(name, native)
    from linewise.data.frames.from_polars import from_arrow, from_polars

    return from_polars(name, native) if is_instance(native, "polars", "Series") else from_arrow(name, native)


class _PandasColumns:
    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __call__(self, place: int) -> Any:
        columns = self._frame.columns
        return self._frame[columns[place]] if columns.is_unique else self._frame.iloc[:, place]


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
    """A column in a form that :func:`stored_column` reads, or None for a single value."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__") or getattr(values, "ndim", 1) == 0:
        return None
    if getattr(values, "ndim", 1) != 1 or isinstance(values, Mapping | set):
        raise DataError(f"The column {name} must be one list of values, in row order. Give each column its own name.")
    if isinstance(values, np.ma.MaskedArray):
        return values.tolist()
    if is_instance(values, "pandas", "Series"):
        return values.copy(deep=False)
    if is_instance(values, "pandas", "Categorical"):
        return sys.modules["pandas"].Series(values)
    if is_instance(values, "polars", "Series"):
        return values.clone()
    return values if isinstance(values, np.ndarray) or type(values).__module__ == "pyarrow.lib" else list(values)
