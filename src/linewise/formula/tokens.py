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
      | (?P<backticked>`(?:[^`]|``)*+`)
      | (?P<quoted>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
      | (?P<symbol>\*\*|[<>=!]=|&&|\|\||%(?:in|/)?%|[-+*/^:~(),=<>!&|≤≥≠])
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
# After a comparison this is a date, and not two subtractions.
_DATE = re.compile(r"\s*(?P<quoted>[0-9]{4}-[0-9]{2}-[0-9]{2})(?![\w.])")
_LAG = re.compile(r"lag\(([^`(),]+|`(?:[^`]|``)*+`)(?:, ([1-9][0-9]{0,3}|10000))?\)")
_SPELLINGS = {"**": "^", "&&": "&", "≤": "<=", "≥": ">=", "≠": "!="}
EQUALITIES = ("==", "!=")
# Each order, and the same with its sides swapped.
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
COMPARISONS = (*EQUALITIES, *MIRRORED)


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
        compares = tokens and tokens[-1].kind == "symbol" and tokens[-1].text in (*COMPARISONS, "=")
        match = (compares and _DATE.match(searched, at)) or _TOKEN.match(searched, at)
        if match is None:
            raise _unreadable(text, len(text) - len(text[at:].lstrip()))
        kind = str(match.lastgroup)
        start, at = match.span(kind)
        word = text[start:at]
        if word[:1] in ("`", "'", '"'):
            word = _unquoted(word)
        elif kind == "symbol":
            word = _SPELLINGS.get(word, searched[start:at])
        tokens.append(Token(kind, word, start))
    return tokens


def quoted(name: str) -> str:
    """A column name as it must be typed in a formula.

    >>> quoted("bmi"), quoted("body weight")
    ('bmi', '`body weight`')
    """
    match = _TOKEN.fullmatch(_searchable(name))
    bare = match is not None and match.span("name") == (0, len(name)) and name != "."
    return name if bare or lag_of(name) else _backticked(name)


def lag_name(column: str, steps: int | None) -> str:
    """The name of a lagged column, which is also how it is typed. It is a column like any other from here on."""
    return f"lag({quoted(column)})" if steps is None else f"lag({quoted(column)}, {steps})"


def lag_of(name: str) -> tuple[str, int] | None:
    """The column and the steps that :func:`lag_name` made this name of, if it did.

    >>> lag_of("lag(`body weight`, 2)"), lag_of("lag(x)"), lag_of("lag(x,2)")
    (('body weight', 2), ('x', 1), None)
    """
    if not (name.startswith("lag(") and (match := _LAG.fullmatch(name))):
        return None
    column = _unquoted(match[1]) if match[1].startswith("`") else match[1]
    is_canonical = not _LAG.fullmatch(column) and quoted(column) == match[1]
    return (column, int(match[2] or 1)) if is_canonical else None


def _backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0])


def _searchable(text: str) -> str:
    """The text with a letter for each combining mark, which ``\\w`` misses, and plain minus signs."""
    if text.isascii():
        return text
    return "".join("x" if unicodedata.category(c)[0] == "M" else "-" if c == "−" else c for c in text)


def _unreadable(text: str, position: int) -> FormulaError:
    character = text[position]
    if character in "`\"'":
        message = f"The quote {character} is never closed. Add the closing one."
    elif character == "$":
        message = "A formula names columns without their table: x, and not d$x. If $ is in the name, put it in quotes."
    else:
        message = f"A formula cannot hold {character!r}. If it is part of a column's name, put the name in quotes."
    return FormulaError(message, text=text, position=position)
