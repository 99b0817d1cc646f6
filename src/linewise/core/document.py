"""A document as plain data. All of its text is literal: each writer escapes it for its own format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    """A section title; ``level`` 1 is the document's own."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of short paragraphs."""

    items: tuple[str, ...]


@dataclass(frozen=True)
class Code:
    """Text whose lines and spacing are kept: an equation or a command."""

    text: str


@dataclass(frozen=True)
class Grid:
    """A table of formatted cells. ``align`` has an ``l`` or ``r`` per column; by default ``lrr...``."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    align: str = ""
    caption: str = ""

    @property
    def alignment(self) -> str:
        """One letter per column."""
        return self.align or "l" + "r" * (len(self.header) - 1)


Element = Heading | Paragraph | Bullets | Code | Grid
Document = tuple[Element, ...]
