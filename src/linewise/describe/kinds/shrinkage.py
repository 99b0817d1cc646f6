"""The numbers behind a shrunken fit's sentences and figures."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.describe.effects.covariates import Quantity
from linewise.estimators.shrinkage.record import shrinkage_of
from linewise.estimators.shrinkage.regression import Shrunken
from linewise.inference.result import Result


class CoefficientPath(NamedTuple):
    """The slopes per standard deviation of their columns, shape (L, slopes), at L falling penalties."""

    penalties: Floats
    slopes: Floats


def slopes_per_deviation(result: Result) -> Floats:
    """Each coefficient times its column's standard deviation, which is what the penalty weighs; 0 for the intercept."""
    return result.estimates.coefficients.values * shrinkage_of(result.fit).spreads


def by_size(result: Result, quantities: Iterable[Quantity]) -> list[Quantity]:
    """The predictors whose coefficients are not all zero, those with the largest per standard deviation first."""
    slopes = slopes_per_deviation(result)
    sized = [(sum(float(np.square(slopes[plan.columns]).sum()) for plan in q.plans), q) for q in quantities]
    return [quantity for size, quantity in sorted(sized, key=lambda pair: -pair[0]) if size]


def coefficient_path(result: Result) -> CoefficientPath:
    """The fits over the range of penalties that tuning tries, and at the model's own. It passes over the rows."""
    fit = result.fit
    assert isinstance(fit.estimator, Shrunken)
    problem = fit.estimator.problem(fit.data("The path"))[0]
    penalties = np.unique(np.append(problem.penalties(), shrinkage_of(fit).penalty))[::-1]
    return CoefficientPath(penalties, problem.path(penalties).slopes * problem.whole.scales)
