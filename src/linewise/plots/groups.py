"""A mixed model's groups: their own lines, and their effects in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.numbers import level_percent, number
from linewise.core.words import counted, listed
from linewise.describe.effects.covariates import Quantity
from linewise.describe.figures.group_lines import GroupLines, chosen_factor, group_lines, varying_quantities
from linewise.design.plan import INTERCEPT
from linewise.estimators.mixed.conditional import written_effects
from linewise.inference.distributions import t_critical
from linewise.inference.mixed.variances import require_random
from linewise.narrative.kinds.mixed import group_name
from linewise.narrative.phrases.labels import term_labels, variable_label
from linewise.plots.fitted import chosen_quantities
from linewise.plots.marks import level_ticks, number_ticks, points
from linewise.plots.panels import PANEL, WIDE, Panel, Sheet
from linewise.plots.style import BLUE, COLOURS, DASHED, GREY, INK, add_legend, fitted_text, name_axes
from linewise.plots.subject import Subject

_MOST_PANELS = 6
# Past this many groups their names would collide, and past the second their intervals.
_MOST_NAMED, _MOST_DRAWN = 30, 150


@dataclass(frozen=True)
class _Lines:
    subject: Subject
    quantity: Quantity
    lines: GroupLines
    group: str

    def __call__(self, ax: Axes) -> None:
        lines, names, cut = self.lines, self.subject.names, self.lines.cut
        points(ax, lines.x, lines.y)
        keys = np.unique(lines.keys)
        paths = [np.column_stack([lines.x, lines.heights])[lines.keys == key] for key in keys]
        colours = [COLOURS[key % len(cut.lines)] for key in keys]
        ax.add_collection(LineCollection(paths, colors=colours, linewidths=0.7, alpha=0.55, zorder=2))
        thin = COLOURS[0] if cut.partner is None else GREY
        legend: dict[str, Any] = {f"One {self.group}": Line2D([], [], color=thin, linewidth=0.7)}
        for line, colour in zip(cut.lines, COLOURS, strict=False):
            label = "Average"
            if cut.partner is not None:
                label = f"{names.of(cut.partner.node).label} = {names.value(cut.partner, line.value)}"
            shade = INK if cut.partner is None else colour
            legend[label] = ax.plot(line.x, line.band["fit"], color=shade, linewidth=2.2, zorder=3)[0]
        along, design = names.of(self.quantity.node), self.subject.result.fit.design
        if self.quantity.shape == "factor":
            level_ticks(ax, design.levels[self.quantity.node])
        elif self.quantity.two_valued and (spread := self.quantity.spread):
            level_ticks(ax, [names.value(self.quantity, value) for value in (spread.low, spread.high)])
        else:
            number_ticks(ax.xaxis, is_date=along.is_date)
        number_ticks(ax.yaxis)
        outcome = names.of(design.formula.outcome).title
        name_axes(ax, along.title, f"{outcome}, adjusted" if self.is_adjusted else outcome)
        add_legend(ax, legend)

    @property
    def is_adjusted(self) -> bool:
        """Whether the points are not the data, because other terms or other groups' effects are taken out."""
        return self.lines.cut.adjusted or len(require_random(self.subject.result.fit).factors) > 1

    @property
    def alt(self) -> str:
        names = self.subject.names
        outcome = variable_label(names, self.subject.result.fit.design.formula.outcome)
        return (
            f"{outcome} against {names.of(self.quantity.node).text}, with a thin line for each of "
            f"{counted(self.lines.shown, 'group')} of {self.group} and a thick one for the average."
        )


