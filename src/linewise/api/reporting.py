"""A model in sentences, figures and documents."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linewise.api.base import ModelBase
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.errors import OptionError
from linewise.core.lazy import lazy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linewise.api.checking import Checks
    from linewise.api.explanation import Explanation
    from linewise.documents.writers.formats import Builder, Download
    from linewise.plots.subject import Subject

Steps = Mapping[str, float] | None


class ReportMethods(ModelBase):
    """A loaded model gives all that needs no rows: the sentences, the table and the coefficients' figure."""

    @abstractmethod
    def check(self) -> "Checks":
        """The model's findings, which sentences, figures and reports all show."""

    def explain(self, *, per: Steps = None, teach: bool = False) -> "Explanation":
        """What the model says, in sentences, after any problem that the checks found.

        Parameters
        ----------
        per
            The step that a predictor's slope is given for, such as ``{"bmi": 5}``; by default a round one.
        teach
            Add the textbook's working: both models, the formulas with these numbers, each test in four steps.

        Examples
        --------
        >>> diabetes.explain(per={"bmi": 5})
        For each 5 units more bmi, progression is on average 51.2 higher (95% CI 44.5 to 57.8, p < 0.001).
        ...
        """
        from linewise.api.explanation import Explanation
        from linewise.narrative.explanation import explain

        result = self._result
        explained = explain(result, self.check().findings if result.fit.dataset else None, per)
        if not teach:
            return Explanation(explained, ())
        from linewise.documents.sections.printout import equation
        from linewise.narrative.teaching import lesson

        return Explanation(explained, lesson(result, equation(result)))

    def plot(
        self,
        kind: str = "fit",
        *,
        lowess: bool = False,
        predictors: str | Sequence[str] | None = None,
        per: Steps = None,
        ax: Any = None,
        size: tuple[float, float] | None = None,
        font: str | None = None,
        font_size: float | None = None,
    ) -> "Figure":
        """A matplotlib Figure, whose ``get_label()`` describes it in words. pyplot is not used.

        Parameters
        ----------
        kind
            ``fit``, ``diagnostics``, ``residuals``, ``coefficients`` or ``null``.
        lowess, predictors
            For ``fit``: add a smooth curve; draw only these predictors.
        per
            For ``coefficients``: the predictors' steps, as in :meth:`explain`.
        ax
            Axes to draw on, one for each panel.
        size, font, font_size
            The width and height in inches, the font's family, and its size in points.

        Examples
        --------
        >>> diabetes.plot("fit", lowess=True, size=(3.5, 2.6), font_size=7).savefig("fit.pdf")
        """
        from linewise.plots.kinds import sheet_of
        from linewise.plots.panels import compose

        return compose(sheet_of(self._subject, kind, lowess, predictors, per), ax, size, font, font_size)

    def table(self, format: str = "text", *, per: Steps = None, unadjusted: bool = True) -> str:
        """The table for a paper, as ``text``, ``markdown``, ``html`` or ``latex``.

        With several predictors, each one's ``unadjusted`` estimate stands beside the adjusted one.

        Examples
        --------
        >>> print(diabetes.table("markdown").splitlines()[5])
        | bmi | 10.23 (8.91 to 11.56) | < 0.001 |
        """
        from linewise.documents.writers.formats import as_text

        return as_text(self._table(per, unadjusted), format)

    def write_table(self, path: str | os.PathLike[str], *, per: Steps = None, unadjusted: bool = True) -> None:
        """Write :meth:`table` alone as ``.html``, ``.docx``, ``.md`` or ``.tex``.

        Examples
        --------
        >>> diabetes.write_table("table.docx")
        """
        from linewise.documents.writers.formats import write

        write(lambda _: self._table(per, unadjusted), path, input_paths(self))

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        teach: bool = False,
        per: Steps = None,
        title: str | None = None,
        data_name: str | None = None,
        dialect: Dialect = "python",
    ) -> list[Path]:
        """Write the whole analysis as ``.html``, ``.docx``, ``.md`` or ``.tex``, and give the files written.

        Markdown and LaTeX keep their figures in a folder beside the report.

        Parameters
        ----------
        teach, per
            As in :meth:`explain`.
        title, data_name
            The report's title, and what to call the data file in place of its path.
        dialect
            Whether advice is spelled for ``python`` or for the ``shell``.

        Examples
        --------
        >>> [path.name for path in diabetes.report("report.html")]
        ['report.html']
        """
        from linewise.documents.writers.formats import path_format, write

        return write(self._builder(path_format(path), teach, per, title, data_name, dialect), path, input_paths(self))

    def report_file(
        self,
        format: str = "html",
        *,
        teach: bool = False,
        per: Steps = None,
        title: str | None = None,
        data_name: str | None = None,
        dialect: Dialect = "python",
    ) -> "Download":
        """:meth:`report` in memory, as ``name``, ``media_type`` and ``content``. Markdown and LaTeX come zipped.

        Examples
        --------
        >>> diabetes.report_file("html").content[:15]
        b'<!DOCTYPE html>'
        """
        from linewise.documents.writers.formats import download, named_format

        return download(self._builder(named_format(format), teach, per, title, data_name, dialect), format)

    @lazy
    def _subject(self) -> "Subject":
        from linewise.plots.subject import Subject

        return Subject(self._result, lambda: self.check().findings)

    def _table(self, per: Steps, unadjusted: bool) -> Document:
        from linewise.documents.sections.publication import publication_grid

        return (publication_grid(self._result, per, unadjusted),)

    def _builder(
        self, ending: str, teach: bool, per: Steps, title: str | None, data_name: str | None, dialect: Dialect
    ) -> "Builder":
        from linewise.describe.rows import held_in_memory
        from linewise.documents.report import Report

        for name, value in (("title", title), ("data_name", data_name)):
            if not isinstance(value, str | None):
                raise OptionError(f"{name} must be text; got {value!r}.")

        def build(images: str) -> Document:
            subject = replace(self._subject, result=held_in_memory(self._result))
            return Report(subject, ending, images, teach, per, title, data_name, dialect).document()

        return build


def input_paths(model: ReportMethods) -> tuple[Path, ...]:
    """The files that a model was fitted to, which no output may replace."""
    dataset = model._result.fit.dataset
    return dataset.source.paths if dataset else ()
