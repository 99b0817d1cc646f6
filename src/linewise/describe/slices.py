"""Moved. This name goes once nothing imports it."""

from linewise.describe.figures.conditional_plots import MOST_LINES, Line, Slice, Slicer

__all__ = ["MOST_LINES", "Line", "Slice", "Slicer"]
