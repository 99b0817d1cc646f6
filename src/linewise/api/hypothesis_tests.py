"""What ``model.test()``, ``model.lack_of_fit()`` and ``model.bootstrap()`` give."""

import warnings
from typing import Any, Generic

from linewise.api.display import Displayed
from linewise.core.advice import Dialect
from linewise.core.document import Document, Paragraph
from linewise.core.tables import Flavour, FrameT, Table, plain, records
from linewise.documents.sections.results import constraints_document, lack_of_fit_sentence
from linewise.documents.writers.html import to_html
from linewise.estimators.fit import Fit
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.constraints import constraint_tests
from linewise.inference.laboratory.lack_of_fit import NoLackOfFitTest, lack_of_fit
from linewise.inference.resampling.bootstrap import bootstrap
from linewise.inference.result import Result
from linewise.narrative.printout import bootstrap_caveat


class LackOfFit(JointTest):
    """The lack-of-fit test as ``f, df, df_residual, p_value``, which a notebook shows as a sentence."""

    def _repr_html_(self) -> str:
        return to_html((Paragraph(lack_of_fit_sentence(self)),))


def bootstrap_with_caveat(fit: Fit, resamples: int, seed: int | None) -> Table:
    """The table, with a warning to the caller of the model's method where the terms were selected."""
    table = bootstrap(fit, resamples, seed)
    if caveat := bootstrap_caveat(fit):
        warnings.warn(caveat, stacklevel=4)
    return table


def lack_of_fit_or_warning(result: Result) -> LackOfFit | None:
    """The test; where there is none, a warning to the caller of the model's method says why."""
    try:
        return LackOfFit(*lack_of_fit(result))
    except NoLackOfFitTest as absent:
        warnings.warn(absent.message, stacklevel=4)
        return None


class ConstraintTest(Displayed, Generic[FrameT]):
    """The joint test as ``f, df, df_residual, p_value``, and a row per constraint as ``table``.

    For one constraint, ``estimate, std_error, statistic, ci_low, ci_high`` describe its left side.
    For several they are None, and ``statistic`` is F.
    """

    def __init__(self, result: Result, constraints: str, flavour: Flavour[FrameT]) -> None:
        tests = constraint_tests(result, constraints)
        self._result, self._tests, self._flavour = result, tests, flavour
        self.f, self.df, self.df_residual, self.p_value = plain(tests.joint)
        rows = records(tests.table)
        only = rows[0] if len(rows) == 1 else {"statistic": self.f}
        self.estimate, self.std_error = only.get("estimate"), only.get("std_error")
        self.ci_low, self.ci_high = only.get("ci_low"), only.get("ci_high")
        self.statistic = only.get("statistic")

    @property
    def table(self) -> FrameT:
        """``constraint, null_value, estimate, std_error, statistic, p_value, ci_low, ci_high``."""
        return self._flavour.frame(self._tests.table)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The result as plain values."""
        return {"constraints": records(self._tests.table), **plain(self._tests.joint._asdict())}

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return constraints_document(self._result, self._tests)
