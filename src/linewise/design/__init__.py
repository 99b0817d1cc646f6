"""Learn levels and constants from the data, then turn any chunk into numbers."""
