"""Orthonormal bases of a few dense columns, which may depend on each other."""

import numpy as np

from linewise.core.arrays import Floats


def orthonormaliser(columns: Floats) -> Floats:
    """The matrix (rank, k) whose product with ``columns`` (k, rows) has orthonormal rows."""
    values, vectors = np.linalg.eigh(columns @ columns.T)
    if values[0] > 1e-8 * values[-1]:
        result: Floats = (vectors / np.sqrt(values)).T
        return result
    # Cross-products would lose a column that differs from the others in its last digits only.
    _, sizes, directions = np.linalg.svd(np.linalg.qr(columns.T, mode="r"), full_matrices=False)
    kept = sizes > 1e-11 * sizes[0]
    return np.asarray(directions[kept] / sizes[kept, None])
