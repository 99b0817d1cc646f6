"""Learn levels and constants from the rows that will be fitted, in as few passes as nesting allows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError, ManyLevelsError
from linewise.core.numbers import short
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.design.arithmetic import Evaluator, column_count
from linewise.design.curves import chebyshev, oriented_knots, polynomial_constants
from linewise.design.faults import require_finite
from linewise.design.intervals import even_breaks
from linewise.design.levels import factor_inner, factor_labels
from linewise.design.matching import present_levels
from linewise.design.plan import MOST_COLUMNS
from linewise.formula.functions import LEARNT, SPLINES, SUMMARIES
from linewise.formula.syntax import Call, Node, children, label, walk, whole_setting
from linewise.solver.precise import LARGEST, SMALLEST

T = TypeVar("T")


class UsableRows(Protocol):
    """Maps a function over the non-empty chunks of usable rows, and merges the results."""

    def __call__(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T], /) -> T: ...


@dataclass(frozen=True, slots=True)
class ColumnSummary:
    """The count, mean, centred sum of squares and range of some numbers."""

    count: int
    mean: float
    squares: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats, counts: Floats | None = None) -> "ColumnSummary":
        """The spread of at least one number; with ``counts``, each stands so many times."""
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean(dtype=np.float64) if counts is None else np.average(values, weights=counts))
            centred = values - np.float64(mean)
            squares = float(np.dot(centred, centred if counts is None else centred * counts))
        count = len(values) if counts is None else max(1, round(counts.sum()))
        return ColumnSummary(count, mean, squares, float(values.min()), float(values.max()))

    @property
    def sd(self) -> float:
        """The sample standard deviation."""
        return math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else math.nan

    @property
    def two_valued(self) -> bool:
        """Whether every value is the lowest or the highest: only then is the variance as large as it can be."""
        largest = (self.mean - self.low) * (self.high - self.mean) * self.count
        return largest > 0 and math.isclose(self.squares, largest, rel_tol=1e-9)

    def merged(self, other: "ColumnSummary") -> "ColumnSummary":
        """The spread of both sets (Chan's update)."""
        count, step = self.count + other.count, other.mean - self.mean
        squares = self.squares + other.squares + step * step * self.count * other.count / count
        mean = self.mean + step * other.count / count
        return ColumnSummary(count, mean, squares, min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class _Question:
    """Something to find out in one pass: what to take from a chunk, and how to merge two answers."""

    node: Node
    ask: Callable[[Evaluator, Chunk], Any]
    merge: Callable[[Any, Any], Any]


def learn(
    numerics: Sequence[Node],
    factors: Sequence[Node],
    info: Mapping[str, ColumnInfo],
    rows: UsableRows,
    counts: Node | None = None,
    known: Mapping[Node, Floats] | None = None,
) -> tuple[dict[Node, Floats], dict[Node, set[str]]]:
    """The constants of every learnt function among the variables, and the levels seen of each factor.

    With frequency weights as ``counts``, the constants are those of the table written out in full. Those that
    are ``known`` are kept.
    """
    constants = dict(known or {})
    levels: dict[Node, set[str]] = {}
    spreads: dict[Node, ColumnSummary] = {}
    calls = (node for node in walk(*numerics, *factors) if learns(node) and node not in constants)
    waiting: list[Node] = list(dict.fromkeys([*calls, *factors]))
    while waiting:
        ready = [node for node in waiting if all(part in constants for part in walk(*children(node)) if learns(part))]
        questions = [
            _question(node, node in factors and (node in constants or not learns(node)), spreads.get(node), counts)
            for node in ready
        ]
        answers = rows(partial(_answers, questions, info, dict(constants)), partial(_merged, questions))
        for node, answer in zip(ready, answers, strict=True):
            if isinstance(answer, set):
                levels[node] = answer
            elif isinstance(answer, ColumnSummary):
                assert isinstance(node, Call)
                spreads[node] = _varying(node, answer)
                if (own := _spread_constants(node, answer)) is not None:
                    constants[node] = own
            else:
                assert isinstance(node, Call)
                constants[node] = _curve_constants(node, spreads[node], answer)
        waiting = [node for node in waiting if node not in (levels if node in factors else constants)]
    return constants, levels


def learns(node: Node) -> bool:
    """Whether a node is a function that takes constants from the data."""
    if not isinstance(node, Call):
        return False
    return isinstance(node.setting("breaks"), float) or (node.function in LEARNT and not node.setting("raw"))


def constant_count(call: Call) -> int:
    """How many constants a function learns."""
    if call.function == "cut":
        return whole_setting(call, "breaks", 0) + 1
    if call.function == "poly":
        return 2 + (column_count(call) + 1) ** 2
    if call.function in SPLINES:
        return 2 + column_count(call) - (whole_setting(call, "degree", 3) if call.function == "bs" else 1)
    return 1 if call.function in (*SUMMARIES, "bend") else 2


def _spread_constants(call: Call, spread: ColumnSummary) -> Floats | None:
    """The constants that need no second pass."""
    sd = spread.sd if spread.count > 1 else 0.0
    if call.function in ("center", "scale"):
        return np.array([spread.mean, sd])
    if call.function == "bend":
        # Only the estimator can find the place, and no other fit may go on with a guess.
        return np.array([math.nan])
    if call.function == "cut":
        return even_breaks(spread.low, spread.high, constant_count(call) - 1)
    if call.function in SPLINES and (call.setting("knots") or constant_count(call) == 2):
        return _knots(call, spread, np.array(call.setting("knots") or (), dtype=np.float64))
    summary = {"mean": spread.mean, "sd": sd, "min": spread.low, "max": spread.high}.get(call.function)
    return None if summary is None else np.array([summary])


def _boundary(call: Call, spread: ColumnSummary) -> Floats:
    return np.array(call.setting("Boundary.knots") or (spread.low, spread.high), dtype=np.float64)


def _knots(call: Call, spread: ColumnSummary, inner: Floats) -> Floats:
    low, high = _boundary(call, spread)
    knots = np.concatenate([[low], inner, [high]])
    if (np.diff(knots) > 0).all():
        return oriented_knots(knots) if call.function == "ns" else knots
    if call.setting("knots"):
        raise DataError(f"The knots of {call} must lie between {short(low, 6)} and {short(high, 6)}. Move them.")
    raise _too_few_values(call)


def _too_few_values(call: Call) -> DataError:
    return DataError(
        f"{call.inner} has too few distinct values, or too many ties, for {call}. "
        f"Use a number below {column_count(call)}."
    )


def _answers(
    questions: Sequence[_Question],
    info: Mapping[str, ColumnInfo],
    constants: Mapping[Node, Floats],
    chunk: Chunk,
) -> list[Any]:
    evaluator = Evaluator(chunk.columns, info, constants)
    unknown = [q.node for q in questions if learns(q.node) and q.node not in constants]
    known = [q.node for q in questions if q.node not in unknown]
    require_finite([*known, *(part for node in unknown for part in children(node))], evaluator, chunk)
    return [question.ask(evaluator, chunk) for question in questions]


def _merged(questions: Sequence[_Question], first: list[Any], second: list[Any]) -> list[Any]:
    return [question.merge(a, b) for question, a, b in zip(questions, first, second, strict=True)]


def _question(node: Node, is_factor: bool, spread: ColumnSummary | None, counts: Node | None) -> _Question:
    if is_factor:
        return _Question(
            node,
            lambda ev, _: _few(node, present_levels(factor_labels(node, ev))),
            lambda a, b: _few(node, a | b),
        )
    assert isinstance(node, Call)
    inner = node.inner
    if spread is None:
        return _Question(
            node,
            lambda ev, _: ColumnSummary.of(ev.floats(inner), None if counts is None else ev.floats(counts)),
            ColumnSummary.merged,
        )

    def counted(evaluator: Evaluator, chunk: Chunk) -> Floats:
        return np.ones(len(chunk)) if counts is None else evaluator.floats(counts)

    def triangle(evaluator: Evaluator, chunk: Chunk) -> Any:
        columns = chebyshev(evaluator.floats(inner), spread.low, spread.high, column_count(node))
        return np.linalg.qr((columns if counts is None else columns * np.sqrt(evaluator.floats(counts))).T, "r")

    def sample(evaluator: Evaluator, chunk: Chunk) -> list[Floats]:
        share = EXACT_ROWS / spread.count if counts is None else 1
        drawn = row_hash(chunk.row_numbers) < share if share < 1 else slice(None)
        return [np.array([evaluator.floats(inner)[drawn], counted(evaluator, chunk)[drawn]])]

    if node.function == "poly":
        return _Question(node, triangle, lambda a, b: np.linalg.qr(np.vstack([a, b]), "r"))
    return _Question(node, sample, add)


def _quantiles(values: Floats, counts: Floats, shares: Floats) -> Floats:
    """R's default quantiles of values that each stand ``counts`` times."""
    if (counts == 1).all():
        return np.quantile(values, shares)
    order = np.argsort(values)
    last = np.cumsum(counts[order]) - 1
    places = np.column_stack([last - counts[order] + 1, last]).ravel()
    quantiles: Floats = np.interp(shares * last[-1], places, np.repeat(values[order], 2))
    return quantiles


def _few(node: Node, levels: set[str]) -> set[str]:
    if len(levels) > MOST_COLUMNS:
        error = ManyLevelsError(
            f"{label(factor_inner(node))} has more than {MOST_COLUMNS:,} different values, the limit for a factor. "
            "If it identifies rows or subjects, leave it out of the formula, or give it as cluster."
        )
        error.factor = node
        raise error
    return levels


def _varying(node: Call, spread: ColumnSummary) -> ColumnSummary:
    if not max(-spread.low, spread.high) < LARGEST or 0 < spread.high - spread.low < SMALLEST:
        raise DataError(f"The values of {node.inner} are too large or too small for {node}. Give it in other units.")
    if node.function not in ("center", *SUMMARIES) and spread.low == spread.high:
        raise DataError(f"{node.inner} has one value in every fitted row, so {node} is undefined. Leave it out.")
    return spread


def _curve_constants(node: Call, spread: ColumnSummary, answer: Any) -> Floats:
    if node.function == "poly":
        sizes = np.abs(answer.diagonal())
        if len(sizes) <= column_count(node) or sizes.min() <= 1e-12 * sizes.max():
            raise _too_few_values(node)
        return polynomial_constants(spread.low, spread.high, answer)
    values, counts = np.concatenate(answer, axis=1)
    if node.function == "median":
        return _quantiles(values, counts, np.array([0.5]))
    low, high = _boundary(node, spread)
    inside, pieces = (values >= low) & (values <= high), constant_count(node) - 1
    if not inside.any():
        raise DataError(f"No value of {node.inner} lies between the Boundary.knots of {node}. Move them.")
    return _knots(node, spread, _quantiles(values[inside], counts[inside], np.arange(1, pieces) / pieces))
