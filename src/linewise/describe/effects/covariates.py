"""The covariates: one quantity per column, however many terms it enters."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.data.chunk import Column
from linewise.design.arithmetic import Evaluator, column_count
from linewise.design.design import Design
from linewise.design.learning import ColumnSummary
from linewise.design.levels import factor_inner
from linewise.design.plan import TermPlan
from linewise.formula.functions import SUMMARIES
from linewise.formula.syntax import Call, Chain, Name, Node, Number, Wrapped, bare, columns_in, is_condition
from linewise.formula.uses import is_threshold
from linewise.inference.geometry import column_moments
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.hypotheses.reference_grid import settings_at
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.result import Result
from linewise.solver.double_double import rounded

Shape = Literal["factor", "line", "log", "curve"]
_CURVED = 2


@dataclass(frozen=True)
class Quantity:
    """Something that can vary while the rest is held.

    Attributes
    ----------
    node : a column, a factor, or a variable such as ``I(a/b)`` whose columns are not predictors themselves
    variables, plans : the formula's variables that move with it, and the terms that hold them
    spread : the extent of a numeric quantity
    partners : the nodes of the quantities that it interacts with
    indicators : conditions such as ``I(x == 0)`` on its column that are quantities of their own
    """

    node: Node
    shape: Shape
    variables: tuple[Node, ...]
    plans: tuple[TermPlan, ...]
    spread: ColumnSummary | None = None
    partners: tuple[Node, ...] = ()
    indicators: tuple[Node, ...] = ()

    @property
    def column(self) -> str | None:
        """The data column of a numeric quantity, unless it is computed from several."""
        return self.node.name if isinstance(self.node, Name) and self.shape != "factor" else None

    @property
    def two_valued(self) -> bool:
        """Whether it is a numeric column with only two values, and so two groups."""
        return self.column is not None and self.spread is not None and self.spread.two_valued

    @property
    def zero_one(self) -> bool:
        """Whether it is a numeric column of 0 and 1, which stand for no and yes."""
        return self.column is not None and self.spread is not None and _is_zero_one(self.spread)


def outcome_is_zero_one(result: Result) -> bool:
    """Whether the outcome is a condition or a plain column of 0 and 1, fitted as a number or a count."""
    fit, formula = result.fit, result.fit.design.formula
    if formula.offsets or fit.spec.difference:
        return False
    if not isinstance(formula.outcome, Name):
        return is_condition(formula.outcome) and fit.outcome != "yes_no"
    spread = result.domain.spreads.get(formula.outcome.name)
    return spread is not None and _is_zero_one(spread)


def _is_zero_one(spread: ColumnSummary) -> bool:
    return spread.two_valued and (spread.low, spread.high) == (0, 1)


def quantities_of(result: Result, joined: bool = False) -> dict[Node, Quantity]:
    """Each quantity by its node, in the order of the formula.

    A mark of some values or cells, such as ``I(x == 0)`` beside x, is told as one difference. Where ``joined``, it
    moves with its columns instead, as is needed for the fit at a point.
    """
    design = result.fit.design
    indicators = {} if joined else _indicators(design)
    cells = () if joined else (v for v in design.formula.variables if _picks_cells(design, v))
    owners = _owners(design, {*indicators, *cells})
    variables: dict[Node, list[Node]] = {}
    for variable, nodes in owners.items():
        for node in nodes:
            variables.setdefault(node, []).append(variable)
    plans: dict[Node, list[TermPlan]] = {node: [] for node in variables}
    partners: dict[Node, dict[Node, None]] = {node: {} for node in variables}
    for plan in design.plan.terms:
        members = dict.fromkeys(node for variable in plan.term for node in owners[variable])
        for node in members:
            plans[node].append(plan)
            partners[node] |= members
    found = {}
    for node, own in variables.items():
        others = tuple(other for other in partners[node] if other != node)
        apart = tuple(v for v, name in indicators.items() if Name(name) == node)
        quantity = Quantity(node, "factor", tuple(own), tuple(plans[node]), None, others, apart)
        found[node] = quantity if node in design.levels else _numeric(result, quantity)
    return found


def rows_at(design: Design, values: Sequence[tuple[Quantity, Array]], rest: float = 0.0) -> Floats:
    """Design rows where quantities have these values (a factor, its levels' indices).

    Other quantities' variables are ``rest``, and one that needs both a given and another quantity is zero.
    """
    count = max((len(value) for _, value in values), default=1)
    settings: dict[Node, Floats] = {
        v: np.full((1, len(design.levels[v]) if v in design.levels else column_count(v)), rest)
        for v in design.formula.variables
    }
    columns: dict[str, Column] = {}
    for quantity, value in values:
        columns |= columns_at(design, quantity, np.broadcast_to(value, count))
    evaluator = Evaluator(columns, design.info, design.constants)
    for quantity, value in values:
        for variable in quantity.variables:
            if variable == quantity.node and quantity.shape == "factor":
                settings[variable] = 1.0 * (value[:, None] == np.arange(len(design.levels[variable])))
            elif variable == quantity.node:
                settings[variable] = value[:, None]
            elif not columns.keys() >= set(columns_in(variable)):
                settings[variable] = np.zeros_like(settings[variable])
            elif variable in design.levels:
                settings[variable] = design.indicators(variable, evaluator)
            else:
                settings[variable] = np.array([rounded(part) for part in evaluator.values(variable)]).T
    return design_rows(design, settings, count)


def columns_at(design: Design, quantity: Quantity, values: Array) -> dict[str, Column]:
    """The data behind these values of a quantity, where other variables are computed from it."""
    if quantity.column:
        return {quantity.column: values.astype(np.float64)}
    inner = factor_inner(quantity.node)
    if quantity.shape == "factor" and isinstance(inner, Name) and len(quantity.variables) > 1:
        return design.column_at(inner.name, values.astype(np.intp))
    return {}


def _indicators(design: Design) -> dict[Node, str]:
    """The conditions that set some values of a number apart, and their columns.

    One that is multiplied by another variable of its column is part of the curve.
    """
    found = {v: name for v, name in design.following.items() if not is_threshold(v)}

    def meets_the_rest(indicator: Node, name: str) -> bool:
        crossed = (v for term in design.formula.terms if indicator in term for v in term)
        return any(name in columns_in(v) and v not in found for v in crossed)

    return {v: name for v, name in found.items() if not meets_the_rest(v, name)}


def _owners(design: Design, marks: Collection[Node]) -> Mapping[Node, list[Node]]:
    """The quantities that each variable moves with. The ``marks`` are their own."""
    used = {v: frozenset(columns_in(v)) for v in design.formula.variables if v not in design.levels}
    uses, factors = Counter(used.values()), design.whole_factors
    movable = {*numeric_columns(design), *factors}

    def stands_alone(variable: Node) -> bool:
        if variable in marks:
            return True
        if variable in design.levels:
            return variable not in design.following and not design.follows_levels(variable)
        if not movable >= used[variable]:
            return True
        # a + I(a * b) is an interaction, but I(weight / height^2) is a predictor in its own right.
        columns = used[variable]
        numbers = {name for name in columns if frozenset([name]) in uses or Name(name) in design.levels}
        # So is I(treated * (year >= 2010)) beside factor(year), unless treated is one too.
        multiplied = _multiplied(variable)
        in_product = multiplied and (numbers or any(Name(name) in multiplied for name in factors))
        covered = in_product or columns <= (numbers if _is_sum(variable) else numbers | factors.keys())
        return not covered and uses[columns] == 1 and column_count(variable) == 1

    return {
        v: [v] if stands_alone(v) else [factors.get(name, Name(name)) for name in columns_in(v)]
        for v in design.formula.variables
    }


def _picks_cells(design: Design, variable: Node) -> bool:
    """Whether it marks some cells of a table of factors larger than 2 by 2, as ``I(firm <= 5 & year >= 1945)`` does."""
    factors = [design.whole_factors.get(name) for name in columns_in(variable)]
    sizes = [len(design.levels[factor]) for factor in factors if factor is not None]
    is_mark = all(map(is_condition, _multiplied(variable) or [factor_inner(variable)]))
    return is_mark and len(sizes) == len(factors) > 1 and max(sizes) > 2


def _is_sum(node: Node) -> bool:
    """Whether it only adds up multiples of several columns, which makes no interaction of them."""
    inner, names = bare(node), columns_in(node)
    if not (isinstance(inner, Chain) and inner.operators[0] in ("+", "-") and len(names) > 1):
        return False
    return all(len(columns_in(part)) < 2 for part in inner.operands) and all(_degree(inner, n) < _CURVED for n in names)


def _multiplied(node: Node) -> tuple[Node, ...]:
    """The operands of a product; none for anything else."""
    inner = node.inner if isinstance(node, Call) and node.function == "I" else node
    return inner.operands if isinstance(inner, Chain) and set(inner.operators) == {"*"} else ()


def _numeric(result: Result, quantity: Quantity) -> Quantity:
    node = quantity.node
    column = node.name if isinstance(node, Name) else None
    crossed = any(sum(variable in quantity.variables for variable in plan.term) > 1 for plan in quantity.plans)
    if column is None:
        return replace(quantity, shape="line", spread=_computed_spread(result, quantity))
    shape: Shape = "curve"
    if not crossed and all(_degree(variable, column) < _CURVED for variable in quantity.variables):
        shape = "line"
    elif not crossed and all(_is_logarithm(variable) for variable in quantity.variables):
        shape = "log"
    return replace(quantity, shape=shape, spread=result.domain.spreads[column])


def _computed_spread(result: Result, quantity: Quantity) -> ColumnSummary:
    """Where a computed quantity lies; only roughly for a model saved without that, in a format before 4."""
    if (domain := result.domain_if_known) and (spread := domain.computed.get(str(quantity.node))):
        return spread
    count, plan = result.fit.row_count, quantity.plans[0]
    if len(plan.term) > 1 or not result.fit.has_intercept:
        mean = float(np.nan_to_num(settings_at(result)[quantity.node][0, 0]))
        return ColumnSummary(count, mean, 0.0, mean, mean)
    mean, sd = (float(values[plan.columns.start]) for values in column_moments(result.fit))
    return ColumnSummary(count, mean, sd * sd * (count - 1), mean - 1.1 * sd, mean + 1.1 * sd)


def _degree(node: Node, column: str) -> int:
    """0 where a node does not depend on the column, 1 where it is a straight line in it, and otherwise more."""
    if column not in columns_in(node) or (isinstance(node, Call) and node.function in SUMMARIES):
        return 0
    match node:
        case Name():
            return 1
        case Wrapped("(" | "-", inner) | Call("I" | "center" | "scale", inner):
            return _degree(inner, column)
        case Call("poly" | "ns" | "bs", inner) if column_count(node) == 1:
            return _degree(inner, column)
        case Chain(operands, operators) if operators[0] in ("+", "-", "*", "/"):
            degrees = [_degree(operand, column) for operand in operands]
            if any(mark == "/" and degree for mark, degree in zip(operators, degrees[1:], strict=True)):
                return _CURVED
            return max(degrees) if operators[0] in "+-" else sum(degrees)
    return _CURVED


def _is_logarithm(node: Node) -> bool:
    """Whether multiplying the column by a number adds the same to this variable everywhere."""
    match node:
        case Chain((inner, divisor), ("/",)) if not columns_in(divisor):
            return _is_logarithm(inner)
        case Wrapped("(" | "-", inner) | Call("I" | "center" | "scale", inner):
            return _is_logarithm(inner)
        case Call("log" | "log2" | "log10", Name() | Chain((Name(), Number()) | (Number(), Name()), ("*" | "/",))):
            return True
    return False
