"""The random part of a mixed model over several imputed tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.mixed.effects import RandomEffects
from linewise.estimators.mixed.intervals import VarianceLimits


def mean_random(tables: Sequence[RandomEffects], scatter: float) -> RandomEffects:
    """The mean variances, and each table's effects, in the first table's working columns.

    Profile likelihoods cannot be pooled by Rubin's rules, so the variances have no intervals.
    """
    first = tables[0]
    maps = [
        [np.linalg.solve(fitted.to_written, own.factors[at].to_written) for own in tables]
        for at, fitted in enumerate(first.factors)
    ]
    matrices = [
        np.mean([to @ own.matrices[at] @ to.T * own.scatter for to, own in zip(each, tables, strict=True)], axis=0)
        for at, each in enumerate(maps)
    ]
    effects = [
        np.array([to @ own.effects[at] for to, own in zip(each, tables, strict=True)]) for at, each in enumerate(maps)
    ]
    return replace(
        first,
        roots=[_root(matrices[factor][span, span] / scatter) for factor, span in first.parts],
        scatter=scatter,
        fixed_variance=float(np.mean([own.fixed_variance for own in tables])),
        row_variance=first.row_variance * scatter / first.scatter,
        saved_limits=VarianceLimits(np.full((first.parameters + 1, 2), np.nan), np.full(2, np.nan)),
        table_effects=effects,
    )


def _root(matrix: Floats) -> Floats:
    """A root in which a direction with no variance is a column of zeros."""
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = vectors[:, ::-1] * np.sqrt(np.where(values > 1e-12 * values[-1], values, 0))[::-1]
    return root