def lines_sheet(subject: Subject, *, predictors: Any = None) -> Sheet:
    """Each group's fitted line: by default along the predictor with a random slope, or the first that varies."""
    fit = subject.result.fit
    fitted = require_random(fit).factors[chosen_factor(fit)]
    group = group_name(fit, fitted.factor.name)
    chosen = chosen_quantities(subject, predictors) if predictors else varying_quantities(subject.slicer)[:1]
    if not chosen:
        raise LinewiseError(
            f"No predictor varies within the groups of {group}, so they have no lines. Draw their effects instead."
        )
    panels = [_Lines(subject, q, group_lines(subject.slicer, q), group) for q in chosen[:_MOST_PANELS]]
    caption = f"Each thin line is the fit for one {group}, which the model pulls towards the thick average."
    if (shown := panels[0].lines.shown) < fitted.count:
        caption += f" It shows {shown} of the {fitted.count:,} groups, drawn at random."
    if any(panel.is_adjusted for panel in panels):
        caption += " Lines and points are adjusted for the model's other terms."
    return Sheet([Panel(panel, panel.alt, WIDE if len(panels) == 1 else PANEL) for panel in panels], caption)


@dataclass(frozen=True)
class _Effects:
    """One column's effects in rising order, with their ``margins``."""

    group: str
    what: str
    labels: list[str]
    means: Floats
    margins: Floats

    def __call__(self, ax: Axes) -> None:
        count = len(self.means)
        ranks = np.unique(np.linspace(0, count - 1, _MOST_DRAWN).round().astype(int))
        means, margins, named = self.means[ranks], self.margins[ranks], count <= _MOST_NAMED
        ax.hlines(ranks + 1, means - margins, means + margins, color=GREY, linewidth=0.9 if named else 0.5)
        ax.plot(means, ranks + 1, "o", color=BLUE, markersize=3.5 if named else 2, markeredgewidth=0)
        ax.axvline(0, color=INK, linewidth=0.7, linestyle=DASHED)
        if named:
            ax.set_yticks(ranks + 1, [fitted_text(label, 18, 1) for label in self.labels])
        else:
            number_ticks(ax.yaxis)
        number_ticks(ax.xaxis)
        name_axes(ax, f"{self.what}, less the average", self.group if named else f"{self.group}, by rank")

    @property
    def alt(self) -> str:
        return (
            f"{self.what} of each of {counted(len(self.means), 'group')} of {self.group}, less the average: from "
            f"{number(self.means[0], 3)} in {self.labels[0]} to {number(self.means[-1], 3)} in {self.labels[-1]}."
        )


def effects_sheet(subject: Subject) -> Sheet:
    """A panel for each random column whose variance is not zero."""
    fit, labels = subject.result.fit, term_labels(subject.result)
    random, critical, panels = require_random(fit), t_critical(fit.spec.level, float("inf")), []
    for fitted, coding, effects in zip(random.factors, random.groups().codings, written_effects(random), strict=True):
        group, levels = group_name(fit, fitted.factor.name), np.array(coding.labels(), dtype=object)
        for name, means, deviations in zip(fitted.factor.names, *effects, strict=True):
            order = np.argsort(means, kind="stable")
            what = "Level" if name == INTERCEPT else f"Effect of {labels.get(name, name)}"
            if deviations.any():
                panels.append(_Effects(group, what, levels[order].tolist(), means[order], critical * deviations[order]))
    if not panels:
        groups = listed(group_name(fit, fitted.factor.name) for fitted in random.factors)
        raise LinewiseError(f"The variances of {groups} are estimated as zero, and so is every effect. Draw the fit.")
    caption = (
        f"Each group's estimated effect, with a {level_percent(fit.spec.level)} interval that takes the coefficients "
        "and variances as known. Groups with few rows are pulled towards zero."
    )
    if len(panels) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} of {len(panels)} kinds of effect are shown."
    named = max((len(panel.means) for panel in panels if len(panel.means) <= _MOST_NAMED), default=0)
    size = (PANEL[0], max(PANEL[1], 0.8 + 0.135 * named))
    return Sheet([Panel(panel, panel.alt, size) for panel in panels[:_MOST_PANELS]], caption)


def group_sheets(subject: Subject) -> Iterator[tuple[str, Sheet]]:
    """For a report: the groups' lines where they have any, and their effects."""
    if varying_quantities(subject.slicer):
        yield "groups", lines_sheet(subject)
    yield "group_effects", effects_sheet(subject)
