"""Families: what values an outcome takes, and how its variance follows its mean."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Mask
from linewise.estimators.links import IDENTITY, LARGEST_EXPONENT, LOG, LOGIT, Link, TailLink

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


class Derivatives(NamedTuple):
    """The rows' weighted sum of the kernel; and per row, unweighted, its derivative and the information."""

    kernel: Floats
    score: Floats
    information: Floats


@dataclass(frozen=True)
class Family(ABC):
    """A family with its link. Deviance is twice the saturated kernel less twice the fitted one.

    Attributes
    ----------
    has_dispersion : whether the variance has a factor that is estimated, which makes tests t and F. For counted
        outcomes that makes it a quasi family, which states a variance and no distribution
    name : as in "a ``Poisson`` model"
    """

    link: Link
    has_dispersion: bool = False

    outcome: ClassVar[OutcomeKind]
    name: ClassVar[str]

    @abstractmethod
    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        """The rows' moments and kernels at a linear predictor."""

    @abstractmethod
    def saturated(self, y: Floats) -> Floats:
        """Each row's kernel where its mean is its outcome."""

    def deviance_residuals(self, linear: Floats, y: Floats, weights: Floats | None) -> Floats:
        """The signed root of each row's share of the deviance."""
        fitted = self.evaluate(linear, y)
        shares = 2 * np.maximum(self._shortfalls(fitted, y), 0)
        residuals: Floats = np.sign(y - fitted.mean) * np.sqrt(shares if weights is None else shares * weights)
        return residuals

    def _shortfalls(self, fitted: Evaluation, y: Floats) -> Floats:
        """How far each row's kernel lies below the saturated one."""
        return self.saturated(y) - fitted.kernel


class Gaussian(Family):
    """A measured outcome, whose variance does not follow its mean."""

    outcome = "numeric"
    name = "normal"

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean = self.link.mean(linear)
        return Evaluation(mean, self.link.slope(linear), np.ones(len(y)), -np.square(y - mean) / 2)

    def saturated(self, y: Floats) -> Floats:
        return np.zeros(len(y))


class DiscreteFamily(Family):
    """A family of counted outcomes, which Newton's method fits."""

    @property
    @abstractmethod
    def domain(self) -> str:
        """A sentence that says which outcomes the family takes."""

    @property
    def is_canonical(self) -> bool:
        """Whether the observed information is the expected one."""
        return True

    def derivatives(self, linear: Floats, y: Floats, observed: bool, weights: Floats | None = None) -> Derivatives:
        """What a step of Newton's method needs, or without ``observed`` one of Fisher scoring. Rows run last."""
        mean, _, variance, kernel = self.evaluate(linear, y)
        return Derivatives(_summed(kernel, weights), y - mean, variance)

    @abstractmethod
    def start(self, y: Floats, weights: Floats | None) -> Floats:
        """A first linear predictor, near each row's own outcome."""

    @abstractmethod
    def invalid(self, y: Floats, weighted: bool) -> Mask:
        """The outcomes that this family cannot have."""

    def saturated_sum(self, y: Floats, weights: Floats | None) -> float:
        """The weighted sum of :meth:`saturated`."""
        return weighted_sum(self.saturated(y), weights)

    @abstractmethod
    def saturated_log_likelihood(self, y: Floats, weights: Floats | None) -> float:
        """The log-likelihood where each row's mean is its outcome. A fit's is less by half its deviance."""


