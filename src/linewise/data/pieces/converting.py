"""Turn a piece's column into a chunk's. polars reads the usual cells, and the cell parsers the rest."""

import re
import string

import numpy as np
import polars as pl

from linewise.core.arrays import Floats
from linewise.data.cells.dates import written_date
from linewise.data.cells.numerals import OTHER_MARK, digits_pattern
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, Reading
from linewise.data.chunk import Column
from linewise.data.frames.from_polars import polars_column

# With fewer unusual cells than this, compiling a pattern costs more than parsing them one by one.
FEW = 2_000

_TIMESTAMP = r"^[^:]{0,30}[ T][0-9]{1,2}:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?(?:[ A-Z+-].{0,9})?$"
_ISO_TIMESTAMP = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-5][0-9]$"


def is_text(dtype: pl.DataType) -> bool:
    """Whether a column's cells have yet to be interpreted."""
    return dtype in (pl.String, pl.Categorical)


def converted(series: pl.Series, reading: Reading) -> Column:
    """The column under its reading. Raises ``CellProblem`` for the first cell that cannot be read."""
    if not (is_text(series.dtype) or (series.dtype.is_integer() and reading.info.kind == "text")):
        return reading.convert(polars_column(series))
    series = series.cast(pl.String)
    if isinstance(reading, Numbers):
        return reading.convert(_completed(_usual_numbers(series, reading), series, reading))
    if isinstance(reading, Dates) and series.count() > FEW and _has_clocks(series, reading):
        return _completed(_usual_times(series, reading), series, reading)
    return reading.convert(polars_column(series))


def cast_numbers(series: pl.Series, decimal: str) -> pl.Series:
    """The cells that are numbers with no mark but this decimal one; null for the others."""
    if decimal == ",":
        series = series.str.replace_many([",", "."], [".", ","])
    return series.cast(pl.Float64, strict=False)


def _usual_numbers(series: pl.Series, reading: Numbers) -> pl.Series:
    decimal, unit = reading.decimal, reading.unit
    # A bare number among percentages is a fault.
    values = cast_numbers(series.clear(len(series)) if unit == "%" else series, decimal)
    if values.null_count() - series.null_count() < FEW or reading.guessed:
        return values
    # Marks for a missing value may be many, but few are distinct.
    if series.filter(values.is_null()).str.contains("[0-9]").sum() < FEW:
        return values
    digits, sign = digits_pattern(decimal), re.escape(unit)
    forms = f"{digits} ?%" if unit == "%" else f"(?:{sign} ?)?{digits}|{digits} ?{sign}"
    usual = series.str.contains(f"^ *-?(?:{forms}) *$")
    marks = [mark for mark in (unit, OTHER_MARK[decimal], " ", "'") if mark]
    bare = series.str.replace_many([*marks, decimal], [*[""] * len(marks), "."])
    return bare.cast(pl.Float64, strict=False).zip_with(usual.fill_null(False), values)


def _has_clocks(series: pl.Series, reading: Dates) -> bool:
    """Whether the cells are timestamps. A date that is declared missing needs each cell to be parsed whole."""
    declared = any(map(written_date, reading.options.missing))
    return not declared and any(":" in cell for cell in series.drop_nulls().head(20))


def _usual_times(series: pl.Series, reading: Dates) -> pl.Series:
    """Timestamps as days since 1970; null where a cell is unusual."""
    is_iso = series.str.contains(_ISO_TIMESTAMP).fill_null(False)
    if series.count() - is_iso.sum() >= FEW:
        return _days_plus_clocks(series, reading)
    gap = "T" if "T" in series.filter(is_iso)[0] else " "
    moments = series.set(~is_iso, None).str.to_datetime(f"%Y-%m-%d{gap}%H:%M:%S", strict=False, cache=False)
    return pl.Series(values=moments.dt.epoch("s").to_numpy() / 86400, nan_to_null=True)


def _days_plus_clocks(series: pl.Series, reading: Dates) -> pl.Series:
    """Timestamps are nearly all distinct, but their days are few: each is parsed at 12:00, and the clock is added."""
    # "5 Jan 2024 3" and "45:10 pm" give the day "5 Jan 2024 ", the clock "45:10" and the ending " pm".
    before, after = series.str.splitn(":", 2).struct.unnest()
    day = before.str.strip_chars_end(string.digits)
    ending = after.str.strip_chars_start(f"{string.digits}:.")
    clock = after.str.strip_suffix(ending)
    parts = (before.str.strip_prefix(day), clock.str.head(2), clock.str.slice(3).replace("", "0"))
    hours, minutes, seconds = (part.cast(pl.Float64, strict=False).to_numpy() for part in parts)
    has_am_pm = ending.str.contains("^ ?[aApP]").fill_null(False).to_numpy()
    usual = series.str.contains(_TIMESTAMP).fill_null(False).to_numpy()
    usual = usual & (hours <= np.where(has_am_pm, 12, 24))
    twelves = (day + "12:00" + ending).set(pl.Series(~usual), None)
    try:
        whole = np.round(86400 * reading.convert(polars_column(twelves)))
    except CellProblem:
        return pl.Series(dtype=pl.Float64).clear(len(series))
    whole += 3600 * np.where(has_am_pm, hours % 12, hours - 12) + 60 * minutes
    return pl.Series(values=(whole + seconds) / 86400, nan_to_null=True)


def _completed(usual: pl.Series, series: pl.Series, reading: Numbers | Dates) -> Floats:
    """Fill in the values that polars left null."""
    if usual.null_count() == series.null_count():
        return usual.to_numpy()
    rest = (usual.is_null() & series.is_not_null()).arg_true()
    values: Floats = usual.to_numpy(writable=True)
    values[rest.to_numpy()] = reading.convert(polars_column(series.gather(rest)))
    return values
