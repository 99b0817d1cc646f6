"""The data with the fit through them: a panel per predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.names import find_columns
from linewise.core.numbers import level_percent, number
from linewise.core.words import listed
from linewise.data.sample import row_hash
from linewise.describe.quantities import Quantity
from linewise.describe.slices import Line, Slice, Slicer
from linewise.describe.smoothing import lowess
from linewise.design.levels import factor_inner
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import label
from linewise.inference.prediction.scales import outcome_scale
from linewise.narrative.naming import Named
from linewise.plots.marks import MOST_POINTS, level_ticks, number_ticks, points, trend
from linewise.plots.panels import PANEL, WIDE, Panel, Sheet
from linewise.plots.style import BLUE, COLOURS, INK, MARKERS, add_legend, name_axes
from linewise.plots.subject import Subject

MOST_PANELS = 30


@dataclass(frozen=True)
class FitPanel:
    """One slice of the fit. ``levels`` are a factor's along the bottom; the vertical axis spans at least ``reach``."""

    subject: Subject
    cut: Slice
    across: Named
    levels: Sequence[str] = ()
    log_x: bool = False
    smooth: bool = False
    key: bool = False
    adjusted: bool = False
    reach: tuple[float, ...] = ()

    def __call__(self, ax: Axes) -> None:
        cut, grouped = self.cut, self.cut.partner is not None
        self.scatter(ax)
        keys: dict[str, Any] = {}
        for at, line in enumerate(cut.lines):
            parts = self._levels(ax, line, at) if self.levels else self._line(ax, line, COLOURS[at])
            if cut.partner is not None:
                mark = ax.plot([], [], color=COLOURS[at], marker=MARKERS[at], markersize=3.5)[0]
                parts = {self.subject.names.value(cut.partner, line.value): mark}
            keys |= parts
        if self.smooth and not (self.levels or grouped or cut.binned):
            x, y = lowess(np.log(cut.x[cut.random]) if self.log_x else cut.x[cut.random], cut.y[cut.random])
            keys["LOWESS"] = trend(ax, (np.exp(x) if self.log_x else x, self.shown(y)))
        if grouped or self.key:
            add_legend(ax, keys, self.subject.names.of(cut.partner.node).label if cut.partner else "")
        if self.reach:
            ax.update_datalim([(cut.x[0], y) for y in self.shown(np.array(self.reach))], updatex=False)
            ax.autoscale_view()
        self.frame(ax)

    def frame(self, ax: Axes) -> None:
        """The axes' ticks and labels."""
        fit = self.subject.result.fit
        if self.levels:
            level_ticks(ax, self.levels)
        else:
            number_ticks(ax.xaxis, self.log_x, self.across.is_date)
        is_date = self.subject.names.of(fit.design.formula.outcome).is_date and not fit.spec.difference
        number_ticks(ax.yaxis, self.log_y, is_date)
        if self.subject.outcome.is_probability:
            ax.set_ylim(-0.02 * ax.get_ylim()[1], min(1.02, ax.get_ylim()[1]))
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        up = self.up + ", adjusted" * self.adjusted + ", log scale" * self.log_y
        name_axes(ax, self.across.title + ", log scale" * self.log_x, up)

    @property
    def log_y(self) -> bool:
        """Whether a logged outcome is shown in its own units."""
        scale = outcome_scale(self.subject.result.fit)
        return scale is not None and scale.growth > 0 and not scale.constant

    @property
    def up(self) -> str:
        """The name of the vertical axis."""
        outcome = self.subject.outcome
        if outcome.multiplies and self.subject.result.fit.link is IDENTITY and not self.log_y:
            return self.subject.names.of(self.subject.result.fit.design.formula.outcome).title
        return outcome.axis

    def shown(self, values: Floats) -> Floats:
        """Values of the model's outcome as the vertical axis has them."""
        scale = outcome_scale(self.subject.result.fit)
        return scale.back(values) if scale and self.log_y else values

    @property
    def alt(self) -> str:
        """The panel in words."""
        lines, text = self.cut.lines, f"{self.up} against {self.across.title}"
        if self.cut.partner is not None:
            partner = self.subject.names.of(self.cut.partner.node).label
            return f"{text}, with a fit for each of {len(lines)} values of {partner}."
        fit = self.shown(lines[0].band["fit"])
        if not np.isfinite(fit).all():
            return f"{text}. The data do not determine the whole fit."
        if self.levels:
            return f"{text}. The fit lies between {number(fit.min(), 3)} and {number(fit.max(), 3)} over its levels."
        ends = [f"{number(fit[at], 3)} at {self.across.value(lines[0].x[at], 4)}" for at in (0, -1)]
        return f"{text}. The fit goes from {ends[0]} to {ends[1]}."

    def scatter(self, ax: Axes) -> None:
        """The axes' scales, and the points."""
        if self.log_x:
            ax.set_xscale("log")
        if self.log_y:
            ax.set_yscale("log")
        cut, y = self.cut, self.shown(self.cut.y)
        x = cut.x
        if self.levels:
            jitter = 0 if cut.binned else (row_hash(np.arange(len(x)), 1) - 0.5) * 0.45 / len(cut.lines)
            x = x + self._dodge(cut.line_of) + jitter
        rows = None if cut.binned else self.subject.shown.numbers
        if cut.partner is None or len(x) > MOST_POINTS:
            points(ax, x, y, cut.random, rows=rows)
            return
        for at in range(len(cut.lines)):
            own = cut.line_of == at
            points(ax, x[own], y[own], None, COLOURS[at], MARKERS[at], None if rows is None else rows[own])

    def _dodge(self, places: Any) -> Any:
        count = len(self.cut.lines)
        return (places - (count - 1) / 2) * 0.75 / count

    def _line(self, ax: Axes, line: Line, colour: str) -> dict[str, Any]:
        band = {name: self.shown(values) for name, values in line.band.items() if name != "se_fit"}
        level = level_percent(self.subject.result.fit.spec.level)
        keys: dict[str, Any] = {"Fit": ax.plot(line.x, band["fit"], color=colour, linewidth=1.8, zorder=4)[0]}
        if self.subject.result.fit.exact:
            return keys
        keys[f"{level} confidence band"] = ax.fill_between(
            line.x, band["ci_low"], band["ci_high"], color=colour, alpha=0.22, linewidth=0, zorder=2
        )
        for name in ("pi_low", "pi_high") if "pi_low" in band and self.cut.partner is None else ():
            keys[f"{level} prediction limits"] = ax.plot(line.x, band[name], color=colour, lw=0.9, ls=(0, (4, 3)))[0]
        return keys

    def _levels(self, ax: Axes, line: Line, at: int) -> dict[str, Any]:
        x, colour = line.x + self._dodge(at), BLUE if self.cut.partner is None else INK
        fit, low, high = (self.shown(line.band[name]) for name in ("fit", "ci_low", "ci_high"))
        ax.vlines(x, low, high, color=colour, linewidth=1.6, zorder=4)
        ax.plot([*x, *x], [*low, *high], "_", color=colour, markersize=10, markeredgewidth=1.4, zorder=4)
        mark = ax.plot(x, fit, MARKERS[at], color=colour, mfc=COLOURS[at], markersize=4.5, zorder=5)
        return {f"Fit and {self.subject.outcome.ci}": mark[0]}


