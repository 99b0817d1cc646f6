"""How a kind of model departs from the report's usual outline."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from linewise.core.document import Element
from linewise.narrative.features import subclasses_for

if TYPE_CHECKING:
    from linewise.plots.panels import Sheet
    from linewise.plots.subject import Subject

# A figure is not drawn yet, and has a name for its files.
Part: TypeAlias = "Element | tuple[str, Sheet]"


class Section(NamedTuple):
    """``parts`` is called when the section is written, and one that gives none is left out."""

    title: str
    parts: Callable[[], Iterable[Part]]


class Amendment:
    """By default it changes nothing. The usual sections go by their keys in ``Report``."""

    def __init__(self, subject: "Subject") -> None:
        self.subject, self.result = subject, subject.result

    def title(self) -> str:
        """Stands in for the usual title, unless it is empty."""
        return ""

    def figure(self) -> "Part | None":
        """Stands in for the answer's figure."""
        return None

    def sections(self) -> Mapping[str, Section]:
        """Its own sections, each by the usual one that it follows."""
        return {}

    def lacks(self) -> tuple[str, ...]:
        """The usual sections that it leaves out."""
        return ()


def amendments(subject: "Subject") -> list[Amendment]:
    """One for each feature of the model that has any."""
    return [amendment(subject) for amendment in subclasses_for(subject.result, Amendment, "linewise.documents.kinds")]
