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
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import steps_of
from linewise.estimators.links import IDENTITY
from linewise.narrative.phrases.labels import (
    TableRow,
    estimate_name,
    table_rows,
    variable_label,
)
from linewise.narrative.phrases.names import changes_in
from linewise.narrative.phrases.rounding import rounded
from linewise.narrative.printout import errors_sentence
from linewise.narrative.table_notes import entangled_rows, reading_notes
from linewise.plots.panels import Panel, Sheet
from linewise.plots.style import BLUE, DASHED, GREY, INK, Font
from linewise.plots.subject import Subject
from linewise.plots.ticks import distinct_labels, number_ticks, wrapped_label

MOST_ROWS = 60
_LABEL_WIDTH = 32
# In inches.
_WIDTH, _LEAST_AXIS = 6.5, 2.2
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
        ax.set_xlabel(wrapped_label(self.across, 48, 3), color=INK)

    @property
    def labels(self) -> list[str]:
        texts = distinct_labels((row.label for row in self.rows), _LABEL_WIDTH, 3)
        return [_INDENT + text if row.indented else text for row, text in zip(self.rows, texts, strict=True)]

    @property
    def alt(self) -> str:
        pairs = zip(self.rows, self.values, strict=True)
        return f"{self.across}. {listed(f'{row.full_label}: {self._text(value)}' for row, value in pairs if value)}."

    @property
    def size(self) -> tuple[float, float]:
        """In inches: wide enough to leave the axis its room between the labels and the figures."""
        figures = [self._text(value) for value in self.values if value and self.numbers]
        texts = (_width_in_ems(self.labels) + _width_in_ems([self.heading, *figures])) * Font.size / 72
        lines = 1 + max(label.count("\n") for label in self.labels)
        return max(_WIDTH, texts + _LEAST_AXIS), 0.9 + len(self.rows) * (0.11 + 0.12 * lines)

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
        points = ax.yaxis.get_tick_params()["labelsize"]
        ax.tick_params(axis="y", length=0, pad=(_width_in_ems(labels) + 1) * points)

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
    """The table's rows, but for those that :func:`_chosen_rows` leaves out."""
    result = subject.result
    rows, omissions = _chosen_rows(subject, list(table_rows(result, subject.names, steps_of(result, per))))
    are_slopes = not _is_intercept(subject, rows[0])
    is_ratio = result.fit.link.ratio is not None and are_slopes
    name = estimate_name(result) if is_ratio else "Coefficient"
    if result.fit.outcome == "yes_no" and result.fit.link.ratio is None:
        name = f"{result.fit.link.scale.capitalize()} coefficient"
    estimates = dict(zip(result.fit.coefficient_names, estimates_of(result.coefficients), strict=True))
    values = [estimates[row.name].times(row.multiple) if row.kind == "estimate" else None for row in rows]
    if is_ratio:
        values = [value and value.ratio() for value in values]
    across = _axis_title(subject, name, is_ratio) if are_slopes else name
    heading = f"{name} ({subject.outcome.ci})" if result.fit.has_errors else name
    forest = _Forest(rows, values, is_ratio, across, heading, flag("numbers", numbers))
    return Sheet([Panel(forest, forest.alt, forest.size)], " ".join([*_caption(subject, name, are_slopes), *omissions]))


def _is_intercept(subject: Subject, row: TableRow) -> bool:
    """Whether a row is a level of the outcome, and not a difference in it."""
    return row.plan is None or row.plan is subject.result.fit.design.intercepts_term


def _chosen_rows(subject: Subject, every: list[TableRow]) -> tuple[list[TableRow], list[str]]:
    """The rows to draw, and sentences on those left out.

    Intercepts, a curve's columns and a factor of very many levels appear only where there is nothing else.
    """
    rows = [row for row in every if not _is_intercept(subject, row)] or every
    omissions = []
    if (intercepts := subject.result.fit.design.intercepts_term) and len(rows) < len(every):
        omissions.append(f"The levels of {intercepts.label} stand for the intercept, and are left out.")

    def leave_out(quantities: list[Quantity], sentence: str) -> None:
        terms = {plan.term for quantity in quantities for plan in quantity.plans}
        kept = [row for row in rows if row.plan and row.plan.term not in terms]
        if 0 < len(kept) < len(rows):
            rows[:] = kept
            omissions.append(sentence.format(listed(subject.names.of(q.node).text for q in quantities)))

    used = {quantity.node for quantity in subject.drawn}
    leave_out([q for q in subject.quantities.values() if q.node not in used], "The model does not use {}.")
    curves = [q for q in subject.drawn if q.shape == "curve" and sum(len(plan.columns) for plan in q.plans) > 1]
    leave_out(curves, "The curve in {} has no single coefficient, and is left out.")
    if len(rows) > MOST_ROWS:
        large = [q for q in subject.drawn if any(len(plan.columns) > MOST_ROWS // 2 for plan in q.plans)]
        leave_out(large, "The many rows of {} are left out.")
    if len(rows) > MOST_ROWS:
        omissions.append(f"The first {MOST_ROWS} of {len(rows):,} rows are shown.")
    return rows[:MOST_ROWS], omissions


def _axis_title(subject: Subject, name: str, is_ratio: bool) -> str:
    fit, names = subject.result.fit, subject.names
    if is_ratio:
        return f"{name}, log scale"
    if fit.link is not IDENTITY:
        return name
    node = fit.design.formula.outcome
    named = names.of(node)
    outcome = named.with_unit(named.text) if named.label in variable_label(names, node) else variable_label(names, node)
    return f"Difference in {fit.vocabulary.subject.format(changes_in(fit, outcome))}{subject.outcome.key}"


def _caption(subject: Subject, name: str, are_slopes: bool) -> Iterator[str]:
    adjusted = ", each adjusted for the other predictors" if len(subject.quantities) > 1 else ""
    if subject.result.fit.has_errors:
        yield f"{name}s with their {subject.outcome.ci}s{adjusted}."
        line = "of no difference" if are_slopes else "at zero"
        yield f"Filled points have an interval that leaves out the dashed line {line}."
    else:
        yield f"{name}s, which in {subject.result.fit.vocabulary.model} have no intervals."
    if not subject.result.fit.has_given_terms:
        yield errors_sentence(subject.result)
    shown = {plan.label for quantity in subject.drawn for plan in quantity.plans}
    interacts = any(quantity.partners for quantity in subject.quantities.values())
    yield from reading_notes(interacts, entangled_rows(subject.result, subject.names, shown))


def _width_in_ems(texts: Sequence[str]) -> float:
    """That of the widest line. Roughly, and in the default font: the user's is set only after drawing."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%":
            return 1.0
        if character in " ijlftr.,:;()[]/-'":
            return 0.37
        return 0.74 if character.isupper() or character in "=×+<>" else 0.63

    return max(sum(map(width, line)) for text in texts for line in text.split("\n"))
