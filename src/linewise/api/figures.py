"""A model's figures and its report: all that needs matplotlib, which is slow to import."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from linewise.api.keywords import FigureKeywords, Steps
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.options import text
from linewise.data.input_files import InputFiles
from linewise.describe.figures.shown_rows import held_in_memory
from linewise.documents.report import Report
from linewise.documents.writers.formats import Builder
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

    def report(
        self,
        ending: str,
        teach: bool,
        per: Steps,
        title: str | None,
        data_name: str | None,
        dialect: Dialect,
    ) -> Builder:
        """What builds the report, given the format of its images; see ``Model.report``."""
        for name, value in (("title", title), ("data_name", data_name)):
            if value is not None:
                text(name, value)

        def build(images: str) -> Document:
            subject = replace(self._subject, result=held_in_memory(self._subject.result))
            return Report(subject, ending, images, teach, per, title, data_name, dialect).document()

        return build
