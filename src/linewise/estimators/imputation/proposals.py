"""Where candidates for missing numbers come from: cheap densities near a standard normal times a likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from linewise.core.arrays import Floats

# The log-likelihood at k distances from each unit's mean, in standard deviations: shape (k, 1) to (k, units).
Probe = Callable[[Floats], Floats]

# Some candidates ignore the likelihood, so that no value is out of reach.
_WIDE_SHARE, _WIDENING = 0.15, 1.5
_NEAR, _FAR = np.array([[-1.0], [0.0], [1.0]]), np.array([[-3.0], [3.0]])
# In the log-likelihood: how far it may lie from the parabola at the far points.
_MOST_MISS = 4.0
_REACH, _CELLS = 5.0, 40
# A close fit can call for a value far out in a long tail.
_FARTHEST = 40.0


class Proposal(ABC):
    """A density for each unit, which does not depend on its present value."""

    @abstractmethod
    def __init__(self, probe: Probe) -> None: ...

    def draw(self, shape: tuple[int, int], rng: Generator) -> Floats:
        """Candidates of shape (k, units)."""
        is_wide = rng.random(shape) < _WIDE_SHARE
        return np.where(is_wide, rng.standard_normal(shape) * _WIDENING, self._draw(shape, rng))

    def log_ratios(self, distances: Floats) -> Floats:
        """The logarithm of the standard normal density over this one."""
        halves = np.square(distances) / 2
        wide = np.exp(halves / -(_WIDENING**2)) * (_WIDE_SHARE / _WIDENING)
        ratios: Floats = -halves - np.log(self._density(distances) * (1 - _WIDE_SHARE) + wide + 1e-300)
        return ratios

    @abstractmethod
    def _draw(self, shape: tuple[int, int], rng: Generator) -> Floats: ...

    @abstractmethod
    def _density(self, distances: Floats) -> Floats:
        """The density at these distances, times the root of 2π."""


class LaplaceProposal(Proposal):
    """The normal density of Laplace's approximation, which is exact where the outcome is linear in the column."""

    def __init__(self, probe: Probe) -> None:
        logs = probe(_NEAR)
        below, middle, above = np.where(np.isfinite(logs.sum(axis=0)), logs, 0)
        precisions = 1 + np.maximum(2 * middle - below - above, 0)
        self.centres = np.clip((above - below) / 2 / precisions, -_FARTHEST, _FARTHEST)
        self.widths = precisions**-0.5

    @staticmethod
    def suits(probe: Probe) -> bool:
        """Whether every unit's log-likelihood is near its parabola far from the mean too."""
        below, middle, above = probe(_NEAR)
        expected = middle + _FAR * (above - below) / 2 + _FAR**2 * ((above + below) / 2 - middle)
        return bool((np.abs(probe(_FAR) - expected) < _MOST_MISS).all())

    def _draw(self, shape: tuple[int, int], rng: Generator) -> Floats:
        draws: Floats = rng.standard_normal(shape) * self.widths + self.centres
        return draws

    def _density(self, distances: Floats) -> Floats:
        density: Floats = np.exp(np.square((distances - self.centres) / self.widths) / -2) / self.widths
        return density


class GridProposal(Proposal):
    """Piecewise constant on a grid. It finds every peak, as both roots of a square, however far in the tails."""

    def __init__(self, probe: Probe) -> None:
        edges = np.linspace(-_REACH, _REACH, _CELLS + 1)[:, None]
        logs = np.fmax(probe(edges) - edges**2 / 2, -1e100)
        shortfalls = logs.max(axis=0) - np.maximum(logs[1:], logs[:-1])
        # A narrow peak can hide between two edges, so the heights fall more slowly than the density does.
        heights = np.square(1 / (1 + shortfalls + np.minimum(shortfalls, 30) ** 2 / 8))
        self.shares = heights / heights.sum(axis=0)

    def _draw(self, shape: tuple[int, int], rng: Generator) -> Floats:
        # Each unit's cumulative shares continue the last one's, so that one search serves them all.
        units = np.arange(shape[1])
        places = np.searchsorted(np.cumsum(self.shares.T), rng.random(shape) + units) - units * _CELLS
        draws: Floats = (np.clip(places, 0, _CELLS - 1) + rng.random(shape)) * (2 * _REACH / _CELLS) - _REACH
        return draws

    def _density(self, distances: Floats) -> Floats:
        cells = np.clip((distances + _REACH) * (_CELLS / 2 / _REACH), 0, _CELLS - 1).astype(np.intp)
        shares = np.take_along_axis(self.shares, cells, axis=0) * (np.abs(distances) < _REACH)
        density: Floats = shares * (_CELLS / 2 / _REACH * np.sqrt(2 * np.pi))
        return density
