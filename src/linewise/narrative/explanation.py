"""Moved. This name goes once nothing imports it."""

from linewise.narrative.interpretation.explanation import MOST_EXPLAINED, Explained, explain

__all__ = ["MOST_EXPLAINED", "Explained", "explain"]
