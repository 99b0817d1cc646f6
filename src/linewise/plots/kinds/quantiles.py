"""Fits at several quantiles: their lines through the data, and each coefficient across them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from linewise.core.arrays import Floats
from linewise.core.numbers import number
from linewise.describe.effects.coefficients import coefficients_of
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import steps_of
from linewise.describe.figures.conditional_plots import Line
from linewise.design.plan import INTERCEPT
from linewise.inference.sweep import Swept, swept
from linewise.narrative.phrases.labels import coefficient_label
from linewise.plots.fit_panel import FitPanel
from linewise.plots.fitted import fit_panels
from linewise.plots.panels import Panel, Sheet
from linewise.plots.style import BLUE, DASHED, INK, ORANGE, add_legend, name_axes
from linewise.plots.subject import Subject

MOST_PREDICTORS, MOST_COEFFICIENTS = 3, 9
_SIZE = (3.25, 2.9)
# From the lowest quantile to the highest. The pattern tells the lines apart without their colours.
_STROKES = ((BLUE, ":"), (BLUE, "--"), (INK, "-"), (ORANGE, "--"), (ORANGE, ":"))
_MARKS = ("v", "v", "o", "^", "^")


@dataclass(frozen=True)
class _QuantileLines:
    """The points of a fit's panel, with a line for each value of the swept option."""

    panel: FitPanel
    option: str
    lines: dict[float, Line]

    def __call__(self, ax: Axes) -> None:
        panel, keys = self.panel, {}
        panel.scatter(ax)
        skipped = (len(_STROKES) - len(self.lines)) // 2
        for at, (value, line) in enumerate(self.lines.items(), skipped):
            (colour, pattern), y = _STROKES[at], panel.shown(line.band["fit"])
            style: dict[str, Any] = {"linestyle": pattern, "linewidth": 1.6}
            if panel.levels:
                face = "white" if pattern == ":" else colour
                style = {"linestyle": "", "marker": _MARKS[at], "markersize": 5.5, "markerfacecolor": face}
            keys[f"{value:g}"] = ax.plot(line.x, y, color=colour, zorder=4, **style)[0]
        add_legend(ax, keys, self.option.capitalize(), most_columns=3)
        panel.frame(ax)

    @property
    def alt(self) -> str:
        values = ", ".join(f"{value:g}" for value in self.lines)
        return f"{self.panel.up} against {self.panel.across.title}, with the fits at the {self.option}s {values}."


@dataclass(frozen=True)
class _QuantileProcess:
    """One coefficient at each value of the swept option, with the model's own marked."""

    name: str
    fits: Swept
    values: list[Estimate]

    def __call__(self, ax: Axes) -> None:
        x, own = np.array(list(self.fits.results)), list(self.fits.results).index(self.fits.sweep.own)
        estimate, low, high = self._columns()
        if self.name != INTERCEPT:
            ax.axhline(0, color=INK, linewidth=0.7, linestyle=DASHED)
        ax.fill_between(x, low, high, color=BLUE, alpha=0.22, linewidth=0)
        ax.plot(x, estimate, "o-", color=BLUE, linewidth=1.4, markersize=2.5)
        ax.plot(x[own], estimate[own], "o", color=ORANGE, markersize=6, zorder=4)
        ax.set_xlim(0, 1)
        name_axes(ax, self.fits.sweep.option.capitalize(), f"Coefficient of {self.name}")

    @property
    def alt(self) -> str:
        x, estimate = list(self.fits.results), self._columns()[0]
        first, last = (f"{number(estimate[at], 3)} at {x[at]:g}" for at in (0, -1))
        return f"The coefficient of {self.name} across the {self.fits.sweep.option}s, from {first} to {last}."

    def _columns(self) -> Floats:
        return np.array([(value.estimate, value.ci_low, value.ci_high) for value in self.values]).T


def sweep_sheet(subject: Subject, predictors: Any = None, per: Any = None) -> Sheet:
    """Panels of lines for the first few predictors, or the chosen ones, and then a panel per coefficient."""
    fits = swept(subject.result)
    fans, traces, option = _fans(subject, fits, predictors), _traces(subject, fits, per), fits.sweep.option
    sentences = []
    if fans:
        sentences.append(f"The data with the fits at several {option}s; fits that fan out show a spread that changes.")
    if fans and len(subject.quantities) > 1:
        sentences.append(
            "Other predictors are held at their medians or most common levels, and the points are adjusted to those."
        )
    sentences.append(
        f"Each coefficient is traced across the {option}s, with the {subject.outcome.ci} at each as a band; the large "
        "point is this model's."
    )
    if len(traces) > MOST_COEFFICIENTS:
        sentences.append(f"The first {MOST_COEFFICIENTS} of {len(traces):,} coefficients are shown.")
    drawings: list[_QuantileLines | _QuantileProcess] = [*fans, *traces[:MOST_COEFFICIENTS]]
    return Sheet([Panel(drawing, drawing.alt, _SIZE) for drawing in drawings], " ".join(sentences))


def _fans(subject: Subject, fits: Swept, predictors: Any) -> list[_QuantileLines]:
    if not subject.quantities:
        return []
    # One line for each fit: a predictor that interacts is held like any other.
    alone = {node: replace(quantity, partners=()) for node, quantity in subject.quantities.items()}
    panels = {}
    for value in (fits.sweep.own, *fits.sweep.drawn):
        conditioner = replace(subject.conditioner, result=fits.results[value], quantities=alone)
        most = MOST_PREDICTORS if predictors is None else len(alone)
        panels[value] = fit_panels(subject, predictors, most, conditioner)[0]
    return [
        _QuantileLines(panel, fits.sweep.option, {value: panels[value][at].cut.lines[0] for value in fits.sweep.drawn})
        for at, panel in enumerate(panels[fits.sweep.own])
    ]


def _traces(subject: Subject, fits: Swept, per: Any) -> list[_QuantileProcess]:
    steps = steps_of(subject.result, per)
    traces = []
    for kindred in zip(*map(coefficients_of, fits.results.values()), strict=True):
        name, multiple = coefficient_label(subject.names, kindred[0], steps)
        if not np.isnan(kindred[0].value.estimate):
            traces.append(_QuantileProcess(name, fits, [coefficient.value.times(multiple) for coefficient in kindred]))
    return traces or [
        _QuantileProcess(INTERCEPT, fits, [estimates_of(r.coefficients)[0] for r in fits.results.values()])
    ]
