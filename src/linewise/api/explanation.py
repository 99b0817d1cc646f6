"""The result of ``explain``."""

from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.documents.display import Displayed
from linewise.documents.writers.text import to_text
from linewise.narrative.explanation import Explained


class Explanation(Displayed):
    """A model in sentences. ``str()`` gives them as plain text, a paragraph to a line, ready to paste."""

    def __init__(self, explained: Explained, lesson: Document) -> None:
        self._explained, self._lesson = explained, lesson
        self.ways = explained.intercept.ways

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
