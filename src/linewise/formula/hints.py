"""Repair a formula in which a header was typed without its quotes."""

import re
from collections.abc import Iterable

from linewise.core.errors import FormulaError
from linewise.formula.parser import parse
from linewise.formula.tokens import MOST_CHARACTERS, quoted


def with_headers_quoted(text: str, columns: Iterable[str]) -> str | None:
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
        parse(repaired)
    except FormulaError:
        return None
    return None if repaired == text else repaired
