"""A first look at a table, with its words."""

from linewise.describe.summaries.exploration import contents, explore

__all__ = ["contents", "explore"]
