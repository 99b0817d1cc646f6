"""Linear combinations of the coefficients: building them from settings of the variables, and estimating them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.design.design import Design
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node
from linewise.inference.result import JointTest, Result


class Combinations(NamedTuple):
    """Their values, NaN where the data do not determine one, and their orthonormal vectors (k, r)."""

    values: Floats
    vectors: Floats


def design_rows(design: Design, settings: Mapping[Node, Floats], count: int) -> Floats:
    """Rows of the design matrix, shape (count, p).

    Each variable is set to an array of shape (count or 1, width): a numeric one to its columns' values,
    a factor to a weight per level. So an average or a difference of levels is one row.
    """
    rows = np.ones((count, len(design.plan.names)))
    for plan in design.plan.terms:
        firsts = dict(plan.factors)
        part = np.ones((count, 1))
        for variable in plan.term:
            values = settings[variable][:, firsts.get(variable, 0) :]
            part = (values[:, :, None] * part[:, None, :]).reshape(count, -1)
        rows[:, plan.columns] = part
    return rows


def combine(fit: Fit, rows: Floats) -> Combinations:
    """The combinations ``rows @ coefficients``."""
    solution = fit.solution
    constant = rows[:, 0] * fit.design.formula.intercept
    shifted = rows - constant[:, None] * solution.shift
    values = shifted @ solution.slopes + constant * solution.outcome_shift
    if solution.rank < len(solution.kept):
        reach = np.abs(constant) + np.linalg.norm(shifted @ solution.basis, axis=1) * np.sqrt(solution.weight)
        values[~determined(fit, shifted @ solution.dependencies, reach)] = np.nan
    return Combinations(values, shifted @ solution.basis)


def determined(fit: Fit, departures: Floats, reach: Floats) -> Mask:
    """Which rows keep the exact relations among the aliased columns; ``departures`` has shape (k, aliased).

    A relation is known to within its columns' rounding, times how far a row reaches beyond a typical one.
    """
    solution = fit.solution
    spreads = np.linalg.norm(solution.factor, axis=0) / np.sqrt(solution.weight)
    arithmetic = 1e-13 * np.sqrt(solution.inflation)
    noise = (arithmetic * spreads + 4 * solution.rounding * (spreads + np.abs(solution.shift))) @ np.abs(
        solution.dependencies
    )
    result: Mask = np.all(np.abs(departures) <= reach[:, None] * noise, axis=1)
    return result


def joint_test(result: Result, combinations: Combinations, null: Floats | float = 0.0) -> JointTest:
    """The joint test that independent combinations equal ``null``."""
    if np.isnan(combinations.values).any():
        return JointTest(np.nan, len(combinations.values), np.nan, np.nan)
    directions, triangle = np.linalg.qr(combinations.vectors.T)
    return result.test_directions(directions.T, np.linalg.solve(triangle.T, combinations.values - null))
