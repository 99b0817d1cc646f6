"""Data files, one module per format."""
