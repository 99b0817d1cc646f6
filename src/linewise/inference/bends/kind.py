"""What a line with a bend works out in its own way, and the table of its bend."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from linewise.core.checked import require
from linewise.core.errors import LinewiseError
from linewise.core.numbers import interval, level_percent, number
from linewise.core.tables import Table
from linewise.estimators.bent.regression import bend_column, the_bend
from linewise.estimators.fit import Fit
from linewise.formula.syntax import columns_in, label
from linewise.inference.bends.errors import with_place_errors
from linewise.inference.bends.estimates import BentEstimates, bend_place, slope_rows
from linewise.inference.estimates import Estimates
from linewise.inference.result import Inference, Result, infer


class BendInference(Inference):
    """Errors and tests that allow for the estimated place."""

    def result(self, fit: Fit) -> Result:
        return Result(*with_place_errors(fit, lambda linear: infer(linear).covariance))

    def estimates(self, result: Result) -> BentEstimates:
        return BentEstimates.of(result.fit, result.covariance)

    def restored(self, result: Result, model: Mapping[str, Any]) -> Result:
        require(result.covariance.matrix is not None, "the errors of its bend are missing")
        return result

    def notes(self, result: Result) -> list[str]:
        fit, errors = result.fit, self.estimates(result).errors
        limits = interval(errors.low, errors.high, least=3)
        return [f"The bend is at {number(bend_place(fit))}, {level_percent(fit.spec.level)} CI {limits}."]


def bends_table(fit: Fit, estimates: Estimates) -> Table:
    """The place with its interval, the slope on each side, and the test that there is a bend at all."""
    if not isinstance(estimates, BentEstimates):
        raise LinewiseError("This model has no bend with an estimated place. Add one, as in y ~ x + bend(x).")
    errors, column = estimates.errors, bend_column(fit.design)
    change = {name: values[column] for name, values in estimates.coefficients.table(fit.spec.level).items()}
    before, after = estimates.combine(slope_rows(fit)).values
    row = {
        "term": label(the_bend(fit.design.formula)),
        "estimate": bend_place(fit),
        "std_error": math.sqrt(errors.step_variance) / abs(change["estimate"]),
        "ci_low": errors.low,
        "ci_high": errors.high,
        "slope_before": before if has_two_slopes(fit) else math.nan,
        "slope_after": after if has_two_slopes(fit) else math.nan,
        "p_value": change["p_value"],
    }
    return {name: [value] if name == "term" else np.array([value]) for name, value in row.items()}


def has_two_slopes(fit: Fit) -> bool:
    """Whether the bend's columns enter no other term than their own straight line, so that each side has one slope."""
    formula = fit.design.formula
    bend = the_bend(formula)
    own = set(columns_in(bend))
    return all(term in ((bend,), (bend.inner,)) or own.isdisjoint(columns_in(*term)) for term in formula.terms)
