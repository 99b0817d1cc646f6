"""The tree of a formula. ``str()`` of a node is its canonical text, which parses back to an equal node."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from linewise.core.numbers import exact
from linewise.formula.tokens import quoted

Setting = str | float | bool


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
        return exact(self.value)


@dataclass(frozen=True)
class Dot:
    """All other columns."""

    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return "."


@dataclass(frozen=True)
class Wrapped:
    """A node in brackets (``mark`` is ``(``) or behind a minus sign (``-``)."""

    mark: str
    inner: "Node"
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"({self.inner})" if self.mark == "(" else f"-{self.inner}"


@dataclass(frozen=True)
class Chain:
    """Operands joined, left to right, by operators of one precedence. Flat, so that long sums do not nest."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        marks = ("", *(f" {mark} " if mark in "+-*" else mark for mark in self.operators))
        return "".join(f"{mark}{operand}" for mark, operand in zip(marks, self.operands, strict=True))


@dataclass(frozen=True)
class Call:
    """A function of the closed list, with its one argument and its constant settings."""

    function: str
    inner: "Node"
    settings: tuple[tuple[str, Setting], ...] = ()
    position: int = field(default=0, compare=False)

    def setting(self, name: str) -> Setting | None:
        """A setting's value, if it was given."""
        return dict(self.settings).get(name)

    def __str__(self) -> str:
        return f"{self.function}({', '.join([str(self.inner), *(_setting(*pair) for pair in self.settings)])})"


Node = Name | Number | Dot | Wrapped | Chain | Call


def _setting(name: str, value: Setting) -> str:
    if isinstance(value, bool):
        return f"{name}={str(value).upper()}"
    if isinstance(value, str):
        return name + '="' + value.replace('"', '""') + '"'
    return exact(value) if name in ("degree", "df") else f"{name}={exact(value)}"


def walk(node: Node) -> Iterator[Node]:
    """A node's descendants, innermost first, and then itself."""
    if isinstance(node, Chain):
        for operand in node.operands:
            yield from walk(operand)
    elif isinstance(node, Wrapped | Call):
        yield from walk(node.inner)
    yield node


def columns_in(*nodes: Node) -> list[str]:
    """The columns that the nodes name, each once, in order."""
    return list(dict.fromkeys(part.name for node in nodes for part in walk(node) if isinstance(part, Name)))


def renamed(node: Node, names: Mapping[str, str]) -> Node:
    """The node with each column under the name that the data gives it."""
    if isinstance(node, Name):
        return Name(names.get(node.name, node.name), node.position)
    if isinstance(node, Chain):
        return replace(node, operands=tuple(renamed(operand, names) for operand in node.operands))
    return replace(node, inner=renamed(node.inner, names)) if isinstance(node, Wrapped | Call) else node


def label(node: Node) -> str:
    """A variable as tables show it: a column without its quotes, a factor without its baseline."""
    if isinstance(node, Call) and node.setting("ref") is not None:
        return str(replace(node, settings=()))
    return node.name if isinstance(node, Name) else str(node)
