"""What the checks compute from a fit: a sample of its rows as arrays, quick refits, and the classical tests."""
