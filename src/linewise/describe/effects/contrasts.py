"""How the fitted outcome differs between values of one quantity: the numbers behind the sentences."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product
from typing import Literal

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import OptionError
from linewise.core.lazy import lazy
from linewise.describe.effects.covariates import Quantity, columns_at, quantities_of, rows_at
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import (
    default_step,
    held_values,
    looks_whole,
    natural_factor,
    round_values,
    three_values,
)
from linewise.describe.effects.piecewise import LEAST_JUMP, Pieces, Stretch, cycle_of, has_trend, pieces_of
from linewise.describe.effects.sides import Sides, sides_of
from linewise.design.arithmetic import Evaluator
from linewise.design.design import Design
from linewise.design.plan import TermPlan
from linewise.formula.syntax import Node, label
from linewise.formula.uses import stepped_columns
from linewise.inference.estimates import JointTest
from linewise.inference.geometry import beyond_the_data, outcome_spread
from linewise.inference.result import Result

MOST_CONTRASTS = 12
_MOST_AVERAGED_CELLS = 1000
_MOST_HELD_LEVELS = _MOST_HELD_JUMPS = 3
# ``step`` adds a number anywhere, ``factor`` multiplies by one, and ``between`` goes from one value to another.
Move = Literal["step", "factor", "between"]


@dataclass(frozen=True)
class Contrast:
    """The fit at ``end`` less that at ``start``, with the partners held ``at`` values. Levels are indices.

    ``beyond`` says that one end is a combination further out than any fitted row.
    """

    start: float
    end: float
    at: tuple[tuple[Quantity, float], ...]
    value: Estimate
    beyond: bool = False
    # Set where this is a jump, or the slope of a straight stretch per ``step``.
    stretch: Stretch | None = None
    step: float = 1.0


@dataclass(frozen=True)
class Moved:
    """One move of a quantity."""

    quantity: Quantity
    move: Move
    start: float
    end: float


@dataclass(frozen=True)
class Interaction:
    """A difference of differences: that of one's ``own`` move with the ``partner`` moved, less the same before."""

    own: Moved
    partner: Moved
    value: Estimate


@dataclass(frozen=True)
class Averaged:
    """A main effect: contrasts that are averaged over the partners, and where they are several, their joint test."""

    contrasts: tuple[Contrast, ...]
    test: JointTest | None


