"""Name the row and the transform behind a value that is not a number."""

from collections.abc import Iterable

import numpy as np

from linewise.core.arrays import Mask
from linewise.core.numbers import short
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.design.arithmetic import Evaluator
from linewise.design.levels import factor_labels
from linewise.design.screen import RowError
from linewise.formula.functions import WHOLE_TERM
from linewise.formula.syntax import Call, Name, Node, Text, Values, children, columns_in, gives_text


def require_finite(nodes: Iterable[Node], evaluator: Evaluator, chunk: Chunk) -> None:
    """Raise for the first complete row in which a variable is infinite or undefined, naming the innermost cause."""
    for node in nodes:
        if isinstance(node, Name):
            continue
        is_whole = isinstance(node, Call) and node.function in WHOLE_TERM and node.function != "cbind"
        if is_whole:
            require_finite(children(node), evaluator, chunk)
        if isinstance(node, Call) and node.function == "cut":
            bad = factor_labels(node, evaluator).codes < 0
        elif is_whole:
            continue
        else:
            bad = _is_undefined(node, evaluator, len(chunk))
        if bad.any():
            raise _fault(node, evaluator, chunk, int(bad.argmax()))


def _is_undefined(node: Node, evaluator: Evaluator, count: int) -> Mask:
    if gives_text(node):
        return factor_labels(node, evaluator).codes < 0
    if isinstance(node, Name | Text | Values):
        return np.zeros(count, dtype=bool)
    return ~np.isfinite(np.broadcast_to(evaluator.floats(node), count))


def _in_row(node: Node, evaluator: Evaluator, at: int) -> float:
    values = evaluator.floats(node)
    return float(values[at] if values.ndim else values)


def _fault(node: Node, evaluator: Evaluator, chunk: Chunk, at: int) -> RowError:
    parts = children(node)
    if isinstance(node, Call) and node.function == "ifelse":
        # The result that was not chosen may well be undefined.
        parts = (node.inner, node.more[int(_in_row(node.inner, evaluator, at) == 0)])
    for part in parts:
        if _is_undefined(part, evaluator, len(chunk))[at]:
            return _fault(part, evaluator, chunk, at)
    numbers = {name: evaluator.floats(Name(name))[at] for name in columns_in(node)}
    values = [f"{name} is {short(number, 6)}" for name, number in numbers.items() if not np.isnan(number)]
    fault, advice = "no finite value", "Choose another transform, or leave out such rows."
    if isinstance(node, Call) and node.function == "cut":
        fault, advice = "no interval", "Give breaks that take it in, such as -Inf and Inf."
    elif isinstance(node, Call) and node.function in ("logit", "qlogis"):
        advice = "It needs proportions above 0 and below 1. For counts out of a total, write cbind(yes, no)."
    elif isinstance(node, Call) and node.function.startswith("log") and _in_row(node.inner, evaluator, at) == 0:
        advice = (
            f'For zeros, log1p({node.inner}) is defined, and counts have the family "poisson". If it is an exposure, '
            f"keep only the rows where {node.inner} > 0."
        )
    where = f", where {listed(values)}" if values else ""
    return RowError(f"{node} has {fault} in {{row}}{where}. {advice}", int(chunk.rows[at]))
