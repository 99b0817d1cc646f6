"""Second opinions on the fits that statsmodels lacks or gives to few digits, written from their definitions."""

import numpy as np
import statsmodels.api as sm
from scipy import optimize, special, stats


def negative_binomial(x, y, weights=None, offset=None):
    """The coefficients, θ and the log-likelihood: statsmodels' fit at each θ, and the root of θ's score."""
    weights = np.ones(len(y)) if weights is None else weights

    def at(theta):
        return sm.GLM(y, x, sm.families.NegativeBinomial(alpha=1 / theta), offset, freq_weights=weights).fit(tol=1e-13)

    def score(log_theta):
        theta = np.exp(log_theta)
        mean = at(theta).mu
        own = special.digamma(y + theta) - special.digamma(theta) - np.log1p(mean / theta)
        return weights @ (own + (mean - y) / (mean + theta))

    theta = np.exp(optimize.brentq(score, -1, 3, xtol=1e-10))
    fit = at(theta)
    return fit.params, theta, weights @ stats.nbinom.logpmf(y, theta, theta / (theta + fit.mu))


def firth(x, y, fixed=None, weights=1, offset=0):
    """The coefficients and the penalised log-likelihood; ``fixed`` holds some columns at given values."""
    fixed = fixed or {}
    free = [column for column in range(x.shape[1]) if column not in fixed]
    estimates = np.array([fixed.get(column, 0.0) for column in range(x.shape[1])])
    for _ in range(5000):
        linear = x @ estimates + offset
        mean = special.expit(linear)
        variance = weights * mean * (1 - mean)
        information = x.T * variance @ x
        leverage = variance * np.einsum("ij,ji->i", x, np.linalg.solve(information, x.T))
        score = x.T @ (weights * (y - mean) + leverage * (0.5 - mean))
        step = np.linalg.solve(information[np.ix_(free, free)], score[free])
        estimates[free] += step / max(1.5, np.abs(x[:, free] @ step).max())
        if np.abs(step).max(initial=0) < 1e-11:
            kernel = np.sum(weights * (y * linear - np.logaddexp(0, linear)))
            return estimates, kernel + np.linalg.slogdet(information)[1] / 2
    raise AssertionError("The peer did not converge.")


def firth_limit(x, y, column, root, **rows):
    """The value of a coefficient at which the signed root of the penalised likelihood ratio is ``root``."""
    estimates, best = firth(x, y, **rows)

    def excess(value):
        return 2 * (best - firth(x, y, {column: value}, **rows)[1]) - root**2

    step = np.sign(root) * 0.1 / (x[:, column].std() or 1)
    while excess(estimates[column] + step) < 0:
        step *= 1.5
    return optimize.brentq(excess, estimates[column], estimates[column] + step, xtol=1e-10)