@dataclass(frozen=True)
class Effect:
    """What the model says about one quantity. Its tests are made on first use, since a large one can take seconds.

    Attributes
    ----------
    move : how each contrast's ``start`` and ``end`` are meant; a step or a factor is its ``end``
    unshown : how many more contrasts there would be
    steps : the steps that the user gave
    sides : for a partner of many values that matters only by a condition, the two values that stand for them all
    """

    result: Result
    quantity: Quantity
    partners: tuple[Quantity, ...]
    move: Move
    contrasts: tuple[Contrast, ...]
    unshown: int
    pieces: Pieces
    cycle: float | None
    steps: Mapping[Node, float]
    sides: Mapping[Node, Sides]

    @property
    def one_move(self) -> bool:
        """Whether all its contrasts make the same move, and differ only in where the partners are held."""
        return len({(contrast.start, contrast.end) for contrast in self.contrasts}) == 1

    @property
    def determined(self) -> list[Contrast]:
        """The contrasts that no aliased or infinite coefficient leaves without a value."""
        return [contrast for contrast in self.contrasts if not math.isnan(contrast.value.estimate)]

    @lazy
    def overall_test(self) -> JointTest | None:
        """That the fit does not depend on the quantity. None where it interacts, or a contrast is undetermined."""
        result, quantity = self.result, self.quantity
        if self.partners or quantity.node in result.fit.design.certain or len(self.determined) < len(self.contrasts):
            return None
        rows = _unit_rows(result, quantity.plans)
        has_baseline = all(dict(plan.factors).get(quantity.node, 1) for plan in quantity.plans)
        if not has_baseline and len(quantity.plans) > 1:
            return None
        # Without an intercept each level has a column, and the question is whether those are equal.
        return _tested(result, rows if has_baseline else np.diff(rows, axis=0))

    @lazy
    def interaction_test(self) -> JointTest | None:
        """That the terms it shares with its partners are zero. None unless those are differences of differences."""
        shared = [plan for plan in self.quantity.plans if any(plan in partner.plans for partner in self.partners)]
        has_baselines = all(first for plan in shared for _, first in plan.factors)
        return _tested(self.result, _unit_rows(self.result, shared)) if has_baselines else None

    @lazy
    def interaction(self) -> Interaction | None:
        """The interaction, where it is one number: with one partner, and one move of each that is no curve.

        What interacts through a condition, as in ``I(year >= 2010):treated``, moves from one side of it to the other.
        """
        result, quantity, (partner, *others) = self.result, self.quantity, self.partners
        if others or (result.fit.spec.difference and not self.contrasts):
            return None
        own, theirs = self._only_move(quantity, partner), self._only_move(partner, quantity)
        if own is None or theirs is None:
            return None
        at = [(quantity, np.repeat(own[1], 2)), (partner, np.tile(theirs[1], 2))]
        a, b, c, d = rows_at(result.fit.design, at)
        (value,) = _estimated(result, ((d - b) - (c - a))[None])
        return Interaction(own[0], theirs[0], value) if value.std_error > 0 else None

    def _only_move(self, quantity: Quantity, other: Quantity) -> tuple[Moved, tuple[float, float]] | None:
        """A quantity's one move as it is told, and its own values at the two ends."""
        if not self.result.fit.spec.difference and (sides := sides_of(self.result.fit.design, quantity, other)):
            return Moved(sides.factor, "between", 0, 1), sides.values
        if quantity.shape == "curve":
            return None
        move, pairs = _moves(self.result, quantity, self.steps.get(quantity.node))
        if len(pairs) != 1 or (quantity.shape == "log" and move == "between" and not quantity.two_valued):
            return None
        return Moved(quantity, move, *pairs[0]), pairs[0]

    @lazy
    def averaged(self) -> Averaged | None:
        """Its contrasts over the groups that it interacts with, each counted equally, as in adjusted means.

        None for a curve, where a partner is no grouping, and where a combination of the groups has no estimate.
        """
        result, quantity, partners = self.result, self.quantity, self.partners
        has_groups = all(partner.shape == "factor" or partner.two_valued for partner in partners)
        if not (partners and has_groups and self.contrasts) or quantity.shape == "curve" or result.fit.spec.difference:
            return None
        grids = [held_values(result.fit.design, partner) for partner in partners]
        if math.prod(map(len, grids)) > _MOST_AVERAGED_CELLS:
            return None
        held = list(zip(partners, np.array(list(product(*grids))).T, strict=True))

        def mean_row(value: float) -> Floats:
            return np.asarray(rows_at(result.fit.design, [(quantity, np.array([value])), *held]).mean(axis=0))

        _, pairs = _moves(result, quantity, self.steps.get(quantity.node))
        rows = np.array([mean_row(end) - mean_row(start) for start, end in pairs])
        values = _estimated(result, rows)
        if not all(value.std_error > 0 for value in values):
            return None
        contrasts = tuple(Contrast(*pair, (), value) for pair, value in zip(pairs, values, strict=True))
        return Averaged(contrasts, _tested(result, _independent(rows)) if len(rows) > 1 else None)

    @lazy
    def turning_point(self) -> tuple[float, int] | None:
        """Where a smooth curve peaks (+1) or dips (-1), if the fit there clearly differs from that at both ends."""
        result, quantity = self.result, self.quantity
        has_steps = self.pieces.corners or self.cycle or stepped_columns(*quantity.variables)
        if quantity.spread is None or quantity.shape != "curve" or has_steps or self.partners or not self.contrasts:
            return None
        low, high = quantity.spread.low, quantity.spread.high
        # A curve in the logarithm of a skewed column can turn within the first of many equal steps.
        crowded = np.geomspace(low, high, 201) if low > 0 else low + (high - low) * np.geomspace(1e-6, 1, 201)
        grid = np.union1d(np.linspace(low, high, 401), crowded[1:-1])
        rows = rows_at(result.fit.design, [(quantity, grid)])
        if not np.isfinite(rows).all():
            return None
        coefficients = np.nan_to_num(result.estimates.coefficients.values)
        for sign in (1, -1):
            at = int(np.argmax(sign * (rows - rows[0]) @ coefficients))
            if 0 < at < len(grid) - 1 and all(rise.clear for rise in _estimated(result, rows[at] - rows[[0, -1]])):
                near = np.linspace(grid[max(at - 2, 0)], grid[min(at + 2, len(grid) - 1)], 801)
                heights = (rows_at(result.fit.design, [(quantity, near)]) - rows[at]) @ coefficients
                return float(near[np.argmax(sign * heights)]), sign
        return None


