"""The options that say how to read a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from linewise.core.options import at_least, checked, one_of, option, options_of, plain_value, several, text

# These only steer the work, and change no result.
STEERING = ("chunk_rows", "scheduler")


def _cells(name: str, value: Any) -> tuple[str, ...]:
    return tuple(map(str, several(value)))


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. ``missing`` and ``keep`` hold cell values, as text."""

    sheet: str | int | None = option(
        lambda _, value: plain_value(value), "text", "NAME", "The sheet, data set or table, by name or number."
    )
    separator: str | None = option(text, "text", "CHAR", "What separates fields: , ; | tab or space.")
    decimal: str | None = option(text, "text", "CHAR", "The decimal mark: . or ,")
    dates: str | None = option(text, "text", "ORDER", "The order of a date's parts: dmy, mdy or ymd.")
    encoding: str | None = option(text, "text", "NAME", "The text encoding, such as cp1250.")
    header_row: int | None = option(at_least(0), "whole", "N", "The line that holds the column names; 0 if none does.")
    hidden_rows: str | None = one_of(("keep", "skip"), "WHAT", "A sheet's hidden rows: keep or skip.")
    percent_cells: str = one_of(
        ("shown", "stored"), "HOW", "A sheet's cell shown as 12%: shown (12) or stored (0.12).", "shown"
    )
    missing: tuple[str, ...] = option(_cells, "values", "VALUE", "A cell value that means missing.", ())
    keep: tuple[str, ...] = option(
        _cells, "values", "VALUE", "A cell value that is real, though it looks like a code.", ()
    )
    chunk_rows: int | None = option(at_least(1), "whole", "N", "Rows to read at a time.")
    scheduler: str | None = option(text, "text", "ADDRESS", "Spread the files over this Dask cluster.")


READ_OPTIONS = options_of(ReadOptions)


def make_read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Check the keywords that say how to read a table."""
    return ReadOptions(**checked(options, READ_OPTIONS))
