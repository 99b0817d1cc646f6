"""A table as a string to paste, which a notebook shows as a table."""

from typing import Any, Self

from linewise.core.document import Grid
from linewise.documents.writers.formats import as_text
from linewise.documents.writers.html import to_html


class TableText(str):
    """A table as text in some format, which a notebook shows as HTML."""

    def __new__(cls, text: str, html: str = "") -> Self:
        return super().__new__(cls, text)

    def __init__(self, text: str, html: str = "") -> None:
        self._html = html

    def _repr_html_(self) -> str:
        return self._html

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's terminal shows the lines, and not a quoted string."""
        printer.text(str(self))


def table_text(grid: Grid, format: str) -> TableText:
    """A table to paste."""
    return TableText(as_text((grid,), format), to_html((grid,)))
