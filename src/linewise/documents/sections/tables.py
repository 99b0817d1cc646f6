"""Result tables as grids of formatted cells."""

from typing import Any

from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, correlation, interval, level_percent, number, p_value, short, to_precision
from linewise.core.tables import Table, records

_P_VALUES = ("p_value", "f_p", "lr_p", "p_holm", "p_bh")
_COUNTS = ("df", "n", "df_residual", "df_denominator")
_SHARES = ("r_squared", "adj_r_squared", "predicted", "observed", "partial", "semipartial")
_AT_PRECISION = ("estimate", "fit", "ci_low", "ci_high", "pi_low", "pi_high")
_TITLES = {
    "model": "Model",
    "models": "Models",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "sigma": "Residual SE",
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
}


def plain_grid(table: Table, caption: str = "", most_rows: int | None = None, titled: bool = False) -> Grid:
    """Any table under its own column names, or ``titled`` for a reader. Columns with no value at all are left out."""
    rows = records({name: values[:most_rows] for name, values in table.items()})
    names = [name for name in table if not rows or any(row[name] is not None for row in rows)]
    align = "".join("l" if any(isinstance(row[name], str) for row in rows) else "r" for name in names)
    header = tuple(_TITLES.get(name, name) if titled else name for name in names)
    return Grid(header, tuple(tuple(_cell(name, row) for name in names) for row in rows), align, caption)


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
    if name in _SHARES:
        return correlation(value, 3)
    return short(value, 6) if name in _COUNTS else number(value, 5)
