"""Degrees of freedom for CR2 errors, from each cluster's cross-products (Bell and McCaffrey 2002).

With B a cluster's cross-products in the orthonormal columns, the estimated variance of a combination c
is a quadratic form whose matrix has c'Bc on its diagonal and -u_g'u_h off it, for u = B (I - B)^(-1/2) c.
"""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats

_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Satterthwaite:
    """Per cluster, shape (G, r, r): B without its unit eigenvalues, and ``B (I - B)^(-1/2)``."""

    own: Floats
    spill: Floats

    def single(self, vectors: Floats) -> Floats:
        """The degrees of freedom for each row of ``vectors``."""
        clusters, rank, _ = self.own.shape
        step = max(1, _BATCH_CELLS // (clusters * rank))
        result = np.empty(len(vectors))
        for start in range(0, len(vectors), step):
            part = vectors[start : start + step].T
            diagonal = np.einsum("grk,rk->kg", self.own @ part, part)
            u = np.ascontiguousarray((self.spill @ part).transpose(2, 0, 1))
            small = u @ u.transpose(0, 2, 1) if clusters < rank else u.transpose(0, 2, 1) @ u
            off_diagonal = np.square(small).sum(axis=(1, 2)) - np.square(np.square(u).sum(axis=2)).sum(axis=1)
            with np.errstate(invalid="ignore", divide="ignore"):
                result[start : start + step] = diagonal.sum(axis=1) ** 2 / (
                    np.square(diagonal).sum(axis=1) + off_diagonal
                )
        return result

    def joint(self, directions: Floats) -> float:
        """The degrees of freedom of the Wishart that matches the total variance of a joint test's covariance."""
        count = len(directions)
        own = directions @ self.own @ directions.T
        values, vectors = np.linalg.eigh(own.sum(axis=0))
        if not values[0] > 0:
            return np.nan
        whitening = (vectors / np.sqrt(values)).T
        own = whitening @ own @ whitening.T
        u = self.spill @ (whitening @ directions).T
        clusters, rank, _ = u.shape
        if clusters <= rank * count:
            all_pairs = sum(_traces(part.T @ u) for part in u)
        else:
            flat = u.reshape(clusters, -1)
            table = (flat.T @ flat).reshape(rank, count, rank, count)
            all_pairs = float(np.square(table).sum() + (table * table.transpose(0, 3, 2, 1)).sum())
        return count * (count + 1) / (_traces(own) + all_pairs - _traces(u.transpose(0, 2, 1) @ u))


def _traces(blocks: Floats) -> float:
    return float(np.einsum("gst,gts->", blocks, blocks) + np.square(np.einsum("gss->g", blocks)).sum())
