"""The normal equations of a regression on the indicators of several factors, solved without the rows.

The *major* factor, which has most levels, is eliminated exactly. That leaves the Schur complement S = Z - C' W⁻¹ C for
the m levels of the *minor* factors. W has the major levels' weights, C the weights that they share with the minor
levels, and Z those that minor levels share with each other (Gaure 2013; Correia 2017).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from linewise.core.arrays import Array, Floats, Ints
from linewise.core.lazy import lazy

# Up to this many minor levels, S is decomposed for every solve. Up to the second, for the rank and the leverages.
MOST_DIRECT, MOST_DECOMPOSED = 256, 1_500
# An eigenvalue or a diagonal entry of S below this, relative to Z's, is rounding.
_NULL = 1e-12
# Conjugate gradients stop at this residual, relative to the column's norm.
_TOLERANCE = 1e-11
# A well connected panel needs fewer steps than the first. No panel gets more multiplications than the second.
_QUICK_STEPS, _MOST_WORK = 150, 5e10
_BLOCK_CELLS, _MOST_FACTOR_CELLS = 2**17, 3e7


class WeaklyLinked(ArithmeticError):
    """The levels are so weakly linked that conjugate gradients ran out of steps."""


class LevelEffects(NamedTuple):
    """The effects of the major and of the minor levels, shape (levels, k), and the cross-products that they explain."""

    major: Floats
    minor: Floats
    explained: Floats


@dataclass(frozen=True)
class GroupSystem:
    """``major`` is W, ``shared`` is C, dense or sparse, and ``minor`` is Z. ``counts`` are the minor factors' sizes."""

    major: Floats
    shared: Any
    minor: sparse.csr_array
    counts: tuple[int, ...]

    @property
    def size(self) -> int:
        """m."""
        return sum(self.counts)

    @property
    def accuracy(self) -> float:
        """A bound on the error of a column's fitted effects, relative to its norm."""
        return 1e-14 if not self.size else 1e-12 if self.size <= MOST_DIRECT else 100 * _TOLERANCE

    def solve(self, major_sums: Floats, minor_sums: Floats, squares: Floats) -> LevelEffects:
        """Regress k columns, with these weighted sums (levels, k) and sums of squares (k,), on the indicators."""
        major = major_sums / self.major[:, None]
        explained = major_sums.T @ major
        if not self.size:
            return LevelEffects(major, minor_sums, explained)
        right = minor_sums - sum(block.T @ major[rows] for rows, block in self._blocks())
        if self.size <= MOST_DIRECT:
            minor, residual = self._root @ (self._root.T @ right), np.zeros_like(right)
        else:
            minor, residual = self._iterated(right, squares)
        for rows, block in self._blocks():
            major[rows] -= block @ minor / self.major[rows, None]
        # With the residual, the error of the products is of the second order in that of the effects.
        return LevelEffects(major, minor, explained + right.T @ minor + minor.T @ residual)

    @lazy
    def sets(self) -> list[Ints]:
        """For each minor factor, the connected set of each of its levels: those that major levels link share one."""
        if isinstance(self.shared, np.ndarray):
            return [_components(self._through[own, own] > 0) for own in self._spans]
        return [
            _column_components(self._movers[1][:, own] if self.counts[1:] else self._movers[1]) for own in self._spans
        ]

    def major_sets(self, factor: int) -> Ints:
        """The set of each major level, among the :attr:`sets` of a minor factor."""
        own = self.shared[:, self._spans[factor]]
        one: Ints = own.argmax(axis=1) if isinstance(own, np.ndarray) else own.indices[own.indptr[:-1]]
        return self.sets[factor].take(one)

    @property
    def has_exact_rank(self) -> bool:
        """Whether :attr:`rank` is the rank, and not only an upper bound."""
        return len(self.counts) < 2 or self.size <= MOST_DECOMPOSED

    @lazy
    def rank(self) -> int:
        """How many effects are free. Each connected set of two factors takes one away (Abowd et al. 2002)."""
        if len(self.counts) > 1 and self.has_exact_rank:
            return len(self.major) + len(self._root.T)
        redundant = [int(sets.max()) + 1 for sets in self.sets]
        for larger, smaller in combinations(np.argsort(self.counts)[::-1].tolist(), 2):
            sets = _column_components(self.minor[self._spans[larger], self._spans[smaller]])
            redundant[smaller] = max(redundant[smaller], int(sets.max()) + 1)
        return len(self.major) + self.size - sum(redundant)

    @property
    def has_exact_leverage(self) -> bool:
        """Whether the tables that :meth:`remoteness` needs are small enough."""
        return self.size <= MOST_DECOMPOSED and len(self.major) * self.size <= _MOST_FACTOR_CELLS / 3

    def remoteness(self, major: Ints, minor: Sequence[Ints]) -> Floats:
        """The leverage among the indicators, at a weight of one, of rows with these levels; minor ones count to m."""
        own, against, inverse = self._leverage_tables
        result: Floats = own.take(major)
        for levels in minor:
            result += sum(inverse[levels, others] for others in minor) - 2 * against[major, levels]
        return result

    @lazy
    def _leverage_tables(self) -> tuple[Floats, Floats, Floats]:
        if not self.size:
            return 1 / self.major, np.zeros(0), np.zeros(0)
        inverse = self._root @ self._root.T
        against = self.shared @ inverse / self.major[:, None]
        return (1 + (self.shared * against).sum(axis=1)) / self.major, against, inverse

    @lazy
    def _spans(self) -> list[slice]:
        ends = np.cumsum(self.counts).tolist()
        return [slice(end - count, end) for end, count in zip(ends, self.counts, strict=True)]

    def _blocks(self) -> Iterator[tuple[slice, Any]]:
        """Rows of C as floats. A dense C may hold small integers, and is converted a little at a time."""
        if not isinstance(self.shared, np.ndarray):
            yield slice(None), self.shared
            return
        step = _BLOCK_CELLS // self.size
        for start in range(0, len(self.major), step):
            yield slice(start, start + step), self.shared[start : start + step].astype(np.float64, copy=False)

    @lazy
    def _through(self) -> Floats:
        """C' W⁻¹ C for a dense C."""
        return np.asarray(sum(block.T @ (block / self.major[rows, None]) for rows, block in self._blocks()))

    @lazy
    def _movers(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Z and W^(-1/2) C for a sparse C, without the major levels that stay in one cell, which add nothing to S."""
        scaled, lengths = self.shared.copy(), np.diff(self.shared.indptr)
        scaled.data /= np.repeat(np.sqrt(self.major), lengths)
        moves = lengths > len(self.counts)
        stayers = scaled[~moves]
        return sparse.csr_array(self.minor - stayers.T @ stayers), scaled[moves]

    @lazy
    def _root(self) -> Floats:
        """R of shape (m, rank of S), where R R' is a generalised inverse of S."""
        if isinstance(self.shared, np.ndarray):
            schur = self.minor.toarray() - self._through
        else:
            direct, movers = self._movers
            schur = direct.toarray() - _products(movers)
        scale = 1 / np.sqrt(self.minor.diagonal())
        values, vectors = np.linalg.eigh(schur * scale * scale[:, None])
        kept = values > _NULL
        root: Floats = vectors[:, kept] * scale[:, None] / np.sqrt(values[kept])
        return root

    def _iterated(self, right: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """Conjugate gradients under S's diagonal; where they are slow and a factor stays sparse, under that."""
        direct, movers = self._movers
        diagonal = direct.diagonal() - np.bincount(movers.indices, movers.data**2, self.size)
        weights = (1 / np.where(diagonal > _NULL * self.minor.diagonal(), diagonal, np.inf))[:, None]
        effects, residual = np.zeros_like(right), right.copy()

        def converges(precondition: Callable[[Floats], Floats], steps: int) -> bool:
            direction, previous = np.zeros_like(right), np.ones(len(squares))
            for _ in range(steps):
                active = _dot(residual * weights, residual) > _TOLERANCE**2 * squares
                if not active.any():
                    return True
                guess = precondition(residual)
                size = np.where(active, _dot(guess, residual), 1)
                direction = (guess + direction * (size / previous)) * active
                image = direct @ direction - movers.T @ (movers @ direction)
                length, previous = size / np.where(active, _dot(direction, image), np.inf), size
                effects[:] += length * direction
                residual[:] -= length * image
            return False

        if not converges(weights.__mul__, _QUICK_STEPS):
            factor = self._factorised()
            steps = min(int(_MOST_WORK / ((movers.nnz + 5 * self.size) * len(squares))), 20 * self.size)
            if not converges(weights.__mul__ if factor is None else lambda r: factor.solve(r * (weights > 0)), steps):
                raise WeaklyLinked
        return effects, residual

    def _factorised(self) -> Any:
        """A sparse factorisation of S, just off singular, if a narrow band or few cycles bound its fill; else None."""
        direct, movers = self._movers
        if np.square(np.diff(movers.indptr), dtype=np.float64).sum() > _MOST_FACTOR_CELLS:
            return None
        schur = sparse.csr_array(direct - movers.T @ movers + sparse.diags_array(10 * _NULL * self.minor.diagonal()))
        places, links = np.argsort(csgraph.reverse_cuthill_mckee(schur, symmetric_mode=True)), schur.tocoo()
        band = int(np.abs(places[links.row] - places[links.col]).max())
        cycles = (schur.nnz - self.size) // 2 - self.size + int(_components(schur).max()) + 1
        if min(band * self.size, 2 * cycles**2) > _MOST_FACTOR_CELLS:
            return None
        return linalg.splu(schur.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->j", first, second)
    return products


def _products(rows: sparse.csr_array) -> Floats:
    """The dense cross-products of sparse rows. BLAS is quicker once about a twentieth of the entries are filled."""
    count, size = rows.shape
    if 20 * rows.nnz <= count * size:
        return np.asarray((rows.T @ rows).toarray())
    step = 8 * _BLOCK_CELLS // size
    blocks = (rows[start : start + step].toarray() for start in range(0, count, step))
    return np.asarray(sum(block.T @ block for block in blocks))


def _components(links: Array | sparse.csr_array) -> Ints:
    labels: Ints = csgraph.connected_components(links, directed=False)[1]
    return labels


def _column_components(table: sparse.csr_array) -> Ints:
    """The connected sets of a table's columns, where a row links all those in which it has an entry."""
    first = np.repeat(table.indices[table.indptr[:-1]], np.diff(table.indptr))
    return _components(
        sparse.csr_array((np.ones(table.nnz, dtype=bool), (first, table.indices)), (table.shape[1],) * 2)
    )
