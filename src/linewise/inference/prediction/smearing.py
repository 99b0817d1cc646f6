"""The factor from the median of a logged outcome to its mean: the mean of a row's back-transformed error.

It is measured on the residuals (Duan 1983). Under precision weights, a row of weight w has the errors e √(wᵢ / w).
A mixed model's residuals are shrunken, so there the errors are taken as the normal ones that it has estimated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.families import weighted_sum
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.prediction.scales import outcome_scale

_LARGEST_EXPONENT = 300
# The factor is measured where the errors' standard deviation, in natural logarithms, is about 2 to these powers.
_POWERS = np.arange(-7, 4)


@dataclass(frozen=True)
class Smearing:
    """``variance`` is that of an error at a weight of one, in natural logarithms.

    Attributes
    ----------
    overall : the factor over the fitted rows, which serves a row whose precision is not given
    by_weight : some precision weights, falling, with the factor at each. Without any, errors are normal
    """

    growth: float
    variance: float
    weight_kind: str | None
    is_normal: bool
    overall: float = 1.0
    by_weight: Sequence[tuple[float, float]] = ()

    @staticmethod
    def of(fit: Fit, overall: float = 1.0, by_weight: Sequence[tuple[float, float]] = ()) -> "Smearing":
        """That of a fit, with what has been measured on its rows."""
        growth = 0.0 if (scale := outcome_scale(fit)) is None else scale.growth
        variance = growth**2 * fit.dispersion if growth else 0.0
        return Smearing(growth, variance, fit.design.weight_kind, not fit.has_independent_rows, overall, by_weight)

    @property
    def measured_weights(self) -> list[float]:
        """Each a quarter of the last; none where the factor needs no such table."""
        if self.weight_kind != "precision" or self.is_normal or not 0 < self.variance < math.inf:
            return []
        return [float(weight) for weight in 4.0 ** (round(math.log(self.variance, 4)) - _POWERS)]

    def sums(self, view: FittedRows) -> Floats:
        """The sum of some rows' back-transformed errors: as they are, and then at each of the measured weights."""
        given = view.rows.block.weights
        if not self.growth:
            return np.zeros(1)
        if self.is_normal:
            return np.array([self._normal(np.ones(len(view.rows.block)) if given is None else given).sum()])
        # Weights that count people, or make the rows representative, belong in a mean over people.
        shares = given if self.weight_kind in ("frequency", "sampling") else None
        sums = [weighted_sum(_exp(self.growth * view.residuals), shares)]
        if weights := self.measured_weights:
            errors = _exp(self.growth * view.weighted_residuals / math.sqrt(weights[0]))
            for _ in weights:
                sums.append(float(errors.sum()))
                errors = np.minimum(errors * errors, math.exp(_LARGEST_EXPONENT))
        return np.array(sums)

    def factor(self, weights: Floats | None) -> Floats | float:
        """The factor for rows of these weights."""
        if self.weight_kind != "precision":
            return float(self._normal(np.ones(1))[0]) if self.is_normal else self.overall
        if weights is None:
            return self.overall
        is_given = (weights > 0) & (weights < np.inf)
        weights = np.where(is_given, weights, 1)
        if not self.by_weight:
            return np.where(is_given, self._normal(weights), self.overall)
        # Under normal errors the factor's logarithm, over the errors' size, is a line in that size.
        measured, factors = np.transpose(self.by_weight)
        sizes, knots = weights**-0.5, measured**-0.5
        return np.where(is_given, _exp(sizes * np.interp(sizes, knots, np.log(factors) / knots)), self.overall)

    def _normal(self, weights: Floats) -> Floats:
        return _exp(self.variance / weights / 2)


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(values, _LARGEST_EXPONENT))
