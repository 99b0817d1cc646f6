"""Order statistics of the slopes between all pairs of points, in O(n log n) time and O(n) memory.

Two points swap places in the order of v - t·u as t passes their slope. So the pairs with a slope between two values
are the inversions between two orders, which can be counted and sampled without being listed (Matoušek 1991).
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints

# Slopes that agree to this share of one plus their size are equal.
_TIED = 1e-11
_LEAST_LISTED = 2**17


class _Cut(NamedTuple):
    """A ``slope``, how many pairs lie ``below`` it, and the points in the ``order`` of v - slope·u."""

    slope: float
    below: int
    order: Ints


class PairSlopes:
    """The slopes Δv/Δu of the ``count`` pairs of points that differ in u."""

    def __init__(self, u: Floats, v: Floats) -> None:
        self._places = np.lexsort((v, u))
        self._u, self._v = u[self._places] - np.median(u), v[self._places] - np.median(v)
        ties = np.unique(self._u, return_counts=True)[1]
        self.count = (len(u) ** 2 - int(ties @ ties)) // 2
        self._most_listed = max(_LEAST_LISTED, 4 * len(u))

    def pairs_at(self, ranks: Sequence[int]) -> tuple[Ints, Ints]:
        """The two points of the pair at each 0-based rank of slope."""
        lowest = _Cut(-math.inf, 0, np.arange(len(self._u)))
        highest = _Cut(math.inf, self.count, np.argsort(-self._u, kind="stable"))
        found = dict(self._select(lowest, highest, sorted(set(ranks))))
        first, second = self._places[np.array([found[rank] for rank in ranks]).T]
        return first, second

    def _cut(self, slope: float) -> _Cut:
        order = np.argsort(self._v - slope * self._u, kind="stable")
        return _Cut(slope, sum(int(counts.sum()) for _, counts, _, _ in _inversions(order)), order)

    def _select(self, low: _Cut, high: _Cut, ranks: list[int]) -> Iterator[tuple[int, Ints]]:
        """Narrow the two cuts around each rank, guided by a sample, until the pairs between them can be listed."""
        between = high.below - low.below
        stride = 1.0 if between <= self._most_listed else 4 * between / self._most_listed
        pairs, slopes = self._between(low, high, stride)
        places = (np.array(ranks) - low.below) / stride
        inner = set[float]()
        if stride > 1:
            for side in (-1, 1):
                guesses = slopes.take((places + side * 1.2 * math.sqrt(len(slopes))).astype(np.intp), mode="clip")
                # A cut just inside its guess passes all the pairs that tie with that, so that ties cannot stall this.
                inner.update((guesses - side * _TIED * (1 + np.abs(guesses))).tolist())
        cuts = sorted(t for t in inner if min(t - low.slope, high.slope - t) > _TIED * (1 + abs(t)) / 2)
        if not cuts:
            yield from zip(ranks, pairs.take(places.astype(np.intp), axis=0, mode="clip"), strict=True)
            return
        for start, end in pairwise([low, *map(self._cut, cuts), high]):
            if held := [rank for rank in ranks if start.below <= rank < end.below]:
                yield from self._select(start, end, held)

    def _between(self, low: _Cut, high: _Cut, stride: float) -> tuple[Ints, Floats]:
        """One in every ``stride`` of the pairs between two cuts, shape (k, 2), with their slopes; in rising order."""
        places = np.empty_like(low.order)
        places[low.order] = np.arange(len(places))
        generator, parts = np.random.default_rng(0), []
        for values, counts, starts, larger in _inversions(places[high.order]):
            ends = np.cumsum(counts)
            steps = np.arange(math.ceil(ends[-1] / stride))
            picks = steps if stride == 1 else ((steps + generator.random(len(steps))) * stride).astype(np.int64)
            picks = picks[picks < ends[-1]]
            owners = np.searchsorted(ends, picks, side="right")
            parts.append([values[owners], larger[picks - (ends - counts - starts)[owners]]])
        first, second = pairs = low.order[np.concatenate(parts, axis=1)]
        slopes = (self._v[first] - self._v[second]) / (self._u[first] - self._u[second])
        rising = np.argsort(slopes)
        return pairs.T[rising], slopes[rising]


def concordance(u: Floats, v: Floats) -> Floats:
    """For each point, how many others lie on a rising line with it, less how many on a falling one."""
    balance = np.zeros(len(u))
    for sign in (1, -1):
        # In these orders no pair that ties in u or in v is inverted.
        by_u = np.lexsort((sign * v, u))
        order = np.argsort(sign * v[by_u], kind="stable")
        after_larger = np.zeros(len(u))
        for values, counts, _, _ in _inversions(order):
            after_larger[values] += counts
        places = np.arange(len(u))
        # A value's displacement tells how many smaller ones follow it.
        balance[by_u[order]] -= sign * (2 * after_larger[order] + order - places)
    return balance


def _inversions(permutation: Ints) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """The inversions of a permutation of 0 to n - 1, by the highest bit in which the two values differ.

    For each bit it gives ``values, counts, starts, larger``: ``values[i]`` follows ``larger[starts[i]:][:counts[i]]``.
    """
    values = permutation
    for bit in reversed(range(max(1, (len(values) - 1).bit_length()))):
        # Values that share their higher bits stand together, in their first order.
        is_set = ((values >> bit) & 1).astype(bool)
        unset_places = np.flatnonzero(~is_set)
        smaller, larger = values[unset_places], values[is_set]
        set_before = unset_places - np.arange(len(smaller))
        heads = np.flatnonzero(np.diff(values >> (bit + 1), prepend=-1))
        runs = np.searchsorted(unset_places, heads)
        starts = np.repeat(heads - runs, np.diff(runs, append=len(smaller)))
        yield smaller, set_before - starts, starts, larger
        values = np.concatenate([smaller, larger])
