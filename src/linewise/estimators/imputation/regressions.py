"""Bayesian regressions on arrays, each of which draws its parameters anew from the completed rows.

Columns are stored as rows, shape (columns, rows), and are standardised, so that one weak prior suits them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.linalg import lapack

from linewise.core.arrays import Floats, Ints
from linewise.estimators.families import BINOMIAL, DiscreteFamily, NegativeBinomial

# Lets aliased columns through. It is a share of each column's sum of squares.
_RIDGE = 1e-10
_LEAST_VARIANCE = 1e-12
# On the link's scale, per standard deviation of a column. It keeps separated outcomes finite.
_PRIOR_VARIANCE = 16.0
# The prior scale of the variances of random effects, and the variance of fixed ones, in residual variances.
_EFFECT_SCALE, _FIXED_VARIANCE = 0.1, 1e4
_SPREAD_PRECISION, _LARGEST_RATIO = 4.0, 25.0
_LARGEST_STEP, _FIRST_STEPS, _LATER_STEPS = 3.0, 25, 3
# In standard deviations.
_OUTLYING = 3.0


def tempering(squares: Floats) -> Floats:
    """Factors for the precisions of some squared standardised residuals, which bring outliers in to the fence."""
    return 1 / np.maximum(squares / _OUTLYING**2, 1)


@dataclass(frozen=True)
class RowGroups:
    """Each row's group. Effects vary among them on the ``places`` of a regression's predictors; 0 is the constant.

    ``fixed`` effects on the constant have a flat prior, and so may be related to the predictors.
    """

    codes: Ints
    places: tuple[int, ...] = (0,)
    fixed: bool = False

    def summing(self) -> sparse.csr_array:
        """Shape (groups, rows): sums rows by group."""
        rows = len(self.codes)
        return sparse.csr_array((np.ones(rows), (self.codes, np.arange(rows))))

    def within(self, columns: Floats) -> Floats:
        """Columns (k, rows) less the means of their groups, none of which is empty."""
        means = self.summing() @ columns.T / np.bincount(self.codes)[:, None]
        deviations: Floats = columns - means[self.codes].T
        return deviations


class DrawnEffects:
    """The effects of some groups in one regression: ``values`` (groups, q), and the inverse of their covariance."""

    def __init__(self, groups: RowGroups) -> None:
        self.codes, self.places, self.fixed = groups.codes, list(groups.places), groups.fixed
        self.summing = groups.summing()
        self.values = np.zeros((self.summing.shape[0], len(self.places)))
        self.precision = np.eye(len(self.places))

    def linear(self, predictors: Floats, values: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """What these ``values`` of the effects add to some rows, whose ``predictors`` are given."""
        added: Floats = np.einsum("qi,iq->i", predictors[self.places], values[self.codes[rows]])
        return added

    def eliminated(self, predictors: Floats, columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Per group, the inverse root (q, q) of its effects' precision, and that times their sums with ``columns``."""
        own = predictors[self.places]
        both = np.vstack([own, columns]).T
        sums = np.stack([self.summing @ (both * (weights * column)[:, None]) for column in own], axis=1)
        precisions = sums[:, :, : len(own)] + self.precision
        roots = precisions**-0.5 if len(own) == 1 else np.linalg.inv(np.linalg.cholesky(precisions))
        return roots, roots @ sums[:, :, len(own) :]

    def draw(self, roots: Floats, sums: Floats, variance: float, rng: Generator) -> None:
        """Draw the effects, given :meth:`eliminated` for the residuals, and then their inverse Wishart covariance."""
        count, size = self.values.shape
        self.values = np.einsum("gji,gj->gi", roots, sums + rng.standard_normal((count, size)))
        if self.fixed:
            self.precision[0, 0] = 1 / (_FIXED_VARIANCE * variance)
        random = self.values[:, self.fixed :]
        if size := random.shape[1]:
            scatter = random.T @ random + _EFFECT_SCALE * variance * np.eye(size)
            sample = rng.standard_normal((count + size, size)) @ np.linalg.inv(np.linalg.cholesky(scatter))
            self.precision[-size:, -size:] = sample.T @ sample


