"""A first look at a table: histograms, a scatter matrix, the correlations and the gaps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure

from linewise.core.arrays import Floats
from linewise.core.dates import date_text
from linewise.core.errors import DataError
from linewise.core.names import find_columns
from linewise.core.numbers import correlation, short
from linewise.core.options import choice
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.describe.figures.smoothing import lowess
from linewise.describe.summaries.exploration import TableSummary
from linewise.plots.marks import jitter, points, trend
from linewise.plots.panels import WIDE, Panel, Sheet, compose
from linewise.plots.style import BLUE, FAINT, GREY, INK, ORANGE, name_axes
from linewise.plots.ticks import distinct_labels, number_ticks

# How many columns each kind shows, unless they are named.
MOST_COLUMNS = {"histograms": 30, "scatter": 6, "correlations": 30, "gaps": 30}
_MOST_PATTERNS = 20
_MOST_SCATTERED = 100_000
_SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])
_PRESENT_MISSING = ListedColormap([FAINT, BLUE])


def plot_exploration(explored: TableSummary, kind: str, columns: Any, **options: Any) -> Figure:
    """A figure of the numeric columns, or of the named ``columns``. Other options are as for a model's figures."""
    sheet = exploration_sheet(explored, kind, columns)
    figure = compose(sheet, **options)
    if sheet.caption and options.get("ax") is None:
        note = f"{sheet.caption} Name others with columns."
        figure.suptitle(note, fontsize=9, color=GREY, parse_math=False, usetex=False)
    return figure


def exploration_sheet(explored: TableSummary, kind: str, wanted: Any = None) -> Sheet:
    """The panels of one kind of figure. The caption says if columns are left out."""
    kind = choice("kind", kind, MOST_COLUMNS)
    if kind == "gaps":
        return _gaps(explored, wanted)
    known = list(dict.fromkeys([*explored.correlations["x"], *explored.correlations["y"]]))
    known = known if kind == "correlations" else list(explored.histograms)
    names, more = known[: MOST_COLUMNS[kind]], len(known) - MOST_COLUMNS[kind]
    if wanted is not None and known:
        names, more = _named(wanted, known, "the numeric part of the table"), 0
    if len(names) < (1 if kind == "histograms" else 2):
        raise DataError(f"There are too few numeric columns for the figure of kind {kind}. Look at the tables instead.")
    sheet = {"histograms": _histograms, "scatter": _scatter, "correlations": _correlations}[kind](explored, names)
    return replace(sheet, caption=f"The first {len(names)} of {len(known):,} numeric columns." if more > 0 else "")


def _histograms(explored: TableSummary, names: Sequence[str]) -> Sheet:
    panels = []
    for name in names:
        show = date_text if _is_date(explored, name) else short
        edges, counts = explored.histograms[name].edges, explored.histograms[name].counts
        peak = int(counts.argmax())
        alt = f"Histogram of {name}, highest between {show(edges[peak])} and {show(edges[peak + 1])}."
        panels.append(Panel(partial(_histogram, explored, name), alt, WIDE if len(names) == 1 else (2.6, 1.9)))
    return Sheet(panels, "")


def _histogram(explored: TableSummary, name: str, ax: Axes) -> None:
    histogram = explored.histograms[name]
    ax.stairs(histogram.counts, histogram.edges, fill=True, color=FAINT)
    ax.stairs(histogram.counts, histogram.edges, color=GREY, linewidth=0.6)
    _column_ticks(explored, name, ax.xaxis, whole=bool(histogram.edges[0] % 1 == 0.5))
    number_ticks(ax.yaxis, whole=True)
    name_axes(ax, name, "Rows")


def _scatter(explored: TableSummary, names: Sequence[str]) -> Sheet:
    """The lower triangle: each column against each earlier one."""
    side, panels = len(names) - 1, list[Panel | None]()
    for row, up in enumerate(names[1:]):
        for column, across in enumerate(names[:-1]):
            draw = partial(_pair, explored, across, up, (row == side - 1, column == 0))
            size = WIDE if side == 1 else (1.9, 1.7)
            panels.append(Panel(draw, f"{up} against {across}, with LOWESS.", size) if column <= row else None)
    return Sheet(panels, "", side)


