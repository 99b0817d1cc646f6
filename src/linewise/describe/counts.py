"""Moved. This name goes once nothing imports it."""

from linewise.describe.summaries.fitted_sample import event_count, fitted_baseline

__all__ = ["event_count", "fitted_baseline"]
