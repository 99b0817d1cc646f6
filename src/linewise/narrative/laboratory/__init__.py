"""Sentences on two methods, on standard curves, and on a bend."""