def _pair(explored: TableSummary, across: str, up: str, outer: tuple[bool, bool], ax: Axes) -> None:
    x, y = explored.sample[across], explored.sample[up]
    random = np.arange(len(x)) % (1 + len(x) // _MOST_SCATTERED) == 0
    # The rows of a group would otherwise hide each other.
    spread_x = x + jitter(len(x), 0.25) if _is_zero_one(x) else x
    spread_y = y + jitter(len(y), 0.25, seed=2) if _is_zero_one(y) else y
    points(ax, spread_x, spread_y, random)
    trend(ax, lowess(x[random], y[random]))
    _column_ticks(explored, across, ax.xaxis)
    _column_ticks(explored, up, ax.yaxis)
    at_bottom, at_left = outer
    ax.tick_params(labelbottom=at_bottom, labelleft=at_left)
    name_axes(ax, across if at_bottom else "", up if at_left else "")


def _correlations(explored: TableSummary, names: Sequence[str]) -> Sheet:
    places, matrix = {name: at for at, name in enumerate(names)}, np.full((len(names), len(names)), np.nan)
    pairs = [
        r for r in records(explored.correlations) if {r["x"], r["y"]} <= places.keys() and r["pearson"] is not None
    ]
    for pair in pairs:
        first, second = sorted((places[pair["x"]], places[pair["y"]]))
        matrix[second, first] = pair["pearson"]

    def draw(ax: Axes) -> None:
        ax.imshow(matrix[1:, :-1], cmap=_SIGNED, vmin=-1, vmax=1, aspect="auto")
        for (row, column), r in np.ndenumerate(matrix[1:, :-1]):
            if not np.isnan(r):
                colour = "white" if abs(r) > 0.75 else INK
                ax.text(column, row, correlation(r), ha="center", va="center", color=colour).set_in_layout(False)
        labels = distinct_labels(names, 24)
        ax.set_xticks(range(len(names) - 1), labels[:-1], rotation=40, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(names) - 1), labels[1:])
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        ax.set_xlabel("Pearson's r", color=INK)

    strongest = sorted(pairs, key=lambda pair: -abs(pair["pearson"]))[:3]
    told = listed(f"{pair['x']} with {pair['y']} ({correlation(pair['pearson'])})" for pair in strongest)
    alt = f"Pearson's correlations. The strongest: {told}." if told else "Pearson's correlations."
    return Sheet([Panel(draw, alt, (1.8 + 0.45 * len(names), 1.4 + 0.33 * len(names)))], "")


def _gaps(explored: TableSummary, wanted: Any) -> Sheet:
    """A line for each of the commonest patterns among some columns, with the missing cells filled."""
    missing = dict(zip(explored.columns["column"], map(int, explored.columns["missing"]), strict=True))
    known = sorted((name for name in missing if missing[name]), key=lambda name: -missing[name])
    if not known:
        raise DataError("No value is missing, so there are no gaps to draw. Look at the histograms instead.")
    names = known[: MOST_COLUMNS["gaps"]] if wanted is None else _named(wanted, list(missing), "the table")
    counts: Counter[tuple[bool, ...]] = Counter()
    for columns, rows in explored.patterns:
        counts[tuple(name in columns for name in names)] += rows
    shown = (+counts).most_common(_MOST_PATTERNS)

    def draw(ax: Axes) -> None:
        ax.pcolormesh([gaps for gaps, _ in shown], cmap=_PRESENT_MISSING, vmin=0, vmax=1, edgecolors="white")
        labels = [f"{text} ({missing[name]:,})" for name, text in zip(names, distinct_labels(names, 24), strict=True)]
        ax.set_xticks(np.arange(len(names)) + 0.5, labels, rotation=40, ha="right", rotation_mode="anchor")
        ax.set_yticks(np.arange(len(shown)) + 0.5, [f"{rows:,}" for _, rows in shown])
        ax.invert_yaxis()
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        name_axes(ax, "Blue cells are missing", "Rows")

    commonest, rows = explored.patterns[1]
    alt = f"Patterns of missing values. The commonest, in {counted(rows, 'row')}, lacks {listed(commonest)}."
    cut = wanted is None and len(known) > len(names)
    caption = f"The {len(names)} of {len(known):,} columns with most gaps." if cut else ""
    return Sheet([Panel(draw, alt, (2.2 + 0.35 * len(names), 1.6 + 0.22 * len(shown)))], caption)


def _named(wanted: Any, known: Sequence[str], place: str) -> list[str]:
    typed = [wanted] if isinstance(wanted, str) else map(str, wanted)
    return list(dict.fromkeys(find_columns(typed, known, place).values()))


def _column_ticks(explored: TableSummary, name: str, axis: Axis, whole: bool = False) -> None:
    """Numbers or dates; a column of 0 and 1 is two groups, with no tick between them."""
    if _is_zero_one(explored.sample[name]):
        axis.set_ticks([0, 1], ["0", "1"])
    else:
        number_ticks(axis, is_date=_is_date(explored, name), whole=whole)


def _is_zero_one(values: Floats) -> bool:
    return bool(np.isin(values[np.isfinite(values)], (0, 1)).all())


def _is_date(explored: TableSummary, name: str) -> bool:
    return bool(explored.columns["type"][list(explored.columns["column"]).index(name)] == "date")
