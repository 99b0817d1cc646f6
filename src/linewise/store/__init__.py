"""Saved models: versioned JSON with no data rows."""
