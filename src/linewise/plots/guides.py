"""The lines that a kind of model adds to the panels of its fit."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from linewise.core.numbers import level_percent
from linewise.describe.figures.conditional_plots import Slice
from linewise.inference.result import Result
from linewise.narrative.kinds.bends import bend_place
from linewise.narrative.kinds.method_comparison import is_comparison
from linewise.plots.style import DASHED, GREY, INK


class Guide(NamedTuple):
    """``draw`` gives the mark that stands for it in a legend, under its ``name``."""

    name: str
    draw: Callable[[Axes], Artist]
    caption: str


def _identity(result: Result, cut: Slice) -> Iterator[Guide]:
    def draw(ax: Axes) -> Artist:
        ends = cut.lines[0].x[[0, -1]]
        return ax.plot(ends, ends, color=INK, linewidth=0.9, linestyle=DASHED, zorder=3)[0]

    if is_comparison(result):
        yield Guide("Identity", draw, "The dashed line is that of identity, on which the two would agree.")


def _bend(result: Result, cut: Slice) -> Iterator[Guide]:
    along, place = bend_place(result)
    has_limits = place.ci_low < place.ci_high

    def draw(ax: Axes) -> Artist:
        if has_limits:
            ax.axvspan(place.ci_low, place.ci_high, color=GREY, alpha=0.14, linewidth=0, zorder=0.5)
        return ax.axvline(place.estimate, color=INK, linewidth=0.9, linestyle=":")

    if cut.along is not None and cut.along.node == along:
        limits = f", and the grey strip its {level_percent(result.fit.spec.level)} interval" if has_limits else ""
        yield Guide("Bend", draw, f"The dotted line is the place of the bend{limits}.")


_GUIDES = {"two_methods": _identity, "bend": _bend}


def guides(result: Result, cut: Slice) -> list[Guide]:
    """Those that belong in this slice's panel."""
    return [guide for name in result.features if name in _GUIDES for guide in _GUIDES[name](result, cut)]
