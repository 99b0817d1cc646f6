"""Tables in memory: pandas, polars, pyarrow and dicts of arrays."""
