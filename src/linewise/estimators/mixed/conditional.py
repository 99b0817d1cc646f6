"""The groups' effects given the data, and how uncertain a prediction that uses them is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.tables import Table
from linewise.estimators.mixed.effects import RandomEffects


class GroupEffects(NamedTuple):
    """One factor's conditional means and standard deviations, for its columns as written; each (k, G)."""

    means: Floats
    deviations: Floats


def written_effects(random: RandomEffects) -> list[GroupEffects]:
    """As lme4's ``ranef``: the deviations take the coefficients and the variances as known."""
    random.groups()
    point = random.evaluation
    blocks = [point.conditional] if point.remainder is None else point.remainder.conditional_blocks()
    if random.between_tables:
        blocks = list(map(np.add, blocks, random.between_tables))
    effects = []
    for fitted, means, block in zip(random.factors, random.effects, blocks, strict=True):
        variances = np.einsum("ab,ac,bcg->ag", fitted.to_written, fitted.to_written, block)
        effects.append(GroupEffects(fitted.to_written @ means + 0.0, np.sqrt(random.scatter * variances.clip(0))))
    return effects


def effects_table(random: RandomEffects) -> Table:
    """``group, level, term, estimate, std_error``, term by term."""
    effects, codings = written_effects(random), random.groups().codings
    groups: list[str] = []
    levels: list[str] = []
    terms: list[str] = []
    for fitted, coding in zip(random.factors, codings, strict=True):
        names = fitted.factor.names
        groups += [fitted.factor.name] * (len(names) * coding.count)
        levels += coding.labels() * len(names)
        terms += [name for name in names for _ in range(coding.count)]
    means, deviations = (np.concatenate([values.ravel() for values in part]) for part in zip(*effects, strict=True))
    return {"group": groups, "level": levels, "term": terms, "estimate": means, "std_error": deviations}


def known_part(random: RandomEffects, in_rows: Sequence[tuple[Floats, Ints]]) -> tuple[Floats, Floats]:
    """What the known groups among ``in_rows`` do to the error of a prediction (Henderson 1975).

    Gives how much of each fixed column their effects take up, shape (r, rows), and those effects' variance over σ².
    """
    point = random.evaluation
    masked = [(columns * (codes >= 0), codes.clip(0)) for columns, codes in in_rows]
    taken = np.zeros((len(random.covariance), len(masked[0][1])))
    for (columns, codes), matrix, loadings in zip(masked, random.matrices, point.loadings, strict=True):
        for column, loading in zip(matrix @ columns, loadings, strict=True):
            taken += column * loading[:-1].take(codes, axis=1)
    columns, codes = masked[0]
    variances = np.einsum("an,abn,bn->n", columns, point.conditional.take(codes, axis=2), columns)
    if point.remainder is not None:
        variances += point.remainder.variances(masked)
    for (columns, codes), between in zip(masked, random.between_tables, strict=False):
        variances += np.einsum("an,abn,bn->n", columns, between.take(codes, axis=2), columns)
    return point.triangle[:-1, :-1].T @ taken, variances


def estimation_variance(random: RandomEffects, in_rows: Sequence[tuple[Floats, Ints]]) -> Floats:
    """What estimating Σ adds to the squared error of known groups' effects, over σ² (Kackar and Harville 1984).

    It is the variance that the uncertainty of Σ gives an effect, with each factor taken as the only one.
    """
    total = np.zeros(len(in_rows[0][1]))
    factors = zip(in_rows, random.groups().products.own, random.matrices, random.matrix_changes, strict=True)
    for (columns, codes), own, matrix, changes in factors:
        # Group by group: the share I - WΣ of its own estimate that is shrunk away, and its block W of Z'V⁻¹Z.
        own = own.transpose(2, 0, 1)
        shrunk = np.linalg.inv(np.eye(len(matrix)) + own @ matrix)
        moves = changes[:, None] @ shrunk
        variances = (moves.mT @ (shrunk @ own) @ moves).sum(axis=0)
        total += np.einsum("an,nab,bn->n", columns, variances.take(codes, axis=0), columns) * (codes >= 0)
    return total
