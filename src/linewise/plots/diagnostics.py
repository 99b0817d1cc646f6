"""Figures of the residuals, each titled with the verdict of the check that it illustrates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import LinewiseError
from linewise.core.numbers import short
from linewise.describe.figures import residuals
from linewise.describe.figures.shown_rows import ShownRows, highest_scores, order_values
from linewise.describe.figures.smoothing import lowess
from linewise.inference.diagnostics.sample import explained
from linewise.inference.diagnostics.traits import Traits
from linewise.narrative.features import said
from linewise.narrative.findings.finding import Finding
from linewise.narrative.phrases.names import Named
from linewise.narrative.verdicts import VERDICTS
from linewise.plots.marks import label_rows, points, reference, trend
from linewise.plots.panels import Panel, Sheet
from linewise.plots.style import BLUE, FAINT, GREY, INK, name_axes, set_title
from linewise.plots.subject import Subject
from linewise.plots.ticks import number_ticks

# A residual gets its row's number from this many standard deviations out.
_NOTABLE = 2.5
_MOST_LABELS = 5


@dataclass(frozen=True)
class _Diagnostics:
    subject: Subject

    @property
    def shown(self) -> ShownRows:
        return self.subject.shown

    @property
    def traits(self) -> Traits:
        return Traits(self.subject.result.fit)

    @property
    def standardized(self) -> Floats:
        return residuals.pearson_standardized(self.shown)

    @property
    def residual_name(self) -> str:
        return "Standardized residual" if self.traits.is_linear else "Pearson residual"

    @property
    def fitted(self) -> Floats:
        """The fitted values; with instruments, only their exogenous part, as the rest correlates with the errors."""
        view = self.shown.view
        return view.fitted if view.projected is view else explained(view)

    def finding(self, name: str) -> Finding | None:
        return next((finding for finding in self.subject.findings() if finding.name == name), None)

    def panel(self, draw: Callable[[Axes], None], what: str, check: str = "") -> Panel:
        finding = self.finding(check) if check else None
        title = f"{finding.title}: {VERDICTS[finding.verdict]}" if finding else what

        def titled(ax: Axes) -> None:
            draw(ax)
            set_title(ax, title, alarm=finding is not None and finding.verdict == "problem")

        return Panel(titled, f"{what}. {title}." if finding else f"{what}.")

    def labelled(self, scores: Floats) -> Ints:
        """The positions of the worst rows that the check of outliers names; or else of those whose scores pass 1."""
        outliers = self.finding("outliers")
        named = np.flatnonzero(np.isin(self.shown.numbers, outliers.rows[:_MOST_LABELS] if outliers else ()))
        return named if len(named) else highest_scores(scores)

    def scatter(self, ax: Axes, x: Floats, y: Floats, labels: tuple[str, str], scores: Floats | None = None) -> None:
        """Points, with the rows labelled whose residual is large, or else whose ``scores`` pass 1."""
        shown = self.shown
        points(ax, x, y, shown.random, rows=shown.numbers)
        if scores is None:
            rows = self.labelled(np.abs(self.standardized) / _NOTABLE)
        else:
            # The row that the panel makes most of has its number, whichever rows the check names.
            rows = np.union1d(self.labelled(scores), highest_scores(scores, most=1))
        label_rows(ax, x[rows], y[rows], shown.numbers[rows])
        name_axes(ax, *labels)

    def against_fitted(self, ax: Axes) -> None:
        fit, x, random = self.subject.result.fit, self.fitted, self.shown.random
        plain = self.traits.is_linear and fit.spec.weights is None
        y = self.shown.view.residuals if plain else self.standardized
        reference(ax)
        if not self.traits.by_signs:
            trend(ax, lowess(x[random], y[random]))
        self.scatter(ax, x, y, ("Fitted value", "Residual" if plain else self.residual_name))

    def quantiles(self, ax: Axes) -> None:
        found = residuals.normal_quantiles(self.shown)
        ax.fill_between(found.expected, found.low, found.high, color=BLUE, alpha=0.18, linewidth=0)
        ax.plot(found.expected[[0, -1]], found.expected[[0, -1]], color=BLUE, linewidth=1)
        points(ax, found.expected, found.observed, rows=self.shown.numbers[found.positions])
        rows = self.labelled(np.abs(self.standardized) / _NOTABLE)
        own = np.flatnonzero(np.isin(found.positions, rows))
        label_rows(ax, found.expected[own], found.observed[own], self.shown.numbers[found.positions[own]])
        name_axes(ax, "Normal quantile", self.residual_name)

    def scale_location(self, ax: Axes) -> None:
        x, y, random = self.fitted, np.sqrt(np.abs(self.standardized)), self.shown.random
        trend(ax, lowess(x[random], y[random]))
        self.scatter(ax, x, y, ("Fitted value", f"√|{self.residual_name.replace('Stand', 'stand')}|"))
        ax.set_ylim(bottom=0)

    def leverage(self, ax: Axes) -> None:
        shown = self.shown
        reference(ax)
        ax.update_datalim([(0, 0)])
        self.scatter(
            ax, shown.measures["leverage"], self.standardized, ("Leverage", self.residual_name), self.influence
        )
        reach = 1.15 * max(map(abs, ax.get_ylim()))
        ax.set(xlim=(0, ax.get_xlim()[1]), ylim=(-reach, reach))
        # A Huber fit clips its residuals, so its distances follow no such curve.
        if self.traits.is_resistant:
            return
        for at, (level, (x, y)) in enumerate(residuals.cook_contours(shown).items()):
            for sign in (1, -1):
                ax.plot(x, sign * y, color=BLUE, linewidth=0.8, linestyle=":")
            # Neighbouring curves lie close, so their labels take turns above and below zero.
            side = -1 if at % 2 else 1
            if y[-1] < 0.85 * reach:
                label = ax.text(x[-1], side * y[-1] - 0.04 * reach, f"D = {short(level)}", color=BLUE)
                label.set(ha="right", va="top", in_layout=False)

    @property
    def influence(self) -> Floats:
        """Cook's distance as a multiple of 4/n, the customary point from which a row is worth a look."""
        return self.shown.measures["cooks_d"] * self.shown.fit.row_count / 4

    def distances(self, ax: Axes) -> None:
        x, y = self.shown.numbers.astype(np.float64), self.shown.measures["cooks_d"]
        self.scatter(ax, x, y, ("Row", "Cook's distance"), self.influence)

    def binned(self, ax: Axes) -> None:
        bins = residuals.binned_fit(self.shown, min(40, max(4, int(self.shown.random.sum() ** 0.5))))
        ax.fill_between(bins.fitted, -bins.margin, bins.margin, color=BLUE, alpha=0.18, linewidth=0)
        reference(ax)
        points(ax, bins.fitted, bins.observed - bins.fitted)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        name_axes(ax, "Fitted probability", "Mean residual in a group of rows")

    def calibration(self, ax: Axes) -> None:
        bins = residuals.binned_fit(self.shown, min(10, max(3, int(self.shown.random.sum()) // 15)))
        low, high = np.clip([bins.fitted - bins.margin, bins.fitted + bins.margin], 0, 1)
        ax.fill_between(bins.fitted, low, high, color=BLUE, alpha=0.18, linewidth=0)
        ax.plot(bins.fitted, bins.fitted, color=BLUE, linewidth=1)
        points(ax, bins.fitted, bins.observed)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        name_axes(ax, "Fitted probability", "Observed share of events")

    def histogram(self, ax: Axes) -> None:
        edges, density, grid, normal = residuals.histogram(self.shown)
        ax.stairs(density, edges, fill=True, color=FAINT)
        ax.stairs(density, edges, color=GREY, linewidth=0.6)
        if self.traits.expects_normal:
            ax.plot(grid, normal, color=BLUE, linewidth=1.4)
        name_axes(ax, self.residual_name, "Density")

    def in_order(self, ax: Axes) -> None:
        order, x, y = self.subject.result.fit.spec.time_column, order_values(self.shown), self.standardized
        named = self.subject.names.columns[order] if order else Named("Row")
        reference(ax)
        if len(x) <= 200:
            ax.plot(x, y, color=INK, linewidth=0.4, alpha=0.4)
        self.scatter(ax, x, y, (named.title, self.residual_name))
        number_ticks(ax.xaxis, is_date=named.is_date)


def diagnostics_sheet(subject: Subject) -> Sheet:
    """The panels that suit the family: four, or two for a fit whose rows have no measure of influence."""
    own = _of(subject)
    panels, sentences = _with_influence(own) if own.traits.has_scores else _without_influence(own)
    sentences += said(own.subject.result, lambda feature: feature.residual_note())
    return Sheet(panels, " ".join([*sentences, *own.subject.size_notes]))


def _without_influence(own: _Diagnostics) -> tuple[list[Panel], list[str]]:
    first = own.panel(own.against_fitted, "Residuals against fitted values", "linearity")
    if own.traits.expects_normal:
        second = own.panel(own.quantiles, "Normal Q-Q plot of the residuals", "normality")
        expected = "the residuals show no curve, and the Q-Q points mostly stay in their band"
    else:
        second = own.panel(own.in_order, "Residuals in order", "independence")
        expected = "the residuals show no curve and no long runs"
    if own.traits.by_signs:
        expected = "the same share of the rows lies below zero everywhere"
    return [first, second], [f"If the model holds, {expected}."]


def _with_influence(own: _Diagnostics) -> tuple[list[Panel], list[str]]:
    first = own.panel(own.against_fitted, "Residuals against fitted values", "linearity")
    leverage = own.panel(own.leverage, "Residuals against leverage", "outliers")
    distances = own.panel(own.distances, "Cook's distance by row")
    spread, level = "Size of the residuals against fitted values", "the smooth curves (LOWESS) are about level"
    if own.traits.is_yes_no:
        binned = own.panel(own.binned, "Binned residuals against the fitted probability", "linearity")
        panels = [binned, own.panel(own.calibration, "Observed against fitted, in sample"), leverage, distances]
        expected = "about 19 in 20 groups of rows fall within the bands"
    elif own.traits.is_count:
        panels = [first, own.panel(own.scale_location, spread, "overdispersion"), leverage, distances]
        expected = f"{level}, and few residuals lie beyond ±2"
    else:
        quantiles = own.panel(own.quantiles, "Normal Q-Q plot of the residuals", "normality")
        panels = [first, quantiles, own.panel(own.scale_location, spread, "equal_variance"), leverage]
        expected = f"{level}, and the Q-Q points mostly stay in their band (95% for each point)"
    contours = [] if own.traits.is_resistant else ["Dotted curves join points of equal Cook's distance D."]
    return panels, [f"If the model holds, {expected}.", *contours, "Numbers are data rows."]


def residuals_sheet(subject: Subject) -> Sheet:
    """The residuals' histogram, and the residuals in order."""
    own = _of(subject)
    panels = [
        own.panel(own.histogram, "Histogram of the residuals", "normality"),
        own.panel(own.in_order, "Residuals in order", "independence"),
    ]
    beside = " beside the normal curve" if own.traits.expects_normal else ""
    caption = f"The residuals' distribution{beside}, and the residuals in order. "
    caption += "Long runs on one side of zero suggest that rows are related."
    return Sheet(panels, " ".join([caption, *own.subject.size_notes]))


def _of(subject: Subject) -> _Diagnostics:
    subject = subject.observed
    if subject.result.fit.exact:
        raise LinewiseError("The fit is exact, so there are no residuals to draw. Look at the fit itself.")
    if np.isnan(subject.shown.measures["standardized"]).all():
        raise LinewiseError("The residuals have no scale to be measured by, so they cannot be drawn.")
    return _Diagnostics(subject)
