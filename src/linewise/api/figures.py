"""A model's figures and its report: all that needs matplotlib, which is slow to import."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from linewise.api.keywords import FigureKeywords
from linewise.core.document import Document
from linewise.data.input_files import InputFiles
from linewise.describe.figures.shown_rows import held_in_memory
from linewise.documents.report import Report, ReportOptions
from linewise.documents.writers.formats import Download, download, named_format, path_format, write
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.plots.catalogue import sheet_of
from linewise.plots.panels import compose, write_figure
from linewise.plots.subject import Subject


class ModelFigures:
    """What the figures of one model share is computed once. ``findings`` runs the checks."""

    def __init__(self, result: Result, findings: Callable[[], Sequence[Finding]]) -> None:
        self._subject = Subject(result, findings)

    def draw(self, kind: str, options: Mapping[str, Any]) -> Figure:
        """One kind of figure; see ``Model.plot``."""
        look = {name: value for name, value in options.items() if name in FigureKeywords.__annotations__}
        content = {name: value for name, value in options.items() if name not in look}
        return compose(sheet_of(self._subject, kind, **content), **look)

    def write(self, figure: Figure, path: str | os.PathLike[str], dpi: int) -> None:
        """Write a figure, but never over the model's data."""
        write_figure(figure, path, InputFiles(self._subject.result.given), dpi)

    def write_report(self, path: str | os.PathLike[str], options: ReportOptions) -> list[Path]:
        """Write the report in the format of the path's ending, and give the files."""
        build = partial(self._report, path_format(path), options)
        return write(build, path, InputFiles(self._subject.result.given))

    def report_file(self, format: str, options: ReportOptions) -> Download:
        """The report in memory."""
        return download(partial(self._report, named_format(format), options), format)

    def _report(self, ending: str, options: ReportOptions, image_format: str) -> Document:
        subject = replace(self._subject, result=held_in_memory(self._subject.result))
        return Report(subject, ending, image_format, options).document()
