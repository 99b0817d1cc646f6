"""Read a polars Series or an Arrow array, in slices."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from linewise.core.dates import days, hours
from linewise.data.chunk import BOOLEAN, DATE, DURATION, NUMBER, TEXT, Column, ColumnInfo, Labels
from linewise.data.frames.stored import (
    WHOLE_NUMBER,
    Stored,
    booleans,
    coded,
    from_array,
    from_objects,
    level_text,
    number_info,
    unusable,
    with_identifiers,
)

_PERIOD_UNITS = {
    "Y-DEC": "Y",
    "A-DEC": "Y",
    "Q-DEC": "3M",
    "M": "M",
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "s": "s",
}


def from_polars(name: str, series: pl.Series) -> Stored:
    """A column from a polars Series."""
    if series.dtype == pl.Object:
        return from_objects(name, series.to_list())
    info = polars_info(name, series.dtype)
    if series.dtype in (pl.Float64, pl.Int64) and series.n_chunks() == 1 and not series.null_count():
        return from_array(name, series.to_numpy())
    return _with_identifiers(_sliced(info, series.__getitem__), series)


def from_arrow(name: str, array: Any) -> Stored:
    """A column from a pyarrow array. Converting text takes memory, so it is done a slice at a time."""
    if str(array.type).startswith(("decimal256", "run_end", "month_day_nano")):
        raise unusable(name, array.type)
    parts = getattr(array, "chunks", [array])
    if str(array.type) == "double" and len(parts) == 1 and not array.null_count:
        return from_array(name, parts[0].to_numpy())
    info = polars_info(name, pl.Series(array[:0]).dtype)
    if hasattr(array.type, "index_type") and info.kind == "number":
        values = sorted({value for part in parts for value in part.dictionary.to_pylist()})
        return Stored(ColumnInfo("text", tuple(map(level_text, values))), lambda rows: coded(array[rows].to_pylist()))
    if getattr(array.type, "ordered", False):
        info = ColumnInfo("text", tuple(dict.fromkeys(str(v) for part in parts for v in part.dictionary.to_pylist())))
    stored = _sliced(info, lambda rows: pl.Series(array[rows]))
    return _with_identifiers(stored, pl.Series(array)) if info.kind == "number" and array.null_count else stored


def _sliced(info: ColumnInfo, part: Callable[[slice], pl.Series]) -> Stored:
    return Stored(info, lambda rows: polars_column(part(rows)), written=lambda rows: polars_column(unzoned(part(rows))))


def unzoned(series: pl.Series) -> pl.Series:
    """Times with a zone as their clocks showed them."""
    return series.dt.replace_time_zone(None) if series.dtype == pl.Datetime else series


def _with_identifiers(stored: Stored, series: pl.Series) -> Stored:
    if not series.dtype.is_integer() or (not series.null_count() and series.dtype not in (pl.Int128, pl.UInt128)):
        return stored
    return with_identifiers(stored, series.cast(pl.Float64).abs().max() or 0, lambda rows: series[rows].to_list())


def polars_info(name: str, dtype: pl.DataType) -> ColumnInfo:
    """The description of a polars type."""
    if dtype.is_float():
        return number_info(2 if dtype == pl.Float16 else 4 if dtype == pl.Float32 else 8)
    if dtype.is_integer():
        return WHOLE_NUMBER
    if dtype.is_numeric() or dtype == pl.Null:
        return NUMBER
    if dtype == pl.Boolean:
        return BOOLEAN
    if dtype in (pl.Date, pl.Datetime) or _period_unit(dtype):
        return DATE
    if dtype in (pl.Duration, pl.Time):
        return DURATION
    if isinstance(dtype, pl.Enum):
        return ColumnInfo("text", tuple(dtype.categories))
    if dtype in (pl.String, pl.Categorical):
        return TEXT
    raise unusable(name, dtype)


def polars_column(series: pl.Series) -> Column:
    """A polars Series, of a type that :func:`polars_info` accepts, as a chunk's column."""
    dtype = series.dtype
    if dtype == pl.Boolean:
        return booleans(series.cast(pl.Int8).fill_null(-1).to_numpy())
    if period := _period_unit(dtype):
        return days(series.ext.storage().fill_null(-(2**63)).to_numpy().view(f"M8[{period}]"))
    if dtype in (pl.Date, pl.Datetime):
        return days(series.to_numpy())
    if dtype in (pl.Duration, pl.Time):
        return hours((series.to_physical().cast(pl.Duration("ns")) if dtype == pl.Time else series).to_numpy())
    if dtype in (pl.String, pl.Categorical):
        # Categories of its own keep the codes dense, and out of the user's global ones.
        series = series.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
        assert isinstance(series.dtype, pl.Categorical)
        if (codes := category_codes(series)).max(initial=0) < len(series) / 20:
            return Labels(codes, series.dtype.categories.to_series().to_list())
        # That list is made by a call from Python for each level, which is slow for identifiers.
        levels = series.drop_nulls().unique()
        return Labels(codes, levels.gather(levels.to_physical().arg_sort()).cast(pl.String).to_list())
    if isinstance(dtype, pl.Enum):
        return Labels(category_codes(series), dtype.categories.to_list())
    # Floats keep their own precision: widened, a float32 0.1 would no longer equal 0.1.
    if dtype in (pl.Decimal, pl.Null, pl.Int128, pl.UInt128) or (dtype.is_integer() and series.null_count()):
        series = series.cast(pl.Float64)
    return series.to_numpy()


def _period_unit(dtype: pl.DataType) -> str | None:
    """NumPy's unit for a pandas period, as Arrow and Parquet keep it: a count of such units since 1970."""
    if not (isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period"):
        return None
    return _PERIOD_UNITS.get(json.loads(dtype.ext_metadata() or "{}").get("freq"))


def category_codes(series: pl.Series) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    """Each cell's place among its type's categories; -1 where it is missing."""
    codes = series.to_physical()
    # A cast in polars waits its turn on threads that may be parsing a file.
    return (codes.cast(pl.Int32).fill_null(-1) if codes.null_count() else codes).to_numpy().astype(np.int32, copy=False)
