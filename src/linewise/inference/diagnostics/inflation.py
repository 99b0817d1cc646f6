"""Generalised variance inflation (Fox and Monette 1992) of each input, in the model of main effects alone."""

from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.design.plan import TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.syntax import columns_in, label
from linewise.inference.importance import whitened_columns
from linewise.inference.result import Result, inference_of

# A term with more columns than this is an adjustment, whose own coefficients nobody reads.
_MOST_COLUMNS = 50


class MainEffect(NamedTuple):
    """The main effects made from one input.

    ``directions`` (df, rank) are orthonormal among the whitened columns, and test it after the others.
    """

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
    whitened = whitened_columns(fit)
    beyond = np.linalg.qr(whitened.duals[others].T)[0]
    found = []
    for key, plans in effects.items():
        if len(columns := places[key]) > _MOST_COLUMNS or fit.design.intercepts_term in plans:
            continue
        duals, own = whitened.duals[columns], whitened.centred[:, columns]
        directions, triangle = np.linalg.qr((duals - duals @ beyond @ beyond.T).T)
        sizes = triangle.diagonal() * np.linalg.qr(own)[1].diagonal()
        inflation = float(np.exp(2 * np.log(np.maximum(np.abs(sizes), 1e-300)).mean()))
        name = key[0] if len(plans) > 1 and len(key) == 1 else label(plans[0].term[0])
        found.append(MainEffect(name, key, directions.T, inflation))
    return found


def joint_p_value(result: Result, effects: list[MainEffect]) -> float:
    """The test that none of some inputs has an effect, after the other main effects."""
    directions = np.vstack([effect.directions for effect in effects]).T
    if (root := inference_of(result.fit).effects_root(result.fit)) is not None:
        directions = np.asarray(np.linalg.solve(root.T, directions))
    directions = np.linalg.qr(directions)[0]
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


def _terms_by_input(fit: Fit) -> dict[tuple[str, ...], list[TermPlan]]:
    """Interactions, and products of inputs that have terms of their own, are left out."""
    found: dict[tuple[str, ...], list[TermPlan]] = {}
    for plan in fit.design.plan.terms:
        if len(plan.term) == 1 and fit.kept[plan.columns].any():
            found.setdefault(tuple(columns_in(*plan.term)), []).append(plan)
    return {key: plans for key, plans in found.items() if len(key) == 1 or not all((n,) in found for n in key)}
