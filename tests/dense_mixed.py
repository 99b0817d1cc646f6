"""A mixed model by the textbook's formulas, with the whole covariance matrix of its rows."""

import numpy as np
import pandas as pd
from scipy import optimize


def indicators(labels):
    return pd.get_dummies(labels).to_numpy(float)


def likelihood(x, y, covariance, reml=True):
    """The log-likelihood at the best coefficients, those, and their covariance."""
    inverse = np.linalg.inv(covariance)
    information = x.T @ inverse @ x
    estimates = np.linalg.solve(information, x.T @ inverse @ y)
    residuals = y - x @ estimates
    deviance = np.linalg.slogdet(covariance)[1] + residuals @ inverse @ residuals + len(y) * np.log(2 * np.pi)
    if reml:
        deviance += np.linalg.slogdet(information)[1] - x.shape[1] * np.log(2 * np.pi)
    return -deviance / 2, estimates, np.linalg.inv(information)


def one_intercept(x, y, groups):
    """REML for one random intercept: the coefficients, the groups' and the rows' variance, and the groups' effects."""
    z = indicators(groups)
    values, vectors = np.linalg.eigh(z @ z.T)
    turned, outcome, df = vectors.T @ x, vectors.T @ y, len(y) - x.shape[1]

    def solved(ratio):
        weights = 1 / (1 + ratio * values)
        information = turned.T * weights @ turned
        estimates = np.linalg.solve(information, turned.T * weights @ outcome)
        residuals = outcome - turned @ estimates
        leverage = weights * np.einsum("ij,ji->i", turned, np.linalg.solve(information, turned.T))
        squares = weights @ residuals**2
        slope = values @ (weights * (1 - leverage) - df / squares * (weights * residuals) ** 2)
        return slope, estimates, squares / df, ratio * z.T @ vectors @ (weights * residuals)

    ratio = 0 if solved(0)[0] > 0 else optimize.brentq(lambda ratio: solved(ratio)[0], 0, 1e4, xtol=1e-14)
    _, estimates, scatter, effects = solved(ratio)
    return estimates, ratio * scatter, scatter, effects


def satterthwaite(x, y, parts, variances, row):
    """The REML degrees of freedom of one combination, where the covariance is the sum of the variances times parts."""
    inverse = np.linalg.inv(np.tensordot(variances, parts, 1))
    covariance = np.linalg.inv(x.T @ inverse @ x)
    projection = inverse - inverse @ x @ covariance @ x.T @ inverse
    sides, weights, residuals = projection @ np.array(parts), inverse @ x @ covariance @ row, projection @ y
    hessian = 2 * (np.array(parts) @ residuals) @ (sides @ residuals).T - np.einsum("aij,bji->ab", sides, sides)
    gradient = np.array(parts) @ weights @ weights
    return (row @ covariance @ row) ** 2 / (gradient @ np.linalg.solve(hessian, gradient))
