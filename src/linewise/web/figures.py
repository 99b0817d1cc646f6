"""Figures for the page: each panel as SVG of its own, with the places of the rows in it."""

import re
import threading
from dataclasses import replace
from io import StringIO

import numpy as np
from matplotlib.figure import Figure

from linewise.documents.writers.formats import Download
from linewise.documents.writers.html import MEDIA_TYPES
from linewise.plots.marks import drawn_rows
from linewise.plots.panels import Sheet, compose, image_of
from linewise.web.analysis import Content

# matplotlib is not safe to use from two threads at once.
DRAWING = threading.Lock()
# A wider panel would shrink on a phone until its lettering could not be read.
_NARROW_INCHES = 3.8
# The page's policy forbids a style element, so its one rule is in page.css.
_PREAMBLE = re.compile(r"\A.*?(?=<svg)|<metadata>.*?</metadata>|<style.*?</style>|<!--.*?-->", re.DOTALL)


def drawn(sheet: Sheet, narrow: bool) -> list[Content]:
    """The panels, which the browser lays out to fit its width. Those of a fixed grid stay one figure."""
    sheets = [sheet] if sheet.columns else [replace(sheet, panels=[panel]) for panel in sheet.panels if panel]
    panels = []
    for one in sheets:
        with DRAWING:
            figure = compose(one)
            if narrow and figure.get_figwidth() > _NARROW_INCHES and not sheet.columns:
                figure = compose(one, size=(_NARROW_INCHES + 0.4, max(3.0, figure.get_figheight() * 0.8)))
            text = StringIO()
            figure.savefig(text, format="svg", transparent=True)
            svg = _PREAMBLE.sub("", text.getvalue())
            panels.append({"svg": svg, "alt": figure.get_label(), "inches": figure.get_figwidth(), **_dots(figure)})
    return panels


def figure_file(sheet: Sheet, format: str) -> Download:
    """The whole figure as ``png``, ``svg`` or ``pdf``."""
    with DRAWING:
        image = image_of(compose(sheet), format, 300)
    return Download(f"figure.{image.format}", MEDIA_TYPES[image.format], image.content)


def _dots(figure: Figure) -> Content:
    """Each dot's data row, and its place as shares of the figure's width and height from the top left."""
    rows: list[int] = []
    places: list[list[float]] = []
    for ax in figure.axes:
        for line, numbers in drawn_rows(ax):
            shares = (ax.transData - figure.transFigure).transform(np.asarray(line.get_xydata()))
            rows += numbers.tolist()
            places += np.column_stack([shares[:, 0], 1 - shares[:, 1]]).round(4).tolist()
    return {"rows": rows, "places": places}
