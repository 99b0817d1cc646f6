"""The coefficients as a paper lists them: per a step, and beside what each predictor gives alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from linewise.describe.effects import Estimate, estimates_of
from linewise.describe.quantities import Quantity
from linewise.design.arithmetic import column_count
from linewise.design.plan import TermPlan
from linewise.estimators.run import fit_dataset
from linewise.formula.syntax import Node
from linewise.inference.covariance.choice import Covariance
from linewise.inference.result import Result, infer

# Rows times predictors; past this, a refit per predictor would take too long.
MOST_REFITTED = 2_000_000


@dataclass(frozen=True)
class Coefficient:
    """A model column. ``parts`` has each of its variables with a level's index, or the number of a curve's column."""

    name: str
    plan: TermPlan
    parts: tuple[tuple[Node, int], ...]
    value: Estimate


def coefficients_of(result: Result) -> list[Coefficient]:
    """All but the intercept, in the table's order."""
    design, values = result.fit.design, estimates_of(result.coefficients)
    found = []
    for plan in design.plan.terms:
        firsts = dict(plan.factors)
        ranges = [range(firsts[v], len(design.levels[v])) if v in firsts else range(column_count(v)) for v in plan.term]
        for column, places in zip(plan.columns, product(*reversed(ranges)), strict=True):
            parts = tuple(zip(plan.term, reversed(places), strict=True))
            found.append(Coefficient(design.plan.names[column], plan, parts, values[column]))
    return found


def unadjusted(result: Result, quantities: Mapping[Node, Quantity]) -> dict[str, Estimate] | str:
    """The coefficients, by name, of each quantity that interacts with none, fitted alone to the same rows.

    Where they cannot be had, the reason.
    """
    fit = result.fit
    alone = [quantity for quantity in quantities.values() if not quantity.partners]
    if len(quantities) < 2 or not fit.design.formula.intercept or not alone:
        return {}
    found: dict[str, Estimate] = {}
    if fit.family is None and fit.huber is None and result.covariance.matrix is None:
        for quantity in alone:
            found |= _from_factor(result, quantity)
        return found
    if fit.dataset is None:
        return "a saved model holds no rows to refit"
    if fit.solution.count * len(alone) > MOST_REFITTED:
        return "they need a refit per predictor, and the data are large"
    for quantity in alone:
        design = fit.design.with_terms([plan.term for plan in quantity.plans])
        small = infer(fit_dataset(replace(fit.dataset, reader=replace(fit.dataset.reader, design=design))))
        found |= {coefficient.name: coefficient.value for coefficient in coefficients_of(small)}
    return found


def for_wald_tests(result: Result) -> Result:
    """The same classical errors written out as a matrix, under which an ANOVA gives Wald's tests and refits nothing."""
    matrix = result.covariance.dispersion * np.eye(result.fit.solution.rank)
    return replace(result, covariance=replace(result.covariance, matrix=matrix))


def _from_factor(result: Result, quantity: Quantity) -> dict[str, Estimate]:
    """Least squares on a few columns needs no pass: the full fit's factor holds their cross-products."""
    solution = result.fit.solution
    columns = [column for plan in quantity.plans for column in plan.columns]
    if not solution.kept[columns].all():
        return {}
    directions, triangle = np.linalg.qr(solution.factor[1:, columns])
    own = directions.T @ solution.effects[1:]
    squares = solution.ss_residual + math.fsum(np.square(solution.effects[1:] - directions @ own))
    df, root = solution.count - 1 - len(columns), np.linalg.inv(triangle)
    small = replace(result, covariance=Covariance("classical", squares / df, df))
    names = (result.fit.design.plan.names[column] for column in columns)
    return dict(zip(names, estimates_of(small.estimates(root @ own, root)), strict=True))
