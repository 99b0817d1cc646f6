"""Many small least-squares problems at once, from each one's cross-products."""

from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats


class Batch(NamedTuple):
    """Solutions of G problems with p columns; the problems run along the last axis. NaN where one is singular.

    ``inverse`` (p + 1, p + 1, G) is the inverse of Cholesky's factor of the columns and then the outcome.
    ``factor`` is that factor itself.
    """

    factor: Floats
    inverse: Floats

    @property
    def slopes(self) -> Floats:
        """Shape (p, G)."""
        slopes: Floats = self.inverse[:-1, -1] * -self.factor[-1, -1]
        return slopes

    @property
    def ss_residual(self) -> Floats:
        """Shape (G,)."""
        root: Floats = self.factor[-1, -1]
        return root * root


def solve_batch(grams: Floats) -> Batch:
    """Factorise cross-products of shape (p + 1, p + 1, G). LAPACK would spend longer on each call than on its sums."""
    size = len(grams)
    factor, inverse = np.zeros_like(grams), np.zeros_like(grams)
    with np.errstate(all="ignore"):
        for j in range(size):
            row = grams[j, j:] - np.einsum("ig,ikg->kg", factor[:j, j], factor[:j, j:])
            root = np.sqrt(np.where(row[0] > 0, row[0], np.nan))
            factor[j, j:] = row / root
            inverse[:j, j] = -np.einsum("ikg,kg->ig", inverse[:j, :j], factor[:j, j]) / root
            inverse[j, j] = 1 / root
    return Batch(factor, inverse)
