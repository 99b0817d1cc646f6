"""Quantile regression: an exact solver, its passes over the data, and its standard errors."""
