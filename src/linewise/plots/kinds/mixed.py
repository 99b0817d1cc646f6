"""A mixed model's groups: their own lines, and their effects in order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.numbers import level_percent, number
from linewise.core.words import counted, listed
from linewise.describe.kinds.mixed import GroupLines, chosen_factor, group_lines, varying_quantities
from linewise.design.plan import INTERCEPT
from linewise.estimators.mixed.conditional import written_effects
from linewise.inference.distributions import t_critical
from linewise.inference.mixed.variances import require_random
from linewise.narrative.kinds.mixed import effect_names, group_name, origin
from linewise.narrative.phrases.grammar import capitalised
from linewise.plots.fit_panel import FitPanel
from linewise.plots.fitted import chosen_quantities, panel_along
from linewise.plots.marks import points
from linewise.plots.panels import PANEL, WIDE, Panel, Sheet
from linewise.plots.style import BLUE, COLOURS, DASHED, GREY, INK, add_legend, name_axes
from linewise.plots.subject import Subject
from linewise.plots.ticks import distinct_labels, number_ticks

_MOST_PANELS = 6
# Past this many groups their names would collide, and past the second their intervals.
_MOST_NAMED, _MOST_DRAWN = 30, 150


@dataclass(frozen=True)
class _Lines:
    """Each group's line, on the axes of the fit's own ``panel``."""

    panel: FitPanel
    lines: GroupLines
    group: str

    def __call__(self, ax: Axes) -> None:
        panel, lines, names, cut = self.panel, self.lines, self.panel.subject.names, self.lines.cut
        panel.scale(ax)
        points(ax, lines.x, panel.shown(lines.y))
        keys = np.unique(lines.keys)
        paths = [np.column_stack([lines.x, panel.shown(lines.heights)])[lines.keys == key] for key in keys]
        colours = [COLOURS[key % len(cut.lines)] for key in keys]
        ax.add_collection(LineCollection(paths, colors=colours, linewidths=0.7, alpha=0.55, zorder=2))
        thin = COLOURS[0] if cut.partner is None else GREY
        legend: dict[str, Any] = {f"One {self.group}": Line2D([], [], color=thin, linewidth=0.7)}
        for line, colour in zip(cut.lines, COLOURS, strict=False):
            label, shade = "Average", INK
            if cut.partner is not None:
                label, shade = f"{names.of(cut.partner.node).label} = {names.value(cut.partner, line.value)}", colour
            legend[label] = ax.plot(line.x, panel.shown(line.band["fit"]), color=shade, linewidth=2.2, zorder=3)[0]
        panel.frame(ax)
        add_legend(ax, legend)

    @property
    def alt(self) -> str:
        return (
            f"{self.panel.up} against {self.panel.across.text}, with a thin line for each of "
            f"{counted(self.lines.shown, 'group')} of {self.group} and a thick one for the average."
        )


def lines_sheet(subject: Subject, *, predictors: Any = None) -> Sheet:
    """Each group's fitted line: by default along the predictor with a random slope, or the first that varies."""
    fit = subject.result.fit
    fitted = require_random(fit).factors[chosen_factor(fit)]
    group = group_name(fit, fitted.factor.name)
    chosen = chosen_quantities(subject, predictors) if predictors else varying_quantities(subject.conditioner)[:1]
    if not chosen:
        raise LinewiseError(
            f"No predictor varies within the groups of {group}, so they have no lines. Draw their effects instead."
        )
    panels = []
    for quantity in chosen[:_MOST_PANELS]:
        lines = group_lines(subject.conditioner, quantity)
        # The effects of any other grouping are taken out of the points too.
        cut = replace(lines.cut, adjusted=lines.cut.adjusted or len(fit.groupings) > 1)
        panels.append(_Lines(panel_along(subject, quantity, cut), lines, group))
    caption = f"Each thin line is the fit for one {group}, which the model pulls towards the thick average."
    if (shown := panels[0].lines.shown) < fitted.count:
        caption += f" It shows {shown} of the {fitted.count:,} groups, drawn at random."
    if any(own.panel.cut.adjusted for own in panels):
        caption += " Lines and points are adjusted for the model's other terms."
    return Sheet([Panel(panel, panel.alt, WIDE if len(panels) == 1 else PANEL) for panel in panels], caption)


@dataclass(frozen=True)
class _Effects:
    """One column's effects in rising order, with their ``margins``, and any ``labels`` of their groups."""

    group: str
    what: str
    labels: list[str]
    means: Floats
    margins: Floats

    def __call__(self, ax: Axes) -> None:
        count = len(self.means)
        ranks = np.unique(np.linspace(0, count - 1, _MOST_DRAWN).round().astype(int))
        means, margins, few = self.means[ranks], self.margins[ranks], count <= _MOST_NAMED
        ax.hlines(ranks + 1, means - margins, means + margins, color=GREY, linewidth=0.9 if few else 0.5)
        ax.plot(means, ranks + 1, "o", color=BLUE, markersize=3.5 if few else 2, markeredgewidth=0)
        ax.axvline(0, color=INK, linewidth=0.7, linestyle=DASHED)
        if self.labels:
            ax.set_yticks(ranks + 1, distinct_labels(self.labels, 18))
        else:
            number_ticks(ax.yaxis, whole=True)
        name_axes(ax, f"{self.what}, less the average", self.group if self.labels else f"{self.group}, by rank")

    @property
    def alt(self) -> str:
        lowest, highest = (
            number(self.means[at], 3) + (f" in {self.labels[at]}" if self.labels else "") for at in (0, -1)
        )
        return (
            f"{self.what} of each of {counted(len(self.means), 'group')} of {self.group}, less the average: from "
            f"{lowest} to {highest}."
        )


def effects_sheet(subject: Subject, named: bool = True) -> Sheet:
    """A panel for each random column whose variance is not zero. Groups that are few can be ``named``."""
    fit = subject.result.fit
    random, critical, panels = require_random(fit), t_critical(fit.spec.level, float("inf")), []
    factors = zip(random.factors, random.groups().codings, written_effects(random), strict=True)
    for at, (fitted, coding, effects) in enumerate(factors):
        group, levels = group_name(fit, fitted.factor.name), np.array(coding.labels(), dtype=object)
        for name, means, deviations in zip(fitted.factor.names, *effects, strict=True):
            order = np.argsort(means, kind="stable")
            what = capitalised(effect_names(fit, fitted.factor.name)[name].phrase)
            if name == INTERCEPT:
                what += origin(fit, at)
            if deviations.any():
                shown = levels[order].tolist() if named and len(levels) <= _MOST_NAMED else []
                panels.append(_Effects(group, what, shown, means[order], critical * deviations[order]))
    if not panels:
        groups = listed(group_name(fit, fitted.factor.name) for fitted in random.factors)
        raise LinewiseError(f"The variances of {groups} are estimated as zero, and so is every effect. Draw the fit.")
    caption = (
        f"Each group's estimated effect, with a {level_percent(fit.spec.level)} interval that takes the coefficients "
        "and variances as known. Groups with few rows are pulled towards zero."
    )
    if len(panels) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} of {len(panels)} kinds of effect are shown."
    size = (PANEL[0], max(PANEL[1], 0.8 + 0.135 * max(len(panel.labels) for panel in panels)))
    return Sheet([Panel(panel, panel.alt, size) for panel in panels[:_MOST_PANELS]], caption)