def fit_panels(
    subject: Subject, predictors: Any = None, most: int = MOST_PANELS, slicer: Slicer | None = None
) -> tuple[list[FitPanel], int]:
    """A panel per chosen predictor, and how many more there are. Another ``slicer`` gives another fit's lines."""
    fit, slicer = subject.result.fit, slicer or subject.slicer
    chosen = [slicer.quantities[quantity.node] for quantity in _chosen(subject, predictors)]
    if not chosen:
        return [FitPanel(subject, slicer.along_rows(), Named("Row"))], 0
    if fit.spec.difference:
        wanted = {fit.design.plan.names[column] for q in chosen for plan in q.plans for column in plan.columns}
        cuts = islice(((name, cut) for name, cut in slicer.along_changes() if name in wanted), most)
        titles = {name: named.title for name, named in subject.names.columns.items()}
        panels = [FitPanel(subject, cut, Named(f"Change in {titles.get(name, name)}")) for name, cut in cuts]
        return panels, max(0, len(wanted) - most)
    panels = [
        FitPanel(subject, slicer.along(q), subject.names.of(q.node), fit.design.levels.get(q.node, ()), _logged(q))
        for q in chosen[:most]
    ]
    return panels, len(chosen) - len(panels)


def fit_sheet(
    subject: Subject, lowess: bool = False, predictors: Any = None, most: int = MOST_PANELS, key: bool = True
) -> Sheet:
    """The fit along each predictor. Several panels need a ``key`` in the first, unless they have their caption."""
    panels, more = fit_panels(subject, predictors, most)
    alone = len(panels) == 1
    # One vertical scale for all panels, so that a steeper line means more.
    drawn = [v for p in panels for line in p.cut.lines for name, v in line.band.items() if name != "se_fit"]
    heights = np.concatenate([*drawn, *(panel.cut.y for panel in panels)])
    heights = heights[np.isfinite(heights)]
    reach = (float(heights.min()), float(heights.max())) if len(heights) and not alone else ()
    adjusted = len(subject.quantities) > 1 and subject.result.fit.link is IDENTITY
    panels = [
        replace(panel, smooth=lowess, key=not at and (alone or key), adjusted=adjusted, reach=reach)
        for at, panel in enumerate(panels)
    ]
    caption = _caption(subject, panels) + f" The first {len(panels)} of {len(panels) + more:,} are shown." * bool(more)
    return Sheet([Panel(panel, panel.alt, WIDE if alone else PANEL) for panel in panels], caption)