def effect_of(
    result: Result, quantity: Quantity, quantities: Mapping[Node, Quantity], per: Mapping[Node, float]
) -> Effect:
    """A quantity's contrasts, at a few values of whatever it interacts with. ``per`` has the user's steps."""
    pieces, cycle = pieces_of(result.fit.design, quantity), cycle_of(result.fit.design, quantity)
    move, pairs = _moves(result, quantity, None if pieces.straight else per.get(quantity.node))
    if cycle and quantity.node not in per:
        pairs = _round_a_cycle(quantity, cycle)
    if quantity.indicators and move == "between":
        pairs = [pair for pair in pairs if _along_the_trend(result, quantity, pair)]
    pairs = [*([] if pieces.straight else pairs), *((stretch.start, stretch.end) for stretch in pieces.stretches)]
    partners = _partners(result, quantity, quantities)
    many = (p for p in partners if p.spread or len(result.fit.design.levels[p.node]) > _MOST_HELD_LEVELS)
    sides = {p.node: found for p in many if (found := sides_of(result.fit.design, p, quantity))}
    grids = _partner_values(result, partners, len(pairs), sides)
    needs_values = quantity.shape == "curve" or any(partner.shape != "factor" for partner in partners)
    # The domain of a differenced fit holds changes, so it has no values at which to read a curve.
    if result.fit.spec.difference and needs_values:
        pairs = []
    if quantity.shape == "factor" and len(pairs) > MOST_CONTRASTS:
        pairs = []
    cases = list(islice(product(pairs, product(*grids)), MOST_CONTRASTS))
    contrasts = _contrasts(result, quantity, partners, move, cases, pieces) if cases else ()
    if pieces.stretches:
        step = per.get(quantity.node) or default_step(result, quantity)
        contrasts = tuple(_along_pieces(contrast, pieces, step) for contrast in contrasts)
    unshown = len(pairs) * math.prod(map(len, grids)) - len(cases)
    return Effect(result, quantity, partners, move, contrasts, unshown, pieces, cycle, per, sides)


def _partners(result: Result, quantity: Quantity, quantities: Mapping[Node, Quantity]) -> tuple[Quantity, ...]:
    """Where both a number and an indicator of its values are partners, the indicator is held by holding the number."""
    partners = [quantities[node] for node in quantity.partners]
    marked = {p.node: p.indicators for p in partners if not set(p.indicators).isdisjoint(quantity.partners)}
    joined = quantities_of(result, joined=True) if marked else {}
    marks = {mark for own in marked.values() for mark in own}
    return tuple(joined[p.node] if p.node in marked else p for p in partners if p.node not in marks)


def _along_the_trend(result: Result, quantity: Quantity, pair: tuple[float, float]) -> bool:
    """Whether a move leaves the quantity's indicators as they are."""
    design = result.fit.design
    evaluator = Evaluator(columns_at(design, quantity, np.array(pair)), design.info, design.constants)
    return all(np.array_equal(*design.indicators(node, evaluator)) for node in quantity.indicators)


