"""A transformed outcome, and the way back to its own units."""

import math
from dataclasses import dataclass

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.estimators.fit import Fit
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import Call, Chain, Name, Number, label

# The natural logarithm of each function's base.
LOG_BASES = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


@dataclass(frozen=True)
class OutcomeScale:
    """The outcome is ``function(column + constant)``, for a logarithm or a square root."""

    column: str
    function: str
    constant: float = 0.0

    @property
    def growth(self) -> float:
        """For a logarithm, the natural logarithm of its base; otherwise 0."""
        return LOG_BASES.get(self.function, 0.0)

    def back(self, values: Floats, factor: Floats | float = 1.0) -> Floats:
        """Values in the column's own units, with the back-transformed part times ``factor``."""
        with np.errstate(over="ignore"):
            plain = np.exp(self.growth * values) if self.growth else np.square(np.maximum(values, 0))
        return plain * factor - self.constant

    def back_slope(self, values: Floats, factor: Floats | float = 1.0) -> Floats:
        """The derivative of :meth:`back`, for the delta method."""
        return factor * np.exp(-self.log_derivative(values))

    def log_derivative(self, transformed: Floats) -> Floats:
        """The logarithm of the transform's slope, which puts a likelihood on the column's own scale."""
        if self.growth:
            return -self.growth * transformed - math.log(self.growth)
        with np.errstate(divide="ignore", invalid="ignore"):
            return -np.log(2 * transformed)


def outcome_scale(fit: Fit) -> OutcomeScale | None:
    """The outcome's transform, if it is one that can be undone row by row."""
    outcome = fit.design.formula.outcome
    is_transformed = isinstance(outcome, Call) and outcome.function in (*LOG_BASES, "sqrt")
    if not is_transformed or fit.link is not IDENTITY or fit.spec.difference:
        return None
    assert isinstance(outcome, Call)
    constant = float(outcome.function == "log1p")
    match outcome.inner:
        case Name(column):
            return OutcomeScale(column, outcome.function, constant)
        case Chain((Name(column), Number(value)) | (Number(value), Name(column)), ("+",)):
            return OutcomeScale(column, outcome.function, constant + value)
    return None


def require_own_units(fit: Fit, scale: str) -> OutcomeScale:
    """The transform that a scale other than ``model`` undoes. Only a logarithm has a way back to the mean."""
    transform = outcome_scale(fit)
    if transform is None or (scale == "mean" and not transform.growth):
        outcome = label(fit.design.formula.outcome)
        raise OptionError(f"The scale {scale} is for a logged outcome, and this one is {outcome}. Leave it out.")
    quantile = fit.estimator.quantile_fitted()
    if quantile is not None and (scale == "mean" or (scale == "median" and quantile != 0.5)):
        raise OptionError(
            f"This fit is of the {fit.vocabulary.centre}, and gives no {scale}.",
            [Change("undo the transform", {"scale": "response"})],
        )
    return transform
