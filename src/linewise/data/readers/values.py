"""Cells that come with types, as in workbooks and JSON, where one column may mix several."""

import datetime
from collections.abc import Sequence
from typing import Any

import polars as pl

from linewise.core.arrays import Ints
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.data.cells.conventions import Dialect
from linewise.data.cells.numerals import shown_marks
from linewise.data.frames.stored import as_duration
from linewise.data.pieces.raw_table import HeldTable

_TYPES = {str: pl.String, bool: pl.Boolean, datetime.date: pl.Date, datetime.datetime: pl.Datetime}


class Percent(float):
    """The number before a percent sign: 12 for 12%."""

    __slots__ = ()


def cell_text(value: Any, decimal: str = ".") -> str:
    """A cell as a text file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        text = exact(value).replace(".", decimal)
        return f"{text}%" if type(value) is Percent else text
    if isinstance(value, datetime.time | datetime.timedelta):
        return _clock_text(as_duration(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return "" if value is None else str(value)


def _clock_text(duration: datetime.timedelta) -> str:
    """A duration as h:mm:ss, however many its hours.

    >>> _clock_text(datetime.timedelta(days=1.5)), _clock_text(datetime.timedelta(seconds=-1.5))
    ('36:00:00', '-0:00:01.500000')
    """
    sign = "-" if duration.days < 0 else ""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    return f"{sign}{hours}:{str(rest).removeprefix('0:')}"


def value_dialect(columns: Sequence[Sequence[Any]]) -> Dialect:
    """What the numbers stored as text show. Real numbers show nothing, since they have no spelling."""
    return Dialect(marks=shown_marks([v for v in column[:200] if isinstance(v, str)] for column in columns))


def value_table(
    name: str,
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    options: ReadOptions,
    lines: Ints | None = None,
) -> HeldTable:
    """A table of such columns. Those that are all numbers or all dates stay so, and the others are read as text is."""
    dialect = value_dialect(columns)
    decimal = options.decimal or dialect.decimal
    table = HeldTable(name, names, [_series(column, decimal) for column in columns], lines)
    table.dialect = dialect
    return table


def _series(values: Sequence[Any], decimal: str) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float} or (kinds <= {float, int} and all(abs(v) < 2**53 for v in values if type(v) is int)):
        return pl.Series(values=values, dtype=pl.Float64)
    if len(kinds) == 1 and (dtype := _TYPES.get(next(iter(kinds)))):
        return pl.Series(values=values, dtype=dtype)
    if kinds == {datetime.date, datetime.datetime}:
        return pl.Series(values=values, dtype=pl.Datetime, strict=False)
    texts = pl.Series(values=[None if v is None else cell_text(v, decimal) for v in values], dtype=pl.String)
    if kinds & {float, Percent}:
        # A real 1.234 must not be taken for 1,234 by the text around it: a fourth decimal settles that.
        three_decimals = rf"([{decimal}][0-9]{{3}})(%?)$"
        is_real = pl.Series(values=[isinstance(value, float) for value in values])
        return texts.str.replace(three_decimals, "${1}0${2}").zip_with(is_real, texts)
    return texts
