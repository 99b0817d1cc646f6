"""Typesetting that the writers share: true minus signs, spaces that do not break, and italic symbols."""

import re
from collections.abc import Collection

MINUS, NO_BREAK_SPACE = "\u2212", "\u00a0"

# Advice such as missing=[-9, -99] or --missing -9 is there to be pasted, so it is matched first and left alone.
_OPTION = r"""\b\w++=(?:\[[^\]]{0,400}\]|\{[^}]{0,400}\}|"[^"]{0,400}"|\S+)|(?<!\S)--\w\S*(?: \S+)?"""
_SIGN = re.compile(rf"({_OPTION})|(?:(?<![^\s(\[])|(?<=\de))-(?=[$€£¥]?\.?\d)")
_STAR_KEY = re.compile(r"\* (?=p < )")
_RELATION = re.compile(rf"( ?)(?<!\S)([<=>≤≥]) (?=[-{MINUS}]?\.?\d)")


def bind_signs(text: str, space: str = NO_BREAK_SPACE) -> str:
    """Text in which ``space`` stands on both sides of the sign in ``p < 0.001`` or ``n = 12``."""
    text = _STAR_KEY.sub(f"*{space}", text)
    return _RELATION.sub(lambda found: f"{space if found[1] else ''}{found[2]}{space}", text)


def typeset(text: str) -> str:
    """Text in which no line can break between a number and its sign.

    >>> typeset("from -1.5 (COVID-19), use missing=[-9, -99]") == f"from {MINUS}1.5 (COVID-19), use missing=[-9, -99]"
    True
    """
    return bind_signs(_SIGN.sub(lambda found: found[1] or MINUS, text))


def italic_runs(text: str, symbols: Collection[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the ``symbols``, which are set in italics.

    >>> italic_runs("SE of p-hat, p < .05", ["p", "SE"])
    [('SE', True), (' of p-hat, ', False), ('p', True), (' < .05', False)]
    """
    if not symbols:
        return [(text, False)]
    pieces = re.split(rf"(?<![\w-])({'|'.join(map(re.escape, symbols))})(?![^\W²]|-)", text)
    return [(piece, at % 2 == 1) for at, piece in enumerate(pieces) if piece]
