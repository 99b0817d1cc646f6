"""Links: how a linear predictor gives the outcome's mean."""

import math
from abc import ABC, abstractmethod
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Mask

# Beyond this linear predictor a rate overflows; a step that goes there is halved.
LARGEST_EXPONENT = 300.0
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Link(ABC):
    """A link function g, with g(mean) = linear predictor.

    Attributes
    ----------
    ratio : what the exponential of a coefficient is called; None where it is no ratio
    mean_name : what the mean is, in a table's cell
    formula, phrase, scale : the linear predictor in an equation, in a sentence and in a table's cell, with
        ``{outcome}`` and ``{event}`` to fill
    ordinary : the linear predictors between which a mean is more than about a millionth from its bounds
    runaway_step : the least by which Newton's method moves a row whose outcome is being fitted with certainty
    """

    ratio: ClassVar[str | None]
    formula: ClassVar[str]
    phrase: ClassVar[str]
    scale: ClassVar[str]
    mean_name: ClassVar[str]
    ordinary: ClassVar[tuple[float, float]] = (-14.0, 14.0)
    runaway_step: ClassVar[float] = 1.0

    @abstractmethod
    def linear(self, mean: Floats) -> Floats:
        """The linear predictor at a mean."""

    @abstractmethod
    def mean(self, linear: Floats) -> Floats:
        """The mean at a linear predictor."""

    @abstractmethod
    def slope(self, linear: Floats) -> Floats:
        """The derivative of the mean by the linear predictor."""

    def representable(self, linear: Floats) -> Floats:
        """The linear predictor, with NaN where its mean is too large to compute."""
        return linear


class Identity(Link):
    """The mean is the linear predictor."""

    ratio = None
    formula = phrase = scale = "{outcome}"
    mean_name = "mean"

    def linear(self, mean: Floats) -> Floats:
        return mean

    def mean(self, linear: Floats) -> Floats:
        return linear

    def slope(self, linear: Floats) -> Floats:
        return np.ones(len(linear))


class Logit(Link):
    """The linear predictor is the log odds."""

    ratio = "odds ratio"
    formula = "log odds of ({event})"
    phrase = "the log odds of {outcome}"
    scale = "log odds"
    mean_name = "probability"

    def linear(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))

    def mean(self, linear: Floats) -> Floats:
        mean: Floats = special.expit(linear)
        return mean

    def slope(self, linear: Floats) -> Floats:
        return self.mean(linear) * self.mean(-linear)


class LogProbability(NamedTuple):
    """Per row, for one of two outcomes: its log probability, and the sizes of that logarithm's two derivatives."""

    log: Floats
    slope: Floats
    curvature: Floats


class TailLink(Link):
    """A link for probabilities whose coefficients are no ratios. Each tail is computed apart, to keep its digits."""

    ratio = None
    mean_name = "probability"

    @abstractmethod
    def tails(self, linear: Floats) -> tuple[LogProbability, LogProbability]:
        """Those of the event, and of no event."""


class Probit(TailLink):
    """The linear predictor is the normal quantile of the probability."""

    formula = "probit of P({event})"
    phrase = "the probit of {outcome}"
    scale = "probit"
    ordinary = (-4.8, 4.8)
    runaway_step = 0.15

    def linear(self, mean: Floats) -> Floats:
        linear: Floats = special.ndtri(mean)
        return linear

    def mean(self, linear: Floats) -> Floats:
        mean: Floats = special.ndtr(linear)
        return mean

    def slope(self, linear: Floats) -> Floats:
        return np.exp(-np.square(linear) / 2) / _ROOT_TWO_PI

    def tails(self, linear: Floats) -> tuple[LogProbability, LogProbability]:
        # One call to the error function, which is slow, serves both tails.
        exponent = np.square(linear) / -2
        scaled = special.erfcx(np.abs(linear) / math.sqrt(2)) / 2
        height = np.exp(exponent)
        thin = scaled * height
        is_below = linear < 0
        yes_log, no_log = _swapped(is_below, np.log1p(-thin), np.log(scaled) + exponent)
        yes, no = _swapped(is_below, height / (1 - thin) / _ROOT_TWO_PI, 1 / (scaled * _ROOT_TWO_PI))
        return LogProbability(yes_log, yes, yes * (yes + linear)), LogProbability(no_log, no, no * (no - linear))


def _swapped(where: Mask, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    return np.where(where, second, first), np.where(where, first, second)


class ComplementaryLogLog(TailLink):
    """The linear predictor is log(-log(1 - p)): the logarithm of the cumulative hazard."""

    formula = "cloglog of P({event})"
    phrase = "the complementary log-log of {outcome}"
    scale = "complementary log-log"
    ordinary = (-14.0, math.log(14))
    runaway_step = 0.04

    def linear(self, mean: Floats) -> Floats:
        return np.log(-np.log1p(-mean))

    def mean(self, linear: Floats) -> Floats:
        return -np.expm1(-LOG.mean(linear))

    def slope(self, linear: Floats) -> Floats:
        hazard = LOG.mean(linear)
        return hazard * np.exp(-hazard)

    def tails(self, linear: Floats) -> tuple[LogProbability, LogProbability]:
        hazard = np.exp(np.clip(linear, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        survival, mean = np.exp(-hazard), -np.expm1(-hazard)
        slope = hazard * survival / mean
        # Below the clip, the log probability is the linear predictor itself.
        rare = np.log(mean) + np.minimum(linear + LARGEST_EXPONENT, 0)
        log_mean = np.where(hazard < 1, rare, np.log1p(-np.minimum(survival, 0.5)))
        event = LogProbability(log_mean, slope, slope * (slope + hazard - 1))
        # Unclipped, so that a level with no events carries no weight at all.
        hazard = LOG.mean(linear)
        return event, LogProbability(-hazard, hazard, hazard)


class Log(Link):
    """The linear predictor is the logarithm of the mean."""

    ratio = "rate ratio"
    formula = "log(mean {outcome})"
    phrase = "the log of the mean of {outcome}"
    scale = "log rate"
    mean_name = "mean count"

    def linear(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, linear: Floats) -> Floats:
        return np.exp(np.minimum(linear, LARGEST_EXPONENT))

    def slope(self, linear: Floats) -> Floats:
        return self.mean(linear)

    def representable(self, linear: Floats) -> Floats:
        return np.where(linear > LARGEST_EXPONENT, np.nan, linear)


IDENTITY, LOGIT, LOG = Identity(), Logit(), Log()
LINKS = MappingProxyType({"logit": LOGIT, "probit": Probit(), "cloglog": ComplementaryLogLog(), "log": LOG})
