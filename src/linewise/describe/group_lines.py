"""Moved. This name goes once nothing imports it."""

from linewise.describe.figures.group_lines import (
    MOST_GROUPS,
    GroupLines,
    chosen_factor,
    group_lines,
    varying_quantities,
)

__all__ = ["MOST_GROUPS", "GroupLines", "chosen_factor", "group_lines", "varying_quantities"]
