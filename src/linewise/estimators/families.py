"""Families: what values an outcome takes, and how its variance follows its mean."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Mask
from linewise.estimators.links import IDENTITY, LARGEST_EXPONENT, LOG, LOGIT, Link

OutcomeKind = Literal["numeric", "yes_no", "count"]


class Evaluation(NamedTuple):
    """Per row: the mean, its derivative by the linear predictor, its variance, and the likelihood's kernel.

    The kernel is the part of the log-likelihood that depends on the mean. Under a canonical link ``slope`` is
    ``variance``, the same array.
    """

    mean: Floats
    slope: Floats
    variance: Floats
    kernel: Floats


@dataclass(frozen=True)
class Family(ABC):
    """A family with its link. Deviance is twice the saturated kernel less twice the fitted one.

    Attributes
    ----------
    has_dispersion : whether the variance has a factor that is estimated, which makes tests t and F
    domain : a sentence that says which outcomes the family takes
    """

    link: Link

    outcome: ClassVar[OutcomeKind]
    has_dispersion: ClassVar[bool]
    domain: ClassVar[str]

    @abstractmethod
    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        """The rows' moments and kernels at a linear predictor."""

    @abstractmethod
    def saturated(self, y: Floats) -> Floats:
        """Each row's kernel where its mean is its outcome."""

    def deviance_residuals(self, linear: Floats, y: Floats, weights: Floats | None) -> Floats:
        """The signed root of each row's share of the deviance."""
        fitted = self.evaluate(linear, y)
        shares = 2 * np.maximum(self.saturated(y) - fitted.kernel, 0)
        residuals: Floats = np.sign(y - fitted.mean) * np.sqrt(shares if weights is None else shares * weights)
        return residuals


class Gaussian(Family):
    """A measured outcome, whose variance does not follow its mean."""

    outcome = "numeric"
    has_dispersion = True
    domain = "A numeric outcome is any finite number."

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean = self.link.mean(linear)
        return Evaluation(mean, self.link.slope(linear), np.ones(len(y)), -np.square(y - mean) / 2)

    def saturated(self, y: Floats) -> Floats:
        return np.zeros(len(y))


class DiscreteFamily(Family):
    """A family of counted outcomes, which Newton's method fits."""

    has_dispersion = False

    @abstractmethod
    def start(self, y: Floats, weights: Floats | None) -> Floats:
        """A first linear predictor, near each row's own outcome."""

    @abstractmethod
    def invalid(self, y: Floats, weighted: bool) -> Mask:
        """The outcomes that this family cannot have."""

    @abstractmethod
    def constant(self, y: Floats, weights: Floats | None) -> float:
        """The log-likelihood less its kernel, summed over the rows."""


class Binomial(DiscreteFamily):
    """A yes/no outcome, or a proportion with its number of trials as the weight."""

    outcome = "yes_no"
    domain = "A yes/no outcome is 0 or 1, two labels, or a proportion with its number of trials as weights."

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        # Every pass spends most of its time here, so the logit is worked in, and arrays are reused.
        below = np.minimum(linear, 0.0)
        above = linear - below
        odds = np.subtract(below, above, out=below)
        np.exp(odds, out=odds)
        total = odds + 1
        kernel = y * linear
        kernel -= above
        kernel -= np.log(total, out=above)
        # Of the two probabilities, one is odds / total and the other 1 / total.
        mean = np.maximum(odds, linear > 0, out=above)
        mean /= total
        total *= total
        variance = np.divide(odds, total, out=odds)
        return Evaluation(mean, variance, variance, kernel)

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        trials = 1.0 if weights is None else weights
        return self.link.linear((trials * y + 0.5) / (trials + 1))

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = (y < 0) | (y > 1) if weighted else (y != 0) & (y != 1)
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) + _x_log_x(1 - y) if (y * (1 - y)).any() else np.zeros(len(y))

    def constant(self, y: Floats, weights: Floats | None) -> float:
        if weights is None:
            return 0.0
        events, others = weights * y, weights * (1 - y)
        return float(np.sum(special.gammaln(weights + 1) - special.gammaln(events + 1) - special.gammaln(others + 1)))


class Poisson(DiscreteFamily):
    """A count."""

    outcome = "count"
    domain = "Counts are whole numbers from 0 up. For a rate, give the count, with offset(log(exposure))."

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean = self.link.mean(linear)
        return Evaluation(mean, mean, mean, y * np.minimum(linear, LARGEST_EXPONENT) - mean)

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        return np.log(y + 0.1)

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = (y < 0) | (y != np.rint(y))
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) - y

    def constant(self, y: Floats, weights: Floats | None) -> float:
        if y.max() < len(y):
            log_factorials = special.gammaln(np.arange(y.max() + 1) + 1)
            return -weighted_sum(log_factorials.take(y.astype(np.intp)), weights)
        return -weighted_sum(special.gammaln(y + 1), weights)


GAUSSIAN, BINOMIAL, POISSON = Gaussian(IDENTITY), Binomial(LOGIT), Poisson(LOG)


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    """The sum of values, each times its weight if there are weights."""
    return float(values.sum() if weights is None else np.dot(values, weights))


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))
