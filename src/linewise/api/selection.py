"""``select``: choose among a formula's terms."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from linewise.api.display import Displayed
from linewise.api.fitting import fit
from linewise.api.keywords import FitKeywords, PandasLike
from linewise.api.model import Model, result_of
from linewise.api.public_call import public
from linewise.core.advice import Dialect
from linewise.core.document import Document, Heading
from linewise.core.errors import OptionError
from linewise.core.lazy import lazy
from linewise.core.options import choice, whole_number
from linewise.core.spec import FIT_OPTIONS, Criterion
from linewise.core.tables import FrameT, Table, records
from linewise.documents.kinds.selection import search_document
from linewise.inference.resampling.stability import MOST_RESAMPLES, Stability, stability

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Selection(Displayed, Generic[FrameT]):
    """The chosen ``model``, and a row for each of the candidate ``terms``.

    ``exhaustive`` says that no other subset has a lower criterion; otherwise the search was stepwise.
    """

    def __init__(self, model: Model[FrameT], resamples: int | None) -> None:
        self.model, self._result, self._resamples = model, result_of(model), resamples
        search = self._result.fit.search
        assert search is not None
        self.criterion, self.exhaustive = search.spec.select, search.proven

    @property
    def terms(self) -> FrameT:
        """``term, chosen, share, change``. The resamples are drawn on first use.

        ``share`` is how often they chose the term. ``change`` is the rise in the criterion if a chosen term is dropped,
        or another is added.
        """
        return self.model._flavour.frame(self._table)

    def document(self, dialect: Dialect = "python") -> Document:
        """The candidates, and then the chosen model."""
        heading = Heading(f"Selection by {str(self.criterion).upper()}", 3)
        return heading, *search_document(self._result, self._stability), *self.model.document(dialect)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The search and the chosen model as plain values."""
        search = {"criterion": self.criterion, "exhaustive": self.exhaustive, "resamples": self._stability.resamples}
        return {"formula": self.model.formula, **search, "terms": records(self._table), **self.model.to_dict(dialect)}

    @lazy
    def _stability(self) -> Stability:
        return stability(self._result.fit, self._resamples)

    @property
    def _table(self) -> Table:
        found = self._stability
        return {"term": found.terms, "chosen": found.chosen, "share": found.shares, "change": found.changes}


@overload
def select(
    formula: str,
    data: PandasLike | Mapping[str, PandasLike],
    criterion: Criterion | None = None,
    *,
    resamples: int | None = None,
    **options: Unpack[FitKeywords],
) -> "Selection[pd.DataFrame]": ...
@overload
def select(
    formula: str,
    data: object,
    criterion: Criterion | None = None,
    *,
    resamples: int | None = None,
    **options: Unpack[FitKeywords],
) -> "Selection[pl.DataFrame]": ...
@public
def select(
    formula: str,
    data: Any,
    criterion: Criterion | None = None,
    *,
    resamples: int | None = None,
    **options: Unpack[FitKeywords],
) -> Selection[Any]:
    """Choose among the formula's terms: the best subset where that is quick to find, and otherwise stepwise.

    Every model is fitted to the rows that have all the terms. A factor goes whole, and an interaction keeps its parts.
    The chosen model's p-values are too hopeful, and it says so. Its ``validate`` repeats the search in each fold.

    Parameters
    ----------
    criterion
        ``bic``, the default, or ``aic``, which keeps more terms.
    resamples
        How often to repeat the search on part of the rows, as ``seed`` draws them; 100 unless the data are large.
    options
        Keywords of :func:`fit`.

    Examples
    --------
    >>> lw.select("progression ~ age + bmi + bp + s5 + s6", lw.example("diabetes")).model.formula
    'progression ~ bmi + bp + s5'
    """
    named = [name for name in (criterion, options.get("select")) if name is not None] or ["bic"]
    criteria = {choice("criterion", name, FIT_OPTIONS["select"].choices) for name in named}
    if len(criteria) > 1:
        raise OptionError("criterion and select name different criteria. Give one of them.")
    if resamples is not None:
        whole_number("resamples", resamples, 0, MOST_RESAMPLES)
    keywords: dict[str, Any] = {**options, "select": criteria.pop()}
    return Selection(fit(formula, data, **keywords), resamples)
