"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.method_comparison import MOST_FACTOR, line_differences, linearity_test, shares_a_scale

__all__ = ["MOST_FACTOR", "line_differences", "linearity_test", "shares_a_scale"]
