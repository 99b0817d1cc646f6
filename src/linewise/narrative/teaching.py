"""Moved. This name goes once nothing imports it."""

from linewise.narrative.textbook.lesson import lesson

__all__ = ["lesson"]
