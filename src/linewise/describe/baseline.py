"""Moved. This name goes once nothing imports it."""

from linewise.describe.summaries.table_one import (
    MOST_GROUPS,
    MOST_LEVELS,
    Baseline,
    Characteristic,
    Reducer,
    Summary,
    Tallied,
    Tallies,
    baseline_table,
    describe_baseline,
    sampled_share,
    scanned_baseline,
)

__all__ = [
    "MOST_GROUPS",
    "MOST_LEVELS",
    "Baseline",
    "Characteristic",
    "Reducer",
    "Summary",
    "Tallied",
    "Tallies",
    "baseline_table",
    "describe_baseline",
    "sampled_share",
    "scanned_baseline",
]
