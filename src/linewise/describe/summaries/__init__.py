"""Descriptive statistics of a table, or of the rows that a model was fitted to."""
