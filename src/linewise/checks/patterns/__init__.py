"""Searches of the residuals for outliers, curves, groups, serial correlation and unequal spread."""
