"""Predictions of a mixed model, in known groups and in new ones."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.estimators.mixed.conditional import estimation_variance, known_part
from linewise.estimators.mixed.effects import RandomEffects
from linewise.formula.syntax import Node
from linewise.inference.distributions import t_critical_by_row
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.mixed.estimates import MixedEstimates
from linewise.inference.mixed.variances import require_random
from linewise.inference.result import Result
from linewise.passes.rows import Rows


def mixed_band(result: Result, rows: Rows, fixed: Floats, level: float, growth: float) -> dict[str, Floats]:
    """Each row's ``fixed`` part plus the effects of its known groups, with intervals.

    The confidence interval is for the mean in those groups, averaged over any that are new. It allows
    for the estimated variances. The prediction limits add the new groups' variance and the row's own.
    With ``growth``, the average is of exp(growth × y), and the fit averages over the doubt in a known effect too.
    """
    fit, estimates = result.fit, MixedEstimates.of(result.fit, result.covariance)
    random, whole = require_random(fit), fit.solution.coordinates(rows.block).T
    centre = fixed + random.added(rows.chunk)
    in_rows = list(random.in_rows(rows.chunk))
    # Each of_ is a variance over σ².
    taken = np.zeros_like(whole.T)
    of_known = np.zeros(len(centre))
    of_estimation = np.zeros(len(centre))
    if any((codes >= 0).any() for _, codes in in_rows):
        taken, of_known = known_part(random, in_rows)
        # It can come out negative where the data cannot separate the variances.
        of_estimation = np.maximum(estimation_variance(random, in_rows), 0)
    of_mean = np.where(np.isnan(centre), np.nan, estimates.relative_variances(whole - taken.T) + of_known)
    of_new = random.new_variance(rows.chunk)

    # A known group's mean is taken to have the degrees of freedom of the population's.
    critical = t_critical_by_row(level, np.asarray(result.orthonormal.along(centre, whole).df))
    margin = critical * np.sqrt(random.scatter * (of_mean + of_estimation))
    mean = centre + growth * random.scatter * of_new / 2
    table = {
        "fit": mean + growth * random.scatter * of_known / 2,
        "se_fit": np.sqrt(random.scatter * of_mean),
        "ci_low": mean - margin,
        "ci_high": mean + margin,
    }
    weights = rows.block.weights
    if weights is None and fit.design.weights is not None:
        return table

    own = 1 if weights is None else 1 / np.where((weights > 0) & (weights < np.inf), weights, np.nan)
    of_row = of_mean + of_new + own
    changes = np.where(of_known > 0, 0, estimates.changes(whole))
    for (columns, codes), moves in zip(in_rows, random.matrix_changes, strict=True):
        new = columns * (codes < 0)
        changes += np.einsum("fan,an->fn", moves @ new, new)
    critical = t_critical_by_row(level, random.uncertainty.degrees(changes / of_row))
    margin = critical * np.sqrt(random.scatter * of_row)
    return table | {"pi_low": centre - margin, "pi_high": centre + margin}


def effects_variance(random: RandomEffects, chunk: Chunk) -> Floats:
    """The variance of each row's effects: the whole of a new group's, and what the data leave of a known one's."""
    in_rows, variances = list(random.in_rows(chunk)), random.new_variance(chunk)
    if any((codes >= 0).any() for _, codes in in_rows):
        variances += known_part(random, in_rows)[1]
    return random.scatter * variances


def variance_at(random: RandomEffects, settings: Mapping[Node, Floats], count: int) -> Floats:
    """The variance of a new group's effects in ``count`` rows. The levels of a factor with no setting count equally."""
    total = np.zeros(count)
    designs = (design for fitted in random.factors for design in fitted.factor.designs)
    for term, design in zip(random.terms, designs, strict=True):
        free = {
            factor: np.eye(len(levels))[:, None] for factor, levels in design.levels.items() if factor not in settings
        }
        cells = list(product(*free.values()))
        for cell in cells:
            rows = design_rows(design, {**settings, **dict(zip(free, cell, strict=True))}, count)
            total += np.square(rows @ term.root).sum(axis=1) / len(cells)
    return total
