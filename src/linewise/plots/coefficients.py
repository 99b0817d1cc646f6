"""The forest plot: the rows of the table, each with its estimate and interval drawn and written out."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from linewise.core.options import flag
from linewise.core.words import listed
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import steps_of
from linewise.describe.effects.shrinkage import by_size
from linewise.estimators.links import IDENTITY
from linewise.narrative.phrases.labels import INTERACTION_NOTE, TableRow, estimate_name, table_rows, variable_label
from linewise.narrative.phrases.names import changes_in
from linewise.narrative.phrases.rounding import rounded
from linewise.plots.marks import number_ticks
from linewise.plots.panels import WIDE, Panel, Sheet
from linewise.plots.style import BLUE, DASHED, GREY, INK, fitted_text, name_axes
from linewise.plots.subject import Subject

MOST_ROWS = 60
_LABEL_WIDTH = 32
_INDENT = "   "


@dataclass(frozen=True)
class _Forest:
    """``values`` has an estimate for each row of that kind, as a ratio where ``is_ratio``, and None for the others."""

    rows: Sequence[TableRow]
    values: Sequence[Estimate | None]
    is_ratio: bool
    across: str
    heading: str
    numbers: bool

    def __call__(self, ax: Axes) -> None:
        self._marks(ax)
        self._labels(ax)
        if self.numbers:
            self._figures(ax)
        ax.set_ylim(len(self.rows) - 0.4, -0.6)
        ax.spines["left"].set_visible(False)
        number_ticks(ax.xaxis, self.is_ratio)
        name_axes(ax, self.across, "", 44)

    @property
    def labels(self) -> list[str]:
        texts = (fitted_text(row.label, _LABEL_WIDTH) for row in self.rows)
        return [_INDENT + text if row.indented else text for row, text in zip(self.rows, texts, strict=True)]

    @property
    def alt(self) -> str:
        pairs = zip(self.rows, self.values, strict=True)
        return f"{self.across}. {listed(f'{row.full_label}: {self._text(value)}' for row, value in pairs if value)}."

    def _text(self, value: Estimate) -> str:
        if math.isnan(value.estimate):
            return "not estimable"
        size, low, high = rounded(value, self.is_ratio)
        return f"{size} ({low} to {high})" if value.std_error > 0 else size

    def _marks(self, ax: Axes) -> None:
        null = 1.0 if self.is_ratio else 0.0
        estimated = {at: value for at, value in enumerate(self.values) if value}
        places = np.array(list(estimated))
        x, low, high = np.array([(value.estimate, value.ci_low, value.ci_high) for value in estimated.values()]).T
        if self.is_ratio:
            ax.set_xscale("log")
            x, low, high = np.clip([x, low, high], 1e-30, 1e30)
        ax.axvline(null, color=INK, linewidth=0.7, linestyle=DASHED)
        ax.hlines(places, low, high, color=BLUE, linewidth=1.6)
        clear = (low > null) | (high < null)
        for own, face in ((clear, BLUE), (~clear, "white")):
            ax.plot(x[own], places[own], "o", color=BLUE, markerfacecolor=face, markersize=5, markeredgewidth=1.2)
        references = [at for at, row in enumerate(self.rows) if row.kind == "reference"]
        ax.plot([null] * len(references), references, "s", color=GREY, markersize=3.5)

    def _labels(self, ax: Axes) -> None:
        """Flush left, so that levels stand indented below their factor."""
        labels = self.labels
        ax.set_yticks(range(len(labels)), labels, ha="left")
        points = float(ax.get_yticklabels()[0].get_fontsize())
        widest = max(_width_in_ems(line) for label in labels for line in label.split("\n"))
        ax.tick_params(axis="y", length=0, pad=(widest + 1) * points)

    def _figures(self, ax: Axes) -> None:
        place: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "color": INK}
        ax.annotate(self.heading, (1, -0.6), (8, 1), va="bottom", weight="bold", annotation_clip=False, **place)
        for at, (row, value) in enumerate(zip(self.rows, self.values, strict=True)):
            if value is not None:
                text = self._text(value).replace("-", "−").replace("e−", "e-")
                ax.annotate(text, (1, at), (8, 0), va="center", **place)
            elif row.kind == "reference":
                ax.annotate("Reference", (1, at), (8, 0), va="center", **place)


def coefficients_sheet(subject: Subject, *, per: Any = None, numbers: bool = True) -> Sheet:
    """The intercept and a curve's columns appear only where there is nothing else."""
    result = subject.result
    every = list(table_rows(result, subject.names, steps_of(result, per)))
    curves = [quantity for quantity in subject.quantities.values() if quantity.shape == "curve"]
    curved = {plan.term for quantity in curves for plan in quantity.plans}
    slopes = [row for row in every if row.plan is not None]
    straight = [row for row in slopes if row.plan is not None and row.plan.term not in curved]
    chosen = straight or slopes or every
    if is_shrunken := result.fit.shrinkage is not None:
        used = {plan.term for quantity in by_size(result, subject.quantities.values()) for plan in quantity.plans}
        chosen = [row for row in chosen if row.plan and row.plan.term in used] or chosen
    rows = chosen[:MOST_ROWS]

    is_ratio = result.fit.link.ratio is not None and bool(slopes)
    name = estimate_name(result) if is_ratio else "Coefficient"
    if result.fit.outcome == "yes_no" and result.fit.link.ratio is None:
        name = f"{result.fit.link.scale.capitalize()} coefficient"
    estimates = dict(zip(result.fit.coefficient_names, estimates_of(result.coefficients), strict=True))
    values = [estimates[row.name].times(row.multiple) if row.kind == "estimate" else None for row in rows]
    if is_ratio:
        values = [value and value.ratio() for value in values]
    across = _axis_title(subject, name, is_ratio)
    heading = name if is_shrunken else f"{name} ({subject.outcome.ci})"
    forest = _Forest(rows, values, is_ratio, across, heading, flag("numbers", numbers))

    caption = list(_caption(subject, name))
    if straight and curves:
        names = listed(subject.names.of(quantity.node).text for quantity in curves)
        caption.append(f"The curve in {names} has no single coefficient, and is left out.")
    if len(chosen) > MOST_ROWS:
        caption.append(f"The first {MOST_ROWS} of {len(chosen):,} rows are shown.")
    row_height = 0.34 if any("\n" in label for label in forest.labels) else 0.23
    return Sheet([Panel(forest, forest.alt, (WIDE[0] + 0.5, 0.9 + len(rows) * row_height))], " ".join(caption))


