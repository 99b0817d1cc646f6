"""A formula bound to what it learnt from the data: enough to turn any chunk into numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.words import listed
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, zone_shift
from linewise.design.arithmetic import Evaluator
from linewise.design.levels import factor_info, factor_inner, factor_labels
from linewise.design.matching import matching_level, present_levels
from linewise.design.plan import Levels, Plan, TermPlan, make_plan
from linewise.formula.syntax import Name, Node, columns_in, is_condition, label
from linewise.formula.terms import Formula, Term
from linewise.formula.uses import is_threshold
from linewise.solver.block import Block, Coded
from linewise.solver.double_double import Value

# An offset that makes a probability or a rate exactly 0 or 1, however remote the row's other predictors are.
CERTAINTY = 1e30


def uncertain(block: Block) -> Mask:
    """The rows that are not in a level whose outcome is always the same."""
    return np.ones(len(block), dtype=bool) if block.offset is None else np.abs(block.offset) < CERTAINTY / 2


def split_levels(formula: Formula, known: Levels) -> tuple[Levels, Levels]:
    """The levels of the factors among a formula's terms, and those of its other factors."""
    in_terms, anywhere = set(formula.variables), set(formula.all_variables)
    return (
        {factor: levels for factor, levels in known.items() if factor in in_terms},
        {factor: levels for factor, levels in known.items() if factor in anywhere and factor not in in_terms},
    )


