"""Arrow files, and the Parquet files that need pyarrow: it keeps the order of levels, and reads a page at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from linewise.data.data_file import DataFile
from linewise.data.frames.stored import level_text
from linewise.data.pieces.query import HEAD_ROWS, QueryTable, polars_errors
from linewise.data.pieces.raw_table import Piece, RawTable, piece_rows
from linewise.data.readers.files import Request
from linewise.data.readers.parquet import finished, kept_names, pandas_factors, pandas_metadata

# polars holds several whole row groups at once, so it is given none with more cells than this in the columns in use.
MOST_GROUP_CELLS = 2**21


def read(request: Request) -> RawTable:
    """An Arrow file's table."""
    file = request.file
    is_stream = file.start.startswith(b"\xff")
    with _arrow_errors(file.name):
        with _opened_arrow(file.path, is_stream) as reader:
            schema = reader.schema
        pandas = pandas_metadata((schema.metadata or {}).get(b"pandas"))
        names, factors = kept_names(schema.names, request), _factors(schema, pandas)
        # A table that is held must not be mapped, or a later write to the file would show through.
        if is_stream or factors or request.held:
            return finished(_BatchTable(file, schema, names, factors), pandas, request)
        return finished(_MappedTable(file, names), pandas, request)


def _factors(schema: Any, pandas: dict[str, Any]) -> set[str]:
    """The columns that are categories in an order of their own. Elsewhere a dictionary only saves space."""
    metadata = schema.metadata or {}
    factors = set(pandas_factors(pandas))
    for field in schema:
        by_polars = any(key.startswith(b"_PL_") for key in field.metadata or ())
        if pa.types.is_dictionary(field.type) and not by_polars and (field.type.ordered or b"r" in metadata):
            factors.add(field.name)
    return factors.intersection(schema.names)


def _level_texts(values: Any) -> list[str]:
    """Arrow values as the names of levels. An interval from ``pandas.cut`` is named by its ends."""
    values = getattr(values, "storage", values).to_pylist()
    return [f"{v['left']} to {v['right']}" if isinstance(v, dict) else level_text(v) for v in values]


