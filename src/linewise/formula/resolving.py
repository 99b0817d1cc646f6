"""Settle what only the table's header can: whether a word is a column, a level or a constant."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from linewise.core.errors import FormulaError
from linewise.core.names import folded
from linewise.formula.functions import FACTORS, LEARNT, WAVES
from linewise.formula.syntax import (
    TRUTHS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Text,
    bare,
    branches,
    calls_in,
    children,
    columns_in,
    gives_text,
    is_condition,
    mapped,
)
from linewise.formula.tokens import COMPARISONS, EQUALITIES, lag_of, quoted


def resolved(node: Node, columns: Collection[str], among_terms: bool = False, saved: bool = False) -> Node:
    """The node as it is meant beside these columns. In a ``saved`` model's text, quotes always hold text.

    >>> from linewise.formula.parser import parse_condition
    >>> str(resolved(parse_condition("'Died' == result & sex != male & a > 'b c'"), ["result", "sex", "a", "b c"]))
    'result == "Died" & sex != "male" & a > `b c`'
    """
    if isinstance(node, Name) and node.name in columns:
        return node
    known: set[str] = set()

    def is_column(name: str) -> bool:
        # Few formulas ask, so the header is folded only then.
        if not known:
            known.update(map(folded, columns))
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
                plain_words = len(texts) == len(branches(node)) and all(quoted(text) == text for text in texts)
                if plain_words or not all(text in columns for text in texts):
                    return with_levels(node)
                node = mapped(node, lambda part: Name(part.value, part.position) if isinstance(part, Text) else part)
        in_wave = in_wave or (isinstance(node, Call) and node.function in WAVES)
        return mapped(node, lambda child: settled(child, in_wave))

    def with_levels(node: Node) -> Node:
        return mapped(node, with_levels) if gives_text(node) else settled(node)

    def compared(left: Node, right: Node, mark: str) -> tuple[Node, Node]:
        if mark not in EQUALITIES:
            if isinstance(right, Text) and is_column(right.value) and quoted(right.value) != right.value:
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
        if isinstance(node, Name):
            return node
        return _meaningful(settled(node), True) if isinstance(node, Call) or is_condition(node) else mapped(node, term)

    return term(node) if among_terms else _meaningful(settled(node), False)


def _meaningful(variable: Node, may_be_text: bool) -> Node:
    """Refuse a constant where a column is needed, and text where a number is."""
    needing_rows = calls_in(variable, *LEARNT, *FACTORS, "cut", "interaction")
    for part in (variable, *(child for call in needing_rows for child in children(call))):
        if not columns_in(part):
            raise FormulaError(f"{part} names no column of the data. Put a column's name in it.")
    _require_numbers(variable, may_be_text)
    return variable


def _require_numbers(node: Node, may_be_text: bool) -> None:
    if gives_text(node) and not may_be_text:
        raise FormulaError(f"{node} gives text, which can only stand alone among the predictors. Give it numbers.")
    for at, child in enumerate(children(node)):
        is_result = isinstance(node, Call) and node.function == "ifelse" and at > 0
        passes_on = is_result or bare(node) is not node or (isinstance(node, Call) and node.function in FACTORS)
        _require_numbers(child, may_be_text and passes_on)


def stored_columns(names: Collection[str], columns: Collection[str] = ()) -> list[str]:
    """The columns that must be read for these: a lag needs its own column, unless ``columns`` has it already."""
    return list({lag[0] if (lag := lag_of(name)) and name not in columns else name: None for name in names})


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
