"""The report of a line with error in both variables."""

from collections.abc import Iterator

from linewise.core.document import Paragraph
from linewise.documents.amendment import Amendment, Part, Section
from linewise.documents.laboratory.agreement import compared_along
from linewise.narrative.kinds.method_comparison import is_comparison, method_names
from linewise.plots.laboratory.agreement import agreement_sheet


class MethodComparisonReport(Amendment):
    """Where the two share a scale, it is about how they agree."""

    def title(self) -> str:
        new, old = method_names(self.result)
        return f"Comparison of {new.text} with {old.text}" if is_comparison(self.result) else ""

    def sections(self) -> dict[str, Section]:
        has_pairs = is_comparison(self.result) and self.result.fit.dataset is not None
        return {"estimates": Section("Agreement", self._agreement)} if has_pairs else {}

    def lacks(self) -> tuple[str, ...]:
        # Tests against no relation, and the error of prediction, answer nothing that was asked here.
        return ("validation", "coefficients", "terms", "classical", "sensitivity") if is_comparison(self.result) else ()

    def _agreement(self) -> Iterator[Part]:
        compared = compared_along(self.result)
        if compared.found.percent:
            yield Paragraph("In units the differences change with the level, so they are given in percent.")
        yield from compared.agreement("page")
        yield "differences", agreement_sheet(compared.found, compared.new, compared.old)
