"""Test one more fixed column that is a function of the groups, from the fit's own sums and with Σ held."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.likelihood import ProfiledLikelihood
from linewise.estimators.mixed.products import Products
from linewise.estimators.mixed.search import likelihood_of
from linewise.inference.distributions import t_p_value
from linewise.inference.mixed.variances import require_random

# A column with less than this share of its squares left beside the fixed ones follows from them.
_LEAST_NEW = 1e-7


class AddedColumn(NamedTuple):
    """Its p-value, its ``share`` of the groups' scatter, and the ``changes`` (p,) in the coefficients."""

    p_value: float
    share: float
    changes: Floats


def group_means(fit: Fit, factor: int) -> tuple[Floats, Floats]:
    """Each group's weighted mean of each centred model column (p, G), and their share of the column's variance (p,).

    The factor has an intercept first.
    """
    random = require_random(fit)
    products, size = random.groups().products, random.factors[factor].whitening[0, 0]
    means: Floats = fit.solution.factor.T @ (products.against[factor][0, :-1] * size / products.own[factor][0, 0])
    weights = products.own[factor][0, 0] / size**2
    centre = means @ weights / weights.sum()
    totals = np.square(fit.solution.factor).sum(axis=0) - centre**2 * weights.sum()
    means -= centre[:, None]
    return means, means**2 @ weights / np.maximum(totals, 1e-300)


def added_column(fit: Fit, factor: int, column: int, values: Floats) -> AddedColumn | None:
    """Add a factor's working ``column`` times a value (G,) for each group; None if that is nothing new.

    The groups' variance was estimated with what the column explains still in it. The statistic is freed of that, as a
    deleted residual is.
    """
    random = require_random(fit)
    known, count = random.groups(), random.factors[factor].count
    products = _with_column(known.products, factor, column, values)
    if not (1 - np.square(products.fixed[-2, :-2]).sum()) > _LEAST_NEW:
        return None
    point = ProfiledLikelihood(likelihood_of(products, random.parts, random.reml), random.roots)
    own = point.triangle[-2:, -1]
    squared = own[0] ** 2 / (own @ own) * fit.df_residual
    # What the fixed columns leave of the groups' degrees of freedom.
    precision = random.evaluation.precisions[factor][column, column]
    left = count * (1 - np.square(random.evaluation.loadings[factor][column, :-1]).sum() / precision)
    if left < 3:
        return None
    share = min(squared / left, 0.999)
    p_value = float(t_p_value(math.sqrt(share / (1 - share) * (left - 1)), left - 1))
    step = point.inverse[:-2, -2] * own[0] * known.unit
    return AddedColumn(p_value, share, fit.solution.root @ step)


def _with_column(products: Products, factor: int, column: int, values: Floats) -> Products:
    """The products with the new column, of unit length, before the outcome."""
    values = values / math.sqrt(abs(values**2 @ products.own[factor][column, column]) or 1)
    against = []
    for other, own in enumerate(products.own):
        if other == factor:
            sums = own[:, column] * values
        else:
            groups, table = products.pairs[min(factor, other), max(factor, other)]
            (mine, theirs), rows = (groups, table[column]) if factor < other else (groups[::-1], table[:, column])
            sums = np.array([np.bincount(theirs, row * values[mine], own.shape[2]) for row in rows])
        against.append(np.insert(products.against[other], -1, sums, axis=1))
    cross = products.against[factor][column] @ values
    with_row = np.insert(products.fixed, -1, cross, axis=0)
    fixed = np.insert(with_row, -1, np.insert(cross, -1, float(values.any())), axis=1)
    return replace(products, fixed=fixed, against=against)
