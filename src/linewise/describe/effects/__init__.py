"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.estimate import Estimate, estimates_of

__all__ = ["Estimate", "estimates_of"]
