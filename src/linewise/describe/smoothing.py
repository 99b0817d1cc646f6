"""Trends that assume no formula: LOWESS, and means within bins."""

import numpy as np

from linewise.core.arrays import Floats, Ints

SPAN = 2 / 3
_POINTS = 40
_MOST_ROWS = 4000
_LEAST_ROWS, _LEAST_VALUES = 10, 5


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Cleveland's local straight-line fits with tricube weights, at evenly spaced x; empty for too few values.

    It takes no robustness steps, because it stands beside a fitted mean and should estimate the same thing.

    >>> x = np.arange(20.0)
    >>> bool(np.allclose(lowess(x, 3 * x)[1][[0, -1]], [0, 57]))
    True
    """
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    known = known[np.argsort(x[known], kind="stable")][:: 1 + len(known) // _MOST_ROWS]
    x, y = x[known], y[known]
    if len(x) < _LEAST_ROWS or np.count_nonzero(np.diff(x) > 1e-9 * (x[-1] - x[0])) + 1 < _LEAST_VALUES:
        return x[:0], y[:0]
    grid = np.linspace(x[0], x[-1], _POINTS)
    offsets = x - grid[:, None]
    last = int(SPAN * len(x) + 1e-10) - 1
    reach = np.partition(np.abs(offsets), last, axis=1)[:, last : last + 1]
    with np.errstate(all="ignore"):
        offsets /= reach
        weights = np.maximum(1 - np.abs(offsets * offsets * offsets), 0)
        weights *= weights * weights
        weights /= weights.sum(axis=1, keepdims=True)
        centre = (weights * offsets).sum(axis=1)
        centred = offsets - centre[:, None]
        spread = (weights * centred * centred).sum(axis=1)
        slopes = np.where(spread > 1e-12, (weights * centred) @ y / spread, 0)
    return grid, weights @ y - slopes * centre


def equal_bins(x: Floats, count: int) -> Ints:
    """Each value's bin, numbered from 0, among up to ``count`` of about equal size. Equal values share a bin."""
    values, places, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(values) <= count:
        return places
    bins: Ints = np.unique(((np.cumsum(sizes) - sizes / 2) * count / len(x)).astype(np.intp), return_inverse=True)[1]
    return bins[places]
