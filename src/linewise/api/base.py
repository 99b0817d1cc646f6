"""What all of a model's methods share."""

from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.errors import LinewiseError
from linewise.core.tables import Flavour
from linewise.documents.display import Displayed
from linewise.documents.sections.printout import printout
from linewise.inference.result import Result


class ModelBase(Displayed):
    """A result, and the kind of frame that its tables are given as."""

    def __init__(self, result: Result, flavour: Flavour) -> None:
        self._result = result
        self._flavour = flavour

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout: equation, coefficient table, fit and notices."""
        return printout(self._result, dialect)


def result_of(model: ModelBase) -> Result:
    """The computed values behind a model, for the package's own front ends."""
    if not isinstance(model, ModelBase):
        raise LinewiseError(f"A model from fit() is needed here; got {type(model).__name__}.")
    return model._result
