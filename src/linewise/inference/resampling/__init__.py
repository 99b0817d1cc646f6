"""Refits to other rows: the bootstrap and validation."""
