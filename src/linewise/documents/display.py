"""Results that print themselves, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from typing import Any, Self

from linewise.core.advice import Dialect
from linewise.core.document import Document, Grid
from linewise.documents.writers.formats import as_text
from linewise.documents.writers.html import to_html
from linewise.documents.writers.text import to_text


class Displayed(ABC):
    """A result whose text and HTML both come from its ``document``."""

    @abstractmethod
    def document(self, dialect: Dialect = "python") -> Document:
        """The result as a document, with any advice spelled for Python or for the command line."""

    def __repr__(self) -> str:
        return to_text(self.document())

    def _repr_html_(self) -> str:
        return to_html(self.document())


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
