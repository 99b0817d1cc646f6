"""Results that print themselves, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from linewise.api import deferred
from linewise.core.advice import Dialect

if TYPE_CHECKING:
    from linewise.core.document import Document


class Displayed(ABC):
    """A result whose text and HTML both come from its ``document``."""

    @abstractmethod
    def document(self, dialect: Dialect = "python") -> "Document":
        """The result as a document, with any advice spelled for Python or for the command line."""

    def __repr__(self) -> str:
        return deferred.to_text(self.document())

    def _repr_html_(self) -> str:
        return deferred.to_html(self.document())