def _round_a_cycle(quantity: Quantity, cycle: float) -> list[tuple[float, float]]:
    """The quarters of one cycle, and the whole if there is a trend too. Round values could all fall on one phase."""
    assert quantity.spread is not None
    start = math.ceil(quantity.spread.low / cycle) * cycle
    start = start if start + cycle <= quantity.spread.high else quantity.spread.low
    quarters = list(pairwise(start + cycle * quarter / 4 for quarter in range(5)))
    return [*quarters, (start, start + cycle)] if has_trend(quantity) else quarters


def _along_pieces(contrast: Contrast, pieces: Pieces, step: float) -> Contrast:
    stretch = next((s for s in pieces.stretches if (s.start, s.end) == (contrast.start, contrast.end)), None)
    if stretch is None or stretch.is_jump:
        return replace(contrast, stretch=stretch)
    value = contrast.value.times(step / (stretch.end - stretch.start))
    return replace(contrast, step=step, value=value, stretch=stretch, beyond=False)


def _contrasts(
    result: Result,
    quantity: Quantity,
    partners: Sequence[Quantity],
    move: Move,
    cases: Sequence[tuple[tuple[float, float], tuple[float, ...]]],
    pieces: Pieces,
) -> tuple[Contrast, ...]:
    """A contrast for each case, which is the quantity's start and end with a value of each partner."""
    design = result.fit.design
    starts, ends = np.array([pair for pair, _ in cases]).T
    held = list(zip(partners, np.array([at for _, at in cases]).T, strict=True))
    before = rows_at(design, [(quantity, starts), *held])
    after = rows_at(design, [(quantity, ends), *held])
    beyond = np.zeros(len(cases), dtype=bool)
    if partners and move == "between" and not result.fit.spec.difference:
        involved = [quantity, *partners]
        beyond = _beyond(result, involved, before) | _beyond(result, involved, after)
    changes, jumps = after - before, {(s.start, s.end) for s in pieces.stretches if s.is_jump}
    for change, (pair, at) in zip(changes, cases, strict=True):
        if pair in jumps:
            change[_is_smooth(design, quantity, zip(partners, at, strict=True), change)] = 0
    values = _estimated(result, changes)
    return tuple(
        Contrast(*pair, tuple(zip(partners, at, strict=True)), value, far)
        for (pair, at), value, far in zip(cases, values, beyond.tolist(), strict=True)
    )


def _is_smooth(design: Design, quantity: Quantity, held: Iterable[tuple[Quantity, float]], change: Floats) -> Mask:
    """Which columns only follow their slope across a jump. In a group without the jump, that would pass for one."""
    assert quantity.spread is not None
    along = np.linspace(quantity.spread.low, quantity.spread.high, 21)
    rows = rows_at(design, [(quantity, along), *((partner, np.array([value])) for partner, value in held)])
    return np.asarray(np.abs(change) <= LEAST_JUMP * np.ptp(np.nan_to_num(rows), axis=0))


def _beyond(result: Result, quantities: Sequence[Quantity], rows: Floats) -> Mask:
    """Which rows are further out than any fitted one, whatever the other predictors' values."""
    variables = {variable for quantity in quantities for variable in quantity.variables}
    plans = (plan for plan in result.fit.design.plan.terms if variables.issuperset(plan.term))
    return beyond_the_data(result, rows, [column for plan in plans for column in plan.columns])


def _moves(result: Result, quantity: Quantity, per: float | None) -> tuple[Move, list[tuple[float, float]]]:
    """How a quantity is moved, and the start and end of each move."""
    spread, differenced = quantity.spread, result.fit.spec.difference
    if spread is None:
        return "between", [(0, level) for level in range(1, len(result.fit.design.levels[quantity.node]))]
    if differenced and quantity.shape == "log":
        return "factor", [(1, 1.1)]
    if differenced or quantity.shape == "line":
        step = per or default_step(result, quantity)
        if quantity.two_valued and step == spread.high - spread.low and not differenced:
            return "between", [(spread.low, spread.high)]
        return "step", [(0, step)]
    if per is None and quantity.two_valued:
        return "between", [(spread.low, spread.high)]
    if per is None and quantity.shape == "log":
        return "factor", [(1, natural_factor(spread))]
    values = round_values(spread)
    if quantity.partners and len(values) > 4:
        values = values[::2]
    if per is None:
        return "between", list(pairwise(values))
    starts = [value for value in three_values(spread) if value + per <= spread.high]
    if not starts:
        raise OptionError(f"A step of {per:g} takes {label(quantity.node)} beyond the data. Give a smaller one.")
    return "between", [(start, start + per) for start in starts]


