"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.shrinkage import CoefficientPath, by_size, coefficient_path, slopes_per_deviation

__all__ = ["CoefficientPath", "by_size", "coefficient_path", "slopes_per_deviation"]
