"""A column that interacts only through one condition, as year does in ``factor(year) + treated:I(year >= 2010)``."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from linewise.describe.effects.covariates import Quantity, columns_at
from linewise.describe.effects.increments import held_values
from linewise.design.arithmetic import Evaluator
from linewise.design.design import Design
from linewise.formula.syntax import Name, Node, bare, children, columns_in, is_condition, is_grouping

_TRIED_VALUES = 401


@dataclass(frozen=True)
class Sides:
    """The condition, or a ``cut`` in two, as a factor; and for each of its two levels, a value of the column there."""

    factor: Quantity
    values: tuple[float, float]


def sides_of(design: Design, quantity: Quantity, other: Quantity) -> Sides | None:
    """The two sides of a quantity with more values than that, if they are all that matters to ``other``."""
    names, spread = columns_in(quantity.node), quantity.spread
    shared = {v for plan in quantity.plans if plan in other.plans for v in plan.term if v in quantity.variables}
    if len(names) != 1 or quantity.node in shared or quantity.two_valued:
        return None
    parts = {part for variable in shared for part in _mentions(design, variable, names[0])}
    if len(parts) != 1 or isinstance(node := parts.pop(), Name):
        return None
    if spread is None:
        values = np.array(held_values(design, quantity))
    else:
        values = np.linspace(spread.low, spread.high, _TRIED_VALUES)
    evaluator = Evaluator(columns_at(design, quantity, values), design.info, design.constants)
    codes = evaluator.floats(node) if is_condition(node) else design.indicators(node, evaluator)[:, 1]
    if len(values) < 3 or not ((codes == 0).any() and (codes == 1).any()):
        return None
    factor = Quantity(node, "factor", (node,), (), partners=(other.node,))
    # The middle of a side is less likely than its end to lie beyond the rows of some group.
    first, second = (float(side[len(side) // 2]) for side in (values[codes == 0], values[codes == 1]))
    return Sides(factor, (first, second))


def _mentions(design: Design, node: Node, name: str) -> Iterator[Node]:
    """The outermost parts of a variable that split a column in two, and the column itself wherever else it stands."""
    is_halved = is_grouping(node) and len(design.levels.get(node, ())) == 2
    if columns_in(node) == [name] and (isinstance(node, Name) or is_condition(node) or is_halved):
        yield bare(node)
    else:
        for child in children(node):
            yield from _mentions(design, child, name)
