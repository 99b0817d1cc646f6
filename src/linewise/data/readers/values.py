"""Cells that come with types, as in workbooks and JSON, where one column may mix several."""

import datetime
from collections.abc import Sequence
from typing import Any

import polars as pl

from linewise.core.arrays import Ints
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.data.cells.conventions import Habits
from linewise.data.cells.numbers import shown_marks
from linewise.data.tables.table import HeldTable


def cell_text(value: Any, decimal: str = ".") -> str:
    """A cell as a text file would hold it."""
    if isinstance(value, float):
        return exact(value).replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return "" if value is None else str(value)


def value_habits(columns: Sequence[Sequence[Any]]) -> Habits:
    """What the numbers stored as text show. Real numbers show nothing, since they have no spelling."""
    return Habits(marks=shown_marks([v for v in column[:200] if isinstance(v, str)] for column in columns))


def value_table(
    name: str,
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    options: ReadOptions,
    lines: Ints | None = None,
) -> HeldTable:
    """A table of such columns. Those that are all numbers stay so, and the others are read as text is."""
    habits = value_habits(columns)
    decimal = options.decimal or habits.decimal
    table = HeldTable(name, names, [_series(column, decimal) for column in columns], lines)
    table.habits = habits
    return table


def _series(values: Sequence[Any], decimal: str) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float} or (kinds <= {float, int} and all(abs(v) < 2**53 for v in values if type(v) is int)):
        return pl.Series(values=values, dtype=pl.Float64)
    if kinds == {bool}:
        return pl.Series(values=values, dtype=pl.Boolean)
    texts = [None if value is None else cell_text(value, decimal) for value in values]
    if float in kinds:
        # A real 1.234 must not be taken for 1,234 by the text around it: a fourth decimal settles that.
        texts = [
            t + "0" if type(v) is float and t and t[-4:-3] == decimal else t for v, t in zip(values, texts, strict=True)
        ]
    return pl.Series(values=texts, dtype=pl.String)