def _partner_values(
    result: Result, partners: Sequence[Quantity], pairs: int, sides: Mapping[Node, Sides]
) -> list[list[float]]:
    """The values that each partner is held at. Where those are too many, later numeric partners keep only one."""
    grids = [list(sides[p.node].values) if p.node in sides else _held(result.fit.design, p) for p in partners]
    for at in reversed(range(1, len(partners))):
        if pairs * math.prod(map(len, grids)) > MOST_CONTRASTS and partners[at].spread is not None:
            grids[at] = [grids[at][len(grids[at]) // 2]]
    return grids


def _held(design: Design, partner: Quantity) -> list[float]:
    """Its usual values; and where it has a few jumps, any that stand apart and one from each stretch that they miss."""
    values, spread = held_values(design, partner), partner.spread
    jumps = [stretch for stretch in pieces_of(design, partner).stretches if stretch.is_jump]
    if spread is None or not 0 < len(jumps) <= _MOST_HELD_JUMPS:
        return values
    apart = {jump.low for jump in jumps if jump.low in (jump.start, jump.end)}
    edges = [spread.low, *(jump.low for jump in jumps if jump.low not in apart), spread.high]
    for low, high in pairwise(edges):
        ends = {low, high} & {spread.low, spread.high}
        if not any(low < value < high or value in ends for value in values):
            has_no_inside = looks_whole(spread) and high - low <= 1
            values += list(ends or (low, high)) if has_no_inside else [_round_between(low, high)]
    return sorted({*values, *apart})


def _round_between(low: float, high: float) -> float:
    """The middle, to the fewest digits that keep it inside."""
    middle = (low + high) / 2
    return next((value for digits in range(-15, 16) if low < (value := round(middle, digits)) < high), middle)


def _estimated(result: Result, rows: Floats) -> list[Estimate]:
    defined = np.asarray(np.isfinite(rows).all(axis=1))
    combined = result.estimates.combine(np.where(defined[:, None], rows, 0.0))
    values, errors = (np.where(defined, part, np.nan) for part in (combined.values, combined.errors))
    if result.fit.exact:
        # With no scatter to round by, a difference of zero would show as its rounding error.
        values[np.abs(values) < 1e-11 * outcome_spread(result.fit)] = 0
    return estimates_of(combined._replace(values=values, errors=errors).table(result.fit.spec.level))


def _unit_rows(result: Result, plans: Sequence[TermPlan]) -> Floats:
    """The combinations that pick out these terms' finite coefficients."""
    kept = result.fit.kept
    columns = np.array([column for plan in plans for column in plan.columns if kept[column]], dtype=np.intp)
    return np.asarray(columns[:, None] == np.arange(len(kept)), dtype=np.float64)


def _independent(rows: Floats) -> Floats:
    """The rows that do not follow from earlier ones. Moves along a logarithm are all multiples of the first."""
    sizes = np.abs(rows).max(axis=0)
    # A column that holds only rounding error must not be scaled up with the others.
    scaled = rows[:, sizes > 1e-12 * sizes.max()] / sizes[sizes > 1e-12 * sizes.max()]
    ranks = [np.linalg.matrix_rank(scaled[: at + 1], tol=1e-6) for at in range(len(rows))]
    return np.asarray(rows[np.diff(ranks, prepend=0) > 0])


def _tested(result: Result, rows: Floats) -> JointTest | None:
    if not len(rows):
        return None
    test = result.estimates.test(rows, reduced=True)
    return None if math.isnan(test.p_value) else test
