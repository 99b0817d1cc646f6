"""Evaluate a formula's arithmetic on a chunk."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.data.chunk import NUMBER, Column, ColumnInfo, Labels
from linewise.design.conditions import (
    COMPARISONS,
    against_column,
    against_values,
    joined_truths,
    literals,
    same_labels,
    sides,
    truth,
)
from linewise.design.curves import curve_columns
from linewise.formula.functions import CURVES, SUMMARIES
from linewise.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Number,
    Wrapped,
    children,
    columns_in,
    is_comparison,
    walk,
    whole_setting,
)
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
    "expm1": np.expm1,
    "logit": lambda p: np.log(p / (1 - p)),
    "qlogis": lambda p: np.log(p / (1 - p)),
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceiling": np.ceil,
    "sign": np.sign,
}
_PAIRWISE = {"pmin": np.minimum, "pmax": np.maximum, "%%": np.mod, "%/%": np.floor_divide}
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
                return column.looked_up(self.info[node.name].codes or {}, np.nan, np.float64)
            return column
        with np.errstate(all="ignore"):
            result: Value = self._computed(node)
        return result

    def floats(self, node: Node) -> Floats:
        """As :meth:`value`, always as float64."""
        return np.asarray(rounded(self.value(node)), dtype=np.float64)

    def values(self, node: Node) -> list[Value]:
        """All columns of a numeric variable: several for ``poly``, ``ns`` and ``bs``."""
        if not (isinstance(node, Call) and node.function in CURVES):
            return [self.value(node)]
        with np.errstate(all="ignore"):
            if node.setting("raw"):
                base = self._computed(node.inner)
                return [_power(base, degree + 1) for degree in range(column_count(node))]
            return list(curve_columns(node, self.floats(node.inner), self.constants[node]))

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
            case Wrapped("!", inner):
                return self._operand(truth(self.floats(inner) == 0, self.floats(inner)))
            case Wrapped(_, inner) | Call("I", inner):
                return self._computed(inner)
            case Chain((base, exponent), ("^",)):
                return _power(self._computed(base), rounded(self._computed(exponent)))
            case Chain(operands, ("&" | "|" as junction, *_)):
                return self._operand(joined_truths(junction, map(self.floats, operands)))
            case Chain() if is_comparison(node):
                return self._operand(self._compared(*sides(node)))
            case Chain(operands, ("%%" | "%/%", *_) as operators):
                result = self.floats(operands[0])
                for mark, operand in zip(operators, operands[1:], strict=True):
                    result = _PAIRWISE[mark](result, self.floats(operand))
                return self._operand(result)
            case Chain(operands, operators):
                result = self._computed(operands[0])
                for mark, operand in zip(operators, operands[1:], strict=True):
                    result = _OPERATORS[mark](result, self._computed(operand))
                return result
            case Call("center", inner):
                return self._computed(inner) - self.constants[node][0]
            case Call("scale", inner):
                return (self._computed(inner) - self.constants[node][0]) / self.constants[node][1]
            case Call("bend", inner):
                return self._operand(np.maximum(self.floats(inner) - self.constants[node][0], 0))
            case Call():
                return self._operand(self._called(node))
        return self._operand(self.value(node))

    def _called(self, call: Call) -> Any:
        function, (first, *more) = call.function, map(self.floats, children(call))
        if function in SUMMARIES:
            return np.full(first.shape, self.constants[call][0])
        if function == "ifelse":
            return np.where(np.isnan(first), np.nan, np.where(first != 0, *more))
        if function == "cbind":
            return first / (first + more[0])
        if function == "round":
            return _rounded_to(first, whole_setting(call, "digits", 0))
        return reduce(_PAIRWISE[function], more, first) if more else _FUNCTIONS[function](first)

    def _as_typed(self, node: Node) -> "Evaluator":
        """With the node's float32 columns as the decimals that they stand for, unless it has learnt from them."""
        stored = {name: self.columns[name] for name in columns_in(node)}
        single = {name: c for name, c in stored.items() if not isinstance(c, Labels) and c.dtype == np.float32}
        if not single or any(part in self.constants for part in walk(node)):
            return self
        return replace(self, columns={**self.columns, **{name: _as_decimals(c) for name, c in single.items()}})

    def _compared(self, left: Node, mark: str, right: Node) -> Floats:
        if values := literals(right):
            if isinstance(left, Name):
                return against_values(self.columns, left.name, self.info[left.name], mark, values)
            computed = self._as_typed(left).floats(left)
            name = str(left)
            return against_values({name: computed.ravel()}, name, NUMBER, mark, values).reshape(computed.shape)
        stored = [self.columns[side.name] for side in (left, right) if isinstance(side, Name)]
        texts = [column for column in stored if isinstance(column, Labels)]
        if len(texts) == 2 and mark in ("==", "!="):
            return truth(same_labels(*texts) == (mark == "=="), *texts)
        is_coded = any(self.info[side.name].codes for side in (left, right) if isinstance(side, Name))
        if len(stored) == 2 and not (texts and is_coded):
            return against_column((str(left), str(right)), stored[0], mark, stored[1])
        first, second = self.floats(left), self.floats(right)
        return truth(COMPARISONS[mark](first, second), first, second)


def column_count(node: Node) -> int:
    """How many columns a numeric variable gives."""
    if not (isinstance(node, Call) and node.function in CURVES):
        return 1
    if node.function == "poly":
        return whole_setting(node, "degree", 1)
    knots, without_knots = node.setting("knots"), whole_setting(node, "degree", 3) if node.function == "bs" else 1
    return len(knots) + without_knots if isinstance(knots, tuple) else whole_setting(node, "df", without_knots)


def _as_decimals(single: Array) -> Floats:
    """Each float32 as the decimal of up to seven digits that reads back as it, where there is one."""
    values = decimals = single.astype(np.float64)
    magnitude = np.floor(np.log10(np.abs(values)))
    for digits in (7, 6):
        scale = 10.0 ** np.maximum(digits - 1 - magnitude, 0)
        short = np.rint(values * scale) / scale
        decimals = np.where(short.astype(np.float32) == single, short, decimals)
    return decimals


def _rounded_to(values: Floats, digits: int) -> Floats:
    """As R rounds: to the nearer neighbour as it is stored, and to the even one where both are as near."""
    if digits == 0:
        return np.rint(values)
    # Only whole powers of ten are exact: 2 / 1e-5 is not 200,000.
    finer, coarser = 10.0 ** max(digits, 0), 10.0 ** max(-digits, 0)
    scaled = values * finer / coarser
    down, up = np.floor(scaled) * coarser / finer, np.ceil(scaled) * coarser / finer
    below, above = values - down, up - values
    return np.where((below < above) | ((below == above) & (np.floor(scaled) % 2 == 0)), down, up)


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) or not 1 <= exponent <= MOST_EXACT_POWER or exponent != int(exponent):
        return np.power(rounded(base), exponent)
    if isinstance(base, DoubleDouble) or exponent <= 2:
        return base ** int(exponent)
    # NumPy's general power is many times slower than a few products.
    return _power(base * base, exponent // 2) * (base if exponent % 2 else 1)
