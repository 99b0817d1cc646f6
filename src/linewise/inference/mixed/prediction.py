"""Predictions of a mixed model, in known groups and in new ones."""

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.mixed.conditional import known_part
from linewise.inference.distributions import t_critical
from linewise.inference.mixed.estimates import MixedEstimates
from linewise.inference.result import Result
from linewise.passes.rows import Rows


def mixed_band(result: Result, rows: Rows, fixed: Floats, level: float) -> dict[str, Floats]:
    """Each row's ``fixed`` part plus the effects of its known groups, with intervals.

    The confidence interval is for the mean in those groups, averaged over any that are new. The prediction limits add
    the new groups' variance and the row's own.
    """
    fit, estimates, random = result.fit, MixedEstimates.of(result.fit, result.covariance), result.fit.random
    assert random is not None
    centre = fixed + random.added(rows.chunk)
    vectors = whole = fit.solution.coordinates(rows.block).T
    in_rows, changes, known = list(random.in_rows(rows.chunk)), estimates.changes(vectors), np.zeros(len(centre))
    population = np.einsum("ij,ij->i", vectors @ estimates.relative, vectors)
    if any((codes >= 0).any() for _, codes in in_rows):
        taken, known = known_part(random, in_rows)
        vectors = vectors - taken.T
    of_mean = np.einsum("ij,ij->i", vectors @ estimates.relative, vectors) + known
    # A known group's mean is taken to be as well determined as the population's, which errs on the safe side.
    relative = changes / np.where(population > 0, population, np.inf)
    error = np.where(np.isnan(centre), np.nan, np.sqrt(random.scatter * of_mean))
    # Imputation takes degrees of freedom too.
    df = random.uncertainty.degrees(relative) if result.imputed is None else result.orthonormal.along(centre, whole).df
    margin = error * t_critical(level, _rounded(np.asarray(df)))
    table = {"fit": centre, "se_fit": error, "ci_low": centre - margin, "ci_high": centre + margin}
    weights = rows.block.weights
    if weights is None and fit.design.weights is not None:
        return table
    of_row = of_mean + (1 if weights is None else 1 / np.where((weights > 0) & (weights < np.inf), weights, np.nan))
    changes = np.where(known > 0, 0, changes)
    for (columns, codes), matrix, moves in zip(in_rows, random.matrices, random.matrix_changes, strict=True):
        new = columns * (codes < 0)
        of_row += np.einsum("an,an->n", matrix @ new, new)
        changes += np.einsum("fan,an->fn", moves @ new, new)
    df = random.uncertainty.degrees(changes / of_row)
    margin = np.sqrt(random.scatter * of_row) * t_critical(level, _rounded(df))
    return table | {"pi_low": centre - margin, "pi_high": centre + margin}


def _rounded(df: Floats) -> Floats:
    """To four digits, so that many rows share one quantile of t."""
    rounded: Floats = np.exp(np.round(np.log(df), 4))
    return rounded
