"""Result tables as grids of formatted cells."""

from typing import Any

from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, interval, level_percent, number, p_value, short, to_precision
from linewise.core.tables import Table, records

_P_VALUES = ("p_value", "f_p", "lr_p", "p_holm", "p_bh")
_COUNTS = ("df", "n", "df_residual")
_AT_PRECISION = ("estimate", "fit", "ci_low", "ci_high", "pi_low", "pi_high")


def plain_grid(table: Table, caption: str = "", most_rows: int | None = None) -> Grid:
    """Any table under its own column names. Columns with no value at all are left out."""
    rows = records({name: values[:most_rows] for name, values in table.items()})
    names = [name for name in table if not rows or any(row[name] is not None for row in rows)]
    align = "".join("l" if any(isinstance(row[name], str) for row in rows) else "r" for name in names)
    return Grid(tuple(names), tuple(tuple(_cell(name, row) for name in names) for row in rows), align, caption)


def coefficient_grid(table: Table, level: float, statistic: str = "t", key: str = "term") -> Grid:
    """Estimates with their errors, tests and intervals, to the digits that their precision supports."""
    header = (key.capitalize(), "Estimate", "Std. error", statistic, "p-value", f"{level_percent(level)} CI")
    rows = (
        (
            row[key],
            to_precision(row["estimate"], row["std_error"], 4),
            number(row["std_error"]),
            UNDEFINED
            if row["statistic"] is None
            else f"{row['statistic']:.2f}"
            if abs(row["statistic"]) < 1e6
            else number(row["statistic"], 3),
            p_value(row["p_value"]),
            interval(row["ci_low"], row["ci_high"], row["std_error"], 4),
        )
        for row in records(table)
    )
    return Grid(header, tuple(rows))


def _cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if value is None or isinstance(value, str):
        return UNDEFINED if value is None else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name in _P_VALUES:
        return p_value(value)
    if isinstance(value, int):
        return str(value)
    if name in _AT_PRECISION:
        return to_precision(value, row.get("std_error", row.get("se_fit")), 4)
    return short(value, 6) if name in _COUNTS else number(value, 5)
