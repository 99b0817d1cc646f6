"""What ``model.first_stage`` gives."""

from typing import Any, Generic

from linewise.api.display import Displayed
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.tables import Flavour, FrameT, plain, records
from linewise.documents.kinds.instruments import first_stage_document
from linewise.inference.instruments.evidence import first_stage_tables, require_first_stage
from linewise.inference.result import Result


class FirstStage(Displayed, Generic[FrameT]):
    """The first stage of an instrumented model, and the tests of its instruments, all under the model's own errors.

    ``f`` is the first-stage F, and of several the least. ``anderson_rubin`` lists the ``(low, high)`` stretches of
    that confidence set, whose ends may be infinite. It is empty where no value fits, and None where there is no such
    set, as for several instrumented columns.
    """

    def __init__(self, result: Result, flavour: Flavour[FrameT]) -> None:
        first = require_first_stage(result)
        self._result, self._flavour = result, flavour
        self._tables = first_stage_tables(first, result.fit)
        self.f: float | None = min(filter(None, plain(self._tables["strength"]["f"])), default=None)
        self.anderson_rubin = None if first.interval is None else list(first.interval)

    @property
    def coefficients(self) -> FrameT:
        """``instrumented, term, estimate, std_error, statistic, p_value, ci_low, ci_high``, instruments last."""
        return self._flavour.frame(self._tables["coefficients"])

    @property
    def strength(self) -> FrameT:
        """``instrumented, f, df, df_denominator, p_value, partial_r_squared, effective_f``."""
        return self._flavour.frame(self._tables["strength"])

    @property
    def tests(self) -> FrameT:
        """``test, statistic, df, df_denominator, p_value`` for ``overidentification, endogeneity, anderson_rubin``."""
        return self._flavour.frame(self._tables["tests"])

    def to_dict(self) -> dict[str, Any]:
        """The tables as plain values. An unbounded end of the confidence set is None."""
        return {
            **{name: records(table) for name, table in self._tables.items()},
            "anderson_rubin": plain(self.anderson_rubin),
        }

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return first_stage_document(self._result)