def _logged(quantity: Quantity) -> bool:
    return quantity.shape == "log" and quantity.spread is not None and quantity.spread.low > 0


def _chosen(subject: Subject, predictors: Any) -> list[Quantity]:
    known = {label(factor_inner(node)): quantity for node, quantity in subject.quantities.items()}
    if predictors is None:
        kept = subject.result.fit.kept
        return [q for q in subject.quantities.values() if any(kept[plan.columns].any() for plan in q.plans)]
    wanted = [predictors] if isinstance(predictors, str) else predictors
    if not known or not isinstance(wanted, list | tuple) or not wanted:
        raise OptionError(f"predictors must name some of the model's own: {listed(known) or 'it has none'}.")
    return [known[name] for name in find_columns(map(str, wanted), list(known), "the model").values()]


def _caption(subject: Subject, panels: Sequence[FitPanel]) -> str:
    fit, level = subject.result.fit, level_percent(subject.result.fit.spec.level)
    what = f"fitted {fit.vocabulary.centre}" if fit.estimator.quantile_fitted() else "fit"
    text = "The fit." if fit.exact else f"The {what}, with its {level} confidence interval (band or bar)."
    if not fit.exact and any("pi_low" in p.cut.lines[0].band and not (p.levels or p.cut.partner) for p in panels):
        text += f" Dashed lines are {level} prediction limits for a single new row."
    several = len(subject.quantities) > 1
    if several:
        factors = [q for q in subject.quantities.values() if q.shape == "factor" and not fit.spec.difference]
        held = [f"{subject.names.setting(q, subject.slicer.held[q.node])}" for q in factors]
        numbers = ["numeric ones at their medians"] * (len(factors) < len(subject.quantities))
        text += f" Predictors that a panel does not show are held: {listed([*numbers, *held])}."
    if not (fit.kept.all() or fit.design.certain):
        text += " An aliased term moves with those that it follows from."
    if any(panel.cut.binned for panel in panels):
        what = "share of events" if subject.outcome.event else "rate"
        return text + f" Each point is the observed {what} in a group of rows{', adjusted to those values' * several}."
    text += " Points are partial residuals: the data, adjusted to those values." * several
    return text + subject.size_note
