"""What a formula uses each column as."""

from collections.abc import Iterator
from typing import Literal

from linewise.formula.functions import FACTORS, STEPPED
from linewise.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Text,
    Values,
    Wrapped,
    bare,
    branches,
    children,
    columns_in,
    gives_text,
    is_comparison,
    is_condition,
    walk,
)

# A column is "matched" with levels by name, and "compared" with anything else.
Use = Literal["number", "category", "matched", "compared"]
_CORNERED = ("pmin", "pmax", "abs", "cut", "bs", "bend")


def uses(*nodes: Node) -> Iterator[tuple[str, Use]]:
    """Each mention of a column, with its use. A column that stands alone counts as a number."""
    for node in nodes:
        use: Use = "number"
        if isinstance(node, Name):
            yield node.name, use
        elif isinstance(node, Chain) and is_comparison(node):
            use = "matched" if _names_levels(node) else "compared"
        elif isinstance(node, Call) and node.function in (*FACTORS, "interaction"):
            use = "category"
        for child in children(node):
            if gives_text(node) and child in branches(node) and isinstance(child, Name):
                yield child.name, "category"
            elif isinstance(child, Name):
                yield child.name, use
            else:
                yield from uses(child)


def _names_levels(comparison: Chain) -> bool:
    match comparison:
        case Chain((_, Values(values))):
            return any(isinstance(value, str) for value in values)
        case Chain((_, Text()), ("==" | "!=",)):
            return True
    return False


def compared_columns(*nodes: Node) -> list[str]:
    """The columns that stand in comparisons."""
    return columns_in(*filter(is_comparison, walk(*nodes)))


def is_computed_factor(node: Node) -> bool:
    """Whether a variable is categories whatever its columns hold."""
    groups = isinstance(node, Call) and node.function in (*FACTORS, "cut", "interaction")
    return groups or is_condition(node) or gives_text(node)


def is_threshold(node: Node, equalities: bool = False) -> bool:
    """Whether a factor only says where one column lies among fixed values: on which side, or also ``equalities``."""
    match node := bare(node):
        case Call("cut", Name()):
            return True
        case Call(function, inner) if function in FACTORS:
            return is_threshold(inner, equalities)
        case Wrapped("!", inner):
            return is_threshold(inner, equalities)
        case Chain(operands, ("&" | "|", *_)):
            return len(columns_in(node)) == 1 and all(is_threshold(operand, equalities) for operand in operands)
        case Chain((Name(), other) | (other, Name()), (mark,)) if is_comparison(node):
            return (equalities or mark in ("<", "<=", ">", ">=")) and not columns_in(other)
    return False


def jumps(node: Node) -> bool:
    """Whether a node's own operation is constant between jumps."""
    is_remainder = isinstance(node, Chain) and node.operators[0] in ("%%", "%/%")
    return is_condition(node) or is_remainder or (isinstance(node, Call) and node.function in (*STEPPED, "cut"))


def has_corners(*nodes: Node) -> bool:
    """Whether a variable may bend sharply or jump."""
    return any(is_condition(part) or (isinstance(part, Call) and part.function in _CORNERED) for part in walk(*nodes))


def stepped_columns(*nodes: Node) -> list[str]:
    """The columns in which the least change could make a variable jump."""
    parts = walk(*nodes)
    tested = [part.inner for part in parts if isinstance(part, Call) and part.function == "ifelse"]
    return columns_in(*filter(jumps, parts), *tested)
