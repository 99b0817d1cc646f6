"""The report of a mixed model."""

from collections.abc import Iterator

from linewise.describe.kinds.mixed import varying_quantities
from linewise.documents.amendment import Amendment, Part, Section
from linewise.inference.mixed.variances import require_random
from linewise.plots.kinds.mixed import effects_sheet, lines_sheet


class MixedReport(Amendment):
    """The groups' lines and effects follow the estimates, where the groups differ at all."""

    def sections(self) -> dict[str, Section]:
        return {"estimates": Section("The groups", self._figures)}

    def _figures(self) -> Iterator[Part]:
        fit = self.result.fit
        if fit.dataset is None or not any(require_random(fit).group_variances):
            return
        if varying_quantities(self.subject.conditioner):
            yield "groups", lines_sheet(self.subject)
        # A report is passed on, and its groups may be patients, so they stand by rank and not by name.
        yield "group_effects", effects_sheet(self.subject, named=False)
