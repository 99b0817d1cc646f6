"""The marks that many panels share: points or their density, smooth trends and row labels."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.lines import Line2D

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.sample import row_hash
from linewise.plots.style import DASHED, GREY, INK, ORANGE

MOST_POINTS = 5000
DENSITY_NOTE = "Where rows are too many to draw, darker shading means more of them; the extreme rows are dots."
_CELLS = (70, 50)
_PANEL_POINTS = (185, 140)
_SHADES = LinearSegmentedColormap.from_list("density", ["#dfe3e7", "#78838e"])
# Below each number of points, their size and opacity.
_DOTS = ((60, (4.5, 0.85)), (1000, (3.2, 0.55)), (math.inf, (2.0, 0.45)))
_ROWS = WeakKeyDictionary[Line2D, Ints]()


def points(
    ax: Axes,
    x: Floats,
    y: Floats,
    random: Mask | None = None,
    colour: str = GREY,
    marker: str = "o",
    rows: Ints | None = None,
    among: int = 0,
) -> None:
    """Each row as a dot; many rows as shaded cells, with dots for those that stand alone or are extreme.

    ``rows`` has the points' data rows, for :func:`drawn_rows`. ``among`` is how many points the whole panel has, where
    these are one group of them.
    """
    known = np.isfinite(x) & np.isfinite(y)
    random = known[known] if random is None else random[known]
    dots = np.flatnonzero(known)
    if len(dots) > MOST_POINTS:
        dots = dots[_shade(ax, x[dots], y[dots], random)]
    x, y = x[dots], y[dots]
    size, alpha = next(look for most, look in _DOTS if max(among, len(random)) < most)
    (line,) = ax.plot(
        x, y, linestyle="", marker=marker, markersize=size, markeredgewidth=0, alpha=alpha, color=colour, zorder=1.5
    )
    if rows is not None:
        _ROWS[line] = rows[dots]


def drawn_rows(ax: Axes) -> list[tuple[Line2D, Ints]]:
    """The dots on these axes that stand for single rows, with their data rows."""
    return [(line, _ROWS[line]) for line in ax.lines if line in _ROWS]


def jitter(count: int, width: float, seed: int = 1) -> Floats:
    """Offsets that spread points over ``width``, and are the same at every drawing."""
    return (row_hash(np.arange(count), seed) - 0.5) * width


def trend(ax: Axes, curve: tuple[Floats, Floats]) -> Line2D:
    """A smoother's curve."""
    return ax.plot(*curve, color=ORANGE, linewidth=1.4, zorder=3)[0]


def reference(ax: Axes, y: float = 0.0) -> None:
    """The level at which the points should lie."""
    ax.axhline(y, color=INK, linewidth=0.7, linestyle=DASHED, zorder=2)


def label_rows(ax: Axes, x: Floats, y: Floats, numbers: Ints) -> None:
    """Ring some points, and write each one's row number at the nearest free place beside it."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    known = np.isfinite(x + y)
    # In points, as on a panel of the usual size.
    places = np.array([(x - left) / (right - left), (y - bottom) / (top - bottom)]).T[known] * _PANEL_POINTS
    taken = [(*place, 3.0) for place in places.tolist()]
    for point, place, number in zip(np.array([x, y]).T[known], places, numbers[known].tolist(), strict=True):
        half = 2.6 * len(str(number))
        offsets = [(side * (half + 5), rise) for rise in (0, 10, -10, 20, -20, 30, -30) for side in (1, -1)]
        offset = next((offset for offset in offsets if _is_free(place + offset, half, taken)), offsets[1])
        taken.append((*(place + offset), half))
        ax.plot(*point, "o", markersize=5, markerfacecolor="none", markeredgecolor=INK, markeredgewidth=0.7)
        leader = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3} if offset[1] else None
        text = ax.annotate(str(number), tuple(point), offset, textcoords="offset points", arrowprops=leader)
        text.set(ha="center", va="center", color=INK, in_layout=False)


def _is_free(centre: Floats, half: float, taken: Sequence[tuple[float, ...]]) -> bool:
    inside = half <= centre[0] <= _PANEL_POINTS[0] - half and 3 <= centre[1] <= _PANEL_POINTS[1] - 3
    return bool(inside) and not any(
        abs(centre[0] - x) < half + own + 1 and abs(centre[1] - y) < 8 for x, y, own in taken
    )


def _shade(ax: Axes, x: Floats, y: Floats, random: Mask) -> Mask:
    """Shade the crowded cells, and give the points that need a dot."""
    edges, places = [], []
    for values, axis, count in zip((x, y), (ax.xaxis, ax.yaxis), _CELLS, strict=True):
        scale = axis.get_transform()
        even = scale.transform(values)
        low, span = even.min(), np.ptp(even) or 1.0
        edges.append(scale.inverted().transform(low + span * np.linspace(0, 1, count + 1)))
        places.append(np.minimum(((even - low) / span * count).astype(np.intp), count - 1))
    cells = places[1] * _CELLS[0] + places[0]
    counts = np.bincount(cells[random], minlength=math.prod(_CELLS))
    crowded = np.ma.masked_array(counts, counts < 3).reshape(_CELLS[::-1])
    norm = LogNorm(3, max(4, counts.max()))
    mesh = ax.pcolormesh(*edges, crowded, cmap=_SHADES, norm=norm, rasterized=True, zorder=1)
    mesh.sticky_edges.x.clear()
    mesh.sticky_edges.y.clear()
    alone: Mask = counts[cells] < 3
    return alone
