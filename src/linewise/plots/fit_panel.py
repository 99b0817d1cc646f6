"""One panel of the fit: the data along a predictor, with the fitted line or group means through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from linewise.core.arrays import Floats
from linewise.core.numbers import level_percent, number
from linewise.describe.effects.estimate import Estimate
from linewise.describe.figures.conditional_plots import ConditionalFit, Line
from linewise.describe.figures.smoothing import lowess
from linewise.estimators.links import IDENTITY
from linewise.inference.prediction.scales import OutcomeScale, outcome_scale
from linewise.narrative.features import ReferenceLine, said
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Named
from linewise.plots.marks import MOST_POINTS, jitter, points, trend
from linewise.plots.style import BLUE, COLOURS, DASHED, GREY, INK, MARKERS, add_legend, name_axes
from linewise.plots.subject import Subject
from linewise.plots.ticks import MOST_SLANTED, level_ticks, number_ticks


@dataclass(frozen=True)
class Layers:
    """What is drawn beside the points and the fit."""

    band: bool = True
    limits: bool = True
    lowess: bool = False


@dataclass(frozen=True)
class FitPanel:
    """The conditional fit along one predictor.

    Attributes
    ----------
    across : the horizontal axis
    levels : the groups along it, if it is not a number line
    key : whether to add a legend where one line needs none
    note : text above the panel, such as the equation
    reach : values that the vertical axis must span
    """

    subject: Subject
    cut: ConditionalFit
    across: Named
    levels: Sequence[str] = ()
    log_x: bool = False
    layers: Layers = Layers()
    key: bool = False
    note: str = ""
    reach: tuple[float, ...] = ()

    def __call__(self, ax: Axes) -> None:
        cut, names = self.cut, self.subject.names
        self.scatter(ax)
        keys: dict[str, Any] = {}
        for at, line in enumerate(cut.lines):
            parts = self._group_means(ax, line, at) if self.levels else self._line(ax, line, COLOURS[at])
            if cut.partner is not None:
                (mark,) = ax.plot([], [], color=COLOURS[at], marker=MARKERS[at], markersize=3.5)
                parts = {names.value(cut.partner, line.value): mark}
            keys |= parts
        keys |= {line.name: self._reference(ax, line.place) for line in self.reference_lines}
        if self.layers.lowess and not (self.levels or cut.partner or cut.binned):
            keys["LOWESS"] = trend(ax, self._smooth())
        if cut.partner is not None:
            add_legend(ax, keys, names.of(cut.partner.node).label)
        elif self.key and (len(keys) > 1 or (self.levels and self.has_band)):
            add_legend(ax, keys)
        if self.note:
            below = ax.get_legend() or ax
            ax.annotate(self.note, (0, 1), (3, 3), xycoords=below, textcoords="offset points", va="bottom", color=INK)
        if self.reach:
            ax.update_datalim([(cut.x[0], y) for y in self.shown(np.array(self.reach))], updatex=False)
            ax.autoscale_view()
        self.frame(ax)

    def scale(self, ax: Axes) -> None:
        """Before drawing: the axes that are logarithmic."""
        if self.log_x:
            ax.set_xscale("log")
        if self.log_y:
            ax.set_yscale("log")

    def scatter(self, ax: Axes) -> None:
        """The axes' scales, and the points."""
        self.scale(ax)
        cut = self.cut
        x, y = cut.x, self.shown(cut.y)
        if self.levels:
            x = x + self._dodge(cut.line_of)
        if self.levels and not cut.binned:
            x = x + jitter(len(x), 0.45 / len(cut.lines))
        rows = None if cut.binned else self.subject.shown.numbers
        if cut.partner is None or len(x) > MOST_POINTS:
            points(ax, x, y, cut.random, rows=rows)
            return
        for at in range(len(cut.lines)):
            own = cut.line_of == at
            points(ax, x[own], y[own], None, COLOURS[at], MARKERS[at], None if rows is None else rows[own], len(x))

    def frame(self, ax: Axes) -> None:
        """The axes' ticks and labels."""
        across = f"{self.across.title}, log scale" if self.log_x else self.across.title
        if not self.levels:
            number_ticks(ax.xaxis, self.log_x, self.across.is_date, whole=bool((self.cut.x % 1 == 0).all()))
        elif (step := level_ticks(ax, self.levels)) > 1:
            across += f" (one in {step} is named)"
        number_ticks(ax.yaxis, self.log_y, self._shows_dates)
        if self.subject.outcome.is_probability:
            top = min(1.02, ax.get_ylim()[1])
            ax.set_ylim(-0.02 * top, top)
            ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.1 else None))
        notes = ["adjusted"] if self.cut.adjusted else []
        if self.log_y:
            notes.append("log scale")
        name_axes(ax, across, self.up, y_note=f"({', '.join(notes)})" if notes else "")

    @property
    def log_y(self) -> bool:
        """Whether a logged outcome is shown in its own units."""
        return self._log_scale is not None

    @property
    def up(self) -> str:
        """The name of the vertical axis."""
        fit, outcome = self.subject.result.fit, self.subject.outcome
        if (scale := self._log_scale) is not None:
            return self.subject.names.columns[scale.column].title
        if outcome.multiplies and fit.link is IDENTITY:
            return variable_label(self.subject.names, fit.design.formula.outcome)
        return outcome.named.label if self._shows_dates else outcome.axis

    def shown(self, values: Floats) -> Floats:
        """Values of the model's outcome as the vertical axis has them."""
        scale = self._log_scale
        return values if scale is None else scale.back(values)

    @property
    def has_limits(self) -> bool:
        """Whether prediction limits are drawn: only beside one line, and points that are single rows."""
        available = "pi_low" in self.cut.lines[0].band and not self.subject.result.fit.exact
        return self.layers.limits and available and not (self.levels or self.cut.partner or self.cut.binned)

    @property
    def has_band(self) -> bool:
        """Whether the confidence interval is drawn."""
        return self.layers.band and not self.subject.result.fit.exact and self.subject.result.fit.has_errors

    @property
    def reference_lines(self) -> list[ReferenceLine]:
        """Those that the model's features add to this panel."""
        along = self.cut.along
        return list(said(self.subject.result, lambda feature: feature.reference_lines(along.node))) if along else []

    @property
    def heights(self) -> Floats:
        """Every vertical value that is drawn, on the model's scale."""
        names = ["fit"]
        if self.has_band:
            names += ["ci_low", "ci_high"]
        if self.has_limits:
            names += ["pi_low", "pi_high"]
        return np.concatenate([self.cut.y, *(line.band[name] for line in self.cut.lines for name in names)])

    @property
    def alt(self) -> str:
        """The panel in words."""
        lines, text = self.cut.lines, f"{self.up} against {self.across.title}"
        if self.cut.partner is not None:
            partner = self.subject.names.of(self.cut.partner.node).text
            return f"{text}, with a fit for each of {len(lines)} values of {partner}."
        fit = self.shown(lines[0].band["fit"])
        if not np.isfinite(fit).all():
            return f"{text}. The data do not determine the whole fit."
        if self.levels:
            return f"{text}. The fit lies between {number(fit.min(), 3)} and {number(fit.max(), 3)} over its levels."
        first, last = (f"{number(fit[at], 3)} at {self.across.value(lines[0].x[at], 4)}" for at in (0, -1))
        return f"{text}. The fit goes from {first} to {last}."

    @property
    def _shows_dates(self) -> bool:
        fit = self.subject.result.fit
        return self.subject.names.of(fit.design.formula.outcome).is_date and not fit.spec.difference

    @property
    def _log_scale(self) -> OutcomeScale | None:
        scale = outcome_scale(self.subject.result.fit)
        return scale if scale is not None and scale.growth and not scale.constant else None

    def _smooth(self) -> tuple[Floats, Floats]:
        x, y = self.cut.x[self.cut.random], self.cut.y[self.cut.random]
        x, y = lowess(np.log(x) if self.log_x else x, y)
        return np.exp(x) if self.log_x else x, self.shown(y)

    def _dodge(self, places: Any) -> Any:
        """How far each line's marks stand from their level's tick."""
        count = len(self.cut.lines)
        return (places - (count - 1) / 2) * 0.75 / count

    def _line(self, ax: Axes, line: Line, colour: str) -> dict[str, Any]:
        band = {name: self.shown(values) for name, values in line.band.items() if name != "se_fit"}
        level = level_percent(self.subject.result.fit.spec.level)
        keys: dict[str, Any] = {"Fit": ax.plot(line.x, band["fit"], color=colour, linewidth=1.8, zorder=4)[0]}
        if self.has_band:
            kind = "confidence band" if self.subject.result.fit.has_one_level else "band within groups"
            keys[f"{level} {kind}"] = ax.fill_between(
                line.x, band["ci_low"], band["ci_high"], color=colour, alpha=0.22, linewidth=0, zorder=2
            )
        if self.has_limits:
            for name in ("pi_low", "pi_high"):
                (limit,) = ax.plot(line.x, band[name], color=colour, linewidth=0.9, linestyle=DASHED)
            keys[f"{level} prediction limits"] = limit
        return keys

    def _reference(self, ax: Axes, place: Estimate | None) -> Line2D:
        if place is None:
            ends = self.cut.lines[0].x[[0, -1]]
            return ax.plot(ends, ends, color=INK, linewidth=0.9, linestyle=DASHED, zorder=3)[0]
        if place.ci_low < place.ci_high:
            ax.axvspan(place.ci_low, place.ci_high, color=GREY, alpha=0.14, linewidth=0, zorder=0.5)
        return ax.axvline(place.estimate, color=INK, linewidth=0.9, linestyle=":")

    def _group_means(self, ax: Axes, line: Line, at: int) -> dict[str, Any]:
        x = line.x + self._dodge(at)
        colour = BLUE if self.cut.partner is None else INK
        fit, low, high = (self.shown(line.band[name]) for name in ("fit", "ci_low", "ci_high"))
        # Among many levels the marks shrink, so that each keeps to its own.
        size = max(0.3, min(1, MOST_SLANTED / len(self.levels)) ** 0.5)
        if self.has_band:
            ax.vlines(x, low, high, color=colour, linewidth=1.6 * size, zorder=4)
        if self.has_band and size == 1:
            ax.plot([*x, *x], [*low, *high], "_", color=colour, markersize=10, markeredgewidth=1.4, zorder=4)
        (mark,) = ax.plot(x, fit, MARKERS[at], color=colour, mfc=COLOURS[at], markersize=4.5 * size, zorder=5)
        return {f"Fit and {self.subject.outcome.ci}" if self.has_band else "Fit": mark}
