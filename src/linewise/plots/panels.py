"""Panels, each a way to draw on one axes with its description, and the figures that they are arranged in."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox, offset_copy

from linewise.core.document import Image
from linewise.core.errors import OptionError
from linewise.core.options import choice, whole_number
from linewise.core.output import whole_file
from linewise.plots.style import checked_font, finish, prepare

PANEL = (3.25, 2.7)
WIDE = (6.0, 3.8)
# Dates and versions are left out, so that the same figure gives the same PNG or PDF.
_WRITING: dict[str, dict[str, Any]] = {
    # The default compression takes twice as long, for a file that is 7% smaller.
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_MOST_PIXELS = 200_000_000
# In inches: the blank edge of a panel, the gap between an axis's ticks and its label, and the axes' least width.
_EDGE, _LABEL_GAP, _LEAST_AXES = 0.05, 0.055, 1.2


@dataclass(frozen=True)
class Panel:
    """``alt`` says in words what ``draw`` shows. ``size`` is in inches."""

    draw: Callable[[Axes], None]
    alt: str
    size: tuple[float, float] = PANEL


@dataclass(frozen=True)
class Sheet:
    """The panels of one figure, and how to read them. In a grid of fixed ``columns``, None is a gap."""

    panels: Sequence[Panel | None]
    caption: str
    columns: int | None = None


class Drawing(Figure):
    """A Figure that a notebook shows, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return image_of(self, dpi=110).content


def compose(sheet: Sheet, ax: Any = None, size: Any = None, font: Any = None, font_size: Any = None) -> Figure:
    """Draw the panels on a new figure, or on the given axes. The figure's label is its description."""
    letters, panels = checked_font(font, font_size), [panel for panel in sheet.panels if panel]
    if ax is None:
        figure, axes = _new_figure(sheet, size)
    else:
        axes = list(np.ravel(np.array(ax, dtype=object)))
        if len(axes) != len(panels) or not all(isinstance(item, Axes) for item in axes):
            raise OptionError(f"This figure has {len(panels)} panel(s), so ax must hold that many matplotlib Axes.")
        if size is not None:
            raise OptionError("size is for a new figure, and ax belongs to one that has a size. Give one of the two.")
        figure = axes[0].get_figure(root=True)
    for panel, own in zip(panels, axes, strict=True):
        prepare(own, letters)
        panel.draw(own)
        finish(own, letters)
    if not figure.get_label():
        figure.set_label(" ".join(panel.alt for panel in panels))
    return figure


def fixed_figure(panel: Panel, dpi: int = 100, size: tuple[float, float] | None = None) -> Figure:
    """One panel as a figure that is written as it stands, which takes half the time of one that can be changed.

    matplotlib's layout measures all ticks many times over at each drawing. Here each text is measured once.
    """
    figure = Figure(size or panel.size, dpi, facecolor="white")
    figure.set_layout_engine("none")
    renderer = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    ax = figure.add_subplot(facecolor="white")
    compose(Sheet([panel], ""), ax)
    texts = [child for child in ax.get_children() if isinstance(child, Text | Legend) and child.get_in_layout()]
    boxes = [text.get_tightbbox(renderer) for text in texts]
    for axis, (x, y) in ((ax.xaxis, (0.5, 0)), (ax.yaxis, (0, 0.5))):
        # A label with a place of its own is not placed by matplotlib. Hidden, it leaves the box of the ticks.
        axis.set_label_coords(x, y)
        axis.label.set_visible(False)
        ticks = Bbox.union([ax.bbox, axis.get_tightbbox(renderer) or ax.bbox])
        left, below = (ticks.p0 - ax.bbox.p0) / dpi - _LABEL_GAP
        axis.label.set(visible=True, transform=offset_copy(ax.transAxes, figure, 0 if x else left, 0 if y else below))
        boxes += [ticks, axis.label.get_tightbbox(renderer)]
    whole = Bbox.union([box for box in boxes if box and box.width > 0])
    inner = figure.bbox.padded(-_EDGE * dpi).get_points() + ax.bbox.get_points() - whole.get_points()
    # Texts that leave the axes no room make the figure wider.
    lacking = max(0.0, _LEAST_AXES * dpi - (inner[1, 0] - inner[0, 0]))
    figure.set_figwidth(figure.get_figwidth() + lacking / dpi)
    inner[1, 0] += lacking
    ax.set_position(Bbox(inner / figure.bbox.size))
    return figure


def image_of(figure: Figure, format: str = "png", dpi: int = 150) -> Image:
    """A figure as ``png``, ``svg`` or ``pdf`` bytes, with its alternative text.

    >>> image = image_of(diabetes.plot("fit"))
    >>> image.content[:4], image.alt[:23]
    (b'\\x89PNG', 'progression against bmi')
    """
    format, buffer = choice("The format", format, _WRITING), BytesIO()
    width, height = figure.get_size_inches()
    if width * height * whole_number("dpi", dpi, 10, 2400) ** 2 > _MOST_PIXELS:
        raise OptionError(f"At {dpi} dpi this figure is too large to draw. Give a smaller size or dpi.")
    figure.savefig(buffer, format=format, dpi=dpi, facecolor="white", **deepcopy(_WRITING[format]))
    return Image(buffer.getvalue(), format, str(figure.get_label()), float(width))


def image_format(path: str | os.PathLike[str]) -> str:
    """The format that a file's ending asks for."""
    if (ending := Path(path).suffix.lower()[1:]) not in _WRITING:
        raise OptionError(f"A figure is written as .png, .svg or .pdf; got {path}. Change its ending.")
    return ending


def write_figure(figure: Figure, path: str | os.PathLike[str], inputs: Iterable[Path] = (), dpi: int = 300) -> None:
    """Write a figure whole or not at all, in the format of the path's ending."""
    with whole_file(path, inputs) as draft:
        draft.write_bytes(image_of(figure, image_format(path), dpi).content)


def _new_figure(sheet: Sheet, size: Any) -> tuple[Figure, list[Any]]:
    count = len(sheet.panels)
    columns = sheet.columns or _columns_for(count)
    rows = math.ceil(count / columns)
    sizes = [panel.size for panel in sheet.panels if panel]
    width, height = max(size for size in sizes if size[0] == min(sizes)[0])
    if size is None:
        size = (width * columns, height * rows)
    elif not (isinstance(size, tuple | list) and len(size) == 2 and all(map(_is_length, size))):
        raise OptionError(f"size is a width and a height in inches, each from 1 to 100, such as (6, 4); got {size!r}.")
    figure = Drawing(figsize=size, layout="constrained", facecolor="white")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[at], facecolor="white") for at, panel in enumerate(sheet.panels) if panel]


def _columns_for(panels: int) -> int:
    if panels < 4:
        return panels
    if panels == 4:
        return 2
    return 3 if panels <= 12 else 5


def _is_length(value: Any) -> bool:
    return isinstance(value, int | float) and 1 <= value <= 100
