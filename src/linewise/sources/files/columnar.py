"""Parquet and Arrow files."""

import polars as pl

from linewise.sources.files.formats import Request
from linewise.sources.tables.query import QueryTable, polars_errors
from linewise.sources.tables.table import HeldTable, Table

# These formats compress so well that a small file may still be too large to keep.
HELD_CELLS = 2**22


def read(request: Request) -> Table:
    """The file's table."""
    file = request.file
    with polars_errors(file.name):
        if file.start.startswith(b"\xff"):
            return _held(file.name, pl.read_ipc_stream(file.path))
        scan = pl.scan_parquet if file.start.startswith(b"PAR1") else pl.scan_ipc
        query = scan(file.path, glob=False, hive_partitioning=False)
        length = query.select(pl.len()).collect().item()
        table = QueryTable(file.name, query, length)
        if request.held and length * len(table.columns) <= HELD_CELLS:
            # From bytes, since polars would map an Arrow file, and a later write would show through.
            return _held(file.name, scan(file.read(file.size)).collect())
    return table


def _held(name: str, frame: pl.DataFrame) -> Table:
    return HeldTable(name, frame.columns, frame.get_columns())
