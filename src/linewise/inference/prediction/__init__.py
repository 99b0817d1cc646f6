"""Predictions for new rows, forwards and backwards."""
