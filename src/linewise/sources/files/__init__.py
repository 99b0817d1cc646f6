"""Data files, one module per format, and the search for the table inside them."""
