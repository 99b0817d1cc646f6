"""The two-sided p-value of Durbin and Watson's statistic."""

import math

import numpy as np

from linewise.core.arrays import Floats
from linewise.inference.distributions import t_p_value

EXACT_ROWS = 1_000


def exact_p_value(statistic: float, q: Floats) -> float:
    """From the null distribution under the orthonormal columns ``q``, of shape (rank, rows)."""
    residual_space = np.linalg.qr(q.T, mode="complete")[0][:, len(q) :]
    steps = np.diff(residual_space, axis=0)
    weights = np.linalg.eigvalsh(steps.T @ steps) - statistic
    return min(1.0, 2 * _chance_positive(weights if weights.sum() < 0 else -weights))


def approximate_p_value(statistic: float, count: int, rank: int, roughness: float) -> float:
    """From a normal with the exact mean. ``roughness`` sums the squared steps of the orthonormal columns."""
    mean = (2 * (count - 1) - roughness) / (count - rank)
    return float(t_p_value((statistic - mean) * math.sqrt(count + 2) / 2, math.inf))


def _chance_positive(weights: Floats) -> float:
    """The chance that a weighted sum of squared normals is positive.

    This is Imhof's (1961) integral, moved to pass through the saddle point so that small chances keep their digits.
    """
    if weights.max() <= 1e-14:
        return 0.0
    low, high = 0.0, 0.5 / weights.max()
    for _ in range(60):
        saddle = (low + high) / 2
        low, high = (saddle, high) if (weights / (1 - 2 * saddle * weights)).sum() < 1 / saddle else (low, saddle)
    width = (2 * np.square(weights / (1 - 2 * saddle * weights)).sum() + saddle**-2) ** -0.5
    step = 0.05
    angles = np.arange(step / 2, 40, step)
    points = saddle + 1j * width * np.sinh(angles)
    values = np.exp(-np.log(1 - 2 * np.outer(points, weights)).sum(axis=1) / 2) / points
    return max(0.0, float(values.real @ np.cosh(angles)) * width * step / math.pi)