@dataclass(frozen=True)
class Design:
    """The learnt design.

    Attributes
    ----------
    levels : each factor's levels, the baseline first
    other_levels : those of the factors that stand only among the random slopes or the instruments
    zone_shifts : for a factor of zoned times that a condition reads too, the days by which each level is ahead of UTC
    constants : what each ``center``, ``scale``, curve, summary and even ``cut`` learnt
    outcome_labels : for a yes/no outcome given as labels, the other label and then the event
    certain : the levels of a factor, or the values of an indicator, that separate the outcome, each with its 0 or 1
    all_dense : store every indicator as a column, so that rows can be subtracted
    rounding : the columns' relative precision, once a pass has measured it
    weight_kind : what the weights mean, once that is settled: precision, trials, frequency or sampling
    weight_unit : what the weights are divided by
    """

    formula: Formula
    info: Mapping[str, ColumnInfo]
    levels: Levels = field(default_factory=dict)
    constants: Mapping[Node, Floats] = field(default_factory=dict)
    weights: Node | None = None
    outcome_labels: tuple[str, ...] = ()
    certain: Mapping[Node, Mapping[str, int]] = field(default_factory=dict)
    all_dense: bool = False
    rounding: Floats | None = None
    weight_kind: str | None = None
    weight_unit: float = 1.0
    other_levels: Levels = field(default_factory=dict)
    zone_shifts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @lazy
    def plan(self) -> Plan:
        """The model's columns."""
        plan = make_plan(self.formula, self.levels, self.info, self.all_dense)
        return plan if self.rounding is None else replace(plan, layout=replace(plan.layout, rounding=self.rounding))

    @lazy
    def predictors(self) -> list[str]:
        """The columns that the right side of the formula reads."""
        return columns_in(*self.formula.predicting_variables, *self.formula.offsets)

    @lazy
    def following(self) -> dict[Node, str]:
        """The factors that are steps in a column with other terms too, as in ``x + I(x >= 5)``, and those columns.

        Such a factor cannot be held while its column moves. Nor can ``I(x == 0)`` where x is also a number.
        """
        single = {v: names[0] for v in self.formula.variables if len(names := columns_in(v)) == 1}
        numeric = {v: name for v, name in single.items() if self.info[name].kind in ("number", "date")}
        moving = {name for v, name in numeric.items() if v not in self.levels}
        steps = {v: name for v, name in numeric.items() if is_threshold(v, equalities=name in moving)}
        counts = Counter(name for v, name in single.items() if v in steps or v not in self.levels)
        return {v: name for v, name in steps.items() if counts[name] > 1}

    @lazy
    def whole_factors(self) -> dict[str, Node]:
        """By column, the first factor with a level for each of its values. Other variables of it follow that level."""
        inners = ((factor_inner(v), v) for v in reversed(self.formula.variables) if v in self.levels)
        return {inner.name: factor for inner, factor in inners if isinstance(inner, Name)}

    def follows_levels(self, factor: Node) -> bool:
        """Whether a factor is a grouping of one whole factor's levels, or a condition on those of several."""
        names = columns_in(factor)
        return self.whole_factors.keys() >= set(names) and (len(names) == 1 or is_condition(factor_inner(factor)))

    def column_at(self, name: str, codes: Ints) -> dict[str, Column]:
        """Such a column at these indices of its factor's levels, as a chunk would hold it."""
        levels, kind = self.levels[self.whole_factors[name]], self.info[name].kind
        if kind == "date":
            in_utc = np.array(levels, dtype="datetime64[ms]").astype(np.int64)[codes] / 86_400_000
            shifts = self.zone_shifts.get(name, {})
            return {name: in_utc, zone_shift(name): np.array([shifts.get(level, 0.0) for level in levels])[codes]}
        return {name: np.array(levels, dtype=np.float64)[codes] if kind == "number" else Labels(codes, levels)}

    def indicators(self, factor: Node, evaluator: Evaluator) -> Floats:
        """A factor as a weight per level, shape (rows, levels); NaN in a row that has none of the fitted levels."""
        labels, places = factor_labels(factor, evaluator), {name: at for at, name in enumerate(self.levels[factor])}
        codes = labels.looked_up(places, -1, np.intp)[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(len(places)))

    @property
    def intercepts_term(self) -> TermPlan | None:
        """In a model with no intercept, the factor or crossing of factors whose levels each have one of their own."""
        if self.formula.intercept:
            return None
        categorical = (plan for plan in self.plan.terms if not plan.numerics)
        return next((plan for plan in categorical if not any(first for _, first in plan.factors)), None)

    def with_terms(self, terms: Sequence[Term], intercept: bool | None = None) -> "Design":
        """The design of other terms of the formula's variables, with the same levels and constants."""
        formula = replace(
            self.formula,
            terms=tuple(terms),
            intercept=self.formula.intercept if intercept is None else intercept,
            instrumented=tuple(term for term in self.formula.instrumented if term in terms),
        )
        levels, other_levels = split_levels(formula, {**self.levels, **self.other_levels})
        return replace(
            self,
            formula=formula,
            rounding=None,
            levels=levels,
            other_levels=other_levels,
            certain={factor: levels for factor, levels in self.certain.items() if (factor,) in terms},
        )

    def evaluator(self, chunk: Chunk, precise: bool = False) -> Evaluator:
        """Evaluates this design's variables on a chunk."""
        return Evaluator(chunk.columns, self.info, self.constants, precise)

    def block(self, chunk: Chunk, precise: bool = False, outcome: bool = True) -> Block:
        """A chunk with no missing values as numbers. New rows need no ``outcome``, and no weights."""
        evaluator = self.evaluator(chunk, precise)
        codes = {factor: self.codes(factor, evaluator) for factor in self.levels}
        dense: list[Value] = []
        coded: list[Coded] = []
        for plan in self.plan.terms:
            if plan.plain is not None:
                dense.append(evaluator.value(plan.plain))
                continue
            multipliers: list[Value | None] = [None]
            for variable in plan.numerics:
                multipliers = [evaluator.product(m, part) for part in evaluator.values(variable) for m in multipliers]
            if not plan.factors:
                dense += [multiplier for multiplier in multipliers if multiplier is not None]
                continue
            cells = self._cells(plan, codes)
            if plan.coded:
                coded += [Coded(cells, multiplier) for multiplier in multipliers]
            else:
                indicators = [(cells == cell).view(np.int8) for cell in range(plan.cells)]
                dense += [evaluator.product(m, indicator) for m in multipliers for indicator in indicators]
        return Block(
            self.plan.layout,
            dense,
            coded,
            self._outcome(evaluator) if outcome else np.zeros(len(chunk)),
            self._offset(evaluator, codes),
            self._weights(evaluator, chunk),
        )

    def codes(self, factor: Node, evaluator: Evaluator) -> Ints:
        """Each row's index among a factor's levels."""
        return self._indices(factor, self.levels[factor], evaluator)

    def _indices(self, node: Node, levels: tuple[str, ...], evaluator: Evaluator) -> Ints:
        labels = factor_labels(node, evaluator)
        places = {level: place for place, level in enumerate(levels)}
        if not all(level in places for level in labels.levels):
            for level in sorted(present_levels(labels).difference(places)):
                match = matching_level(level, levels, factor_info(node, self.info))
                if match is None:
                    raise DataError(
                        f"{label(factor_inner(node))} has the level {level!r}, which no fitted row had, so the "
                        f"model says nothing about it. Its levels are {listed(levels)}.",
                        [Change("predict the other rows", {"unseen": "null"})] if node in self.levels else [],
                    )
                places[level] = places[match]
        return labels.looked_up(places, 0, np.intp)

    def _cells(self, plan: TermPlan, codes: Mapping[Node, Ints]) -> Ints:
        """Each row's combination of levels; ``plan.cells`` where a baseline leaves it without a column."""
        parts, stride = [], 1
        for factor, first in plan.factors:
            steps = np.arange(-first, len(self.levels[factor]) - first) * stride
            parts.append(np.where(steps < 0, plan.cells, steps).take(codes[factor]))
            stride *= len(steps) - first
        cells: Ints = parts[0] if len(parts) == 1 else np.minimum(sum(parts), plan.cells)
        return cells

    def _weights(self, evaluator: Evaluator, chunk: Chunk) -> Floats | None:
        if self.weights is None or not chunk.columns.keys() >= set(columns_in(self.weights)):
            return None
        weights = evaluator.floats(self.weights)
        return weights if self.weight_unit == 1 else weights / self.weight_unit

    def _outcome(self, evaluator: Evaluator) -> Value:
        if self.outcome_labels:
            return self._indices(self.formula.outcome, self.outcome_labels, evaluator)
        return evaluator.value(self.formula.outcome)

    def _offset(self, evaluator: Evaluator, codes: Mapping[Node, Ints]) -> Floats | None:
        parts = [evaluator.floats(node) for node in self.formula.offsets]
        for node, outcomes in self.certain.items():
            signs = {level: 2 * outcome - 1 for level, outcome in outcomes.items()}
            if node in self.levels:
                by_level = CERTAINTY * np.array([signs.get(level, 0) for level in self.levels[node]])
                parts.append(by_level.take(codes[node]))
            else:
                parts += [CERTAINTY * sign * (evaluator.floats(node) == float(value)) for value, sign in signs.items()]
        return np.add.reduce(parts) if parts else None
