"""Parquet and Arrow files."""

from collections.abc import Iterator

import polars as pl

from linewise.data.readers.formats import HELD_CELLS, Request
from linewise.data.tables.query import QueryTable, polars_errors
from linewise.data.tables.table import HeldTable, Table, piece_rows


class _MappedTable(QueryTable):
    """polars maps an Arrow file, and what it has read stays resident until the query ends."""

    def batches(self, query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        step = 4 * piece_rows(len(query.collect_schema()))
        return (query.slice(start, step).collect() for start in range(0, self.length(), step))


def read(request: Request) -> Table:
    """The file's table."""
    file = request.file
    with polars_errors(file.name):
        if file.start.startswith(b"\xff"):
            return _held(file.name, pl.read_ipc_stream(file.path))
        scan = pl.scan_parquet if file.start.startswith(b"PAR1") else pl.scan_ipc
        query = scan(file.path, glob=False, hive_partitioning=False)
        length = query.select(pl.len()).collect().item()
        table = (QueryTable if scan is pl.scan_parquet else _MappedTable)(file.name, query, length)
        if request.held and length * len(table.columns) <= HELD_CELLS:
            # From bytes, since polars would map an Arrow file, and a later write would show through.
            return _held(file.name, scan(file.read(file.size)).collect())
    return table


def _held(name: str, frame: pl.DataFrame) -> Table:
    return HeldTable(name, frame.columns, frame.get_columns())
