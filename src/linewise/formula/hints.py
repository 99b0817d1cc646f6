"""Repairs to a formula, offered as ways on from an error."""

import re
from collections.abc import Callable, Iterable

from linewise.core.errors import FormulaError
from linewise.core.names import folded
from linewise.formula.parser import parse
from linewise.formula.syntax import Call, Name, Node, is_condition, mapped
from linewise.formula.tokens import MOST_CHARACTERS, quoted


def with_headers_quoted(text: str, columns: Iterable[str], read: Callable[[str], object] = parse) -> str | None:
    """The formula with quotes around the headers that need them, if that makes it readable.

    >>> with_headers_quoted("Body weight ~ dose", ["Body weight", "dose"])
    '`Body weight` ~ dose'
    """
    if len(text) > MOST_CHARACTERS:
        return None
    lowered = text.lower()
    typed = [c for c in columns if c.strip() and c.lower() in lowered and quoted(c) != c]
    headers = {name.lower(): name for name in sorted(typed, key=len, reverse=True)}
    if not headers:
        return None
    pattern = rf"""`[^`]*`|"[^"]*"|'[^']*'|(?<![\w.])({"|".join(map(re.escape, headers.values()))})(?![\w.])"""
    repaired = re.sub(
        pattern,
        lambda m: quoted(headers.get(m[1].lower(), m[1])) if m[1] else m[0],
        text,
        flags=re.IGNORECASE,
    )
    try:
        read(repaired)
    except FormulaError:
        return None
    return None if repaired == text else repaired


def with_factor(text: str, column: str) -> str | None:
    """The formula with a bare predictor inside ``factor()``, if it has one of that name.

    >>> with_factor("y ~ Stage * x", "stage")
    'y ~ factor(stage) * x'
    """

    def wrapped(node: Node) -> Node:
        if isinstance(node, Name) and folded(node.name) == folded(column):
            return Call("factor", Name(column))
        return node if isinstance(node, Call) or is_condition(node) else mapped(node, wrapped)

    outcome, predictors = parse(text)
    return None if wrapped(predictors) == predictors else f"{outcome} ~ {wrapped(predictors)}"
