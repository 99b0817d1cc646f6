"""Results as named columns, and their hand-over as frames or JSON."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np

from linewise.core.arrays import Array

# A result table. Undefined is NaN among floats, masked among booleans and None in a list.
Table = Mapping[str, Array | list[Any]]
# A pandas or a polars DataFrame, by what the user passed in.
Frame = Any
if TYPE_CHECKING:
    # Only type checkers know of defaults before Python 3.13.
    import typing_extensions

    FrameT = typing_extensions.TypeVar("FrameT", default=Any)
else:
    FrameT = TypeVar("FrameT")


@dataclass(frozen=True)
class Flavour(Generic[FrameT]):
    """The kind of frame that results go back as. ``index`` is a pandas user's row labels."""

    pandas: bool = False
    index: Any = None

    def frame(self, table: Table, rows: Array | None = None) -> FrameT:
        """The table as a frame. Where it has a line per data row, ``rows`` holds their numbers."""
        return cast(FrameT, self._pandas_frame(table, rows) if self.pandas else _polars_frame(table))

    def _pandas_frame(self, table: Table, rows: Array | None) -> Frame:
        import pandas as pd

        length = len(next(iter(table.values())))
        index = pd.RangeIndex(length) if rows is None or self.index is None else self.index[rows - 1]
        names = _column_index(tuple(table)).view()
        if (frame := _labelled_numbers(list(table.values()), index, names)) is not None:
            return frame
        # A short table's columns may be the model's own. Copying them here is quicker than leaving it to pandas,
        # which also joins them into blocks; only a wide table gains by that.
        is_short = length < 10_000
        columns = (_for_pandas(values.copy() if is_short else values) for values in table.values())
        frame = pd.DataFrame(dict(enumerate(columns)), index=index, copy=is_short and len(table) > 50)
        frame.columns = names
        return frame


def _labelled_numbers(columns: list[Any], index: Any, names: Any) -> Frame | None:
    """A frame of one column of text and then floats, such as the coefficients, in a quarter of the usual time.

    None for any other table, and before pandas 3, which made its blocks public.
    """
    import pandas as pd

    labels, *numbers = columns
    is_text = isinstance(labels, list) and set(map(type, labels)) == {str}
    are_floats = numbers and all(type(values) is np.ndarray and values.dtype == np.float64 for values in numbers)
    if not (is_text and are_floats and isinstance(names.dtype, pd.StringDtype)) or pd.__version__.startswith("2."):
        return None
    from pandas.api.internals import create_dataframe_from_blocks

    places = np.arange(len(columns))
    blocks = [(pd.array(labels, names.dtype), places[:1]), (np.array(numbers), places[1:])]
    return create_dataframe_from_blocks(blocks, index, names)


@lru_cache(maxsize=32)
def _column_index(names: tuple[str, ...]) -> Any:
    """Making an index of texts takes a third as long as the rest of a small frame."""
    import pandas as pd

    return pd.Index(names)


def _polars_frame(table: Table) -> Frame:
    import polars as pl

    return pl.DataFrame(
        [
            pl.Series(name, values.tolist(), pl.Boolean)
            if isinstance(values, np.ma.MaskedArray)
            else pl.Series(name, values, nan_to_null=True)
            for name, values in table.items()
        ]
    )


def _for_pandas(values: Array | list[Any]) -> Any:
    import pandas as pd

    return pd.arrays.BooleanArray(values.data, values.mask) if isinstance(values, np.ma.MaskedArray) else values


def records(table: Table) -> list[dict[str, Any]]:
    """The table as a list of rows of plain values, with None for undefined."""
    return [dict(zip(table, row, strict=True)) for row in zip(*map(plain, table.values()), strict=True)]


def plain(value: Any) -> Any:
    """Any nest of results as values that JSON can hold; NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value
