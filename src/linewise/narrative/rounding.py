"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.rounding import at_places, ratio_at_places, rounded, shared_places

__all__ = ["at_places", "ratio_at_places", "rounded", "shared_places"]
