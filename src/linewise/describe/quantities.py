"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.covariates import Quantity, Shape, outcome_is_zero_one, quantities_of, rows_at

__all__ = ["Quantity", "Shape", "outcome_is_zero_one", "quantities_of", "rows_at"]
