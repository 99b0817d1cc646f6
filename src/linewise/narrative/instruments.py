"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.instruments import Instruments

__all__ = ["Instruments"]
