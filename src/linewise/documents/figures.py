"""Figures as parts of a document: drawn for its format, and numbered along with its tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from linewise.core.document import Element, Gallery, Grid
from linewise.plots.panels import Sheet, fixed_figure, image_of

_DPI = 170


def gallery(name: str, sheet: Sheet, image_format: str) -> Gallery:
    """Each panel is an image of its own, so that a narrow screen can stack them."""
    images = (image_of(fixed_figure(panel, _DPI), image_format, _DPI) for panel in sheet.panels if panel)
    return Gallery(name, tuple(images), sheet.caption)


def numbered(elements: Iterable[Element]) -> Iterator[Element]:
    """The elements, with a number before the caption of each table and figure."""
    counts = {"Table": 0, "Figure": 0}
    for element in elements:
        if isinstance(element, Grid | Gallery) and element.caption:
            kind = "Table" if isinstance(element, Grid) else "Figure"
            counts[kind] += 1
            element = replace(element, caption=f"{kind} {counts[kind]}. {element.caption}")
        yield element
