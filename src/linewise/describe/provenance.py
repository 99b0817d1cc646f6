"""Moved. This name goes once nothing imports it."""

from linewise.describe.summaries.checksums import files_hash, rows_hash

__all__ = ["files_hash", "rows_hash"]
