"""The errors that input can cause."""

from collections.abc import Iterable
from typing import Any

from linewise.core.advice import Change, Dialect, Notice
from linewise.core.escaping import harmless


class LinewiseError(Exception):
    """Base of every error that input can cause. ``ways`` holds the changes that let the user go on."""

    def __init__(self, message: str, ways: Iterable[Change] = ()) -> None:
        self.message = message
        super().__init__(self.message)
        self.ways = tuple(ways)

    @property
    def message(self) -> str:
        """The cause and the next step, with any control character of a cell or name spelled out."""
        return self._message

    @message.setter
    def message(self, text: str) -> None:
        self._message = harmless(text)

    def spell(self, dialect: Dialect) -> str:
        """The message, followed by the ways on as keywords or as command-line options."""
        return Notice(self.message, self.ways).spell(dialect)

    def __str__(self) -> str:
        return self.spell("python")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message,), self.__dict__


class OptionError(LinewiseError):
    """An option's value cannot be used."""


class UnknownOption(OptionError, TypeError):
    """A keyword that the function does not take."""


class DataError(LinewiseError):
    """The data cannot be read, or cannot give a right answer."""


class MixedColumnError(DataError):
    """A ``column`` mixes numbers or dates with words. ``finding`` is the message without its hint at ``factor()``."""

    column: str = ""
    finding: str = ""


class ManyLevelsError(DataError):
    """A ``factor`` has too many levels to get a coefficient for each."""

    factor: Any = None


class FormulaError(LinewiseError):
    """A formula or constraint cannot be read. ``position`` is the offending character's index in ``text``."""

    def __init__(
        self, message: str, ways: Iterable[Change] = (), *, text: str = "", position: int | None = None
    ) -> None:
        super().__init__(message, ways)
        self.text = text
        self.position = position

    @property
    def marked(self) -> str:
        """Two lines: the text, and a mark under the offending character. Empty where there is no such place."""
        if self.position is None:
            return ""
        start = max(0, self.position - 60)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : self.position + 40])
        return f"  {excerpt}\n  {' ' * (self.position - start)}^"

    def spell(self, dialect: Dialect) -> str:
        """The message, above the marked text."""
        return f"{super().spell(dialect)}\n{self.marked}".removesuffix("\n")


class LimitsWarning(UserWarning):
    """The data contradict what prediction limits assume. Its one argument is the ``Notice``."""


class ReadingWarning(UserWarning):
    """Something was assumed in reading new rows. Its one argument is the ``Notice``."""


def missing_extra(extra: str, purpose: str) -> LinewiseError:
    """The error for a feature whose optional packages are not installed."""
    return LinewiseError(
        f"{purpose} needs the extra linewise[{extra}]. "
        f'Install it from your copy of linewise with: pip install ".[{extra}]"'
    )
