"""The negative binomial's θ, by maximising in turn over it and over the coefficients (Lawless 1987)."""

import math
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.estimators.families import NegativeBinomial, sum_over_counts, weighted_sum
from linewise.estimators.glm.newton import approach, resume
from linewise.estimators.glm.separation import Diverged
from linewise.estimators.links import LOG
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.solution import Solution

_MOST_TURNS = 300
_MOST_STEPS = 100
# In log θ. A step below the second leaves an error below the first, since Newton's method squares it.
_TOLERANCE, _LAST_STEP = 1e-7, 1e-3
_LONGEST_STEP = 2.0
_NEARLY = 1e-6
# Where θ adds less than this share to the variance, the counts are Poisson's.
_LEAST_EXCESS = 1e-6
# From here on, three terms of a series give the digamma function less its logarithm to full precision.
_LARGE = 200.0


class JointMaximum(NamedTuple):
    """θ with its standard error, the coefficients at that θ, and the sum of the likelihood's kernel there."""

    theta: float
    error: float
    solution: Solution
    kernel: float


def joint_maximum(dataset: Dataset, poisson: Solution) -> JointMaximum | None:
    """A maximum at a finite θ, starting from the Poisson fit; None where θ grows without bound."""
    total, squares, excess = dataset.reduce(partial(_moments, poisson), add).tolist()
    largest = float(largest_theta(total, squares))
    # A few large counts that the Poisson fit passes through can hide the others' overdispersion, so look inside too.
    theta = _best_theta(dataset, poisson, min(squares / excess, largest), largest)[0] if excess > 0 else 1.0
    solution, change = poisson, math.inf
    for _ in range(_MOST_TURNS):
        if theta > largest:
            return None
        family, kernel = NegativeBinomial(LOG, theta=theta), None
        # While θ still moves, the coefficients need not be exact.
        if change > _NEARLY:
            solution = approach(dataset, family, solution)
        else:
            solution, kernel = resume(dataset, family, solution, near=True)
        better, error = _best_theta(dataset, solution, theta, largest)
        # Where θ is barely determined, rounding moves it by more than the tolerance, and to no effect.
        change = abs(math.log(better / theta)) / max(1.0, error / better)
        if kernel is not None and change < _TOLERANCE:
            return JointMaximum(theta, error, solution, kernel)
        theta = better
    raise Diverged(
        "The negative binomial's θ did not converge.", [Change("do without a θ", {"family": "quasipoisson"})]
    )


def largest_theta(means: Floats | float, squares: Floats | float) -> Floats:
    """The θ beyond which counts are Poisson's, from the sums of their means and of the squares of those."""
    return np.asarray(np.maximum(1.0, squares / means) / _LEAST_EXCESS)


def log_step(theta: Floats | float, score: Floats, information: Floats) -> Floats:
    """A step of Newton's method in log θ, which is not too long, and uphill where the likelihood is convex."""
    curvature = np.maximum(theta * information - score, np.abs(score) / _LONGEST_STEP)
    return np.asarray(score / np.maximum(curvature, 1e-300))


def _best_theta(dataset: Dataset, solution: Solution, theta: float, largest: float) -> tuple[float, float]:
    """The best θ at these means, and its standard error: Newton's method in log θ, kept within a bracket."""
    low, high = 0.0, math.inf
    for _ in range(_MOST_STEPS):
        score, information = dataset.reduce(partial(_derivatives, solution, theta), add).tolist()
        low, high = (theta, high) if score > 0 else (low, theta)
        step = float(log_step(theta, score, information))
        theta *= math.exp(step)
        if abs(step) < _LAST_STEP or theta > largest:
            break
        if not low < theta < high:
            theta = math.sqrt(low * high)
    return theta, information**-0.5 if information > 0 else 0.0


def _moments(solution: Solution, rows: Rows) -> Floats:
    """The sums of the means, of their squares, and of the squared residuals beyond Poisson's."""
    y, mean = rows.block.y, LOG.mean(solution.linear(rows.block))
    return np.array([weighted_sum(part, rows.block.weights) for part in (mean, mean**2, (y - mean) ** 2 - y)])


def _derivatives(solution: Solution, theta: float, rows: Rows) -> Floats:
    """The score and the observed information for θ, with the terms that would cancel at a large θ taken out."""
    y, weights, alone = rows.block.y, rows.block.weights, np.array([theta])
    of_counts = [sum_over_counts(partial(term, theta=alone), y, weights) for term in (count_score, count_information)]
    of_means = [weighted_sum(term, weights) for term in mean_terms(y, LOG.mean(solution.linear(rows.block)), alone)]
    return np.add(of_counts, of_means)


def mean_terms(y: Floats, mean: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """The parts of each row's score and information for θ that depend on its mean."""
    observed = y + theta
    ratio = observed / (mean + theta)
    residual = ratio - 1
    return np.log(ratio) - residual, -(residual**2) / observed


def count_score(counts: Floats, theta: Floats) -> Floats:
    """The rest of the score, which is costly, and the same for equal counts."""
    return _digamma_rest(counts + theta) - _digamma_rest(theta)


def count_information(counts: Floats, theta: Floats) -> Floats:
    """The rest of the information."""
    return _trigamma_rest(theta) - _trigamma_rest(counts + theta)


def _digamma_rest(x: Floats) -> Floats:
    """ψ(x) - log x."""
    return np.where(x < _LARGE, special.digamma(x) - np.log(x), (-1 / 2 - (1 / 12 - 1 / (120 * x * x)) / x) / x)


def _trigamma_rest(x: Floats) -> Floats:
    """The derivative of ψ(x) - log x."""
    rest: Floats = (1 / 2 + (1 / 6 - 1 / (30 * x * x)) / x) / (x * x)
    small = x < _LARGE
    rest[small] = special.zeta(2, x[small]) - 1 / x[small]
    return rest
