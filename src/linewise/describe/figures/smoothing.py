"""Trends that assume no formula: LOWESS, and means within bins."""

import numpy as np

from linewise.core.arrays import Floats, Ints

SPAN = 2 / 3
_POINTS = 40
_MOST_ROWS = 4000
_LEAST_ROWS, _LEAST_VALUES = 10, 5
# A share of the range, and how many points beyond such a gap are too few to carry a curve.
_WIDE_GAP, _FEW_POINTS = 0.2, 2


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Cleveland's (1979) local straight-line fits with tricube weights; empty for too few values.

    It takes no robustness steps, because it stands beside a fitted mean and should estimate the same thing. The curve
    stays inside the data: it is taken at observed x, stops short of a few far points, and keeps within the range of y.

    >>> x = np.arange(20.0)
    >>> bool(np.allclose(lowess(x, 3 * x)[1][[0, -1]], [0, 57]))
    True
    """
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    in_order = known[np.argsort(x[known], kind="stable")]
    thinned = in_order[:: 1 + len(known) // _MOST_ROWS]
    x, y = x[thinned], y[thinned]
    if len(x) < _LEAST_ROWS or np.count_nonzero(np.diff(x) > 1e-9 * (x[-1] - x[0])) + 1 < _LEAST_VALUES:
        return x[:0], y[:0]
    grid = _observed_grid(x)
    offsets = x - grid[:, None]
    neighbours = int(SPAN * len(x) + 1e-10)
    reach = np.partition(np.abs(offsets), neighbours - 1, axis=1)[:, neighbours - 1 : neighbours]
    with np.errstate(all="ignore"):
        offsets /= reach
        # Products, since NumPy's general power is several times slower.
        weights = np.maximum(1 - np.abs(offsets * offsets * offsets), 0)
        weights *= weights * weights
        weights /= weights.sum(axis=1, keepdims=True)
        centre = (weights * offsets).sum(axis=1)
        centred = offsets - centre[:, None]
        spread = (weights * centred * centred).sum(axis=1)
        slopes = np.where(spread > 1e-12, (weights * centred) @ y / spread, 0)
    return grid, np.clip(weights @ y - slopes * centre, y.min(), y.max())


def _observed_grid(x: Floats) -> Floats:
    """Some of the sorted values, about evenly spaced, without any few that lie beyond a wide gap."""
    # Each gap's number is that of the values below it.
    gaps = 1 + np.flatnonzero(np.diff(x) > _WIDE_GAP * (x[-1] - x[0]))
    start = max(gaps[gaps <= _FEW_POINTS], default=0)
    stop = min(gaps[gaps >= len(x) - _FEW_POINTS], default=len(x))
    body = x[start:stop]
    return np.unique(body[np.searchsorted(body, np.linspace(body[0], body[-1], _POINTS))])


def equal_bins(x: Floats, count: int) -> Ints:
    """Each value's bin, numbered from 0, among up to ``count`` of about equal size. Equal values share a bin."""
    values, places, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(values) <= count:
        return places
    bins: Ints = np.unique(((np.cumsum(sizes) - sizes / 2) * count / len(x)).astype(np.intp), return_inverse=True)[1]
    return bins[places]
