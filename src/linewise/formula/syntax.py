"""The tree of a formula. ``str()`` of a node is its canonical text, which parses back to an equal node."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from linewise.core.numbers import exact
from linewise.formula.functions import FACTORS
from linewise.formula.tokens import COMPARISONS, lag_name, lag_of, quoted

Literal = str | float
Setting = Literal | bool | tuple[Literal, ...]
TRUTHS = {"TRUE": True, "FALSE": False, "True": True, "False": False}


class Misplaced(Exception):
    """A message and the index of the character that it is about, raised where the formula's text is not known."""


@dataclass(frozen=True)
class Name:
    """A column."""

    name: str
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return quoted(self.name)


@dataclass(frozen=True)
class Number:
    """A constant."""

    value: float
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return "pi" if self.value == math.pi else exact(self.value)


@dataclass(frozen=True)
class Text:
    """A level or a date, in a comparison or as a result of ``ifelse``."""

    value: str
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return _literal(self.value)


@dataclass(frozen=True)
class Values:
    """The list after ``%in%``."""

    values: tuple[Literal, ...]
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return _literal(self.values)


@dataclass(frozen=True)
class Dot:
    """All other columns."""

    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return "."


@dataclass(frozen=True)
class Wrapped:
    """A node in brackets (``mark`` is ``(``) or behind a minus sign (``-``) or a "not" (``!``)."""

    mark: str
    inner: "Node"
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"({self.inner})" if self.mark == "(" else f"{self.mark}{self.inner}"


@dataclass(frozen=True)
class Chain:
    """Operands joined, left to right, by operators of one precedence. Flat, so that long sums do not nest."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        marks = ("", *(mark if mark in ("/", ":", "^") else f" {mark} " for mark in self.operators))
        return "".join(f"{mark}{operand}" for mark, operand in zip(marks, self.operands, strict=True))


@dataclass(frozen=True)
class Bars(Chain):
    """Parts that ``|``, ``||`` or a second ``~`` separate among the predictors, where a bar does not mean "or"."""


@dataclass(frozen=True)
class Call:
    """A function of the closed list, with its first argument, its constant settings, and any ``more`` arguments."""

    function: str
    inner: "Node"
    settings: tuple[tuple[str, Setting], ...] = ()
    position: int = field(default=0, compare=False)
    more: tuple["Node", ...] = ()

    def setting(self, name: str) -> Setting | None:
        """A setting's value, if it was given."""
        return dict(self.settings).get(name)

    def __str__(self) -> str:
        settings = [
            _literal(value) if (self.function, name) in _UNNAMED else f"{name}={_literal(value)}"
            for name, value in self.settings
        ]
        return f"{self.function}({', '.join([*map(str, children(self)), *settings])})"


Node = Name | Number | Text | Values | Dot | Wrapped | Chain | Call
_UNNAMED = {("poly", "degree"), ("ns", "df"), ("bs", "df"), ("cut", "breaks"), ("round", "digits")}


def _literal(value: Setting) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, tuple):
        return f"c({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return exact(value) if math.isfinite(value) else "Inf" if value > 0 else "-Inf"


def whole_setting(call: Call, name: str, default: int) -> int:
    """A setting that is a whole number."""
    value = call.setting(name)
    return int(value) if isinstance(value, float) else default


def children(node: Node) -> tuple[Node, ...]:
    """A node's operands or arguments."""
    if isinstance(node, Chain):
        return node.operands
    if isinstance(node, Call):
        return (node.inner, *node.more)
    return (node.inner,) if isinstance(node, Wrapped) else ()


def mapped(node: Node, function: Callable[[Node], Node]) -> Node:
    """The node with a function applied to each of its children."""
    parts = tuple(map(function, children(node)))
    if isinstance(node, Chain):
        return replace(node, operands=parts)
    if isinstance(node, Call):
        return replace(node, inner=parts[0], more=parts[1:])
    return replace(node, inner=parts[0]) if isinstance(node, Wrapped) else node


def walk(*nodes: Node) -> list[Node]:
    """Each node's descendants, innermost first, and then itself."""
    parts: list[Node] = []
    for node in nodes:
        if not isinstance(node, Name):
            parts += walk(*children(node))
        parts.append(node)
    return parts


def calls_in(node: Node, *functions: str) -> list[Call]:
    """The calls of these functions in a node, innermost first."""
    return [part for part in walk(node) if isinstance(part, Call) and part.function in functions]


def columns_in(*nodes: Node) -> list[str]:
    """The columns that the nodes name, each once, in order."""
    return list({part.name: None for part in walk(*nodes) if isinstance(part, Name)})


def renamed(node: Node, names: Mapping[str, str]) -> Node:
    """The node with each column under the name that the data gives it."""
    if not isinstance(node, Name):
        return mapped(node, lambda child: renamed(child, names))
    if node.name not in names and (lag := lag_of(node.name)):
        steps = None if node.name == lag_name(lag[0], None) else lag[1]
        return Name(lag_name(names.get(lag[0], lag[0]), steps), node.position)
    return Name(names.get(node.name, node.name), node.position)


def bare(node: Node) -> Node:
    """A node without the brackets or the ``I()`` around it."""
    match node:
        case Wrapped("(", inner) | Call("I", inner):
            return bare(inner)
    return node


def is_comparison(node: Node) -> bool:
    """Whether a node compares two things, or looks for one in a list."""
    return isinstance(node, Chain) and (node.operators[0] in COMPARISONS or isinstance(node.operands[-1], Values))


def is_condition(node: Node) -> bool:
    """Whether a node is true or false in each row."""
    match node := bare(node):
        case Bars():
            return False
        case Wrapped("!") | Chain(_, ("&" | "|", *_)):
            return True
    return is_comparison(node)


def is_grouping(node: Node) -> bool:
    """Whether a node is a ``cut`` or an ``interaction``, which name their own levels."""
    return isinstance(node, Call) and node.function in ("cut", "interaction")


def branches(node: Node) -> list[Node]:
    """What a nest of ``ifelse`` can give; for any other node, itself."""
    match bare(node):
        case Call("ifelse", more=results):
            return [branch for result in results for branch in branches(result)]
    return [node]


def gives_text(node: Node) -> bool:
    """Whether a node is an ``ifelse`` that names categories."""
    return not isinstance(node, Text) and any(isinstance(branch, Text) for branch in branches(node))


def label(node: Node) -> str:
    """A variable as tables show it: a column without its quotes, a factor without its baseline."""
    if isinstance(node, Call) and node.function in FACTORS:
        return str(replace(node, settings=()))
    return node.name if isinstance(node, Name) else str(node)
