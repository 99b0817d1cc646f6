"""Read a pandas Series without changing or copying it."""

from typing import Any

import numpy as np
import pandas as pd

from linewise.core.dates import days
from linewise.data.chunk import BOOLEAN, DATE, NUMBER, TEXT, ColumnInfo, Labels
from linewise.data.frames.stored import (
    Stored,
    booleans,
    distinct_labels,
    from_array,
    from_objects,
    number_info,
    with_identifiers,
)


def from_pandas(name: str, series: Any) -> Stored:
    """A column from a pandas Series."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(name, series.to_numpy())
    values = series.array
    if isinstance(dtype, pd.CategoricalDtype):
        labels = distinct_labels(values.codes, dtype.categories)
        return Stored(
            ColumnInfo("text", tuple(labels.levels), ordered=dtype.ordered or dtype.categories.dtype.kind in "iufM"),
            labels.__getitem__,
        )
    if dtype.kind == "b":
        return Stored(BOOLEAN, lambda rows: booleans(values[rows].to_numpy(np.int8, na_value=-1)))
    if dtype.kind in "iu" and not series.hasnans:
        return Stored(NUMBER, lambda rows: values[rows].to_numpy(f"{dtype.kind}8"))
    if dtype.kind in "iuf":
        size = getattr(dtype, "itemsize", 8) if dtype.kind == "f" else 8
        stored = Stored(number_info(size), lambda rows: values[rows].to_numpy(f"f{size}", na_value=np.nan))
        largest = 0 if dtype.kind == "f" or not series.count() else max(int(series.max()), -int(series.min()))
        return with_identifiers(stored, largest, lambda rows: values[rows].to_numpy(object, na_value=None).tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Stored(
            DATE,
            lambda rows: days(values[rows].tz_convert(None).to_numpy()),
            written=lambda rows: days(values[rows].tz_localize(None).to_numpy()),
        )
    if isinstance(dtype, pd.PeriodDtype):
        return from_array(name, values.to_timestamp().to_numpy())
    if pd.api.types.infer_dtype(series, skipna=True) == "string":
        return Stored(TEXT, lambda rows: _encoded(values[rows]))
    return from_objects(name, series.tolist())


def _encoded(values: Any) -> Labels:
    codes, levels = values.factorize()
    return Labels(codes, levels.tolist())
