"""Moved. This name goes once nothing imports it."""

from linewise.describe.figures.residuals import (
    ENVELOPE,
    Binned,
    Quantiles,
    binned_fit,
    cook_contours,
    histogram,
    normal_quantiles,
    pearson_standardized,
)

__all__ = [
    "ENVELOPE",
    "Binned",
    "Quantiles",
    "binned_fit",
    "cook_contours",
    "histogram",
    "normal_quantiles",
    "pearson_standardized",
]
