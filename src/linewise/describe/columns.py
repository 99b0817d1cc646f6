"""Moved. This name goes once nothing imports it."""

from linewise.describe.summaries.columns import MOST_CATEGORIES, ColumnSums, readable_columns

__all__ = ["MOST_CATEGORIES", "ColumnSums", "readable_columns"]
