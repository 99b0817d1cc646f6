"""The eigenvalues and eigenvectors of each cluster's cross-products B in the orthonormal columns.

B has the nonzero eigenvalues of the cluster's block of the hat matrix, and its trace is the sum of its leverages.
"""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.solver.leverage import FULL_LEVERAGE

# What the effects leave is an estimate, so a cluster that takes this much of it is taken to be fitted exactly.
_NEARLY_FULL = 0.9


@dataclass(frozen=True)
class Spectra:
    """G clusters' eigenpairs, one cluster after another: ``values`` (N,), ``vectors`` (N, r), ``counts`` (G,).

    ``left`` is what absorbed effects leave of the identity in each pair's cluster, unless they are among the columns.
    """

    values: Floats
    vectors: Floats
    counts: Ints
    left: Floats | None = None

    @staticmethod
    def of_products(products: Floats) -> "Spectra":
        """From cross-products of shape (G, r, r)."""
        clusters, rank, _ = products.shape
        values, vectors = np.linalg.eigh(products)
        return Spectra(values.ravel(), vectors.transpose(0, 2, 1).reshape(-1, rank), np.full(clusters, rank))

    @staticmethod
    def of_rows(rows: Floats, order: Ints, sizes: Ints) -> "Spectra":
        """From orthonormal rows (n, r), which ``order`` sorts by cluster. A small cluster has fewer than r pairs."""
        counts = np.minimum(sizes, rows.shape[1])
        first_row, first_pair = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
        values, vectors = np.empty(counts.sum()), np.empty((counts.sum(), rows.shape[1]))
        for size in np.unique(sizes).tolist():
            alike = sizes == size
            places = first_pair[alike, None] + np.arange(min(size, rows.shape[1]))
            values[places], vectors[places] = _eigenpairs(rows[order[first_row[alike, None] + np.arange(size)]])
        return Spectra(values, vectors, counts)

    @lazy
    def lone(self) -> Mask:
        """The directions in which a cluster is fitted exactly, as under its own indicator."""
        return self.values > (FULL_LEVERAGE if self.left is None else _NEARLY_FULL * self.left)

    @lazy
    def stretch(self) -> Floats:
        """The eigenvalues of (I - B)^(-1/2), as a generalised inverse."""
        remainder = (1 if self.left is None else self.left) - self.values
        stretch: Floats = 1 / np.sqrt(np.where(self.lone, np.inf, remainder))
        return stretch

    @property
    def least_rank(self) -> int:
        """The fewest dimensions that any cluster's rows span."""
        return int(self.totals(np.asarray(self.values > 1e-12, dtype=np.float64)).min())

    def totals(self, parts: Floats) -> Floats:
        """Sums within each cluster, along a first axis of length N."""
        if (self.counts == self.counts[0]).all():
            return np.asarray(np.einsum("gn...->g...", parts.reshape(len(self.counts), -1, *parts.shape[1:])))
        return np.add.reduceat(parts, np.cumsum(self.counts) - self.counts, axis=0)

    def bias_reduced(self, scores: Floats) -> Floats:
        """Each cluster's (I - B)^(-1/2) times its score; shape (G, r)."""
        along = np.einsum("ij,ij->i", self.vectors, np.repeat(scores, self.counts, axis=0))
        return scores + self.totals(self.vectors * ((self.stretch - 1) * along)[:, None])

    def products(self, values: Floats, left: Floats, right: Floats) -> Floats:
        """Each cluster's sum of ``values`` (N,) times the outer products of ``left`` and ``right``; shape (G, a, b)."""
        starts = np.cumsum(self.counts) - self.counts
        weighted = left * values[:, None]
        if (self.counts == self.counts[0]).all():
            shape = len(self.counts), int(self.counts[0]), -1
            return weighted.reshape(shape).transpose(0, 2, 1) @ right.reshape(shape)
        result = np.empty((len(self.counts), left.shape[1], right.shape[1]))
        for count in np.unique(self.counts).tolist():
            places = starts[self.counts == count, None] + np.arange(count)
            result[self.counts == count] = weighted[places].transpose(0, 2, 1) @ right[places]
        return result

    def of_clusters(self, chosen: Mask) -> "Spectra":
        """Those of some clusters."""
        pairs = np.repeat(chosen, self.counts)
        left = None if self.left is None else self.left[pairs]
        return Spectra(self.values[pairs], self.vectors[pairs], self.counts[chosen], left)


def _eigenpairs(rows: Floats) -> tuple[Floats, Floats]:
    """Those of each cluster's cross-products, from ``rows`` (G, size, r), by way of the smaller square matrix."""
    columns = rows.transpose(0, 2, 1)
    if rows.shape[1] >= rows.shape[2]:
        values, vectors = np.linalg.eigh(columns @ rows)
        return values, vectors.transpose(0, 2, 1)
    values, mixes = np.linalg.eigh(rows @ columns)
    # An eigenvalue that is only rounding has no direction, and needs none.
    lengths = np.sqrt(np.where(values > 1e-12 * values[:, -1:], values, np.inf))
    return values, (mixes / lengths[:, None, :]).transpose(0, 2, 1) @ rows
