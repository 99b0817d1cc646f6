"""``fit_by``: a model per group."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from linewise.api.display import Displayed
from linewise.api.keywords import FitKeywords, PandasLike
from linewise.api.public_call import public
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document
from linewise.core.errors import OptionError
from linewise.core.spec import make_spec
from linewise.core.tables import Flavour, FrameT, records
from linewise.documents.sections.grouped import grouped_document
from linewise.estimators.pipeline import factor_offered
from linewise.inference.grouped import Grouped, fit_groups

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class GroupedModels(Displayed, Generic[FrameT]):
    """The fits of :func:`fit_by`, as tables with the group columns first."""

    def __init__(self, grouped: Grouped) -> None:
        self._grouped = grouped
        self._flavour: Flavour[FrameT] = grouped.dataset.source.flavour

    @property
    def coefficients(self) -> FrameT:
        """A row per group and term. ``p_holm`` and ``p_bh`` adjust each term's p-values across the groups."""
        return self._flavour.frame(self._grouped.coefficients)

    @property
    def stats(self) -> FrameT:
        """A row per group. ``reason`` says why a group has no fit, and ``notes`` what its fit noticed."""
        return self._flavour.frame(self._grouped.stats)

    @property
    def notices(self) -> list[Notice]:
        """What was dropped or assumed, over all groups."""
        return list(self._grouped.notices)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The tables and notices as plain values."""
        return {
            "coefficients": records(self._grouped.coefficients),
            "stats": records(self._grouped.stats),
            "notices": [notice.spell(dialect) for notice in self.notices],
        }

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return grouped_document(self._grouped, dialect)


@overload
def fit_by(
    formula: str, data: PandasLike | Mapping[str, PandasLike], by: str | Sequence[str], **options: Unpack[FitKeywords]
) -> "GroupedModels[pd.DataFrame]": ...
@overload
def fit_by(
    formula: str, data: object, by: str | Sequence[str], **options: Unpack[FitKeywords]
) -> "GroupedModels[pl.DataFrame]": ...
@public
def fit_by(formula: str, data: Any, by: str | Sequence[str], **options: Unpack[FitKeywords]) -> GroupedModels:
    """Fit the model to each group of rows. ``options`` are the keywords of :func:`fit`.

    A group that cannot be fitted gets nulls and a reason, and the others go on.

    >>> lw.fit_by("progression ~ bmi", lw.example("diabetes"), by="sex").stats.select("sex", "n").rows()
    [(1, 235), (2, 207)]
    """
    names = list(by) if isinstance(by, list | tuple) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        raise OptionError(f"by must be the name of a column, or a list of names; got {type(by).__name__}.")
    spec = make_spec(formula, options)
    with factor_offered(spec):
        return GroupedModels(fit_groups(spec, data, [str(name) for name in names]))
