"""Settle what only the table's header can: whether a word is a column, a level or a constant."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from linewise.core.names import folded
from linewise.formula.functions import WAVES
from linewise.formula.syntax import (
    TRUTHS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Text,
    branches,
    children,
    gives_text,
    is_condition,
    mapped,
)
from linewise.formula.tokens import COMPARISONS, lag_of

_EQUALITY = ("==", "!=")


def resolved(node: Node, columns: Collection[str], among_terms: bool = False, saved: bool = False) -> Node:
    """The node as it is meant beside these columns. In a ``saved`` model's text, quotes always hold text.

    >>> from linewise.formula.parser import parse_condition
    >>> str(resolved(parse_condition("'Died' == result & sex != male & a > 'b c'"), ["result", "sex", "a", "b c"]))
    'result == "Died" & sex != "male" & a > `b c`'
    """
    known = {folded(column) for column in columns}

    def is_column(name: str) -> bool:
        return folded(name) in known or lag_of(name) is not None

    def settled(node: Node, in_wave: bool = False) -> Node:
        match node:
            # Letter case is forgiven, but a column PI must not take the place of the number in a sine.
            case Name("pi") if not ("pi" in columns if in_wave else is_column("pi")):
                return Number(math.pi, node.position)
            case Name(name) if name in TRUTHS and not is_column(name):
                return Number(float(TRUTHS[name]), node.position)
            case Chain((left, right), (mark,)) if mark in COMPARISONS and not saved:
                node = replace(node, operands=compared(left, right, mark))
            case Call("ifelse") if not saved:
                texts = [branch.value for branch in branches(node) if isinstance(branch, Text)]
                if not all(text in columns for text in texts):
                    return with_levels(node)
                node = mapped(node, lambda part: Name(part.value, part.position) if isinstance(part, Text) else part)
        in_wave = in_wave or (isinstance(node, Call) and node.function in WAVES)
        return mapped(node, lambda child: settled(child, in_wave))

    def with_levels(node: Node) -> Node:
        return mapped(node, with_levels) if gives_text(node) else settled(node)

    def compared(left: Node, right: Node, mark: str) -> tuple[Node, Node]:
        if mark not in _EQUALITY:
            if isinstance(right, Text) and is_column(right.value):
                return left, Name(right.value, right.position)
            return left, right
        if isinstance(left, Name) and isinstance(right, Name):
            if is_column(right.name) and not is_column(left.name):
                left, right = right, left
            if not is_column(right.name) and right.name != "pi":
                return left, Text(right.name, right.position)
        return left, right

    def term(node: Node) -> Node:
        """A term is never a constant, so a missing column named pi is reported as missing."""
        return settled(node) if isinstance(node, Call) or is_condition(node) else mapped(node, term)

    return term(node) if among_terms else settled(node)


def stored_columns(names: Collection[str], columns: Collection[str] = ()) -> list[str]:
    """The columns that must be read for these: a lag needs its own column, unless ``columns`` has it already."""
    lags = {name: lag_of(name) for name in names if name not in columns}
    return list(dict.fromkeys(lag[0] if (lag := lags.get(name)) else name for name in names))


def sure_columns(node: Node) -> Iterator[str]:
    """The names that are columns whatever the header holds, by which the header can be found."""
    match node:
        case Name(name) if name not in ("pi", *TRUTHS):
            yield from stored_columns([name])
        case Chain((Name(), Name()), ("==" | "!=",)):
            pass
        case _:
            for child in children(node):
                yield from sure_columns(child)
