"""The report of a lasso or ridge."""

from linewise.documents.amendment import Amendment, Part
from linewise.plots.kinds.shrinkage import path_sheet


class ShrinkageReport(Amendment):
    """The path of the coefficients is the answer's figure."""

    def figure(self) -> Part:
        return "path", path_sheet(self.subject)
