"""Where a curve of the formula's own making jumps, bends or repeats itself."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from linewise.core.arrays import Floats
from linewise.describe.effects.covariates import Quantity, rows_at
from linewise.design.arithmetic import Evaluator
from linewise.design.design import Design
from linewise.design.matching import period_of
from linewise.formula.syntax import Call, Node, Number, Text, Values, children, columns_in, walk
from linewise.formula.uses import has_corners

_MOST_CORNERS = 12
# How far to each side of a corner the curve is read, as a share of the column's range.
_BESIDE = 1e-9
# As a share of the range of a column of the design.
LEAST_JUMP = 1e-6


@dataclass(frozen=True)
class Stretch:
    """A straight stretch from ``low`` to ``high``, or where those are equal, a jump. It is read from start to end."""

    low: float
    high: float
    start: float
    end: float

    @property
    def is_jump(self) -> bool:
        """Whether the fit leaps here. Where one value stands apart, as in ``I(x == 0)``, that is its start or end."""
        return self.low == self.high


@dataclass(frozen=True)
class Pieces:
    """The stretches that are not flat, and the jumps, in order. Unless ``straight``, there are only jumps."""

    stretches: tuple[Stretch, ...] = ()
    corners: tuple[float, ...] = ()
    straight: bool = False


def pieces_of(design: Design, quantity: Quantity) -> Pieces:
    """Any number in a column's variables may be a corner; the design's rows show which are."""
    spread, parts = quantity.spread, [part for variable in quantity.variables for part in walk(variable)]
    if spread is None or quantity.shape != "curve" or quantity.two_valued or not has_corners(*quantity.variables):
        return Pieces()
    numbers = sorted({x for part in parts for x in _numbers(design, part) if spread.low <= x <= spread.high})
    candidates = [x for x in numbers if spread.low < x < spread.high]
    if len(candidates) > _MOST_CORNERS:
        return Pieces()
    beside = max(_BESIDE * (spread.high - spread.low), 4 * math.ulp(max(-spread.low, spread.high)))
    sizes = np.ptp(np.nan_to_num(_rows(design, quantity, np.linspace(spread.low, spread.high, 201))), axis=0)
    least = LEAST_JUMP * np.where(sizes > 0, sizes, 1)

    def differs(first: float, second: float) -> bool:
        return bool((np.abs(np.diff(_rows(design, quantity, np.array([first, second])), axis=0)) > least).any())

    def is_straight(low: float, high: float) -> bool:
        rows = _rows(design, quantity, np.linspace(low + beside, high - beside, 24))
        return bool((np.abs(rows - np.linspace(rows[0], rows[-1], len(rows))) <= least).all())

    def stands_apart(x: float) -> bool:
        return all(differs(x, math.nextafter(x, end)) for end in (spread.low, spread.high) if end != x)

    jumps = [Stretch(x, x, x - beside, x + beside) for x in candidates if differs(x - beside, x + beside)]
    apart = filter(stands_apart, numbers)
    jumps += [Stretch(x, x, x, x + beside) if x == spread.low else Stretch(x, x, x - beside, x) for x in apart]
    jumps.sort(key=lambda jump: jump.start)
    ends, leaps = [spread.low, *candidates, spread.high], {jump.low for jump in jumps}
    if not all(is_straight(*pair) for pair in pairwise(ends)):
        return Pieces(tuple(jumps), tuple(sorted(leaps)))
    corners = [x for before, x, after in zip(ends, ends[1:], ends[2:], strict=False) if not is_straight(before, after)]
    spans = pairwise([spread.low, *corners, spread.high])
    lines = [Stretch(a, b, a + beside, b - beside) for a, b in spans if differs(a + beside, b - beside)]
    stretches = tuple(sorted([*lines, *jumps], key=lambda stretch: stretch.start))
    return Pieces(stretches, tuple(sorted({*corners, *leaps})), True) if corners or leaps else Pieces()


def cycle_of(design: Design, quantity: Quantity) -> float | None:
    """The longest period of the sines and cosines of a column, if the data span more than one."""
    spread, periods = quantity.spread, periods_of(design, quantity)
    return periods[-1] if spread and periods and periods[-1] < spread.high - spread.low else None


def has_trend(quantity: Quantity) -> bool:
    """Whether its column enters any variable outside a sine or cosine."""

    def trends(node: Node) -> bool:
        is_wave = isinstance(node, Call) and node.function in ("sin", "cos")
        return node == quantity.node or (not is_wave and any(map(trends, children(node))))

    return any(map(trends, quantity.variables))


def periods_of(design: Design, quantity: Quantity) -> list[float]:
    """The periods of the sines and cosines of a column, in rising order, without the harmonics of a longer one."""
    name, spread, periods = quantity.column, quantity.spread, set()
    if name is None or spread is None:
        return []
    evaluator = Evaluator({name: np.linspace(spread.low, spread.high, 3)}, design.info, design.constants)
    for part in (part for variable in quantity.variables for part in walk(variable)):
        if isinstance(part, Call) and part.function in ("sin", "cos") and columns_in(part) == [name]:
            first, second = np.diff(evaluator.floats(part.inner))
            if first and math.isclose(first, second):
                periods.add(float(f"{math.pi * (spread.high - spread.low) / abs(first):.9g}"))
    return sorted(p for p in periods if not any(p < longer and _divides(p, longer) for longer in periods))


def _divides(period: float, longer: float) -> bool:
    return math.isclose(longer / period, round(longer / period), rel_tol=1e-4)


def _numbers(design: Design, node: Node) -> Iterator[float]:
    match node:
        case Number(value):
            yield from (value, -value)
        case Values(values):
            yield from (float(value) for value in values if not isinstance(value, str))
        case Text(text) if period := period_of(text):
            yield from period[:2]
        case Call("cut") if isinstance(breaks := node.setting("breaks"), tuple):
            yield from map(float, breaks)
        case Call() if node in design.constants:
            yield from design.constants[node].tolist()


def _rows(design: Design, quantity: Quantity, values: Floats) -> Floats:
    """The quantity's own variables, before they are multiplied by any other."""
    name = quantity.column or ""
    evaluator = Evaluator({name: values}, design.info, design.constants)
    own = [variable for variable in quantity.variables if columns_in(variable) == [name]]
    if len(own) < len(quantity.variables):
        return np.full((len(values), 1), np.nan)
    parts = [design.indicators(v, evaluator) if v in design.levels else np.array(evaluator.values(v)).T for v in own]
    # A product of two of them, as in x * I(x > 0), shows only in the design.
    return np.hstack([*parts, rows_at(design, [(quantity, values)])])
