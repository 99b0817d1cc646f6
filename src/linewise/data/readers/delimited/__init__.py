"""Text with separators: CSV and its relatives."""
