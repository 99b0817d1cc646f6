"""Poisson regression with absorbed effects: each step of Newton's method is a sweep (Correia et al. 2020)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.absorbed.effects import absorbed_in, require_estimates
from linewise.estimators.absorbed.groups import with_absorption, with_groups_coded
from linewise.estimators.absorbed.kind import WithEffects
from linewise.estimators.absorbed.within import NotFinite, Within, within_transform
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.fit import Deviance, Fit
from linewise.estimators.glm.counts import PoissonRegression, QuasiPoisson
from linewise.estimators.glm.maximum_likelihood import first_iteration, with_idle_df
from linewise.estimators.glm.newton import (
    MOST_STEPS,
    SOLVER_TOLERANCE,
    TOLERANCE,
    deviance_of,
    saturated_kernel,
    step_from,
    step_squares,
    working_block,
)
from linewise.estimators.glm.separation import divergence_error, finite_maximum
from linewise.formula.terms import Term
from linewise.passes.absorption import Absorption, mean_absorption
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, solved
from linewise.solver.solution import Solution

# After a step this short, the likelihood is known to all its digits, though the coefficients are not.
_LIKELIHOOD_TOLERANCE = 1e-5


@dataclass(frozen=True)
class AbsorbedPoisson(WithEffects, PoissonRegression):
    """A count on the scale of the logarithm of its mean, with an effect for each group.

    The null deviance is that of the effects alone, so that the tests are of the slopes.
    """

    def fit(self, dataset: Dataset) -> Fit:
        groups = with_groups_coded(dataset, counts=True)
        first = first_iteration(groups.dataset, self.family)
        maximise = partial(_maximum, family=self.family, tolerance=TOLERANCE)
        top, dataset, certain = finite_maximum(first.dataset, self.family, maximise)
        absorbed, notices = absorbed_in(groups, top.first, top.absorption, total=False)
        design = dataset.reader.design
        deviance = null = top.deviance(dataset, self.family, first.saturated)
        if design.formula.terms:
            bare = dataset.with_terms(())
            null = _maximum(bare, self.family, _LIKELIHOOD_TOLERANCE).deviance(bare, self.family, first.saturated)
        dataset = with_absorption(dataset, top.absorption)
        fit = Fit(
            replace(self, has_counts=first.has_counts),
            dataset.spec,
            dataset.reader.design,
            top.solution,
            groups.tally,
            dataset,
            (*notices, *certain),
            log_likelihood=None if self.family.has_dispersion else first.ceiling - deviance / 2,
            deviance=Deviance(deviance, null),
            infinite=sum(map(len, design.certain.values())),
            weight_sum=first.weight,
            absorbed=absorbed,
        )
        require_estimates(fit)
        return with_idle_df(fit)

    def submodel(self, dataset: Dataset, terms: Sequence[Term]) -> tuple[float, int]:
        """The log-likelihood less the saturated one, and the parameters beside the effects'."""
        smaller = with_groups_coded(dataset.with_terms(terms), counts=True).dataset
        top = _maximum(smaller, self.family, _LIKELIHOOD_TOLERANCE)
        deviance = top.deviance(smaller, self.family, saturated_kernel(smaller, self.family))
        return -deviance / 2, top.solution.rank + sum(map(len, smaller.reader.design.certain.values()))


@dataclass(frozen=True)
class AbsorbedQuasiPoisson(AbsorbedPoisson, QuasiPoisson):
    """Counts or amounts, such as flows of trade, whose variance is any multiple of their mean."""


class _Maximum(NamedTuple):
    """The last step's absorption and solution, the kernel there, and the first step's sweep."""

    absorption: Absorption
    solution: Solution
    kernel: float
    first: Within

    def deviance(self, dataset: Dataset, family: DiscreteFamily, saturated: float) -> float:
        swept = with_absorption(dataset, self.absorption)
        return deviance_of(swept, family, self.solution.linear, self.kernel, saturated)


class _Point(NamedTuple):
    """A linear predictor: the swept columns, less the first step's shift, times ``slopes``, and the offset."""

    absorption: Absorption
    slopes: Floats

    def halfway_to(self, other: "_Point", names: Sequence[str]) -> "_Point":
        return _Point(mean_absorption([self, other], names), (self.slopes + other.slopes) / 2)


def _maximum(dataset: Dataset, family: DiscreteFamily, tolerance: float) -> _Maximum:
    """Step from each row's own outcome until the linear predictor moves by less than ``tolerance``.

    Each step sweeps rows that the last one has swept already, so that only corrections are computed.
    """
    names = dataset.reader.design.plan.names
    problem = Problem(lambda rows: working_block(family, rows.block, None), add)
    first = within_transform(dataset, problem, dataset.reader.design.plan.layout.stored(np.zeros(len(names))))
    start, shift = _solution(dataset, problem, first, first.correction), first.moments.shift
    previous = current = _Point(first.correction, start.slopes_about(start.shift))
    best, last_size = -math.inf, math.inf
    for _ in range(MOST_STEPS):
        swept = with_absorption(dataset, current.absorption)
        problem = Problem(partial(step_from, family, start.shift, current.slopes), add)
        try:
            found = within_transform(swept, problem, shift)
        except NotFinite:
            found = None
        if found is None or not found.first.extra >= best - 1e-9 * abs(best):
            current = current.halfway_to(previous, names)
            continue
        absorption = current.absorption.followed_by(found.correction)
        solution = _solution(swept, problem, found, absorption)
        slopes = solution.slopes_about(start.shift)
        step = slopes - current.slopes
        gain = _gain(found, solution, current.slopes, start.shift)
        moved = float(np.linalg.norm(start.factor[1:] @ step)) / math.sqrt(start.weight)
        # Amounts can be in any unit, and the first step gives even the tiniest some weight.
        weight = min(start.weight, solution.weight)
        size = max(moved, math.sqrt(gain / weight))
        if solution.rank == start.rank and (size < tolerance or last_size / 2 < size < 1e-6):
            return _Maximum(absorption, solution, found.first.extra + gain / 2, first)
        runs = moved * math.sqrt(start.count) > 0.1 * family.link.runaway_step
        if solution.rank < start.rank or (runs and gain * start.count / weight < 1e-9):
            raise divergence_error(dataset, start, step if solution.rank == start.rank else current.slopes, True)
        previous, current, best, last_size = current, _Point(absorption, slopes), found.first.extra, size
    raise divergence_error(dataset, start, current.slopes - previous.slopes, False)


def _solution(dataset: Dataset, problem: Problem, found: Within, absorption: Absorption) -> Solution:
    design = absorption.with_rounding(dataset.reader.design)
    dataset = replace(dataset, reader=replace(dataset.reader, design=design))
    return found.with_digits(
        solved(dataset, found.restated(problem, design.plan.names), found.moments, SOLVER_TOLERANCE)
    )


def _gain(found: Within, solution: Solution, slopes: Floats, shift: Floats) -> float:
    """Twice a step's gain in log-likelihood: that of the slopes, plus that of the effects."""
    of_slopes = step_squares(solution, solution.slopes_about(shift) - slopes, shift)
    residual = np.append(-found.moments.layout.stored(slopes)[1:-1], 1)
    return of_slopes + abs(float(residual @ found.first.explained @ residual))
