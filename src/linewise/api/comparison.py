"""``compare``: models side by side."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, Unpack

from linewise.api.display import Displayed
from linewise.api.keywords import SideBySideKeywords, TableFormat
from linewise.api.model import Model, result_of
from linewise.api.public_call import public
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document
from linewise.core.tables import FrameT, records
from linewise.data.input_files import InputFiles
from linewise.documents.sections.publication.side_by_side import comparison_grid, estimates_grid
from linewise.documents.sections.publication.style import table_style
from linewise.documents.sections.results import comparison_document
from linewise.documents.table_text import TableText, table_text
from linewise.documents.writers.formats import write
from linewise.inference.hypotheses import comparison


class Comparison(Displayed, Generic[FrameT]):
    """Models on the rows that all of them share."""

    def __init__(self, models: Sequence[Model[FrameT]]) -> None:
        results = [result_of(model) for model in models]
        self._compared = comparison.compare(results)
        self._given = [result.given for result in results]
        self._flavour = models[0]._flavour

    @property
    def stats(self) -> FrameT:
        """A row per model: its fit, AIC, BIC and ``loo_rmse``, and its tests against the model before it."""
        return self._flavour.frame(self._compared.table)

    @property
    def models(self) -> list[Model[FrameT]]:
        """The models as they were compared: refitted, if their rows differed."""
        pairs = zip(self._compared.results, self._given, strict=True)
        return [Model(replace(result, given=given), self._flavour) for result, given in pairs]

    @property
    def notices(self) -> list[Notice]:
        """What was done to make the models comparable."""
        return list(self._compared.notices)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The result as plain values."""
        return {"models": records(self._compared.table), "notices": [notice.spell(dialect) for notice in self.notices]}

    def table(self, format: TableFormat = "text", **options: Unpack[SideBySideKeywords]) -> TableText:
        """What :func:`table` gives for the models as they were compared, with their AIC.

        Examples
        --------
        >>> larger = diabetes.refit(formula="progression ~ bmi + bp")
        >>> print(lw.compare(diabetes, larger).table("markdown").splitlines()[5])
        | bmi | 10.23 (8.91 to 11.56) | 8.52 (7.13 to 9.90) |
        """
        return table_text(comparison_grid(self._compared, table_style(**options)), format)

    def write_table(self, path: str | os.PathLike[str], **options: Unpack[SideBySideKeywords]) -> None:
        """Write :meth:`table` as ``.html``, ``.docx``, ``.md`` or ``.tex``.

        Examples
        --------
        >>> lw.compare(diabetes, diabetes.refit(formula="progression ~ bmi + bp")).write_table("models.docx")
        """
        style = table_style(**options)
        write(lambda _: (comparison_grid(self._compared, style),), path, InputFiles(*self._given))

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout: the estimates side by side, then the models' fits and tests."""
        return (estimates_grid(self._compared), *comparison_document(self._compared, dialect))


@public
def compare(*models: Model[FrameT]) -> Comparison[FrameT]:
    """Put models side by side, with F and likelihood-ratio tests where one is a smaller case of its neighbour.

    >>> larger = diabetes.refit(formula="progression ~ bmi + bp")
    >>> lw.compare(diabetes, larger).stats["f"].round(1).to_list()
    [None, 37.8]
    """
    return Comparison(models)