class Regression:
    """A linear predictor with group effects. ``importance`` is a survey's weights, which sum to the effective rows."""

    def __init__(self, groups: Sequence[RowGroups], importance: Floats | None) -> None:
        self.coefficients, self.importance = np.zeros(0), importance
        self.effects = [DrawnEffects(own) for own in groups]

    def linear(self, predictors: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """The linear predictor of some rows, whose ``predictors`` (size, rows) are given."""
        linear: Floats = self.coefficients @ predictors
        for effects in self.effects:
            linear += effects.linear(predictors, effects.values, rows)
        return linear

    def slopes(self, places: Ints, rows: Ints) -> Floats:
        """The coefficients of some predictors in some rows, with the random slopes; shape (places, rows or 1)."""
        slopes = self.coefficients[places, None]
        for effects in self.effects:
            if len(effects.places) > 1:
                slopes = slopes + (places[:, None] == effects.places) @ effects.values[effects.codes[rows]].T
        return slopes

    def _weights(self, given: Floats | None) -> Floats | None:
        if given is None:
            return self.importance
        return given if self.importance is None else given * self.importance

    def _draw(
        self, predictors: Floats, target: Floats, weights: Floats | None, variance: float, prior: float, rng: Generator
    ) -> Floats:
        """Draw from a weighted least-squares posterior, and give each row's linear predictor at its mode.

        The coefficients are drawn with the first groups' effects integrated out. Given those, they would hardly move.
        """
        first, others = next(iter(self.effects), None), self.effects[1:]
        held = sum((effects.linear(predictors, effects.values) for effects in others), np.zeros(1))
        response = target - held if others else target
        weighted = predictors if weights is None else predictors * weights
        gram, right = weighted @ predictors.T / variance, weighted @ response / variance
        gram.flat[:: len(gram) + 1] += _RIDGE * gram[0, 0] + prior
        if first:
            precisions = (np.ones(len(target)) if weights is None else weights) / variance
            roots, sums = first.eliminated(predictors, np.vstack([predictors, response]), precisions)
            shared = sums.reshape(-1, len(gram) + 1)
            gram, right = gram - shared[:, :-1].T @ shared[:, :-1], right - shared[:, :-1].T @ shared[:, -1]
        root = lapack.dtrtri(np.linalg.cholesky(gram), lower=True)[0]
        centre = root @ right
        self.coefficients = (centre + rng.standard_normal(len(centre))) @ root
        mode = centre @ root
        linear: Floats = mode @ predictors
        if first:
            first.draw(roots, sums @ np.append(-self.coefficients, 1), variance, rng)
            linear += held + first.linear(predictors, np.einsum("gji,gj->gi", roots, sums @ np.append(-mode, 1)))
        for effects in others:
            residuals = target - self.linear(predictors) + effects.linear(predictors, effects.values)
            roots, sums = effects.eliminated(predictors, residuals[None], precisions)
            effects.draw(roots, sums[:, :, 0], variance, rng)
        return linear


class NormalRegression(Regression):
    """Normal errors with the ``variance``, over each row's precision if there are ``precisions``."""

    variance = 1.0

    def draw(self, predictors: Floats, target: Floats, rng: Generator, precisions: Floats | None = None) -> None:
        """One step of Gibbs's sampler: the coefficients and effects, and then the variance."""
        weights = self._weights(precisions)
        self._draw(predictors, target, weights, self.variance, 0.0, rng)
        residuals = target - self.linear(predictors)
        squares = residuals @ (residuals if weights is None else residuals * weights)
        count = len(target) if self.importance is None else self.importance.sum()
        self.variance = max(float(squares / rng.chisquare(count)), _LEAST_VARIANCE)


class SpreadRegression(Regression):
    """The logarithm of a variance, about its mean. Its posterior is taken to be normal after one step of scoring."""

    def draw(self, predictors: Floats, ratios: Floats, rng: Generator) -> None:
        """``ratios`` are the squared residuals over their present variances."""
        scores = np.minimum(ratios, _LARGEST_RATIO)
        scores = scores / scores.mean() - 1
        target = scores + self.linear(predictors) if len(self.coefficients) else scores
        self._draw(predictors, target, self.importance, float(scores.var()) + _LEAST_VARIANCE, _SPREAD_PRECISION, rng)
        self.coefficients[0] = 0


class DiscreteRegression(Regression):
    """A yes/no outcome or a count, whose posterior is taken to be normal about its mode."""

    def __init__(
        self, groups: Sequence[RowGroups], importance: Floats | None, family: DiscreteFamily = BINOMIAL
    ) -> None:
        super().__init__(groups, importance)
        self.family, self.dispersion = family, 1.0
        self._mode: Floats | None = None

    def draw(
        self,
        predictors: Floats,
        y: Floats,
        rng: Generator,
        weights: Floats | None = None,
        offset: Floats | float = 0.0,
    ) -> None:
        """Find the mode by Fisher's scoring from the last one, and draw. A weight of zero leaves a row out."""
        weights = self._weights(weights)
        linear = self.family.start(y, None) if self._mode is None else self._mode
        for _ in range(_FIRST_STEPS if self._mode is None else _LATER_STEPS):
            _, score, information = self.family.derivatives(linear, y, observed=False)
            information = np.maximum(information, 1e-10)
            working = information if weights is None else information * weights
            target = linear - offset + score / information
            step = self._draw(predictors, target, working, self.dispersion, 1 / _PRIOR_VARIANCE, rng) + offset - linear
            total = float(working.sum()) + 1e-300
            size = float(np.square(step) @ working) / total
            linear = linear + np.clip(step, -_LARGEST_STEP, _LARGEST_STEP)
            # Convergence is quadratic, so the mode is now known to a tenth of a standard error.
            if size**2 * total < 0.04:
                break
        self._mode = linear

    def draw_spread(self, linear: Floats, y: Floats, trials: Floats | None, rng: Generator) -> None:
        """Allow for more scatter than the family's own, which would otherwise pass for knowledge of the predictors."""
        mean, _, variance, _ = self.family.evaluate(linear, y)
        squares = np.square(y - mean)
        if isinstance(self.family, NegativeBinomial):
            # The efficient moment estimate of 1/θ, with its sampling error.
            weights = np.square(mean / np.maximum(variance, 1e-300))
            information = float(weights @ np.square(mean))
            excess = weights @ (squares - mean) / information + rng.standard_normal() * np.sqrt(2 / information)
            self.family = replace(self.family, theta=1 / float(np.clip(excess, 1e-6, 100)))
        elif ((y > 0) & (y < 1)).any():
            pearson = squares / np.maximum(variance, 1e-10) * (1 if trials is None else trials)
            self.dispersion = float(pearson.sum() / rng.chisquare(len(y)))
