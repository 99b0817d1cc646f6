"""Find the variances at which a mixed model's likelihood is greatest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.mixed.likelihood import Likelihood, Part, ProfiledLikelihood
from linewise.estimators.mixed.newton import Minimum, NotConverged, minimise
from linewise.estimators.mixed.products import Products

# Past this many cells of dense matrices, exact curvature takes as long as all else in a step.
_COSTLY_CELLS = 400**2
_MOST_MOMENT_STEPS = 30
# Relative rounding errors, which grow as the residual variance shrinks: where it may be zero, and where it is lost.
SMALL_NOISE, _MOST_NOISE = 1e-11, 1e-4
# Other starts are tried below the first number of groups, and for a singular fit or several terms below the second.
_FEW_GROUPS, _MANY_GROUPS = 12, 50
_MOST_RESTARTED_GROUPS = 2_000


def likelihood_of(products: Products, parts: Sequence[Part], reml: bool) -> Likelihood:
    """The likelihood, with the layout of any later factors."""
    if len(products.own) == 1:
        return Likelihood(products, parts, reml, None)
    from linewise.estimators.mixed.crossing import CrossedProducts  # Late, because one factor needs no sparse matrices.

    return Likelihood(products, parts, reml, CrossedProducts(products))


def is_costly(likelihood: Likelihood) -> bool:
    """Whether the dense matrices are so large that the average information stands in for the exact Hessian."""
    return likelihood.crossing is not None and likelihood.crossing.cells > _COSTLY_CELLS


def maximum(likelihood: Likelihood) -> Minimum[ProfiledLikelihood]:
    """The least deviance. The columns are scaled so that a Σ of I equals the noise in an average group."""
    descend = partial(minimise, partial(ProfiledLikelihood, likelihood), rows=likelihood.products.count)
    best = descend(_by_moments(likelihood), rough=is_costly(likelihood), exact=not is_costly(likelihood))
    for roots in _other_starts(best):
        with suppress(NotConverged, np.linalg.LinAlgError):
            other = descend(ProfiledLikelihood(likelihood, roots), rough=True).point
            if other.value < best.point.value - 1e-5:
                best = descend(other)
    return best


def has_scatter(point: ProfiledLikelihood) -> bool:
    """Whether the residual variance can be measured, and a smaller one beside the groups' would fit worse."""
    if point.noise < SMALL_NOISE:
        return True
    if point.noise > _MOST_NOISE:
        return False
    return ProfiledLikelihood(point.likelihood, [2 * root for root in point.roots]).value > point.value + 1e-2


def _by_moments(likelihood: Likelihood) -> ProfiledLikelihood:
    """A start by the method of moments, which matches Σ to the scatter of the groups' own estimates."""
    point = ProfiledLikelihood(likelihood, [np.eye(part.width) for part in likelihood.parts])
    for _ in range(_MOST_MOMENT_STEPS):
        roots, change = [], 0.0
        for (factor, columns), root, scale in zip(likelihood.parts, point.roots, point.scales(), strict=True):
            # In these coordinates the groups' estimates should have unit variance.
            whiten = np.linalg.cholesky(scale + 1e-12 * scale.trace() * np.eye(len(scale)))
            back = np.linalg.inv(whiten)
            scores, current = back @ point.loadings[factor][columns, -1], whiten.T @ root
            excess = likelihood.df * scores @ scores.T / scores.shape[1] - np.eye(len(root))
            values, vectors = np.linalg.eigh(current @ current.T + excess)
            roots.append(back.T @ vectors * np.sqrt(np.maximum(values, 0.02)))
            change = max(change, float(excess.max()))
        trial = ProfiledLikelihood(likelihood, roots)
        if trial.value >= point.value:
            break
        point = trial
        if change < 1 or point.noise > 1e-3:
            break
    return point


def _other_starts(found: Minimum[ProfiledLikelihood]) -> Iterator[list[Floats]]:
    """Further starting roots, for few groups, where the likelihood may have several local maxima."""
    likelihood, roots = found.point.likelihood, found.point.roots
    counts = [own.shape[2] for own in likelihood.products.own]
    widths = [len(root) for root in roots]
    is_simple = len(roots) == 1 and counts[0] >= _FEW_GROUPS and roots[0].any(axis=0).all()
    if is_simple or min(counts) >= _MANY_GROUPS or max(counts) > _MOST_RESTARTED_GROUPS or is_costly(likelihood):
        return
    yield [30 * np.eye(width) for width in widths]
    if max(widths) > 1:
        yield [np.eye(width) for width in widths]
    if max(widths) > 1 and len(widths) > 1:
        rng = np.random.default_rng(0)
        for _ in range(3):
            yield [rng.normal(size=(width, width)) * 10 ** rng.uniform(-1, 1.5, (width, 1)) for width in widths]
