"""The laboratory's fits, worked out slowly and in other ways than the library's."""

from itertools import pairwise

import numpy as np
from scipy import stats


def orthogonal_line(x, y, ratio=1.0, weights=None):
    """Deming's intercept and slope, as the first principal axis once both errors have one size."""
    weights = np.ones(len(x)) if weights is None else weights
    centre = np.average([x, y], axis=1, weights=weights)
    run, rise = np.linalg.svd((np.array([x, y]).T - centre) * np.sqrt(np.outer(weights, [1, 1 / ratio])), False)[2][0]
    slope = np.sqrt(ratio) * rise / run
    return centre[1] - slope * centre[0], slope


def passing_bablok(x, y, level=0.95):
    """The intercept, the slope and its limits by the paper's steps, from a list of all the pairs."""
    first, second = np.triu_indices(len(x), 1)
    run, rise = x[second] - x[first], y[second] - y[first]
    with np.errstate(divide="ignore"):
        slopes = np.sort(rise[rise != -run] / run[rise != -run])
    count, shift, n = len(slopes), np.sum(slopes < -1), len(x)
    slope = (slopes[(count - 1) // 2 + shift] + slopes[count // 2 + shift]) / 2
    lower = round((count - stats.norm.ppf((1 + level) / 2) * np.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    return np.median(y - slope * x), slope, slopes[lower + shift - 1], slopes[count - lower + shift]


def bent_squares(columns, y, place):
    """The residual sum of squares with a bend in the second column at this place."""
    model = np.column_stack([columns, np.maximum(columns[:, 1] - place, 0)])
    return np.sum((y - model @ np.linalg.lstsq(model, y)[0]) ** 2)


def best_bend(columns, y):
    """The best of each value of the second column, and of where two free lines cross between neighbouring ones."""
    x = columns[:, 1]
    places = list(values := np.unique(x)[1:-1])
    for low, high in pairwise(values):
        *_, change, step = np.linalg.lstsq(np.column_stack([columns, x * (x > low), x > low]), y)[0]
        places += [-step / change] if low < -step / change < high else []
    return min(places, key=lambda place: bent_squares(columns, y, place))
