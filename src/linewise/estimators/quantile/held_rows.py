"""Fitted rows as points for the simplex, and a sample of them that misses no rare level."""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np
import scipy

from linewise.core.arrays import Array, Floats, Ints
from linewise.data.sample import row_hash
from linewise.estimators.quantile.simplex import Points
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.block import Block, Layout
from linewise.solver.double_double import rounded
from linewise.solver.leverage import squared_lengths, works_from_codes
from linewise.solver.solution import Solution

# Above this many coefficients, a factor's indicators are held as a sparse matrix.
_MOST_DENSE = 40
# Keeps these draws apart from those of other samples and of folds.
_SAMPLE_SEED, _JITTER_SEED = 2**40 + 1, 2**40 + 2


@dataclass(frozen=True)
class HeldRows:
    """Some rows in memory, with their row numbers, their leverage at a weight of one, and their chance to be drawn."""

    points: Points
    numbers: Ints
    remoteness: Floats
    chances: Floats

    def __len__(self) -> int:
        return len(self.points)


def concatenated_rows(parts: list[HeldRows]) -> HeldRows:
    """The parts one after another."""
    matrices = [part.points.x for part in parts]
    if isinstance(matrices[0], np.ndarray):
        # Products with a vector are fastest where each column is contiguous.
        x = np.empty((sum(map(len, parts)), matrices[0].shape[1]), order="F")
        np.concatenate(matrices, out=x)
    else:
        x = scipy.sparse.vstack(matrices, format="csr")
    vectors = ((p.points.y, p.points.weights, p.points.jitter, p.numbers, p.remoteness, p.chances) for p in parts)
    y, weights, jitter, numbers, remoteness, chances = map(np.concatenate, zip(*vectors, strict=True))
    return HeldRows(Points(x, y, weights, jitter), numbers, remoteness, chances)


def jitter_of(numbers: Ints) -> Floats:
    """The perturbation that breaks ties, by the rows' numbers."""
    return row_hash(numbers, _JITTER_SEED) - 0.5


@dataclass(frozen=True)
class SimplexColumns:
    """The r columns that the simplex works in: the shifted model columns times ``basis``, of shape (p, r).

    They are the orthonormal columns of ``solution``, or, where that would fill in many indicators, the unaliased
    columns at unit length. ``factor`` (r, r) takes their coefficients to those of the orthonormal columns.
    """

    solution: Solution
    basis: Floats
    factor: Floats
    sparse: bool

    @staticmethod
    def of(solution: Solution, layout: Layout) -> "SimplexColumns":
        """The columns for a least-squares solution's rows."""
        if solution.rank <= _MOST_DENSE or not works_from_codes(solution, layout):
            return SimplexColumns(solution, solution.basis, np.eye(solution.rank), sparse=False)
        factor = solution.factor[:, solution.kept]
        lengths = np.linalg.norm(factor, axis=0)
        basis = np.zeros(solution.basis.shape)
        basis[solution.kept] = np.diag(1 / lengths)
        return SimplexColumns(solution, basis, factor / lengths, sparse=True)

    def remoteness(self, block: Block, shifted: Floats) -> Floats:
        """Each row's leverage at a weight of one."""
        return squared_lengths(self.solution, block, shifted)

    def hold(self, rows: Rows, chosen: Array, remoteness: Floats, chances: Floats | None = None) -> HeldRows:
        """The rows at the positions ``chosen``, for which ``remoteness`` and ``chances`` are given."""
        block, numbers = rows.block.take(chosen), rows.chunk.row_numbers[chosen]
        x = self._sparse(block) if self.sparse else self.solution.coordinates(block).T
        ones = np.ones(len(block))
        points = Points(x, block.y_less_offset, ones if block.weights is None else block.weights, jitter_of(numbers))
        return HeldRows(points, numbers, remoteness, ones if chances is None else chances)

    def total(self, block: Block, shifted: Floats, values: Floats) -> Floats:
        """The sum of the rows, each times its value; shape (r,)."""
        sums = [shifted @ values, np.zeros(1)]
        for group, (width, _) in zip(block.coded, block.layout.groups, strict=True):
            weights = values if group.multiplier is None else values * rounded(group.multiplier)
            sums.append(np.asarray(np.bincount(group.codes, weights, width + 1)[:width], dtype=np.float64))
        total: Floats = np.concatenate(sums)[block.layout.places] @ self.basis
        return total

    def _sparse(self, block: Block) -> object:
        kept = self.solution.kept
        return block.sparse(self.solution.shift)[:, kept] @ scipy.sparse.diags_array(self.basis[kept].diagonal())


def leverage_sample(dataset: Dataset, columns: SimplexColumns, size: float) -> HeldRows:
    """About ``size`` rows, the same under any chunking; all of them if there are no more.

    Half of a row's chance goes by its leverage, so the few rows that carry a coefficient are all drawn.
    """
    return concatenated_rows(dataset.reduce(partial(_drawn, columns, size), add))


def _drawn(columns: SimplexColumns, size: float, rows: Rows) -> list[HeldRows]:
    solution, block = columns.solution, rows.block
    remoteness = columns.remoteness(block, block.shifted(solution.shift))
    if size >= solution.count:
        return [columns.hold(rows, np.arange(len(block)), remoteness)]
    leverage = remoteness if block.weights is None else remoteness * block.weights
    chances = leverage * (size / 2 / solution.rank) + size / 2 / solution.count
    chosen = np.flatnonzero(row_hash(rows.chunk.row_numbers, _SAMPLE_SEED) < chances)
    return [columns.hold(rows, chosen, remoteness[chosen], np.minimum(chances[chosen], 1))]
