"""Result tables as grids of formatted cells."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linewise.core.document import Grid
from linewise.core.numbers import (
    UNDEFINED,
    correlation,
    interval,
    level_percent,
    number,
    p_value,
    resampled_p_value,
    short,
    to_precision,
)
from linewise.core.tables import Table, records

_P_VALUES = ("p_value", "f_p", "lr_p", "p_holm", "p_bh")
_SHARES = ("r_squared", "adj_r_squared", "predicted", "observed", "partial", "semipartial")
_AT_PRECISION = ("estimate", "fit", "ci_low", "ci_high", "pi_low", "pi_high")
COLUMN_TITLES = {
    "model": "Model",
    "models": "Models",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "sigma": "Residual SE",
    "robust_scale": "Residual scale",
    "deviance": "Deviance",
    "aic": "AIC",
    "bic": "BIC",
    "loo_rmse": "Leave-one-out RMSE",
    "f": "F",
    "f_p": "p of F",
    "lr": "Likelihood ratio",
    "lr_p": "p of ratio",
    "predicted": "Predicted",
    "observed": "Observed",
    "term": "Term",
    "row": "Row",
    "contrast": "Comparison",
    "scale": "Scale",
    "estimate": "Estimate",
    "std_error": "Std. error",
    "statistic": "Statistic",
    "p_value": "p-value",
    "p_holm": "p (Holm)",
    "p_bh": "p (BH)",
    "ci_low": "Lower limit",
    "ci_high": "Upper limit",
    "ratio": "Ratio",
    "sum_sq": "Sum of squares",
    "mean_sq": "Mean square",
    "chi_square": "χ²",
    "df_denominator": "Denominator df",
    "gvif": "GVIF",
    "gvif_adjusted": "Adjusted GVIF",
    "partial": "Partial",
    "semipartial": "Semipartial",
    "fitted": "Fitted",
    "residual": "Residual",
    "leverage": "Leverage",
    "standardized": "Standardized",
    "studentized": "Studentized",
    "cooks_d": "Cook's D",
    "dffits": "DFFITS",
    "back_calculated": "Read back",
    "recovery": "Recovery",
    "extrapolated": "Extrapolated",
    "flag": "Flag",
}


def plain_grid(
    table: Table,
    caption: str = "",
    most_rows: int | None = None,
    labels: Mapping[str, str] | None = None,
    level: float | None = None,
) -> Grid:
    """Any table under plain headings, with terms and factors under their ``labels``, and limits at their ``level``.

    Columns with no value at all are left out.
    """
    labels = labels or {}
    rows = records({name: values[:most_rows] for name, values in table.items()})
    rows = [row | {"term": labels.get(row["term"], row["term"])} if "term" in row else row for row in rows]
    names = [name for name in table if not rows or any(row[name] is not None for row in rows)]
    if "chi_square" in names and "p_value" in names:
        # A statistic stands before its p-value.
        names.remove("chi_square")
        names.insert(names.index("p_value"), "chi_square")
    align = "".join("l" if any(isinstance(row[name], str) for row in rows) else "r" for name in names)
    beside = _transformed_titles(table)
    header = tuple(beside.get(name) or COLUMN_TITLES.get(name) or labels.get(name, name) for name in names)
    if level is not None:
        header = tuple(re.sub(r"(?i)\b(lower|upper) limit$", rf"\1 {level_percent(level)} limit", h) for h in header)
    cells = (tuple(number(row[name]) if name in beside else cell_text(name, row) for name in names) for row in rows)
    return Grid(header, tuple(cells), align, caption)


def as_resampled(grid: Grid, table: Table, resamples: int) -> Grid:
    """The grid of a bootstrap's table, with what its p-values rest on and how low they can go."""
    if (title := COLUMN_TITLES["p_value"]) not in grid.header:
        return grid
    at, cells = grid.header.index(title), (resampled_p_value(row["p_value"], resamples) for row in records(table))
    rows = tuple((*row[:at], cell, *row[at + 1 :]) for row, cell in zip(grid.rows, cells, strict=True))
    note = "The p-values and limits come from the resamples' percentiles, and need not agree with the statistic."
    return replace(grid, rows=rows, note=f"{note} {grid.note}".rstrip())


def _transformed_titles(table: Table) -> dict[str, str]:
    """Headings for an estimate on a second scale and its limits, such as ``odds_ratio`` and ``odds_ratio_low``."""
    titles: dict[str, str] = {}
    for name in table:
        low, high, title = f"{name}_low", f"{name}_high", name.replace("_", " ").capitalize()
        if low in table and high in table and not isinstance(next(iter(table[low]), ""), str):
            titles |= {name: title, low: f"{title}, lower limit", high: f"{title}, upper limit"}
    return titles


def relabelled(grid: Grid, labels: Mapping[str, str], column: int = 0) -> Grid:
    """A grid with the names in one column replaced by their labels."""
    rows = ((*row[:column], labels.get(row[column], row[column]), *row[column + 1 :]) for row in grid.rows)
    return replace(grid, rows=tuple(rows))


def coefficient_grid(table: Table, level: float, statistic: str = "t", key: str = "term") -> Grid:
    """Estimates with their errors, tests and intervals, to the digits that their precision supports."""
    header = (key.capitalize(), "Estimate", "Std. error", statistic, "p-value", f"{level_percent(level)} CI")
    rows = (
        (
            row[key],
            to_precision(row["estimate"], row["std_error"], 4),
            number(row["std_error"]),
            _test_statistic(row["statistic"]),
            p_value(row["p_value"]),
            interval(row["ci_low"], row["ci_high"], row["std_error"], 4),
        )
        for row in records(table)
    )
    return Grid(header, tuple(rows))


def _test_statistic(value: float | None) -> str:
    return f"{value:z.2f}" if value is not None and abs(value) < 1e6 else number(value, 3)


def cell_text(name: str, row: Mapping[str, Any]) -> str:
    """A row's value in one column, in the format that suits the column."""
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
    if name in _SHARES:
        return correlation(value, 3)
    # A column that is not ours holds values from the data, such as a group's year.
    return number(value, 5) if name in COLUMN_TITLES and name != "df_denominator" else short(value, 6)
