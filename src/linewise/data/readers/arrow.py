"""Parquet and Arrow files, through pyarrow: it keeps the order of levels, and reads a page at a time."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from linewise.data.frames.stored import level_text
from linewise.data.pieces.query import polars_errors
from linewise.data.pieces.raw_table import HeldTable, Piece, RawTable, check_width, joined_pieces, piece_rows
from linewise.data.readers.files import HELD_CELLS, Request, refuse_sheet
from linewise.data.threads import map_in_order

MOST_GROUP_CELLS = 2**21
# A pandas index that has no name only numbers the rows.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read(request: Request) -> RawTable:
    """The file's table, held in memory if it is small."""
    refuse_sheet(request)
    file = request.file
    with _arrow_errors(file.name):
        table = _ParquetTable(request) if file.start.startswith(b"PAR1") else _ArrowTable(request)
    if not (request.held and table.length() * len(table.columns) <= HELD_CELLS):
        return table
    places = range(len(table.columns))
    empty = Piece([pl.Series(dtype=table.dtype(place)) for place in places])
    held = HeldTable(file.name, table.columns, joined_pieces([empty, *table.pieces(places, {})])[0])
    held.index_columns = table.index_columns
    return held


class _BatchTable(RawTable):
    """A file of record batches, with the index and the factors that pandas or R has recorded in its ``schema``."""

    def __init__(self, request: Request, schema: Any) -> None:
        self.name = request.file.name
        self.columns = [name for name in schema.names if name in request.wanted or not _UNNAMED_INDEX.fullmatch(name)]
        check_width(self.name, len(self.columns))
        pandas = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
        self.index_columns = [name for name in pandas.get("index_columns", ()) if name in self.columns]
        self._path = request.file.path
        self._schema = schema
        self._factors = _factors(schema, pandas)
        self._dtypes: dict[int, pl.DataType] = {}

    @abstractmethod
    def _batches(self, names: Sequence[str]) -> Iterator[Any]:
        """Record batches that have at least these columns."""

    def dtype(self, place: int) -> pl.DataType:
        """A column's type. A factor's levels are looked up when it is first used, which reads its whole column."""
        if place not in self._dtypes:
            name = self.columns[place]
            with _arrow_errors(self.name):
                if name in self._factors:
                    self._dtypes[place] = pl.Enum(self._levels(name))
                else:
                    field = self._schema.field(name)
                    empty = pa.RecordBatch.from_arrays([pa.nulls(0, field.type)], schema=pa.schema([field]))
                    self._dtypes[place] = pl.DataFrame(empty).dtypes[0]
        return self._dtypes[place]

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The file's batches, with any large one cut up."""
        rows, step = 0, 2 * piece_rows(len(places))
        with _arrow_errors(self.name):
            for batch in self._batches([self.columns[place] for place in places]):
                for start in range(0, len(batch), step):
                    rows += len(part := batch.slice(start, step))
                    yield Piece([self._column(part, place) for place in places], done=rows / self.rough_length)

    def _column(self, batch: Any, place: int) -> pl.Series:
        name = self.columns[place]
        if name not in self._factors:
            return pl.DataFrame(batch.select([name])).to_series()
        # polars fails on a missing value in a pandas factor.
        coded = batch[name].dictionary_encode()
        return pl.Series(_level_texts(coded.dictionary), dtype=self.dtype(place)).gather(pl.Series(coded.indices))

    def _levels(self, name: str) -> list[str]:
        """Each batch may bring more levels. Parquet keeps the order of text alone, so numbers are sorted."""
        parts = [batch[name].dictionary_encode().dictionary for batch in self._batches([name])]
        if parts and not pa.types.is_dictionary(self._schema.field(name).type):
            parts = [pa.concat_arrays(parts).unique().sort()]
        return list(dict.fromkeys(text for part in parts for text in _level_texts(part)))


class _ParquetTable(_BatchTable):
    """Row groups are decoded on threads, or a page at a time if they are large."""

    def __init__(self, request: Request) -> None:
        with pq.ParquetFile(request.file.path) as file:
            super().__init__(request, file.schema_arrow)
            self._metadata = file.metadata
        self.rough_length = self._metadata.num_rows

    def length(self) -> int:
        return int(self.rough_length)

    def _batches(self, names: Sequence[str]) -> Iterator[Any]:
        groups = range(self._metadata.num_row_groups)
        if all(self._metadata.row_group(group).num_rows * len(names) <= MOST_GROUP_CELLS for group in groups):
            yield from chain.from_iterable(map_in_order(partial(self._row_group, names), groups))
            return
        with pq.ParquetFile(self._path, buffer_size=2**16, pre_buffer=False) as file:
            yield from file.iter_batches(piece_rows(len(names)), columns=names)

    def _row_group(self, names: Sequence[str], group: int) -> list[Any]:
        with pq.ParquetFile(self._path, metadata=self._metadata, pre_buffer=False) as file:
            return list(file.read_row_group(group, names, use_threads=False).to_batches())


class _ArrowTable(_BatchTable):
    """An Arrow file or stream."""

    def __init__(self, request: Request) -> None:
        self._is_stream = request.file.start.startswith(b"\xff")
        with pa.OSFile(str(request.file.path)) as source:
            super().__init__(request, self._reader(source, []).schema)

    def _reader(self, source: Any, fields: list[int]) -> Any:
        options = pa.ipc.IpcReadOptions(included_fields=fields)
        return (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(source, options=options)

    def _batches(self, names: Sequence[str]) -> Iterator[Any]:
        with pa.OSFile(str(self._path)) as source:
            reader = self._reader(source, list(map(self._schema.get_field_index, names)))
            yield from reader if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))


def _factors(schema: Any, pandas: dict[str, Any]) -> set[str]:
    """The columns that are categories in an order of their own. Elsewhere a dictionary only saves space."""
    # In Parquet nothing else tells the categories that are numbers.
    factors = {own.get("field_name") for own in pandas.get("columns", ()) if own["pandas_type"] == "categorical"}
    by_r = b"r" in (schema.metadata or {})
    for field in schema:
        by_polars = any(key.startswith(b"_PL_") for key in field.metadata or ())
        if pa.types.is_dictionary(field.type) and not by_polars and (field.type.ordered or by_r):
            factors.add(field.name)
    return factors


def _level_texts(values: Any) -> list[str]:
    """Arrow values as the names of levels. An interval from ``pandas.cut`` is named by its ends."""
    values = getattr(values, "storage", values).to_pylist()
    return [f"{v['left']} to {v['right']}" if isinstance(v, dict) else level_text(v) for v in values]


def _arrow_errors(name: str) -> AbstractContextManager[None]:
    # pandas registers types with pyarrow, and raises a TypeError on some files that it wrote itself.
    return polars_errors(name, pa.ArrowException, TypeError)
