"""A document as plain data. All of its text is literal: each writer escapes it for its own format."""

from dataclasses import dataclass
from itertools import accumulate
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
    """A table of formatted cells.

    Attributes
    ----------
    align : an ``l``, ``c`` or ``r`` per column; by default ``lrr...``
    note : stands below the table
    indented : the positions of the rows that belong to a row above them
    spans : a row of heads above the header, each with the number of columns that it covers
    footer : how many of the last rows describe whole columns, and stand below a rule
    symbols : the words to set in italics in the header, the footer and the note, as APA style asks
    """

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    align: str = ""
    caption: str = ""
    note: str = ""
    indented: frozenset[int] = frozenset()
    spans: tuple[tuple[str, int], ...] = ()
    footer: int = 0
    symbols: tuple[str, ...] = ()

    @property
    def alignment(self) -> str:
        """One letter per column."""
        return self.align or "l" + "r" * (len(self.header) - 1)

    @property
    def footer_start(self) -> int:
        """The position of the footer's first row; past the last row where there is no footer."""
        return len(self.rows) - self.footer

    @property
    def placed_spans(self) -> list[tuple[str, range]]:
        """Each spanning head with its columns."""
        ends = accumulate(count for _, count in self.spans)
        return [(text, range(end - count, end)) for (text, count), end in zip(self.spans, ends, strict=True)]

    def symbols_in(self, row: int) -> tuple[str, ...]:
        """The symbols of the row at this position. The body holds the user's names, which are none."""
        return self.symbols if row >= self.footer_start else ()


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
