"""The factor from the median of a logged outcome to its mean: the mean of a row's back-transformed error.

It is measured on the residuals (Duan 1983). Under precision weights, a row of weight w has the errors e √(wᵢ / w).
A mixed model's residuals are shrunken, so there the errors are taken as the normal ones that it has estimated.

That factor is exponential in 1 / w, and weights such as populations are often no precisions. So it serves only where
the residuals bear it out, and never beyond the largest error that they show.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.numbers import number
from linewise.estimators.families import weighted_sum
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.weighting import as_weight_kind
from linewise.inference.prediction.scales import outcome_scale

_LARGEST_EXPONENT = 300
# The factor is measured where the errors' standard deviation, in natural logarithms, is about 2 to these powers.
_POWERS = np.arange(-7, 4)
# Rows are counted by the variance that their weights give them, in steps of a 32nd power of 2 on either side of 1.
_STEPS, _REACH = 32, 512
# The rows' own factors may average this many times the factor that their residuals show.
_MOST_EXCESS = 1.1
TOO_LIGHT = (
    "At so small a weight, the step from the median to the mean is larger than the model has evidence for. "
    "Ask for the median, or fit the model again with such rows."
)


class SmearingSums(NamedTuple):
    """Sums over some rows. Only precision weights need more than the first of ``errors``.

    Attributes
    ----------
    errors : of the back-transformed errors as they are, and then at each of the measured weights
    squares : of the squared weighted residuals, in natural logarithms
    counts : how many rows lie at each step of the variance
    largest : the largest back-transformed error
    """

    errors: Floats
    squares: float = 0.0
    counts: Floats = np.zeros(1)
    largest: float = 1.0

    def merged(self, other: "SmearingSums") -> "SmearingSums":
        """Those of both sets of rows."""
        largest = max(self.largest, other.largest)
        return SmearingSums(
            self.errors + other.errors, self.squares + other.squares, self.counts + other.counts, largest
        )


@dataclass(frozen=True)
class Smearing:
    """``variance`` is that of an error at a weight of one, in natural logarithms.

    Attributes
    ----------
    overall : the factor over the fitted rows, which serves a row whose precision is not given
    by_weight : some precision weights, falling, with the factor at each. Without any, errors are normal
    ceiling : the largest factor that a row may have for its weight; None where ``overall`` serves every weight
    """

    growth: float
    variance: float
    weight_kind: str | None
    is_normal: bool
    overall: float = 1.0
    by_weight: Sequence[tuple[float, float]] = ()
    ceiling: float | None = None

    @staticmethod
    def of(fit: Fit) -> "Smearing":
        """That of a fit, before its rows are measured."""
        growth = 0.0 if (scale := outcome_scale(fit)) is None else scale.growth
        variance = growth**2 * fit.dispersion if growth else 0.0
        return Smearing(growth, variance, fit.design.weight_kind, not fit.has_independent_rows)

    @property
    def has_precisions(self) -> bool:
        """Whether the fit's weights claim to give each row a factor of its own."""
        return self.weight_kind == "precision" and 0 < self.variance < math.inf

    @property
    def doubts_weights(self) -> bool:
        """Whether the residuals do not bear that claim out."""
        return self.has_precisions and self.ceiling is None

    @property
    def measured_weights(self) -> list[float]:
        """Each a quarter of the last; none where the factor needs no such table."""
        if not self.has_precisions or self.is_normal:
            return []
        return [float(weight) for weight in 4.0 ** (round(math.log(self.variance, 4)) - _POWERS)]

    def sums(self, view: FittedRows) -> SmearingSums:
        """Those of some fitted rows."""
        if not self.growth:
            return SmearingSums(np.zeros(1))
        given, own = view.rows.block.weights, _exp(self.growth * view.residuals)
        # Weights that count people, or make the rows representative, belong in a mean over people.
        sums = [weighted_sum(own, given if self.weight_kind in ("frequency", "sampling") else None)]
        if given is None or not self.has_precisions:
            return SmearingSums(np.array(sums))
        scaled = self.growth * view.residuals * np.sqrt(given)
        if weights := self.measured_weights:
            errors = _exp(scaled / math.sqrt(weights[0]))
            for _ in weights:
                sums.append(float(errors.sum()))
                errors = np.minimum(errors * errors, math.exp(_LARGEST_EXPONENT))
        steps = np.clip(np.rint(_STEPS * np.log2(self.variance / given)), -_REACH, _REACH).astype(np.intp)
        counts = np.bincount(steps + _REACH, minlength=2 * _REACH + 1).astype(np.float64)
        return SmearingSums(np.array(sums), float(scaled @ scaled), counts, float(own.max()))

    def measured(self, sums: SmearingSums, total: float) -> "Smearing":
        """With what the sums of all the rows show. ``total`` is their number, or that of their people."""
        if not self.growth:
            return self
        overall, *factors = (sums.errors / total).tolist()
        if not self.has_precisions:
            return replace(self, overall=float(self._normal(np.ones(1))[0]) if self.is_normal else overall)
        if self.is_normal and sums.squares:
            # The factor's logarithm has shrunk as the residuals' variance has.
            overall = float(_exp(np.log(overall) * self.variance * total / sums.squares))
        found = replace(self, overall=overall, by_weight=tuple(zip(self.measured_weights, factors, strict=True)))
        steps = np.flatnonzero(sums.counts)
        own = found.at_weights(self.variance / 2 ** ((steps - _REACH) / _STEPS))
        implied, ceiling = float(own @ sums.counts[steps] / total), _MOST_EXCESS * sums.largest
        if implied > _MOST_EXCESS * overall or own.max() > ceiling:
            return found
        # A step of the count must not put a fitted row above the ceiling.
        return replace(found, overall=implied if self.is_normal else overall, ceiling=_MOST_EXCESS * ceiling)

    def factor(self, weights: Floats | None) -> Floats | float:
        """The factor for rows of these weights; NaN where it would lie above the ceiling."""
        if self.is_normal and self.weight_kind != "precision":
            return float(self._normal(np.ones(1))[0])
        if weights is None or not self.has_precisions or self.ceiling is None:
            return self.overall
        is_given = (weights > 0) & (weights < np.inf)
        own = self.at_weights(weights if is_given.all() else np.where(is_given, weights, 1))
        own[own > self.ceiling] = np.nan
        own[~is_given] = self.overall
        return own

    def at_weights(self, weights: Floats) -> Floats:
        """The factors that positive weights imply, if they are precisions."""
        if not self.by_weight:
            return self._normal(weights)
        # Under normal errors the factor's logarithm, over the errors' size, is a line in that size.
        measured, factors = np.transpose(self.by_weight)
        sizes, knots = 1 / np.sqrt(weights), measured**-0.5
        return _exp(sizes * np.interp(sizes, knots, np.log(factors) / knots))

    @property
    def doubt(self) -> Notice | None:
        """That one factor serves all the rows, where their weights claim otherwise."""
        if not self.doubts_weights:
            return None
        text = (
            "Taken as inverse variances, the weights give the lightest rows larger means than the residuals bear out. "
            f"So every median is multiplied by one factor, {number(self.overall, 3)}, whatever the row's weight."
        )
        return Notice(text, () if self.is_normal else (as_weight_kind("sampling"),))

    def _normal(self, weights: Floats) -> Floats:
        return _exp(self.variance / weights / 2)


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(values, _LARGEST_EXPONENT))
