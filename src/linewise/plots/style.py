"""One look for every figure, set on each artist so that matplotlib's own settings stay as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

from linewise.core.errors import OptionError
from linewise.core.words import listed, nearest
from linewise.plots.ticks import distinct_labels, number_ticks, wrapped_label

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = ("o", "s", "^", "D", "v", "P")
BLUE, ORANGE = COLOURS[:2]
INK, GREY, FAINT = "#1d232a", "#66707a", "#c9cfd5"
ALARM = "#b04600"
DASHED = (0, (4, 3))
# Of a legend.
_CHARACTERS_PER_INCH = 17
# A character's width, as a share of the font's size, with room for a label of wide ones.
_EM = 0.6
_LONGEST_LABEL = 200
# For scripts that matplotlib's own font lacks, where one of these is installed.
_FALLBACKS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS"),
    *("Malgun Gothic", "Nirmala UI", "Droid Sans Fallback"),
)


@dataclass(frozen=True)
class Font:
    """The font's family, and its size in points."""

    family: str = "DejaVu Sans"
    size: float = 9.0


def checked_font(font: Any, size: Any) -> Font:
    """The user's choice, checked."""
    if size is not None and (isinstance(size, bool) or not isinstance(size, int | float) or not 3 <= size <= 72):
        raise OptionError(f"font_size is in points, from 3 to 72; got {size!r}.")
    known = {"serif", "sans-serif", "monospace", *_installed()}
    if font is not None and (not isinstance(font, str) or font not in known):
        raise OptionError(f"No font named {font!r} is installed. The nearest are {listed(nearest(str(font), known))}.")
    return Font(font or Font.family, size or Font.size)


def prepare(ax: Axes, font: Font) -> None:
    """Before drawing: a light frame and small ticks."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=GREY, linewidth=0.7)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=font.size * 0.9, width=0.7, length=3)
    # With its height given, a title's place is not worked out again at each drawing.
    ax.set_title("", y=1.0)
    for axis in (ax.xaxis, ax.yaxis):
        number_ticks(axis)


def finish(ax: Axes, font: Font) -> None:
    """After drawing: labels that fit their axes, the font, and every text as it is written, even ``$x$``."""
    # The layout will take some of the width for the vertical axis's numbers.
    for axis, pixels in ((ax.xaxis, 0.88 * ax.bbox.width), (ax.yaxis, ax.bbox.height)):
        room = max(12, int(72 * pixels / ax.figure.dpi / (_EM * font.size)))
        axis.label.set_text("\n".join(wrapped_label(line, room, 3) for line in axis.get_label_text().split("\n")))
    legend = ax.get_legend()
    title = [child for child in ax.get_children() if isinstance(child, Text) and child not in ax.texts]
    small = [*ax.texts, *([*legend.get_texts(), legend.get_title()] if legend else [])]
    for text in (*title, ax.xaxis.label, ax.yaxis.label):
        text.set_fontsize(font.size)
    for text in small:
        text.set_fontsize(font.size * 0.85)
    ticks = [tick.label1 for axis in (ax.xaxis, ax.yaxis) for tick in axis.majorTicks]
    for text in (*title, *small, *ticks, ax.xaxis.label, ax.yaxis.label):
        fallbacks = [] if text.get_text().isascii() else [name for name in _FALLBACKS if name in _installed()]
        text.set_fontfamily([*dict.fromkeys([font.family, Font.family, *fallbacks])])
        text.set_parse_math(False)
        text.set_usetex(False)


def name_axes(ax: Axes, x: str, y: str, y_note: str = "") -> None:
    """Label both axes. ``y_note`` qualifies the vertical one, in a line of its own."""
    ax.set_xlabel(wrapped_label(x, _LONGEST_LABEL, 1), color=INK)
    ax.set_ylabel(f"{wrapped_label(y, _LONGEST_LABEL, 1)}\n{y_note}".rstrip(), color=INK)


def set_title(ax: Axes, text: str, alarm: bool = False) -> None:
    """A title at the left; an alarming one is bold as well as coloured."""
    weight = "bold" if alarm else "normal"
    ax.set_title(wrapped_label(text, 44), loc="left", color=ALARM if alarm else INK, fontweight=weight, y=1.0)


def add_legend(ax: Axes, keys: Mapping[str, Any], title: str = "", most_columns: int = 99) -> None:
    """A key above the panel, where it can hide no data, in as many columns as fit."""
    labels = distinct_labels(keys, 26)
    room = ax.bbox.width / ax.figure.dpi * _CHARACTERS_PER_INCH
    sizes = [len(text) + 5 for text in labels]
    fitting = (
        n for n in range(min(len(sizes), most_columns), 0, -1) if sum(map(max, np.array_split(sizes, n))) <= room
    )
    ax.legend(
        list(keys.values()),
        labels,
        title=wrapped_label(title, 40, 1) or None,
        ncols=next(fitting, 1),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        alignment="left",
        frameon=False,
        labelcolor=INK,
        fontsize=7.5,
        labelspacing=0.25,
        columnspacing=1.2,
        borderaxespad=0.1,
    )


@cache
def _installed() -> frozenset[str]:
    return frozenset(font.name for font in font_manager.fontManager.ttflist)
