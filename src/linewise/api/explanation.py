"""What ``model.explain()`` gives."""

from collections.abc import Callable, Sequence

from linewise.api.display import Displayed
from linewise.api.keywords import Steps
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.documents.writers.text import to_text
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.interpretation.explanation import explain
from linewise.narrative.textbook.lesson import lesson


class Explanation(Displayed):
    """A model in sentences. ``str()`` gives them as plain text, a paragraph to a line, ready to paste."""

    def __init__(self, result: Result, findings: Callable[[], Sequence[Finding]], per: Steps, teach: bool) -> None:
        self._explained = explain(result, findings() if result.fit.dataset else None, per)
        self._lesson = lesson(result) if teach else ()
        self.ways = self._explained.intercept.ways

    def document(self, dialect: Dialect = "python") -> Document:
        """Any problems, what the model says, and in teaching mode the working."""
        return (*self.answer(dialect), *self.lesson())

    def answer(self, dialect: Dialect = "python") -> Document:
        """Any problems, and what the model says."""
        return (*self._explained.warnings(dialect), *self._explained.answer(dialect))

    def lesson(self) -> Document:
        """The working, step by step; empty unless it was asked for."""
        return self._lesson

    def __str__(self) -> str:
        return to_text(self.document(), wrap=False)
