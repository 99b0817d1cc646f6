"""The scores and information of a fit's rows under many sets of weights at once, as the bootstrap needs them."""

from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.estimators.capabilities import Scoring
from linewise.estimators.families import BINOMIAL, DiscreteFamily, NegativeBinomial
from linewise.estimators.glm.penalised import adjusted_residuals
from linewise.estimators.glm.theta import count_information, count_score, largest_theta, log_step, mean_terms
from linewise.estimators.links import LOG

# Makes the information invertible where a level has no rows. Against orthonormal columns it changes nothing else.
_RIDGE = 1e-11
_UNBOUNDED = 1e30


class FamilyScoring(Scoring):
    """Maximum likelihood in a family that is fully known."""

    is_exact = True

    def __init__(self, family: DiscreteFamily, y: Floats) -> None:
        self._family, self._y = family, y

    def derivatives(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return _by_row(self._family, linear, self._y)


class ThetaScoring(Scoring):
    """The negative binomial. Each set of weights has its own θ, which takes a step before the coefficients do."""

    def __init__(self, theta: float, y: Floats) -> None:
        self._theta, self._y = np.array([[theta]]), y
        self._counts, self._codes = np.unique(y, return_inverse=True)

    def derivatives(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        theta, mean = self._theta, LOG.mean(linear)
        score, information = (
            np.vecdot(weights, of_counts(self._counts, theta)[:, self._codes] + of_means)[:, None]
            for of_counts, of_means in zip(
                (count_score, count_information), mean_terms(self._y, mean, theta), strict=True
            )
        )
        theta = theta * np.exp(log_step(theta, score, information))
        largest = largest_theta(np.vecdot(weights, mean), np.vecdot(weights, mean**2))
        self._theta = np.where(theta > largest[:, None], _UNBOUNDED, theta)
        # The family's derivatives are arithmetic in θ, which may therefore be each row's own.
        by_row: Any = np.repeat(self._theta, len(self._y))
        return _by_row(NegativeBinomial(LOG, theta=by_row), linear, self._y)

    def narrow(self, goes_on: Mask) -> None:
        self._theta = self._theta[goes_on]


class PenalisedScoring(Scoring):
    """Firth's modified scores. ``columns`` (r, rows) are orthonormal."""

    is_finite = True

    def __init__(self, columns: Floats, y: Floats) -> None:
        self._columns, self._y = columns, y

    def derivatives(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        columns, (mean, _, variance, _) = self._columns, BINOMIAL.evaluate(linear, self._y)
        information = ((weights * variance)[:, None, :] * columns) @ columns.T + _RIDGE * np.eye(len(columns))
        whitened = np.linalg.inv(np.linalg.cholesky(information)) @ columns
        residuals, leverage = adjusted_residuals(self._y, mean, variance, whitened)
        return variance * (1 + leverage), residuals


def _by_row(family: DiscreteFamily, linear: Floats, y: Floats) -> tuple[Floats, Floats]:
    _, scores, information = family.derivatives(linear.ravel(), np.tile(y, len(linear)), observed=True)
    return information.reshape(linear.shape), scores.reshape(linear.shape)
