"""Split a formula into tokens."""

import re
import unicodedata
from typing import NamedTuple

from linewise.core.errors import FormulaError

MOST_CHARACTERS = 100_000

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>(?:[^\W0-9]|\.)[\w.]*)
      | (?P<quoted>`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|'(?:[^']|'')*+')
      | (?P<symbol>\*\*|[-+*/^:~(),=])
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """A piece of a formula, and the index of its first character."""

    kind: str  # the name of a group of _TOKEN
    text: str
    position: int


def tokenize(text: str) -> list[Token]:
    """The tokens of ``text``, ending with one of kind ``end``."""
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(
            f"The formula has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}. "
            "Write . for all other columns."
        )
    searched = _searchable(text)
    tokens: list[Token] = []
    at = 0
    while not tokens or tokens[-1].kind != "end":
        match = _TOKEN.match(searched, at)
        if match is None:
            raise _unreadable(text, len(text) - len(text[at:].lstrip()))
        kind = str(match.lastgroup)
        start, at = match.span(kind)
        word = text[start:at]
        if kind == "quoted":
            word = word[1:-1].replace(word[0] * 2, word[0])
        elif kind == "symbol":
            word = "^" if word == "**" else searched[start:at]
        tokens.append(Token(kind, word, start))
    return tokens


def quoted(name: str) -> str:
    """A column name as it must be typed in a formula.

    >>> quoted("bmi"), quoted("body weight")
    ('bmi', '`body weight`')
    """
    match = _TOKEN.fullmatch(_searchable(name))
    bare = match is not None and match.span("name") == (0, len(name)) and name != "."
    return name if bare else "`" + name.replace("`", "``") + "`"


def _searchable(text: str) -> str:
    """The text with a letter for each combining mark, which ``\\w`` misses, and plain minus signs."""
    if text.isascii():
        return text
    return "".join("x" if unicodedata.category(c)[0] == "M" else "-" if c == "−" else c for c in text)


def _unreadable(text: str, position: int) -> FormulaError:
    character = text[position]
    if character in "`\"'":
        message = f"The quote {character} is never closed. Add the closing one."
    elif character == "|":
        message = "A formula has no |. Add the group as a term, as in y ~ x + factor(group), or give it as cluster."
    else:
        message = f"A formula cannot hold {character!r}. If it is part of a column's name, put the name in quotes."
    return FormulaError(message, text=text, position=position)