class ParquetTable(QueryTable):
    """A Parquet file's scan. A factor's levels are looked up when it is first used, which reads its whole column."""

    def __init__(self, file: DataFile, query: pl.LazyFrame, length: int, pandas: dict[str, Any]) -> None:
        super().__init__(file.name, query, length)
        self._path = file.path
        with _arrow_errors(file.name):
            self._factors = _factors(pq.read_schema(file.path), pandas)
            metadata = pq.read_metadata(file.path)
        self._group_rows = max((metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)), default=0)
        self._levels: dict[int, tuple[pl.Series, pl.Series]] = {}

    def dtype(self, place: int) -> pl.DataType:
        """A column's type, which is an enumeration for a factor."""
        return self._levels_of(place)[1].dtype if self.columns[place] in self._factors else super().dtype(place)

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The file's batches."""
        for piece in super().pieces(places, decimals):
            yield Piece(self._with_levels(places, piece.columns), done=piece.done)

    def batches(self, query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The columns of a query that only selects, in memory that does not grow with the file's row groups."""
        schema = query.collect_schema()
        if self._group_rows * len(schema) <= MOST_GROUP_CELLS:
            return super().batches(query)
        return self._paged(schema, piece_rows(len(schema)))

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        """The first few thousand rows."""
        if self._group_rows * len(places) <= MOST_GROUP_CELLS:
            return self._with_levels(places, super().head(places))
        schema = pl.Schema({self.columns[place]: self._dtypes[place] for place in places})
        return self._with_levels(places, next(self._paged(schema, HEAD_ROWS)).get_columns())

    def _paged(self, schema: pl.Schema, rows: int) -> Iterator[pl.DataFrame]:
        with _arrow_errors(self.name), pq.ParquetFile(self._path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, columns=schema.names()):
                yield pl.DataFrame(batch.select(schema.names())).cast(schema)

    def _with_levels(self, places: Sequence[int], columns: Sequence[pl.Series]) -> list[pl.Series]:
        columns = list(columns)
        for at, place in enumerate(places):
            if self.columns[place] in self._factors:
                values, levels = self._levels_of(place)
                # With no values to replace, polars would leave the type as it is.
                columns[at] = (
                    columns[at].replace_strict(values, levels) if len(values) else levels.clear(len(columns[at]))
                )
        return columns

    def _levels_of(self, place: int) -> tuple[pl.Series, pl.Series]:
        """A factor's values and their levels. Parquet keeps the order of text alone, so numbers are sorted."""
        if place not in self._levels:
            with _arrow_errors(self.name), pq.ParquetFile(self._path) as file:
                parts = (batch[0] for batch in file.iter_batches(2**20, columns=[self.columns[place]]))
                distinct = [part.dictionary if pa.types.is_dictionary(part.type) else part.unique() for part in parts]
            if not distinct:
                distinct = [pa.array([], pa.string())]
            values = pa.concat_arrays(distinct).unique().drop_null()
            values = values if super().dtype(place) == pl.Categorical else values.sort()
            texts = _level_texts(values)
            self._levels[place] = pl.Series(values), pl.Series(texts, dtype=pl.Enum(texts))
        return self._levels[place]


class _MappedTable(QueryTable):
    """polars maps an Arrow file, and what it has read stays resident until the query ends."""

    def __init__(self, file: DataFile, names: Sequence[str]) -> None:
        query = pl.scan_ipc(file.path, glob=False, hive_partitioning=False)
        length = query.select(pl.len()).collect().item()
        super().__init__(file.name, query.select(pl.selectors.by_name(names)), length)

    def batches(self, query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """Slices of the query, each run on its own."""
        step = 4 * piece_rows(len(query.collect_schema()))
        return (query.slice(start, step).collect() for start in range(0, self.length(), step))


class _BatchTable(RawTable):
    """An Arrow file or stream, read by pyarrow: polars also fails on a missing value in a pandas factor."""

    def __init__(self, file: DataFile, schema: Any, names: Sequence[str], factors: Collection[str]) -> None:
        self.name = file.name
        self.columns = names
        self._path = file.path
        self._is_stream = file.start.startswith(b"\xff")
        self._schema = schema
        self._factors = factors
        self._dtypes: dict[int, pl.DataType] = {}

    def dtype(self, place: int) -> pl.DataType:
        """A column's type. Each batch of a stream may bring more levels."""
        if place not in self._dtypes:
            name = self.columns[place]
            if name in self._factors:
                levels = (text for batch in self._batches([place]) for text in _level_texts(batch[name].dictionary))
                self._dtypes[place] = pl.Enum(list(dict.fromkeys(levels)))
            else:
                self._dtypes[place] = pl.DataFrame(pa.schema([self._schema.field(name)]).empty_table()).dtypes[0]
        return self._dtypes[place]

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The file's batches, with any large one cut up."""
        step = piece_rows(len(places))
        for batch in self._batches(places):
            for start in range(0, len(batch), step):
                yield Piece([self._column(batch.slice(start, step), place) for place in places])

    def _column(self, batch: Any, place: int) -> pl.Series:
        name = self.columns[place]
        if name not in self._factors:
            return pl.DataFrame(batch.select([name])).to_series()
        levels = pl.Series(_level_texts(batch[name].dictionary), dtype=self.dtype(place))
        return levels.gather(pl.Series(batch[name].indices))

    def _batches(self, places: Sequence[int]) -> Iterator[Any]:
        fields = [self._schema.get_field_index(self.columns[place]) for place in places]
        with _arrow_errors(self.name), _opened_arrow(self._path, self._is_stream, fields) as reader:
            yield from reader if self._is_stream else map(reader.get_batch, range(reader.num_record_batches))


@contextmanager
def _opened_arrow(path: Path, is_stream: bool, fields: Sequence[int] = ()) -> Iterator[Any]:
    """A reader of these fields, or of all."""
    options = pa.ipc.IpcReadOptions(included_fields=list(fields))
    with pa.OSFile(str(path)) as source:
        yield (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(source, options=options)


def _arrow_errors(name: str) -> AbstractContextManager[None]:
    # pandas registers types with pyarrow, and raises a TypeError on some files that it wrote itself.
    return polars_errors(name, pa.ArrowException, TypeError)
