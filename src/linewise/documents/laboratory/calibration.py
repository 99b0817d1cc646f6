"""A standard curve, or several, as one short document."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from linewise.core.advice import Dialect
from linewise.core.document import Code, Document, Element, Grid, Heading, Paragraph
from linewise.core.numbers import UNDEFINED, fixed, level_percent, number, short, to_precision
from linewise.core.tables import Table, records
from linewise.documents.sections.printout import Figures, cautioned, coefficient_table, notes
from linewise.formula.syntax import Name, columns_in
from linewise.inference.laboratory.parallel import Parallelism
from linewise.inference.laboratory.standard_curve import StandardCurve
from linewise.inference.result import Result
from linewise.narrative.laboratory.standard_curve import (
    FLAGS,
    curve_cautions,
    is_doubted,
    known_values,
    limits_sentences,
    parallel_sentences,
    recovery_sentence,
    shape_sentence,
)
from linewise.narrative.phrases.equation import equation
from linewise.narrative.phrases.names import Named, Names

_MOST_LEVELS = 40


@dataclass(frozen=True)
class Calibrated:
    """The ``curves`` by their groups, or one under the key "", and the ``unknowns`` that were read from each."""

    result: Result
    curves: Mapping[str, StandardCurve]
    unknowns: Mapping[str, Table]
    parallel: Parallelism | None

    def document(self, dialect: Dialect, figures: Figures) -> Document:
        """For each curve: what it can measure, the unknowns, and then the evidence."""
        known = known_values(next(iter(self.curves.values())))
        title = "Standard curve" if self.parallel is None else "Standard curves"
        parts: list[Element] = [Heading(f"{title} of {self._signal.text} on {known.text}", 1)]
        if self.parallel is not None:
            parts += [Paragraph(" ".join(parallel_sentences(self.parallel))), *figures("curve")]
        for group, curve in self.curves.items():
            parts += [Heading(f"{self.parallel.by} = {group}")] if self.parallel else []
            parts += self._answer(curve, self.unknowns[group], dialect)
            if self.parallel is None:
                parts += [Heading("The curve"), *figures("curve"), *self._fit(curve), Heading("The standards")]
                parts += [*figures("recovery"), _levels_grid(curve), *_weightings_grid(curve)]
            else:
                parts += [Code(equation(curve.result)), _levels_grid(curve)]
        return (*parts, *notes((self.parallel.joint if self.parallel else self.result).notices, dialect))

    @property
    def _signal(self) -> Named:
        return Names(self.result.fit).of(Name(columns_in(self.result.fit.design.formula.outcome)[0]))

    def _answer(self, curve: StandardCurve, unknowns: Table, dialect: Dialect) -> Iterator[Element]:
        yield Paragraph(f"{recovery_sentence(curve)} {shape_sentence(curve)}".rstrip())
        yield from cautioned(list(curve_cautions(curve)), dialect)
        yield Paragraph(" ".join(limits_sentences(curve)))
        if rows := records(unknowns):
            header = (self._signal.title, known_values(curve).title, f"{level_percent(curve.result.fit.spec.level)} CI")
            note = " ".join(f"{flag.capitalize()}: {text}." for flag, text in FLAGS.items() if flag in unknowns["flag"])
            note = "" if is_doubted(curve) else note
            yield Grid((*header, "Flag"), tuple(map(_unknown, rows)), "rrrl", "The readings, converted", note)

    def _fit(self, curve: StandardCurve) -> Iterator[Element]:
        fit = curve.result.fit
        weights = f", with weights of {fit.spec.weights}" if fit.spec.weights else ""
        yield Paragraph(f"Fitted by {fit.vocabulary.fitted_by}{weights}:")
        yield Code(equation(curve.result))
        yield replace(coefficient_table(curve.result), caption="The coefficients")


def _unknown(row: Mapping[str, float | None]) -> tuple[str, ...]:
    low, high = row["ci_low"], row["ci_high"]
    error = None if low is None or high is None else (high - low) / 4
    limits = UNDEFINED if low is high else " to ".join(to_precision(value, error, 2) for value in (low, high))
    return short(row["y"], 10), to_precision(row["x"], error, 2), limits, str(row["flag"] or UNDEFINED)


def _levels_grid(curve: StandardCurve) -> Grid:
    levels = records(curve.levels)
    rows = tuple(
        (short(r["x"], 6), f"{r['n']:,}", number(r["back_calculated"]), fixed(r["recovery"], 1), fixed(r["cv"], 1))
        for r in levels[:_MOST_LEVELS]
    )
    note = f"The first {_MOST_LEVELS} of {len(levels):,} levels are shown." if len(levels) > _MOST_LEVELS else ""
    header = (known_values(curve).title, "n", "Read back", "Recovery (%)", "CV (%)")
    width = len(header) if any(row["cv"] is not None for row in levels) else len(header) - 1
    caption = "The standards, read back from the curve"
    return Grid(header[:width], tuple(row[:width] for row in rows), "r" * width, caption, note)


def _weightings_grid(curve: StandardCurve) -> Iterator[Grid]:
    if not curve.weightings:
        return
    rows = tuple(
        (
            (w.weights or "none") + (" (chosen)" if w is curve.own_weighting else ""),
            *(fixed(error if math.isfinite(error) else None, 1) for error in (w.mean_error, w.worst_error)),
            f"{w.passing:,} of {len(curve.errors):,}",
            fixed(w.log_likelihood, 1),
        )
        for w in curve.weightings
    )
    note = "Errors are those of the standards as read back. A higher log-likelihood suits their scatter better."
    if not all(math.isfinite(w.worst_error) for w in curve.weightings):
        note += " A fit that cannot read back every standard has no mean or worst error."
    if len(curve.errors) < len(curve.standards["x"]):
        note += " Blanks have no such weight, so all three fits leave them out."
    header = ("Weights", "Mean error (%)", "Worst error (%)", "In tolerance", "Log-likelihood")
    yield Grid(header, rows, caption="The weightings, compared by recovery", note=note)
