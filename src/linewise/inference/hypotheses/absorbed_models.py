"""Test a model against a larger one, where either has absorbed effects."""

import numpy as np

from linewise.estimators.fit import Fit
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result
from linewise.inference.summary import deviance_test


def absorbed_test(small: Fit, large: Result) -> JointTest | None:
    """The test of the terms that ``large`` adds, or under classical errors of its terms and effects together.

    None where ``small`` is not a part of it as written. Effects have no robust errors, and so no robust test.
    """
    fit, inner, outer = large.fit, small.design.formula, large.fit.design.formula
    own, others = ({frozenset(grouping) for grouping in formula.absorbed} for formula in (inner, outer))
    kinds = [
        (f.spec.family, f.spec.method, f.design.formula.outcome, {*f.design.formula.offsets}) for f in (small, fit)
    ]
    nested = own <= others and set(small.coefficient_names) <= set(fit.coefficient_names)
    if kinds[0] != kinds[1] or not nested or inner.instruments != outer.instruments or inner.random:
        return None
    if small.parameters >= fit.parameters:
        return None
    if large.model_based and small.deviance and fit.deviance:
        return deviance_test(fit, small.deviance.residual - fit.deviance.residual, fit.parameters - small.parameters)
    if large.model_based and small.sums_of_squares and fit.sums_of_squares:
        fall = small.sums_of_squares.residual - fit.sums_of_squares.residual
        return deviance_test(fit, fall, fit.parameters - small.parameters)
    added = fit.kept & ~np.isin(fit.coefficient_names, small.coefficient_names)
    if own != others or added.sum() != fit.parameters - small.parameters:
        return None
    return large.estimates.test(np.eye(len(added))[added], reduced=True)
