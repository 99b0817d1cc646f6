"""Drop a table's empty columns."""

import polars as pl

from linewise.data.layout.header import column_names, row_labels
from linewise.data.tables.table import HeldTable


def tidy(table: HeldTable, word: str) -> HeldTable:
    """Drop the unnamed columns that are empty, and name the others. ``word`` is what its lines are called."""
    kept = [
        place
        for place, (name, cells) in enumerate(zip(table.columns, table.cells, strict=True))
        if name or (cells.drop_nulls().cast(pl.String).str.strip_chars() != "").any()
    ]
    table.index_columns = row_labels(table.columns)
    names = column_names(table.columns)
    table.columns, table.cells = [names[place] for place in kept], [table.cells[place] for place in kept]
    table.line_word = word
    return table
