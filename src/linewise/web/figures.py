"""Figures for the page: each panel as SVG of its own, with the places of the rows in it."""

import re
import threading
from io import StringIO

import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from linewise.documents.writers.formats import Download
from linewise.documents.writers.html import MEDIA_TYPES
from linewise.plots.marks import drawn_rows
from linewise.plots.panels import Panel, Sheet, compose, fixed_figure, image_of
from linewise.web.analysis import Content

# matplotlib is not safe to use from two threads at once.
DRAWING = threading.Lock()
# A wider panel would shrink on a phone until its lettering could not be read.
_NARROW_INCHES = 3.8
# The page's policy forbids a style element, so its one rule is in page.css.
_PREAMBLE = re.compile(r"\A.*?(?=<svg)|<metadata>.*?</metadata>|<style.*?</style>|<!--.*?-->", re.DOTALL)
_DOTS = re.compile(
    r"""(?P<start><g\ clip-path="[^"]*")>
    (?P<dots>\s*<use[^>]*?(?P<style>\ style="[^"]*")/> (?:\s*<use[^>]*?(?P=style)/>)* \s*</g>)""",
    re.VERBOSE,
)


def drawn(sheet: Sheet, narrow: bool) -> list[Content]:
    """The panels, which the browser lays out to fit its width. Those of a fixed grid stay one figure."""
    panels = []
    with DRAWING:
        stills = (fixed_figure(panel, size=_narrow_size(panel) if narrow else None) for panel in sheet.panels if panel)
        for figure in [compose(sheet)] if sheet.columns else stills:
            svg = _PREAMBLE.sub("", _transparent_svg(figure))
            panels.append({"svg": svg, "alt": figure.get_label(), "inches": figure.get_figwidth(), **_dots(figure)})
    return panels


def _narrow_size(panel: Panel) -> tuple[float, float] | None:
    width, height = panel.size
    return (_NARROW_INCHES + 0.4, max(3.0, height * 0.8)) if width > _NARROW_INCHES else None


def _transparent_svg(figure: Figure) -> str:
    for background in (figure.patch, *(ax.patch for ax in figure.axes)):
        background.set_visible(False)
    text = StringIO()
    # savefig would draw the figure twice, the first time only to lay it out.
    FigureCanvasSVG(figure).print_svg(text)  # type: ignore[no-untyped-call]
    return _DOTS.sub(_styled_once, text.getvalue())


def _styled_once(group: re.Match[str]) -> str:
    """A group of dots with their one style on the group, which spares the browser reading it for each."""
    return f"{group['start']}{group['style']}>{group['dots'].replace(group['style'], '')}"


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
