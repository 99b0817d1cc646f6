"""What every public result shares."""

import inspect
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from linewise.api import deferred
from linewise.api.public_call import public
from linewise.core.advice import Dialect

if TYPE_CHECKING:
    from linewise.core.document import Document


class Displayed(ABC):
    """A result that prints itself from its ``document``, in a terminal and in a notebook.

    Each method and property of a subclass is :func:`public`, unless its name starts with an underscore.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        members = {name: member for name, member in vars(cls).items() if not name.startswith("_")}
        for name, member in members.items():
            if inspect.isfunction(member):
                setattr(cls, name, public(member))
            elif isinstance(member, property) and member.fget is not None:
                setattr(cls, name, member.getter(public(member.fget)))
            elif isinstance(member, cached_property):
                member.func = public(member.func)

    @abstractmethod
    def document(self, dialect: Dialect = "python") -> "Document":
        """The result as a document, with any advice spelled for Python or for the command line."""

    def __repr__(self) -> str:
        return deferred.to_text(self.document())

    def _repr_html_(self) -> str:
        return deferred.to_html(self.document())
