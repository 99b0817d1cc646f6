"""Evaluate a formula's arithmetic on a chunk."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.chunk import Column, ColumnInfo, Labels
from linewise.design.curves import curve_columns
from linewise.formula.syntax import Call, Chain, Name, Node, Number, Wrapped
from linewise.solver.double_double import DoubleDouble, Value, as_double_double, rounded

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_FUNCTIONS: Mapping[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
# Whole powers up to this are products, which the precise pass can carry in extended precision.
MOST_EXACT_POWER = 64


@dataclass(frozen=True, slots=True)
class Evaluator:
    """A chunk's columns, with the constants that the formula learnt. Invalid results are NaN or infinite."""

    columns: Mapping[str, Column]
    info: Mapping[str, ColumnInfo]
    constants: Mapping[Node, Floats]
    precise: bool = False

    def value(self, node: Node) -> Value:
        """One number per row. A bare column comes back as stored, without a copy."""
        if isinstance(node, Name):
            column = self.columns[node.name]
            if isinstance(column, Labels):
                codes = self.info[node.name].codes or {}
                return column.mapped((codes.get(level, np.nan) for level in column.levels), np.nan, np.float64)
            return column
        with np.errstate(all="ignore"):
            result: Value = self._computed(node)
        return result

    def floats(self, node: Node) -> Floats:
        """As :meth:`value`, always as float64."""
        return np.asarray(rounded(self.value(node)), dtype=np.float64)

    def values(self, node: Node) -> list[Value]:
        """All columns of a numeric variable: several for ``poly`` and ``ns``."""
        if not (isinstance(node, Call) and node.function in ("poly", "ns")):
            return [self.value(node)]
        with np.errstate(all="ignore"):
            if node.setting("raw"):
                base = self._computed(node.inner)
                return [_power(base, degree + 1) for degree in range(column_count(node))]
            return list(curve_columns(node.function, self.floats(node.inner), self.constants[node]))

    def product(self, left: Value | None, right: Value) -> Value:
        """The product of two columns, as in an interaction; None is one."""
        with np.errstate(all="ignore"):
            result: Value = right if left is None else self._operand(left) * right
        return result

    def _operand(self, value: Any) -> Any:
        return as_double_double(value) if self.precise else np.asarray(value, dtype=np.float64)

    def _computed(self, node: Node) -> Any:
        match node:
            case Number(value):
                return np.float64(value)
            case Wrapped("-", inner):
                return -self._computed(inner)
            case Wrapped(_, inner) | Call("I", inner):
                return self._computed(inner)
            case Chain((base, exponent), ("^",)):
                return _power(self._computed(base), rounded(self._computed(exponent)))
            case Chain(operands, operators):
                result = self._computed(operands[0])
                for mark, operand in zip(operators, operands[1:], strict=True):
                    result = _OPERATORS[mark](result, self._computed(operand))
                return result
            case Call("center", inner):
                return self._computed(inner) - self.constants[node][0]
            case Call("scale", inner):
                return (self._computed(inner) - self.constants[node][0]) / self.constants[node][1]
            case Call(function, inner):
                return self._operand(_FUNCTIONS[function](rounded(self._computed(inner))))
        return self._operand(self.value(node))


def column_count(node: Node) -> int:
    """How many columns a numeric variable gives."""
    return int(node.setting("degree") or node.setting("df") or 1) if isinstance(node, Call) else 1


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) or not 1 <= exponent <= MOST_EXACT_POWER or exponent != int(exponent):
        return np.power(rounded(base), exponent)
    if isinstance(base, DoubleDouble) or exponent <= 2:
        return base ** int(exponent)
    # NumPy's general power is many times slower than a few products.
    return _power(base * base, exponent // 2) * (base if exponent % 2 else 1)
