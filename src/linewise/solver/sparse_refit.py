"""Least squares again with the rows counted anew, where large factors make the columns mostly zeros."""

import numpy as np
import scipy

from linewise.core.arrays import Array, Floats
from linewise.solver.block import Block
from linewise.solver.solution import Solution

# Every row keeps this much of its weight in the factorisation, which therefore exists when a level has no rows.
_FLOOR = 1e-9
# Each step of refinement takes the floor's effect down by a factor of about the floor.
_STEPS = 4
_PROBES = 3


class SparseRefit:
    """Gives the coefficients (p,) for counts of the rows, with NaN for those that the counted rows do not determine.

    The sparse normal equations are solved by iterated Tikhonov regularisation. The same steps take a random vector to
    its part in their null space, which moves just the coefficients that are undetermined.
    """

    def __init__(self, solution: Solution, block: Block, residuals: Floats) -> None:
        columns = block.sparse(solution.shift)
        roots = np.ones(len(block)) if block.weights is None else np.sqrt(block.weights)
        # Eliminating the columns with the fewest neighbours first keeps the factor sparse.
        neighbours = np.diff(((columns != 0).T @ (columns != 0)).indptr)
        kept = np.flatnonzero(solution.kept)
        order = kept[np.argsort(neighbours[kept], kind="stable")]
        self._columns = (scipy.sparse.diags_array(roots) @ columns[:, order]).tocsr()
        self._transposed = self._columns.T.tocsr()
        self._floor = _FLOOR * (self._transposed @ self._columns)
        self._residuals = roots * residuals
        self._start = solution.basis[order] @ np.random.default_rng(0).normal(size=(solution.rank, 1 + _PROBES))
        self._start[:, 0] = 0
        self._sizes = np.linalg.norm(solution.root, axis=1)
        self._solution, self._order = solution, order
        # The first coefficient also takes up the columns' shifts.
        self._first = solution.first_root @ solution.factor[:, order]

    def __call__(self, counts: Array) -> Floats:
        rows = self._transposed
        counted = scipy.sparse.csr_array((rows.data * counts[rows.indices], rows.indices, rows.indptr), rows.shape)
        gram = counted @ self._columns
        factor = scipy.sparse.linalg.splu((gram + self._floor).tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        steps, scores = self._start.copy(), np.zeros_like(self._start)
        scores[:, 0] = counted @ self._residuals
        for _ in range(_STEPS):
            steps += factor.solve(scores - gram @ steps)
        changes = np.zeros((len(self._sizes), steps.shape[1]))
        changes[self._order] = steps
        changes[0] = self._first @ steps
        undetermined = np.abs(changes[:, 1:]).max(axis=1) > 1e-6 * self._sizes
        return np.where(undetermined, np.nan, self._solution.estimates + changes[:, 0])
