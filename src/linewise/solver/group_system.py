"""The normal equations of a regression on the indicators of several factors, solved without the rows.

The *major* factor, which has most levels, is eliminated exactly. That leaves the Schur complement S = Z - C' W⁻¹ C for
the m levels of the *minor* factors. W has the major levels' weights, C the weights that they share with the minor
levels, and Z those that minor levels share with each other (Gaure 2013; Correia 2017).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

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
# C is dense if it has at most this many cells for each entry that the rows make.
_MOST_SPARSITY = 3
_BLOCK_CELLS, _MOST_FACTOR_CELLS = 2**17, 3e7

# For each minor factor: the connected set of each of its levels, and of each of the major factor's.
Sets = dict[int, tuple[Ints, Ints]]


class WeaklyLinked(ArithmeticError):
    """The levels are so weakly linked that conjugate gradients ran out of steps."""


@dataclass(frozen=True)
class Factors:
    """How many rows each level of each factor has. The ``major`` factor is by default the one with most levels."""

    sizes: Sequence[Ints]
    chosen_major: int | None = None

    @lazy
    def major(self) -> int:
        """The index of the major factor."""
        return int(np.argmax(list(map(len, self.sizes)))) if self.chosen_major is None else self.chosen_major

    @lazy
    def minor(self) -> dict[int, slice]:
        """For each minor factor, the place of its levels among the m."""
        spans, start = {}, 0
        for factor, sizes in enumerate(self.sizes):
            if factor != self.major:
                spans[factor], start = slice(start, start + len(sizes)), start + len(sizes)
        return spans

    @lazy
    def shape(self) -> tuple[int, int]:
        """How many major and how many minor levels there are."""
        return len(self.sizes[self.major]), sum(len(self.sizes[factor]) for factor in self.minor)

    @lazy
    def is_dense(self) -> bool:
        """Whether most major levels meet most minor ones, as units meet periods."""
        (count, width), entries = self.shape, int(self.sizes[0].sum()) * len(self.minor)
        return width <= MOST_DIRECT and count * width <= _MOST_SPARSITY * entries + 2**16

    @lazy
    def most_rows(self) -> int:
        """The rows of the largest major level."""
        return int(self.sizes[self.major].max())

    def split(self, codes: Sequence[Ints]) -> tuple[Ints, list[Ints]]:
        """The rows' major codes, and their places among the minor levels."""
        return codes[self.major], [codes[f] + span.start if span.start else codes[f] for f, span in self.minor.items()]

    def stacked(self, values: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each factor's values by level, as the major factor's and all the minor ones'."""
        major = values[self.major]
        return major, np.concatenate([major[:0], *(values[factor] for factor in self.minor)])

    def unstacked(self, major: Floats, minor: Floats) -> list[Floats]:
        """The reverse of :meth:`stacked`."""
        return [minor[self.minor[factor]] if factor in self.minor else major for factor in range(len(self.sizes))]


@dataclass(frozen=True)
class GroupSystem:
    """``weights`` are each factor's in each level, ``shared`` is C, dense or sparse, and ``minor`` is Z."""

    factors: Factors
    weights: Sequence[Floats]
    shared: Any
    minor: sparse.csr_array

    @property
    def major(self) -> Floats:
        """The diagonal of W."""
        return self.weights[self.factors.major]

    @property
    def size(self) -> int:
        """m, the number of minor levels."""
        return self.factors.shape[1]

    @property
    def accuracy(self) -> float:
        """A bound on the error of a column's fitted effects, relative to its norm."""
        return 1e-14 if not self.size else 1e-12 if self.size <= MOST_DIRECT else 100 * _TOLERANCE

    def solve(self, sums: Sequence[Floats], squares: Floats) -> tuple[list[Floats], Floats]:
        """Regress k columns, with these weighted ``sums`` by each factor (levels, k), on the indicators.

        ``squares`` (k,) are their sums of squares. Gives each factor's effects, and the products that they explain.
        """
        major_sums, minor_sums = self.factors.stacked(sums)
        major = major_sums / self.major[:, None]
        explained = major_sums.T @ major
        if not self.size:
            return [major], explained
        right = minor_sums - sum(block.T @ major[rows] for rows, block in self._blocks())
        if self.size <= MOST_DIRECT:
            minor, residual = self._root @ (self._root.T @ right), np.zeros_like(right)
        else:
            minor, residual = self._iterated(right, squares)
        for rows, block in self._blocks():
            major[rows] -= block @ minor / self.major[rows, None]
        # With the residual, the error of the products is of the second order in that of the effects.
        return self.factors.unstacked(major, minor), explained + right.T @ minor + minor.T @ residual

    def orthonormal_effects(self) -> list[Floats]:
        """Each factor's effects (levels, rank of S) in orthonormal columns for what the minor factors add."""
        return self.factors.unstacked(-(self.shared @ self._root) / self.major[:, None], self._root)

    @lazy
    def sets(self) -> Sets:
        """The connected sets: minor levels that major ones link are in the same."""
        sets = {}
        for factor, span in self.factors.minor.items():
            if isinstance(self.shared, np.ndarray):
                own, one_each = _components(self._through[span, span] > 0), self.shared[:, span].argmax(axis=1)
            else:
                shared, movers = self.shared, self._movers[1]
                if len(self.factors.minor) > 1:
                    shared, movers = shared[:, span], movers[:, span]
                own, one_each = _column_components(movers), shared.indices[shared.indptr[:-1]]
            sets[factor] = own, own.take(one_each)
        return sets

    @property
    def has_exact_rank(self) -> bool:
        """Whether :attr:`rank` is the rank, and not only an upper bound."""
        return len(self.factors.minor) < 2 or self.size <= MOST_DECOMPOSED

    @lazy
    def rank(self) -> int:
        """How many effects are free. Each connected set of two factors takes one away (Abowd et al. 2002)."""
        spans = self.factors.minor
        if len(spans) > 1 and self.has_exact_rank:
            return len(self.major) + len(self._root.T)
        redundant = {factor: int(own.max()) + 1 for factor, (own, _) in self.sets.items()}
        for smaller, larger in combinations(sorted(spans, key=lambda factor: len(self.weights[factor])), 2):
            sets = _column_components(self.minor[spans[larger], spans[smaller]])
            redundant[smaller] = max(redundant[smaller], int(sets.max()) + 1)
        return len(self.major) + self.size - sum(redundant.values())

    @property
    def has_exact_leverage(self) -> bool:
        """Whether the tables that an exact :attr:`remoteness` needs are small enough."""
        return self.size <= MOST_DECOMPOSED and len(self.major) * self.size <= _MOST_FACTOR_CELLS / 3

    @property
    def remoteness(self) -> Callable[[Sequence[Ints]], Floats]:
        """From rows' codes, their leverage among the indicators at a weight of one, less the intercept's."""
        return self._exact_remoteness if self.has_exact_leverage else partial(_balanced_remoteness, self.weights)

    def _exact_remoteness(self, codes: Sequence[Ints]) -> Floats:
        own, against, inverse = self._leverage_tables
        major, minor = self.factors.split(codes)
        result: Floats = own.take(major)
        for levels in minor:
            result += sum(inverse[levels, others] for others in minor) - 2 * against[major, levels]
        return result

    @lazy
    def _leverage_tables(self) -> tuple[Floats, Floats, Floats]:
        if not self.size:
            return 1 / self.major - 1 / self.major.sum(), np.zeros(0), np.zeros(0)
        inverse = self._root @ self._root.T
        against = self.shared @ inverse / self.major[:, None]
        return (1 + (self.shared * against).sum(axis=1)) / self.major - 1 / self.major.sum(), against, inverse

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
        moves = lengths > len(self.factors.minor)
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


def _balanced_remoteness(weights: Sequence[Floats], codes: Sequence[Ints]) -> Floats:
    """Exact where every level of one factor meets all those of another in proportion, as in a balanced panel."""
    whole = min(weights, key=len).sum()
    total: Floats = np.sum([1 / own.take(levels) - 1 / whole for own, levels in zip(weights, codes, strict=True)], 0)
    return total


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
