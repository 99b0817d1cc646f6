"""Average differences in probability, which say what an odds ratio amounts to in these data."""

from collections.abc import Sequence

import numpy as np

from linewise.core.arrays import Floats
from linewise.describe.effects import Effect, Estimate, estimates_of
from linewise.describe.quantities import Quantity, rows_at
from linewise.describe.rows import quantity_values
from linewise.estimators.fit import FittedRows
from linewise.inference.estimates import Combined
from linewise.inference.result import Result

# Rows times model columns times contrasts; past this the average is over a sample.
_MOST_CELLS = 20_000_000
_LEAST_ROWS, _MOST_ROWS = 1000, 50_000


def probability_differences(result: Result, effects: Sequence[Effect]) -> tuple[list[list[Estimate]], int]:
    """For each effect, the average difference that each of its contrasts makes; and the rows averaged over.

    Every row is predicted with the quantity moved and as it is (for levels: at each of the two), with
    delta-method errors. A curve, or a quantity that interacts, has no such single number, and gets none.
    """
    simple = [e if e.quantity.shape != "curve" and not e.quantity.partners else None for e in effects]
    count = sum(len(effect.contrasts) for effect in simple if effect)
    if not count:
        return [[] for _ in effects], 0
    size = _MOST_CELLS // (count * len(result.fit.design.plan.names))
    view = result.fit.sample(min(_MOST_ROWS, max(_LEAST_ROWS, size)))
    matrix = view.rows.block.matrix()
    return [_averages(result, view, matrix, effect) if effect else [] for effect in simple], len(view.linear)


def _averages(result: Result, view: FittedRows, matrix: Floats, effect: Effect) -> list[Estimate]:
    fit, quantity = result.fit, effect.quantity
    slopes = np.nan_to_num(result.estimates.coefficients.values)
    weights = np.ones(len(view.linear)) if view.rows.block.weights is None else view.rows.block.weights
    weights = weights / weights.sum()
    own = quantity_values(fit.design, quantity, view)
    columns = [column for plan in quantity.plans for column in plan.columns]
    before = _columns_at(result, quantity, own, columns)
    differences = []
    for contrast in effect.contrasts:
        start = np.full(len(own), contrast.start) if effect.move == "between" else own
        moved = {"between": start * 0 + contrast.end, "step": own + contrast.end, "factor": own * contrast.end}
        means, gradients = [], []
        for values in (start, moved[effect.move]):
            change = _columns_at(result, quantity, values, columns) - before
            linear = view.linear + change @ slopes[columns]
            means.append(fit.link.mean(linear) @ weights)
            sensitivities = fit.link.slope(linear) * weights
            gradient = sensitivities @ matrix
            gradient[columns] += sensitivities @ change
            gradients.append(gradient)
        delta = result.estimates.combine((gradients[1] - gradients[0])[None], reduced=True)
        undefined = np.isnan(contrast.value.estimate) or quantity.node in fit.design.certain
        value, error = np.full((2, 1), np.nan) if undefined else (np.array([means[1] - means[0]]), delta.errors)
        differences += estimates_of(Combined(value, error, delta.df).table(fit.spec.level))
    return differences


def _columns_at(result: Result, quantity: Quantity, values: Floats, columns: list[int]) -> Floats:
    design = result.fit.design
    if quantity.variables == (quantity.node,) and quantity.shape == "line":
        return values[:, None]
    return rows_at(design, [(quantity, values)])[:, columns]
