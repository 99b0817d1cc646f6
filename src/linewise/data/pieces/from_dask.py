"""A Dask DataFrame as a stack of its partitions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import pandas as pd
import polars as pl

from linewise.core.read_options import ReadOptions
from linewise.core.tables import Flavour
from linewise.data.frames.stored import level_text, unusable
from linewise.data.pieces.on_dask import ClusterSource, ClusterStack
from linewise.data.pieces.raw_table import Piece, RawTable, check_width, piece_rows

NAME = "the Dask frame"


def dask_source(frame: Any, options: ReadOptions) -> ClusterSource:
    """A source that runs on the user's own client, or on the one at ``scheduler``."""
    check_width(NAME, len(frame.columns))
    source = ClusterSource(NAME, _DaskStack(frame, options.scheduler), options)
    source.flavour = Flavour(pandas=True)
    return source


class _Partition(RawTable):
    """Rows as a pandas frame, with the types that ``meta``, the Dask frame's empty model, declares."""

    name = NAME

    def __init__(self, meta: Any, rows: Any) -> None:
        self.columns = [str(name) for name in meta.columns]
        self._meta = meta
        self._rows = rows

    def dtype(self, place: int) -> pl.DataType:
        return self._series(self._meta.iloc[:, place], place).dtype

    def length(self) -> int:
        return len(self._rows)

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        rows, step = self._selected(places), piece_rows(len(places))
        for start in range(0, len(rows), step):
            part = rows.iloc[start : start + step]
            yield Piece([self._series(part.iloc[:, at], place) for at, place in enumerate(places)])

    def _selected(self, places: Sequence[int]) -> Any:
        return self._rows.iloc[:, list(places)]

    def _series(self, cells: Any, place: int) -> pl.Series:
        declared = self._meta.dtypes.iloc[place]
        if isinstance(declared, pd.CategoricalDtype):
            texts = pl.Series(cells.astype("category").cat.rename_categories(level_text).astype("string"))
            listed = [level_text(level) for level in declared.categories]
            known = dask.dataframe.utils.has_known_categories(self._meta.iloc[:, place])
            return texts.cast(pl.Enum(listed)) if known else texts
        if declared.kind == "c":
            raise unusable(self.columns[place], declared)
        return pl.Series(cells.astype("string") if declared == "object" else cells)


class _RemotePartition(_Partition):
    """A partition that is still on the cluster. Only the columns asked for are fetched."""

    def __init__(self, frame: Any, index: int, stack: ClusterStack) -> None:
        super().__init__(frame._meta, frame)
        self._index = index
        self._stack = stack

    def _selected(self, places: Sequence[int]) -> Any:
        with self._stack.client() as client:
            return self._rows.iloc[:, list(places)].partitions[self._index].compute(scheduler=client)


class _DaskStack(ClusterStack):
    def __init__(self, frame: Any, address: str | None) -> None:
        self._frame = frame
        super().__init__([_RemotePartition(frame, index, self) for index in range(frame.npartitions)], False, address)

    def heads(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """None: text is counted on the workers, so that no rows travel."""
        return {}

    def parts(self, names: Sequence[str]) -> Sequence[Any]:
        """The partitions of the columns used, so that Dask reads no others."""
        frame = self._frame.iloc[:, [self.tables[0].place(name) for name in names] or [0]]
        make = dask.delayed(partial(_Partition, frame._meta))
        return [make(partition) for partition in frame.to_delayed()]
