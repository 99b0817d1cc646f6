"""Two methods compared, as one short document."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document, Element, Grid, Heading, Paragraph
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.numbers import UNDEFINED, level_percent
from linewise.documents.sections.printout import Figures, cautioned, coefficient_table, notes
from linewise.formula.syntax import Name, columns_in
from linewise.inference.laboratory.agreement import Agreed, agreed
from linewise.inference.result import Result
from linewise.narrative.kinds.method_comparison import (
    AGAINST_ZERO,
    comparison_answer,
    comparison_caveats,
    is_comparison,
    linearity_sentence,
    method_names,
)
from linewise.narrative.laboratory.agreement import (
    agreement_cautions,
    agreement_figures,
    agreement_note,
    agreement_sentences,
    difference_unit,
)
from linewise.narrative.phrases.grammar import spaced
from linewise.narrative.phrases.names import Named
from linewise.narrative.printout import errors_phrase
from linewise.passes.dataset import Dataset


@dataclass(frozen=True)
class TwoMethodsCompared:
    """The pairs, how they agree, and any ``line`` through them, which is read ``at`` some levels."""

    dataset: Dataset
    found: Agreed
    new: Named
    old: Named
    notices: tuple[Notice, ...] = ()
    line: Result | None = None
    at: Sequence[float] | None = None

    @lazy
    def cautions(self) -> tuple[Notice, ...]:
        """Where one bias and one pair of limits do not describe the differences."""
        other = None
        if self.found.trend.is_clear or self.found.spread.is_clear:
            with suppress(DataError):
                other = agreed(self.dataset, not self.found.percent)
        return tuple(agreement_cautions(self.found, other))

    def document(self, dialect: Dialect, figures: Figures) -> Document:
        """The line, the agreement, and the notes."""
        parts: list[Element] = [Heading(f"Comparison of {self.new.text} with {self.old.text}", 1)]
        if self.line is not None:
            parts += [Heading(self.line.fit.vocabulary.title), *self._line(self.line, dialect), *figures("line")]
        parts += [Heading("Agreement"), *self.agreement(dialect), *figures("differences")]
        return (*parts, *notes(self.notices, dialect))

    def agreement(self, dialect: Dialect) -> Iterator[Element]:
        """The sentences, any cautions, and the table."""
        found = self.found
        yield Paragraph(" ".join(agreement_sentences(found, self.new, self.old)))
        yield from cautioned(self.cautions, dialect)
        rows = tuple(
            (name, value, f"{low} to {high}" if found.sd else UNDEFINED)
            for name, (value, low, high) in zip(
                ("Bias", "Lower limit", "Upper limit"), agreement_figures(found), strict=True
            )
        )
        yield Grid(
            ("Statistic", "Estimate", f"{level_percent(found.level)} CI"),
            rows,
            caption=f"Differences, {difference_unit(found, self.new, self.old).title}",
            note=agreement_note(found, self.dataset.spec.cluster),
        )

    def _line(self, line: Result, dialect: Dialect) -> Iterator[Element]:
        if is_comparison(line):
            yield from comparison_answer(line, self.at)
        else:
            yield Paragraph("The slope is far from 1, or the units differ. Are both columns on the same scale?")
        yield from cautioned(line.covariance.notices, dialect)
        yield coefficient_table(line)
        errors = f"Standard errors are {errors_phrase(line)}. {AGAINST_ZERO}"
        yield Paragraph(spaced(linearity_sentence(line), errors, *comparison_caveats(line)))


def compared_along(line: Result) -> TwoMethodsCompared:
    """The two columns of a fitted line. Their differences are in units, unless the limits hold only in percent."""
    design = line.fit.design
    outcome, predictor = map(Name, columns_in(design.formula.outcome, *design.formula.variables))
    formula = replace(design.formula, outcome=outcome, terms=((predictor,),))
    dataset = line.fit.data("Agreement").with_design(replace(design, formula=formula, rounding=None))
    compared = TwoMethodsCompared(dataset, agreed(dataset), *method_names(line), line.fit.notices, line)
    in_percent = any(caution.ways for caution in compared.cautions)
    return replace(compared, found=agreed(dataset, percent=True)) if in_percent else compared
