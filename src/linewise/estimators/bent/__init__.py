"""A line that changes slope at an estimated place."""
