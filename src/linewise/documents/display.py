"""Results that print themselves, in a terminal and in a notebook."""

from abc import ABC, abstractmethod

from linewise.core.advice import Dialect
from linewise.core.document import Document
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
