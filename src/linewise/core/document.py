"""A document as plain data. All of its text is literal: each writer escapes it for its own format."""

from dataclasses import dataclass
from typing import Literal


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
    """A table of formatted cells. ``align`` has an ``l`` or ``r`` per column; by default ``lrr...``.

    ``note`` stands below the table. The rows at the positions in ``indented`` belong to a row above them.
    """

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    align: str = ""
    caption: str = ""
    note: str = ""
    indented: frozenset[int] = frozenset()

    @property
    def alignment(self) -> str:
        """One letter per column."""
        return self.align or "l" + "r" * (len(self.header) - 1)


@dataclass(frozen=True)
class Callout:
    """A paragraph that must not be missed, behind a ``lead`` of a few words that says its tone without colour."""

    tone: Literal["ok", "minor", "problem", "unknown"]
    lead: str
    text: str


@dataclass(frozen=True)
class Image:
    """A drawn figure. ``format`` is ``png``, ``svg`` or ``pdf``, ``alt`` describes it, and ``width`` is in inches."""

    content: bytes
    format: str
    alt: str
    width: float


@dataclass(frozen=True)
class Gallery:
    """Images under one caption, side by side where there is room. ``name`` is fit for a file name."""

    name: str
    images: tuple[Image, ...]
    caption: str

    def files(self, folder: str) -> list[tuple[str, Image]]:
        """Each image with its relative path, for the formats that keep figures beside the text."""
        return [(f"{folder}/{self.name}-{at}.{image.format}", image) for at, image in enumerate(self.images, start=1)]


Element = Heading | Paragraph | Bullets | Code | Grid | Callout | Gallery
Document = tuple[Element, ...]
