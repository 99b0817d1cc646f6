"""Find the variances at which a mixed model's likelihood is greatest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.mixed.likelihood import Evaluation, Likelihood, Part
from linewise.estimators.mixed.newton import Minimum, NotConverged, minimise
from linewise.estimators.mixed.products import Products

# Past this many cells of dense matrices, exact curvature takes as long as all else in a step.
_DEAR_CELLS = 400**2
_MOST_MOMENT_STEPS = 30


def likelihood_of(products: Products, parts: Sequence[Part], reml: bool) -> Likelihood:
    """The likelihood, with the layout of any later factors."""
    if len(products.own) == 1:
        return Likelihood(products, parts, reml, None)
    from linewise.estimators.mixed.crossing import Crossing  # Late, because one factor needs no sparse matrices.

    return Likelihood(products, parts, reml, Crossing(products))


def is_dear(likelihood: Likelihood) -> bool:
    """Whether the exact Hessian should be spared."""
    return likelihood.crossing is not None and likelihood.crossing.cells > _DEAR_CELLS


def maximum(likelihood: Likelihood) -> Minimum[Evaluation]:
    """The least deviance. The columns are scaled so that a Σ of I equals the noise in an average group."""
    descend = partial(
        minimise, partial(Evaluation, likelihood), rows=likelihood.products.count, is_dear=is_dear(likelihood)
    )
    best = descend(_by_moments(likelihood))
    for roots in _other_starts(best):
        with suppress(NotConverged, np.linalg.LinAlgError):
            other = descend(Evaluation(likelihood, roots))
            best = other if other.point.value < best.point.value - 1e-7 else best
    return best


def _by_moments(likelihood: Likelihood) -> Evaluation:
    """A start, at which the groups' own estimates scatter about as much as the model says that they should."""
    point = Evaluation(likelihood, [np.eye(part.width) for part in likelihood.parts])
    for _ in range(_MOST_MOMENT_STEPS):
        roots, change = [], 0.0
        for (factor, columns), root, scale in zip(likelihood.parts, point.roots, point.scales, strict=True):
            # In these coordinates the groups' estimates should have unit variance.
            whiten = np.linalg.cholesky(scale + 1e-12 * scale.trace() * np.eye(len(scale)))
            back = np.linalg.inv(whiten)
            scores, current = back @ point.loadings[factor][columns, -1], whiten.T @ root
            excess = likelihood.df * scores @ scores.T / scores.shape[1] - np.eye(len(root))
            values, vectors = np.linalg.eigh(current @ current.T + excess)
            roots.append(back.T @ vectors * np.sqrt(np.maximum(values, 0.02)))
            change = max(change, float(excess.max()))
        trial = Evaluation(likelihood, roots)
        if trial.value >= point.value:
            break
        point = trial
        if change < 1 or point.noise > 1e-3:
            break
    return point


def _other_starts(found: Minimum[Evaluation]) -> Iterator[list[Floats]]:
    """With little to go on, the likelihood may have a second peak."""
    yield from ()
