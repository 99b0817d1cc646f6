"""Links: how a linear predictor gives the outcome's mean."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

from linewise.core.arrays import Floats

# Beyond this linear predictor a rate overflows; a step that goes there is halved.
LARGEST_EXPONENT = 300.0


class Link(ABC):
    """A link function g, with g(mean) = linear predictor.

    Attributes
    ----------
    ratio : what the exponential of a coefficient is called; None where it is no ratio
    mean_name : what the mean is, in a table's cell
    formula, phrase, scale : the linear predictor in an equation, in a sentence and in a table's cell, with
        ``{outcome}`` and ``{event}`` to fill
    """

    ratio: ClassVar[str | None]
    formula: ClassVar[str]
    phrase: ClassVar[str]
    scale: ClassVar[str]
    mean_name: ClassVar[str]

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
