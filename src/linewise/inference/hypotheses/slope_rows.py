"""The combinations of the coefficients that are a predictor's slopes: derivatives of the design rows."""

from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.names import folded
from linewise.core.words import listed
from linewise.design.arithmetic import column_count
from linewise.formula.syntax import Name, Node, columns_in, label
from linewise.inference.hypotheses.reference_grid import ReferenceGrid
from linewise.inference.result import Result

# A numerical derivative is accepted once a step this many times shorter confirms it to the tolerance.
_SHRINKAGE = 16
_TOLERANCE = 1e-10
_MOST_REFINEMENTS = 10


class _Sloped(NamedTuple):
    """What a slope is taken along: ``variable`` if that can move alone, and otherwise the data's ``column``.

    ``moving`` has all variables that depend on that column.
    """

    variable: Node | None
    column: str
    moving: list[Node]


def slope_groups(result: Result, name: str) -> list[str]:
    """The factors and two-valued columns that a predictor interacts with."""
    design, spreads = result.fit.design, result.domain.spreads
    moving = _sloped(result, name).moving
    partners = (v for term in design.formula.terms if set(term) & set(moving) for v in term if v not in moving)
    return [
        label(node)
        for node in dict.fromkeys(partners)
        if node in design.levels or (isinstance(node, Name) and spreads[node.name].two_valued)
    ]


def slope_rows(grid: ReferenceGrid, name: str) -> Floats:
    """The derivative of each group's design row with respect to the named predictor; shape (groups, p)."""
    variable, column, _ = _sloped(grid.result, name)
    if variable is None:
        return _derivative(grid, column)
    return grid.rows(fixed={variable: np.ones((1, 1))})[0] - grid.rows(fixed={variable: np.zeros((1, 1))})[0]


def _sloped(result: Result, name: str) -> _Sloped:
    design, wanted = result.fit.design, folded(str(name))
    numerics = [variable for variable in design.formula.variables if variable not in design.levels]
    direct = [v for v in numerics if wanted in (folded(label(v)), folded(str(v))) and column_count(v) == 1]
    columns = columns_in(direct[0]) if direct else [c for c in columns_in(*numerics) if folded(c) == wanted]
    if not columns:
        choices = listed(columns_in(*numerics), "or") or "another model"
        raise OptionError(f"{name} is not a numeric predictor of this model. Choose {choices}.")
    moving = [variable for variable in numerics if set(columns) & set(columns_in(variable))]
    moves_alone = bool(direct) and (moving == direct or label(direct[0]) not in columns)
    return _Sloped(direct[0] if moves_alone else None, columns[0], moving)


@np.errstate(invalid="ignore")
def _derivative(grid: ReferenceGrid, column: str) -> Floats:
    """Shorten each entry's step until its value is confirmed, or until rounding outweighs the gain.

    No one step serves: the logarithm of a skewed column bends far more sharply at its low end than its SD suggests.
    """
    step = 2.0 ** np.floor(np.log2((grid.result.domain.spreads[column].sd or 1) / 1024))
    best = coarse = _five_point_difference(grid, column, step)
    least_error = np.full(best.shape, np.inf)
    unsettled = np.ones(best.shape, dtype=bool)
    for _ in range(_MOST_REFINEMENTS):
        step /= _SHRINKAGE
        fine = _five_point_difference(grid, column, step)
        error = np.abs(fine - coarse)
        improved = unsettled & (error < least_error)
        best, least_error = np.where(improved, coarse, best), np.where(improved, error, least_error)
        undefined_so_far = np.isinf(least_error)
        unsettled = undefined_so_far | (improved & (error > _TOLERANCE * np.abs(coarse)))
        if not unsettled.any():
            break
        coarse = fine
    return best


def _five_point_difference(grid: ReferenceGrid, column: str, step: float) -> Floats:
    """The central difference that is exact for polynomials up to the fourth degree."""
    near = {k: grid.rows(moved={column: k * step})[0] for k in (-2, -1, 1, 2)}
    rows: Floats = (8 * (near[1] - near[-1]) - (near[2] - near[-2])) / (12 * step)
    return rows
