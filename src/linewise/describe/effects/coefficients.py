"""The coefficients as a paper lists them: per a step, and beside what each predictor gives alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.design.arithmetic import column_count
from linewise.design.design import Design
from linewise.design.plan import TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node
from linewise.inference.geometry import least_squares_on
from linewise.inference.result import Result, infer

# Rows times predictors; past this, a refit per predictor would take too long.
MOST_REFITTED = 2_000_000

Parts = tuple[tuple[Node, int], ...]


@dataclass(frozen=True)
class Coefficient:
    """A model column. ``parts`` has each of its variables with a level's index, or the number of a curve's column."""

    name: str
    plan: TermPlan
    parts: Parts
    value: Estimate


def coefficients_of(result: Result) -> list[Coefficient]:
    """All but the intercept, in the table's order."""
    names, values = result.fit.coefficient_names, estimates_of(result.coefficients)
    return [Coefficient(names[at], plan, parts, values[at]) for at, plan, parts in column_parts(result.fit.design)]


def column_parts(design: Design) -> Iterator[tuple[int, TermPlan, Parts]]:
    """Each model column but the intercept, with its term and its parts."""
    for plan in design.plan.terms:
        firsts = dict(plan.factors)
        ranges = [range(firsts[v], len(design.levels[v])) if v in firsts else range(column_count(v)) for v in plan.term]
        for column, places in zip(plan.columns, product(*reversed(ranges)), strict=True):
            yield column, plan, tuple(zip(plan.term, reversed(places), strict=True))


def unadjusted(result: Result, quantities: Mapping[Node, Quantity]) -> dict[str, Estimate] | str:
    """The coefficients, by name, of each quantity that interacts with none, fitted alone to the same rows.

    Where they cannot be had, the reason.
    """
    fit = result.fit
    alone = [quantity for quantity in quantities.values() if not quantity.partners]
    # An instrument is valid only given the other terms, and they are not fitted without it.
    if len(quantities) < 2 or not fit.has_intercept or not alone or not fit.has_exogenous_predictors:
        return {}
    found: dict[str, Estimate] = {}
    if fit.sums_of_squares is not None and result.model_based:
        for quantity in alone:
            found |= _least_squares_alone(fit, quantity)
        return found
    if fit.dataset is None:
        return "a saved model holds no rows to refit"
    if fit.row_count * len(alone) > MOST_REFITTED:
        return "they need a refit per predictor, and the data are large"
    for quantity in alone:
        small = infer(fit.estimator.fit_alone(fit.dataset, [plan.term for plan in quantity.plans]))
        found |= {coefficient.name: coefficient.value for coefficient in coefficients_of(small)}
    return found


def _least_squares_alone(fit: Fit, quantity: Quantity) -> dict[str, Estimate]:
    columns = [column for plan in quantity.plans for column in plan.columns]
    if not fit.kept[columns].all():
        return {}
    names = (fit.coefficient_names[column] for column in columns)
    return dict(zip(names, estimates_of(least_squares_on(fit, columns).table(fit.spec.level)), strict=True))
