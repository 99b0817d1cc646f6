"""Advice as data: a change to a fit's inputs, which each front end spells in its own way."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from linewise.core.escaping import command_line, harmless, is_pair, pair_text

# The page shows advice as buttons, so its sentences leave the advice out.
Dialect = Literal["python", "shell", "page"]

_QUOTED = re.compile(r"""`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|'(?:[^']|'')*+'""")


@dataclass(frozen=True)
class Change:
    """A way on from an error, or the remedy for a finding.

    ``purpose`` is a short imperative in lower case ("treat -999 as missing"). ``options`` maps
    keywords of ``fit`` to their new, whole values; the key ``formula`` replaces the formula.

    >>> change = Change("allow for unequal variance", {"se": "hc3"})
    >>> str(change), change.spell("shell")
    ('se="hc3"', '--se hc3')
    >>> Change("allow for groups", {"cluster": "site", "lag": None}).sentence("shell")
    'To allow for groups, use --cluster site in place of --lag.'
    """

    purpose: str
    options: Mapping[str, Any]

    def spell(self, dialect: Dialect) -> str:
        """The change as keyword arguments, or as command-line options."""
        if dialect == "python":
            return ", ".join(f"{name}={python_literal(value)}" for name, value in self.options.items())
        return harmless(command_line(shell_words(self.options)))

    def sentence(self, dialect: Dialect = "python") -> str:
        """The change with its purpose: ``To ..., use ....``"""
        if dialect == "page":
            return ""
        lead = "the formula " if dialect == "shell" and next(iter(self.options)) == "formula" else ""
        # A command line has no way to say None.
        gone = [_flag(name) for name, value in self.options.items() if value is None and dialect == "shell"]
        instead = f" in place of {' and '.join(gone)}" if gone else ""
        return f"To {harmless(self.purpose)}, use {lead}{self.spell(dialect)}{instead}."

    def __str__(self) -> str:
        return self.spell("python")


@dataclass(frozen=True)
class Notice:
    """Something that was dropped, aliased or assumed, as a sentence that names the column.

    ``assumption`` marks a choice in reading the data that could change the answer.
    ``discreet`` is what a saved model says instead, with no ways. Any notice needs it whose sentence or ways quote a
    cell or a label that the model may not show.
    """

    text: str
    ways: tuple[Change, ...] = ()
    assumption: bool = False
    discreet: str | None = None

    def spell(self, dialect: Dialect) -> str:
        """The sentence, followed by any options that would change what was done."""
        return " ".join([harmless(self.text), *(way.sentence(dialect) for way in self.ways)]).rstrip()

    def __str__(self) -> str:
        return self.spell("python")

    def __repr__(self) -> str:
        return f"Notice({str(self)!r})"


def python_literal(value: Any) -> str:
    """A value as it is typed in Python, with double quotes where they need no escape."""
    if isinstance(value, str):
        plain = repr(value)
        return plain if '"' in value else f'"{plain[1:-1]}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{python_literal(k)}: {python_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(python_literal, value)) + "]"
    return repr(value)


def shell_words(options: Mapping[str, Any]) -> list[str]:
    """The command-line arguments that carry these keywords."""
    words: list[str] = []
    for name, value in options.items():
        flag = _flag(name)
        if name == "formula":
            words.append(shell_formula(value))
        elif isinstance(value, bool):
            words.append(flag if value else _flag(f"no_{name}"))
        elif value is not None:
            for text in option_texts(name, value):
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


def shell_formula(formula: str) -> str:
    """The same formula with its names in single quotes, since a shell runs what stands in backticks."""

    def requoted(match: re.Match[str]) -> str:
        mark = match[0][0]
        name = match[0][1:-1].replace(mark * 2, mark)
        text = "'" + name.replace("'", "''") + "'"
        # After == or != single quotes hold a level, and brackets say that a column is meant.
        is_compared = mark == "`" and formula[max(0, match.start() - 8) : match.start()].rstrip().endswith(("==", "!="))
        return f"({text})" if is_compared else text

    return _QUOTED.sub(requoted, formula)


def _shell_condition(condition: str) -> str:
    """A word with ! stands in single quotes, where its own double ones are the easier to read."""
    return condition if "!" in condition and "`" not in condition else shell_formula(condition)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_texts(name: str, value: Any) -> Iterable[str]:
    """An option's value as the texts that are typed for it."""
    if name == "where" and not isinstance(value, Mapping):
        parts = value if isinstance(value, list) else [value]
        return [
            text
            for part in parts
            for text in ([_shell_condition(part)] if isinstance(part, str) else option_texts(name, part))
        ]
    if isinstance(value, Mapping):
        pairs = [(str(key), text) for key, item in value.items() for text in option_texts("", item)]
        # Spaces keep a sign in the name or the value from joining the equals sign into a comparison.
        return [
            pair_text(*pair) if is_pair(pair_text(*pair)) else pair_text(f"{pair[0]} ", f" {pair[1]}") for pair in pairs
        ]
    if isinstance(value, list | tuple):
        return [",".join(map(str, value))] if name == "exclude" and value else map(str, value)
    return [str(value)]
