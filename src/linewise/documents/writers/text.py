"""A document as plain text for a terminal."""

import re
import sys
import textwrap
import unicodedata

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.typography import bind_signs

WIDTH = 100
# Holds words together while a paragraph is wrapped. harmless() leaves none in the text.
_GLUE = "\0"
# What Change.sentence says to use, up to its full stop. It is there to be pasted, so it stays on one line.
_REMEDY = re.compile(
    r"""(?: (?<=,\ use\ )(?=--\w|\w+=) | (?<=,\ use\ the\ formula\ ) )
    (?: "(?:[^"\\]|\\.)*+" | '[^']*+' | (?!\.\ |\ in\ place\ of\ )[^"'] )++""",
    re.VERBOSE,
)


def to_text(document: Document, wrap: bool = True, columns: int = WIDTH) -> str:
    """The document, with a blank line between its elements. Without ``wrap``, a paragraph is one line."""
    return "\n\n".join(_element(element, min(WIDTH, columns) if wrap else sys.maxsize) for element in document)


def _element(element: Element, width: int) -> str:
    match element:
        case Heading(text, level):
            title = harmless(text)
            return title if level > 1 else f"{title}\n{'=' * min(WIDTH, _width(title))}"
        case Paragraph(text):
            return _wrapped(text, width)
        case Bullets(items):
            return "\n".join(_wrapped(item, width, "- ", "  ") for item in items)
        case Code(text):
            return textwrap.indent(harmless(text, keep="\n"), "  ")
        case Grid():
            return _grid(element)
        case Callout(_, lead, text):
            return _wrapped(f"{lead} {text}", width)
        case Gallery(_, images, caption):
            return _wrapped(" ".join([caption, *(image.alt for image in images)]), width)


def _wrapped(text: str, width: int = WIDTH, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        bind_signs(_REMEDY.sub(lambda found: found[0].replace(" ", _GLUE), harmless(text)), _GLUE),
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(_GLUE, " ")


def _grid(grid: Grid) -> str:
    rows = [[harmless(cell) for cell in row] for row in (grid.header, *grid.rows)]
    for at in grid.indented:
        rows[at + 1][0] = "  " + rows[at + 1][0]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    spans = [(harmless(text), columns) for text, columns in grid.placed_spans]
    for text, columns in spans:
        widths[columns[-1]] += max(0, _width(text) - _across(widths, columns))
    rule = ["-" * width for width in widths]
    if grid.footer:
        rows.insert(grid.footer_start + 1, rule)
    rows.insert(1, rule)
    lines = ["  ".join(_padded(*cell) for cell in zip(row, widths, grid.alignment, strict=True)) for row in rows]
    if spans:
        heads = [(text, _across(widths, columns)) for text, columns in spans]
        lines.insert(0, "  ".join(_padded(text, width, "c") for text, width in heads))
        lines.insert(1, "  ".join(("-" if text else " ") * width for text, width in heads))
    caption, note = ([_wrapped(text)] if text else [] for text in (grid.caption, grid.note))
    return "\n".join([*caption, *(line.rstrip() for line in lines), *note])


def _across(widths: list[int], columns: range) -> int:
    return sum(widths[at] + 2 for at in columns) - 2


def _padded(cell: str, width: int, side: str) -> str:
    spare = width - _width(cell)
    before = {"l": 0, "c": spare // 2, "r": spare}[side]
    return " " * before + cell + " " * (spare - before)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
