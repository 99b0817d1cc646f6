"""Parquet files, and the index that pandas records in them and in Arrow files."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from linewise.data.pieces.query import QueryTable, polars_errors
from linewise.data.pieces.raw_table import HeldTable, RawTable, check_width
from linewise.data.readers.files import HELD_CELLS, Request

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read(request: Request) -> RawTable:
    """A Parquet file's table."""
    file = request.file
    with polars_errors(file.name):
        query = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        pandas = pandas_metadata(pl.read_parquet_metadata(file.path).get("pandas"))
        query = query.select(pl.selectors.by_name(kept_names(query.collect_schema().names(), request)))
        length = query.select(pl.len()).collect().item()
        types = query.collect_schema().dtypes()
        if length * len(types) <= HELD_CELLS and pl.Categorical not in types and not pandas_factors(pandas):
            return finished(QueryTable(file.name, query, length), pandas, request)
    # Loading pyarrow takes longer than a small fit does.
    from linewise.data.readers.arrow import ParquetTable

    return finished(ParquetTable(file, query, length, pandas), pandas, request)


def pandas_metadata(text: str | bytes | None) -> dict[str, Any]:
    """What pandas has recorded about its frame, if it wrote the file."""
    metadata: dict[str, Any] = json.loads(text or "{}")
    return metadata


def pandas_factors(pandas: dict[str, Any]) -> Collection[str]:
    """The columns that were categorical. In Parquet nothing else tells those whose categories are numbers."""
    return {column.get("field_name") for column in pandas.get("columns", ()) if column["pandas_type"] == "categorical"}


def kept_names(names: Sequence[str], request: Request) -> list[str]:
    """The file's columns without a pandas index that has no name, unless it is wanted: it only numbers the rows."""
    kept = [name for name in names if name in request.wanted or not _UNNAMED_INDEX.fullmatch(name)]
    check_width(request.file.name, len(kept))
    return kept


def finished(table: RawTable, pandas: dict[str, Any], request: Request) -> RawTable:
    """The table with its index marked, and held in memory if it is small."""
    if request.held and table.length() * len(table.columns) <= HELD_CELLS:
        places = range(len(table.columns))
        pieces = [piece.columns for piece in table.pieces(places, {})]
        empty = [pl.Series(dtype=table.dtype(place)) for place in places]
        columns = [pl.concat(parts) for parts in zip(empty, *pieces, strict=True)]
        table = HeldTable(table.name, table.columns, columns)
    table.index_columns = [name for name in pandas.get("index_columns", ()) if name in table.columns]
    return table
