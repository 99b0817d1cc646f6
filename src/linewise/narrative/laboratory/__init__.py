"""Sentences on limits of agreement and on standard curves."""
