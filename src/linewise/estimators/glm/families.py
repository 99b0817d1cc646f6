"""Yes/no outcomes and counts: their links, variances and likelihoods."""

from abc import ABC, abstractmethod

import numpy as np

from linewise.core.arrays import Floats, Mask

# Beyond this linear predictor a rate overflows; a step that goes there is halved.
_LARGEST_EXPONENT = 300.0


class Family(ABC):
    """A family with its canonical link. Deviance is twice the saturated kernel less twice the fitted one."""

    @abstractmethod
    def mean(self, linear: Floats) -> Floats:
        """The outcome's mean at a linear predictor."""

    def overflows(self, linear: Floats) -> Mask:
        """Where the mean is too large to compute."""
        return np.zeros(len(linear), dtype=bool)

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """The linear predictor at a mean."""

    @abstractmethod
    def evaluate(self, linear: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's mean, its variance, and the part of its log-likelihood that depends on them."""

    @abstractmethod
    def start(self, y: Floats, weights: Floats | None) -> Floats:
        """A first linear predictor, near each row's own outcome."""

    @abstractmethod
    def invalid(self, y: Floats, weighted: bool) -> Mask:
        """The outcomes that this family cannot have."""

    @abstractmethod
    def saturated(self, y: Floats) -> Floats:
        """Each row's kernel where its mean is its outcome."""

    def deviance_residuals(self, linear: Floats, y: Floats, weights: Floats | None) -> Floats:
        """The signed root of each row's share of the deviance."""
        mean, _, kernel = self.evaluate(linear, y)
        shares = 2 * np.maximum(self.saturated(y) - kernel, 0)
        residuals: Floats = np.sign(y - mean) * np.sqrt(shares if weights is None else shares * weights)
        return residuals

    @abstractmethod
    def constant(self, y: Floats, weights: Floats | None) -> float:
        """The rest of the log-likelihood, summed."""


class Binomial(Family):
    """A yes/no outcome, or a proportion with its number of trials as the weight; logit link."""

    def mean(self, linear: Floats) -> Floats:
        return self.evaluate(linear, linear)[0]

    def link(self, mean: Floats) -> Floats:
        return np.log(mean / (1 - mean))

    def evaluate(self, linear: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        # Every pass spends most of its time here, so arrays are reused.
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
        return mean, np.divide(odds, total, out=odds), kernel

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        trials = 1.0 if weights is None else weights
        return self.link((trials * y + 0.5) / (trials + 1))

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = (y < 0) | (y > 1) if weighted else (y != 0) & (y != 1)
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) + _x_log_x(1 - y) if (y * (1 - y)).any() else np.zeros(len(y))

    def constant(self, y: Floats, weights: Floats | None) -> float:
        if weights is None:
            return 0.0
        from scipy.special import gammaln

        return float(np.sum(gammaln(weights + 1) - gammaln(weights * y + 1) - gammaln(weights * (1 - y) + 1)))


class Poisson(Family):
    """A count; log link."""

    def mean(self, linear: Floats) -> Floats:
        return np.exp(np.minimum(linear, _LARGEST_EXPONENT))

    def overflows(self, linear: Floats) -> Mask:
        return linear > _LARGEST_EXPONENT

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def evaluate(self, linear: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        mean = self.mean(linear)
        return mean, mean, y * np.minimum(linear, _LARGEST_EXPONENT) - mean

    def start(self, y: Floats, weights: Floats | None) -> Floats:
        return np.log(y + 0.1)

    def invalid(self, y: Floats, weighted: bool) -> Mask:
        result: Mask = (y < 0) | (y != np.rint(y))
        return result

    def saturated(self, y: Floats) -> Floats:
        return _x_log_x(y) - y

    def constant(self, y: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        if y.max() < len(y):
            return -weighted_sum(gammaln(np.arange(y.max() + 1) + 1).take(y.astype(np.intp)), weights)
        return -weighted_sum(gammaln(y + 1), weights)


FAMILIES: dict[str, Family] = {"binomial": Binomial(), "poisson": Poisson()}


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    """The sum of values, each times its weight if there are weights."""
    return float(values.sum() if weights is None else np.dot(values, weights))


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))