def _axis_title(subject: Subject, name: str, is_ratio: bool) -> str:
    fit, names = subject.result.fit, subject.names
    if is_ratio:
        return f"{name}, log scale"
    if fit.link is not IDENTITY or not subject.quantities:
        return name
    node = fit.design.formula.outcome
    named = names.of(node)
    outcome = named.with_unit(named.text) if named.label in variable_label(names, node) else variable_label(names, node)
    return f"Difference in {changes_in(fit, outcome)}"


def _caption(subject: Subject, name: str) -> Iterator[str]:
    adjusted = ", each adjusted for the other predictors" if len(subject.quantities) > 1 else ""
    if subject.result.fit.shrinkage is not None:
        yield f"Shrunken {name.lower()}s, which have no intervals. Predictors that the model does not use are left out."
    else:
        yield f"{name}s with their {subject.outcome.ci}s{adjusted}."
        yield "Filled points have an interval that leaves out the dashed line of no difference."
    if search := subject.result.fit.search:
        yield f"Note that {search.caveat}."
    if any(quantity.partners for quantity in subject.quantities.values()):
        yield INTERACTION_NOTE


def _width_in_ems(text: str) -> float:
    """Roughly, and in the default font, which is wider than most. The user's font is set only after drawing."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%":
            return 1.0
        if character in " ijlftr.,:;()[]/-'":
            return 0.37
        return 0.74 if character.isupper() or character in "=×+<>" else 0.63

    return sum(map(width, text))
