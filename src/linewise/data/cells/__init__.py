"""What the text in a cell means. Plain Python, so that frames share it without loading polars."""
