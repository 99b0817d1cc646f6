"""Tests, predictions and tables of a mixed model."""
