"""Moved. This name goes once nothing imports it."""

from linewise.describe.figures.shown_rows import (
    MOST_ROWS,
    TAIL,
    ShownRows,
    held_in_memory,
    notable,
    order_values,
    quantity_values,
    shown_rows,
)

__all__ = [
    "MOST_ROWS",
    "TAIL",
    "ShownRows",
    "held_in_memory",
    "notable",
    "order_values",
    "quantity_values",
    "shown_rows",
]
