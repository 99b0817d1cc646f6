"""A solved problem's normal equations, solved again for many other weights of its rows."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import scipy

from linewise.core.arrays import Floats, Ints
from linewise.solver.block import Block
from linewise.solver.leverage import works_from_codes
from linewise.solver.solution import Solution

# Every row keeps this much of its weight in a sparse factorisation, which therefore exists when a level has no rows.
_FLOOR = 1e-9
# Each step of refinement takes the floor's effect down by a factor of about the floor.
_REFINEMENTS = 4
_PROBES = 3


class Steps(NamedTuple):
    """For B sets of weights, the changes in the ``coefficients`` (B, p) and in the ``linear`` predictor (B, rows).

    A coefficient that the weighted rows do not determine has NaN.
    """

    coefficients: Floats
    linear: Floats


class Reweighting(ABC):
    """The equations X'WX b = X's, for the columns X of a block."""

    @abstractmethod
    def steps(self, weights: Floats, scores: Floats) -> Steps:
        """Solve for each row of the ``weights`` W and the ``scores`` s, both of shape (B, rows)."""


def is_sparse(solution: Solution, block: Block) -> bool:
    """Whether large factors make the columns mostly zeros."""
    layout = block.layout
    return solution.rank >= 8 * (layout.head + len(layout.groups)) and works_from_codes(solution, layout)


def reweighting(solution: Solution, block: Block, weights: Floats | None) -> Reweighting:
    """The quicker way for these rows. ``weights`` are those under which the solution's columns are orthonormal."""
    return _Sparse(solution, block, weights) if is_sparse(solution, block) else _Dense(solution, block)


def solved_effects(solution: Solution, grams: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The changes in the coefficients (B, p) and in the effects (B, r), from equations in orthonormal columns.

    ``grams`` has shape (B, r, r), and ``scores`` (B, r).
    """
    signs, logs = np.linalg.slogdet(grams)
    is_doubtful = (signs <= 0) | (logs < -15)
    effects, undefined = np.empty(scores.shape), np.zeros((len(scores), len(solution.kept)), dtype=bool)
    effects[~is_doubtful] = np.linalg.solve(grams[~is_doubtful], scores[~is_doubtful, :, None])[:, :, 0]
    if is_doubtful.any():
        # Rows that miss a level determine only the coefficients that do not involve it.
        values, vectors = np.linalg.eigh(grams[is_doubtful])
        is_lost = values < 1e-11
        turned = np.einsum("bij,bi->bj", vectors, scores[is_doubtful]) / np.where(is_lost, np.inf, values)
        effects[is_doubtful] = np.einsum("bij,bj->bi", vectors, turned)
        shares = np.square(solution.root @ vectors)
        undefined[is_doubtful] = (shares * is_lost[:, None, :]).sum(axis=2) > 1e-12 * shares.sum(axis=2)
    return np.where(undefined, np.nan, effects @ solution.root.T), effects


def symmetric_places(size: int) -> Ints:
    """For each entry of a symmetric matrix, its place among those of ``np.triu_indices``; shape (size, size)."""
    first, second = np.triu_indices(size)
    places = np.zeros((size, size), dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places


class _Dense(Reweighting):
    """In the solution's orthonormal columns, whose cross-products stay near the identity."""

    def __init__(self, solution: Solution, block: Block) -> None:
        self._solution, self._columns = solution, solution.coordinates(block)

    def steps(self, weights: Floats, scores: Floats) -> Steps:
        columns = self._columns
        grams = (weights[:, None, :] * columns) @ columns.T
        coefficients, effects = solved_effects(self._solution, grams, scores @ columns.T)
        return Steps(coefficients, effects @ columns)


class _Sparse(Reweighting):
    """By iterated Tikhonov regularisation.

    The same steps take a random vector to its part in the null space, which moves just the undetermined coefficients.
    """

    def __init__(self, solution: Solution, block: Block, weights: Floats | None) -> None:
        columns = block.sparse(solution.shift)
        # Eliminating the columns with the fewest neighbours first keeps the factor sparse.
        neighbours = np.diff(((columns != 0).T @ (columns != 0)).indptr)
        kept = np.flatnonzero(solution.kept)
        self._order = kept[np.argsort(neighbours[kept], kind="stable")]
        self._columns = columns[:, self._order].tocsr()
        self._transposed = self._columns.T.tocsr()
        self._floor = _FLOOR * self._gram(np.ones(len(block)) if weights is None else weights)
        self._start = solution.basis[self._order] @ np.random.default_rng(0).normal(size=(solution.rank, 1 + _PROBES))
        self._start[:, 0] = 0
        self._sizes = np.linalg.norm(solution.root, axis=1)
        # The first coefficient also takes up the columns' shifts.
        self._first = solution.first_root @ solution.factor[:, self._order]

    def steps(self, weights: Floats, scores: Floats) -> Steps:
        return Steps(*map(np.array, zip(*map(self._step, weights, scores), strict=True)))

    def _gram(self, weights: Floats) -> "scipy.sparse.csr_array":
        rows = self._transposed
        weighted = scipy.sparse.csr_array((rows.data * weights[rows.indices], rows.indices, rows.indptr), rows.shape)
        return weighted @ self._columns

    def _step(self, weights: Floats, scores: Floats) -> tuple[Floats, Floats]:
        gram = self._gram(weights)
        # The matrix is symmetric, so its transpose is itself stored by columns.
        factor = scipy.sparse.linalg.splu((gram + self._floor).T, permc_spec="NATURAL", diag_pivot_thresh=0)
        steps, sums = self._start.copy(), np.zeros_like(self._start)
        sums[:, 0] = self._transposed @ scores
        for _ in range(_REFINEMENTS):
            steps += factor.solve(sums - gram @ steps)
        changes = np.zeros((len(self._sizes), steps.shape[1]))
        changes[self._order] = steps
        changes[0] = self._first @ steps
        is_undetermined = np.abs(changes[:, 1:]).max(axis=1) > 1e-6 * self._sizes
        return np.where(is_undetermined, np.nan, changes[:, 0]), self._columns @ steps[:, 0]
