"""The report of a line between two methods: shorter than that of a regression, and with their agreement."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from linewise.core.document import Element, Heading, Paragraph
from linewise.documents.laboratory.agreement import compared_along
from linewise.documents.report import Report
from linewise.narrative.kinds.method_comparison import method_names
from linewise.plots.agreement import agreement_sheet

_KEPT = ("Estimates", "Step by step", "Methods", "Changes to try", "To reproduce this")


@dataclass(frozen=True)
class ComparisonReport(Report):
    """Tests against no relation, and the error of prediction, answer nothing that was asked here."""

    def _answer(self) -> Iterator[Element]:
        (new, old), (heading, *rest) = method_names(self.result), super()._answer()
        yield from (heading if self.title else Heading(f"Comparison of {new.text} with {old.text}", 1), *rest)

    def _sections(self) -> Iterator[tuple[Heading, Callable[[], Iterable[Element]]]]:
        for heading, make in super()._sections():
            if heading.text in _KEPT:
                yield replace(heading, level=2), make
            if heading.text == _KEPT[0] and self.result.fit.dataset is not None:
                yield Heading("Agreement"), self._agreement

    def _agreement(self) -> Iterator[Element]:
        compared = compared_along(self.result)
        if compared.found.percent:
            yield Paragraph("In units the differences change with the level, so they are given in percent.")
        yield from compared.agreement("page")
        yield self._gallery("differences", agreement_sheet(compared.found, compared.new, compared.old))
