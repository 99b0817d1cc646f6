"""What ``model.imputation`` gives."""

from typing import Any, Generic

from linewise.api.display import Displayed
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.options import whole_number
from linewise.core.tables import Flavour, FrameT, records
from linewise.documents.kinds.imputation import imputation_document
from linewise.inference.imputation.result import completed_table, imputation_table, require_pooled
from linewise.inference.result import Result


class Imputation(Displayed, Generic[FrameT]):
    """A model's imputations.

    ``missing`` counts the imputed values by column, and ``complete_rows`` the rows with none. ``auxiliaries`` are the
    columns outside the model that helped.
    """

    def __init__(self, result: Result, flavour: Flavour[FrameT]) -> None:
        imputed = require_pooled(result).imputed
        self._result, self._flavour = result, flavour
        self.missing, self.complete_rows = dict(imputed.missing), imputed.complete_rows
        self.auxiliaries = list(imputed.auxiliaries)

    @property
    def table(self) -> FrameT:
        """``term, estimate, std_error, ci_low, ci_high, df, missing_information, monte_carlo_error``.

        Then the complete rows' ``complete_estimate``, and its ``_std_error, _ci_low, _ci_high, _p_value``.
        """
        return self._flavour.frame(imputation_table(self._result))

    def completed(self, number: int = 1) -> FrameT:
        """``row`` and the model's columns in one of the completed tables, counted from 1."""
        fit = self._result.fit
        table = completed_table(fit, whole_number("number", number, 1, fit.spec.impute or 1) - 1)
        return self._flavour.frame(table)

    def to_dict(self) -> dict[str, Any]:
        """The counts and the table as plain values."""
        counts = {name: getattr(self, name) for name in ("missing", "complete_rows", "auxiliaries")}
        return {**counts, "table": records(imputation_table(self._result))}

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return imputation_document(self._result)
