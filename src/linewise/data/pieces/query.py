"""A polars query as a table: a user's LazyFrame, or the scan of a large JSON Lines file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.pieces.raw_table import Piece, RawTable, check_width, piece_rows
from linewise.data.pieces.stack import Stack
from linewise.data.pieces.table_source import TableSource

HEAD_ROWS = 2**12


class QueryTable(RawTable):
    """Runs the query on every pass, for the columns asked for."""

    def __init__(self, name: str, query: pl.LazyFrame) -> None:
        self.name = name
        self._query = query
        with polars_errors(name):
            schema = query.collect_schema()
        self.columns = schema.names()
        self._dtypes = schema.dtypes()
        check_width(name, len(self.columns))

    def dtype(self, place: int) -> pl.DataType:
        """A column's type in the query's result."""
        return self._dtypes[place]

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The query's batches, with any large one cut up."""
        with polars_errors(self.name):
            for batch in self._query.select(pl.nth(places)).collect_batches(engine="streaming"):
                for part in batch.iter_slices(2 * piece_rows(len(places))):
                    yield Piece(part.get_columns())

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        """The first few thousand rows."""
        with polars_errors(self.name):
            return self._query.select(pl.nth(places)).head(HEAD_ROWS).collect().get_columns()


def query_source(query: pl.LazyFrame, options: ReadOptions) -> TableSource:
    """A source for a user's LazyFrame."""
    table = QueryTable("the LazyFrame", query)
    return TableSource(table.name, Stack([table]), options)


@contextmanager
def polars_errors(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turn polars' errors, and any ``others``, into ours."""
    caught: tuple[Any, ...] = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, *others)
    try:
        yield
    except caught as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise DataError(f"Cannot read {name}: {cause}. Check that it is complete and undamaged.") from error
