"""What the results of ``agreement`` and ``calibrate`` share."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from linewise.api import deferred
from linewise.api.display import Displayed
from linewise.api.keywords import FigureKeywords, ReportFormat
from linewise.core.advice import Dialect
from linewise.core.document import Document, Paragraph
from linewise.core.options import choice
from linewise.core.version import VERSION
from linewise.data.input_files import InputFiles
from linewise.documents.sections.printout import Figures
from linewise.documents.writers.formats import Download, download, write
from linewise.inference.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linewise.plots.panels import Sheet


class ShortDocument(Displayed):
    """A result that prints itself, draws its figures, and is written as a report."""

    def __init__(self, given: Any) -> None:
        self._inputs = InputFiles(given)

    @abstractmethod
    def illustrated(self, dialect: Dialect, figures: Figures) -> Document:
        """The document, with what ``figures`` gives for the name of each figure in its place."""

    @abstractmethod
    def sheets(self) -> Mapping[str, Callable[[], "Sheet"]]:
        """What makes each figure, by its name. The first is the usual one."""

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return self.illustrated(dialect, lambda _: ())

    def plot(self, kind: str | None = None, **look: Unpack[FigureKeywords]) -> "Figure":
        """A matplotlib Figure: ``differences`` or ``line`` for two methods, ``curve`` or ``recovery`` for standards."""
        sheets = self.sheets()
        return deferred.compose(sheets[choice("kind", kind or next(iter(sheets)), sheets)](), **look)

    def report(self, path: str | os.PathLike[str], *, dialect: Dialect = "python") -> list[Path]:
        """Write the document with its figures as ``.html``, ``.docx``, ``.md`` or ``.tex``, and give the files."""
        return write(lambda images: self._report(images, dialect), path, self._inputs)

    def report_file(self, format: ReportFormat = "html", *, dialect: Dialect = "python") -> Download:
        """:meth:`report` in memory."""
        return download(lambda images: self._report(images, dialect), format)

    def _report(self, images: str, dialect: Dialect) -> Document:
        sheets = self.sheets()
        drawn = self.illustrated(dialect, lambda name: (deferred.gallery(name, sheets[name](), images),))
        return (*deferred.numbered(drawn), Paragraph(f"Made with linewise {VERSION}."))


def line_sheet(result: Result) -> "Sheet":
    """The figure of a fit along its one predictor."""
    return deferred.fit_sheet(deferred.Subject(result, tuple), predictors=result.fit.design.predictors[0])
