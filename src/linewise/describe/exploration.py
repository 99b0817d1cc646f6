"""Moved. This name goes once nothing imports it."""

from linewise.describe.summaries.exploration import (
    MOST_BINS,
    MOST_CORRELATED,
    MOST_STREAMED_CELLS,
    Explored,
    Histogram,
    chosen_columns,
    contents,
    explore,
)

__all__ = [
    "MOST_BINS",
    "MOST_CORRELATED",
    "MOST_STREAMED_CELLS",
    "Explored",
    "Histogram",
    "chosen_columns",
    "contents",
    "explore",
]
