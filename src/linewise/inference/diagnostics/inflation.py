"""Generalised variance inflation (Fox and Monette 1992) of each input, in the model of main effects alone."""

from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.design.plan import TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.syntax import columns_in, label
from linewise.inference.result import Result

# A term with more columns than this is an adjustment, whose own coefficients nobody reads.
_MOST_COLUMNS = 50


class MainEffect(NamedTuple):
    """The main effects made from one input. ``directions`` (df, rank) are orthonormal, and test it after the others."""

    name: str
    columns: tuple[str, ...]
    directions: Floats
    inflation: float


def main_effects(fit: Fit) -> list[MainEffect]:
    """Each input with its inflation per column; none where there are fewer than two."""
    solution, effects, intercept = fit.solution, _terms_by_input(fit), fit.has_intercept
    if len(effects) < 2:
        return []
    places = {key: [c for plan in plans for c in plan.columns if solution.kept[c]] for key, plans in effects.items()}
    main = {*range(intercept), *(column for columns in places.values() for column in columns)}
    others = [column for column in np.flatnonzero(solution.kept).tolist() if column not in main]
    beyond = np.linalg.qr(solution.basis[others].T)[0]
    # With no intercept, a factor's levels may stand in for it. Then the columns are centred all the same.
    spanning = next(filter(_has_every_level, fit.design.plan.terms), None)
    indicators = [] if spanning is None else list(spanning.columns)
    constant = solution.factor[:, [0] if intercept else indicators].sum(axis=1)
    constant = constant / (np.linalg.norm(constant) or 1)
    found = []
    for key, plans in effects.items():
        if len(columns := places[key]) > _MOST_COLUMNS or spanning in plans:
            continue
        duals, own = solution.basis[columns], solution.factor[:, columns]
        directions, triangle = np.linalg.qr((duals - duals @ beyond @ beyond.T).T)
        sizes = triangle.diagonal() * np.linalg.qr(own - np.outer(constant, constant @ own))[1].diagonal()
        inflation = float(np.exp(2 * np.log(np.maximum(np.abs(sizes), 1e-300)).mean()))
        name = key[0] if len(plans) > 1 and len(key) == 1 else label(plans[0].term[0])
        found.append(MainEffect(name, key, directions.T, inflation))
    return found


def joint_p_value(result: Result, effects: list[MainEffect]) -> float:
    """The test that none of some inputs has an effect, after the other main effects."""
    directions = np.linalg.qr(np.vstack([effect.directions for effect in effects]).T)[0]
    return result.orthonormal.test_directions(directions.T).p_value


def aliased_terms(fit: Fit, beside_effects: bool = False) -> list[TermPlan]:
    """The terms with a column that has no estimate, other than for an outcome that never varies in a level.

    ``beside_effects`` passes over the columns that absorbed effects account for, which a notice has named.
    """
    design, kept = fit.design, fit.kept
    if beside_effects and fit.absorbed:
        kept = kept | np.isin(fit.coefficient_names, list(fit.absorbed.predictors))
    if fit.rank + sum(map(len, design.certain.values())) >= len(kept):
        return []
    return [plan for plan in design.plan.terms if not kept[plan.columns].all() and plan.term[0] not in design.certain]


def _has_every_level(plan: TermPlan) -> bool:
    """Whether a term is one factor with no baseline, so that its columns add up to the constant."""
    return len(plan.term) == 1 and any(first == 0 for _, first in plan.factors)


def _terms_by_input(fit: Fit) -> dict[tuple[str, ...], list[TermPlan]]:
    """Interactions, and products of inputs that have terms of their own, are left out."""
    found: dict[tuple[str, ...], list[TermPlan]] = {}
    for plan in fit.design.plan.terms:
        if len(plan.term) == 1 and fit.kept[plan.columns].any():
            found.setdefault(tuple(columns_in(*plan.term)), []).append(plan)
    return {key: plans for key, plans in found.items() if len(key) == 1 or not all((n,) in found for n in key)}