class Binomial(DiscreteFamily):
    """A yes/no outcome, or a proportion with its number of trials as the weight, under the logit link."""

    outcome = "yes_no"
    name = "binomial"

    @property
    def domain(self) -> str:
        if self.has_dispersion:
            return "A share is a number from 0 to 1. Divide a percentage by 100."
        return (
            "A yes/no outcome is 0 or 1, two labels, or a proportion with its number of trials as weights. "
            "A share of no known number of trials has the family quasibinomial."
        )

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean, variance, log_odds, total = self._parts(linear, y)
        return Evaluation(mean, variance, variance, log_odds - np.log(total))

    def derivatives(self, linear: Floats, y: Floats, observed: bool, weights: Floats | None = None) -> Derivatives:
        mean, variance, log_odds, total = self._parts(linear, y)
        if weights is None:
            # A logarithm costs ten products. No total is above 2, so a thousand of them cannot overflow.
            logs = np.log(np.multiply.reduceat(total, np.arange(0, len(y), 1000), axis=-1)).sum(axis=-1)
        else:
            logs = np.log(total, out=total) @ weights
        return Derivatives(_summed(log_odds, weights) - logs, np.subtract(y, mean, out=mean), variance)

    @staticmethod
    def _parts(linear: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean, the variance, the outcome's log odds against the likelier, and 1 over that one's chance."""
        # Every pass spends most of its time here, so arrays are reused.
        below = np.minimum(linear, 0.0)
        above = linear - below
        odds = np.subtract(below, above, out=below)
        np.exp(odds, out=odds)
        total = odds + 1
        log_odds = y * linear
        log_odds -= above
        # Of the two probabilities, one is odds / total and the other 1 / total.
        mean = np.maximum(odds, linear > 0, out=above)
        mean /= total
        variance = np.divide(odds, total, out=odds)
        variance /= total
        return mean, variance, log_odds, total

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        trials = 1.0 if weights is None else weights
        return self.link.linear((trials * y + 0.5) / (trials + 1))

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = (y < 0) | (y > 1) if weighted or self.has_dispersion else (y != 0) & (y != 1)
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) + _x_log_x(1 - y) if (y * (1 - y)).any() else np.zeros(len(y))

    def saturated_log_likelihood(self, y: Floats, weights: Floats | None) -> float:
        if weights is None:
            return 0.0
        events, others = weights * y, weights * (1 - y)
        return float(np.sum(_factorial_rest(weights) - _factorial_rest(events) - _factorial_rest(others)))


class TailBinomial(Binomial):
    """The binomial under the probit or the complementary log-log link."""

    link: TailLink

    @property
    def is_canonical(self) -> bool:
        return False

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        yes, no = self.link.tails(linear)
        mean = np.exp(yes.log)
        return Evaluation(mean, mean * yes.slope, mean * np.exp(no.log), y * yes.log + (1 - y) * no.log)

    def derivatives(self, linear: Floats, y: Floats, observed: bool, weights: Floats | None = None) -> Derivatives:
        (yes, no), others = self.link.tails(linear), 1 - y
        information = y * yes.curvature + others * no.curvature if observed else yes.slope * no.slope
        kernel = _summed(y * yes.log + others * no.log, weights)
        return Derivatives(kernel, y * yes.slope - others * no.slope, information)


class Poisson(DiscreteFamily):
    """A count whose variance is its mean."""

    outcome = "count"
    name = "Poisson"

    @property
    def domain(self) -> str:
        if self.has_dispersion:
            return "A count or an amount is 0 or more."
        return (
            "Counts are whole numbers from 0 up. For a rate, give the count, with offset(log(exposure)). "
            "Other amounts have the family quasipoisson."
        )

    @property
    def heterogeneity(self) -> float:
        """The variance is the mean, plus this times its square."""
        return 0.0

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean = self.link.mean(linear)
        return Evaluation(mean, mean, mean, y * np.minimum(linear, LARGEST_EXPONENT) - mean)

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        return np.log(y + 0.1)

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = y < 0 if self.has_dispersion else (y < 0) | (y != np.rint(y))
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) - y

    def saturated_sum(self, y: Floats, weights: Floats | None) -> float:
        return super().saturated_sum(y, weights) if self.has_dispersion else sum_over_counts(self.saturated, y, weights)

    def saturated_log_likelihood(self, y: Floats, weights: Floats | None) -> float:
        return -sum_over_counts(_factorial_rest, y, weights)

    def _shortfalls(self, fitted: Evaluation, y: Floats) -> Floats:
        shortfalls, excess = super()._shortfalls(fitted, y), self.heterogeneity
        # The two kernels of a large count cancel, unless its mean is far off.
        large = (y > 1000) & (fitted.mean > y / 1000) & (fitted.mean < y * 1000)
        count, mean = y[large], fitted.mean[large]
        gap = count - mean
        rest = np.log1p(excess * gap / (1 + excess * mean)) / excess if excess else gap
        shortfalls[large] = count * np.log1p(gap / mean / (1 + excess * count)) - rest
        return shortfalls


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """A count with the variance μ + μ²/θ. The kernel is written so that it tends to Poisson's as θ grows."""

    theta: float = 1.0

    name = "negative binomial"

    @property
    def heterogeneity(self) -> float:
        return 1 / self.theta

    @property
    def is_canonical(self) -> bool:
        return False

    def evaluate(self, linear: Floats, y: Floats) -> Evaluation:
        mean, inflation, kernel = self._parts(linear, y)
        return Evaluation(mean, mean, mean * inflation, kernel)

    def derivatives(self, linear: Floats, y: Floats, observed: bool, weights: Floats | None = None) -> Derivatives:
        mean, inflation, kernel = self._parts(linear, y)
        score = y - mean
        score /= inflation
        information = np.divide(mean, inflation, out=mean)
        if observed:
            information *= (y / self.theta + 1) / inflation
        return Derivatives(_summed(kernel, weights), score, information)

    def _parts(self, linear: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance over the mean, and the kernel."""
        mean = self.link.mean(linear)
        excess = mean / self.theta
        kernel = y * np.minimum(linear, LARGEST_EXPONENT)
        kernel -= (y + self.theta) * np.log1p(excess)
        return mean, np.add(excess, 1, out=excess), kernel

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) - (y + self.theta) * np.log1p(y / self.theta)

    def saturated_log_likelihood(self, y: Floats, weights: Floats | None) -> float:
        theta, alone = self.theta, _factorial_rest(np.array([self.theta]))

        def of_counts(counts: Floats) -> Floats:
            return _factorial_rest(counts + theta) - alone - _factorial_rest(counts) - np.log1p(counts / theta)

        return sum_over_counts(of_counts, y, weights)


GAUSSIAN = Gaussian(IDENTITY, has_dispersion=True)
BINOMIAL = Binomial(LOGIT)
POISSON = Poisson(LOG)


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    """The sum of values, each times its weight if there are weights."""
    return float(_summed(values, weights))


def _summed(values: Floats, weights: Floats | None) -> Floats:
    sums: Floats = values.sum(axis=-1) if weights is None else np.dot(values, weights)
    return sums


def sum_over_counts(function: Callable[[Floats], Floats], y: Floats, weights: Floats | None) -> float:
    """The weighted sum of a costly function of whole numbers, computed once for each where they are small."""
    if not y.max() < len(y):
        return weighted_sum(function(y), weights)
    frequencies = np.bincount(y.astype(np.intp), weights)
    return float(function(np.arange(len(frequencies), dtype=np.float64)) @ frequencies)


def _factorial_rest(x: Floats) -> Floats:
    """log x! - x log x + x. From 200 up, where those cancel, three terms of Stirling's series give every digit."""
    rest: Floats = special.gammaln(x + 1) - _x_log_x(x) + x
    large = x >= 200
    inverse = 1 / x[large]
    rest[large] = np.log(2 * math.pi * x[large]) / 2 + inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))
    return rest


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))
