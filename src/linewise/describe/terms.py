"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.coefficients import MOST_REFITTED, Coefficient, coefficients_of, unadjusted

__all__ = ["MOST_REFITTED", "Coefficient", "coefficients_of", "unadjusted"]
