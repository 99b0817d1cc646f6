"""Moved. This name goes once nothing imports it."""

from linewise.describe.figures.smoothing import SPAN, equal_bins, lowess

__all__ = ["SPAN", "equal_bins", "lowess"]
