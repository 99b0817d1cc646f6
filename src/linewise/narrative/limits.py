"""Moved. This name goes once nothing imports it."""

from linewise.narrative.interpretation.prediction_limits import limits_notice

__all__ = ["limits_notice"]
