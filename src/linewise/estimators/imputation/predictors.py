"""Draw the missing values of one predictor, given all else (Bartlett, Seaman, White and Carpenter 2015).

A value's probability is that which the other predictors give it, times the likelihood of its row's outcome under the
model's own terms. So squares, interactions and every other transform hold in the imputed rows as in the others.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Column, Labels
from linewise.estimators.imputation.proposals import GridProposal, LaplaceProposal, Proposal
from linewise.estimators.imputation.regressions import DiscreteRegression, NormalRegression, RowGroups
from linewise.estimators.imputation.scales import Scale, best_scale, piles_of, possible_values

# Candidates for each missing value. They are doubled while the present value is too often kept.
_LEAST_CANDIDATES, _MOST_CANDIDATES, _MOST_CELLS = 3, 192, 2**21
_STICKY = 0.4
# A curve rests on its extreme rows, so more of its information is missing than the share of gaps suggests.
_CURVE_WAIT = 2.5
NEIGHBOURS = 10
# Predictors that no outcome checks can drive each other outwards, so they stay this many ranges from the observed.
_UNCHECKED_REACH = 0.5

# The log-likelihood of k candidates for each of the missing values, which come as one column, shape (k, missing).
Likelihood = Callable[[Column, int], Floats]


@dataclass(frozen=True)
class RegressionUnits:
    """What a predictor's own regression is fitted to. Its units are rows, or the groups within which it is constant.

    ``missing`` are the units that have no value, and ``unchecked`` says which of those have no outcome either.
    """

    missing: Ints
    unchecked: Mask
    groups: Sequence[RowGroups]
    importance: Floats | None


class IncompletePredictor(ABC):
    """A predictor with gaps. ``stickiness`` is the chance that its last draw kept a value that was free to move."""

    stickiness = 0.0

    @property
    def sluggishness(self) -> float:
        """How many times as long as usual the chain should wait for it between tables."""
        return 1.0

    @property
    def is_skewed(self) -> bool:
        """Whether the other predictors see its root or its logarithm."""
        return False

    @abstractmethod
    def draw(self, others: Floats, likelihood: Likelihood, rng: Generator, tuning: bool) -> Column:
        """New values for the missing units, given the ``others`` (size, units)."""

    @abstractmethod
    def encoded(self) -> Floats:
        """The present values as columns for the other predictors' regressions, shape (columns, units)."""


class Categorical(IncompletePredictor):
    """One of a few ``values``."""

    def __init__(self, setting: RegressionUnits, values: Column, codes: Ints) -> None:
        self.missing, self.values, self.codes = setting.missing, values, codes.copy()
        self.kinds = _SequentialLogits(setting, len(values))
        self.candidates = values[np.repeat(np.arange(len(values)), len(self.missing))]

    def draw(self, others: Floats, likelihood: Likelihood, rng: Generator, tuning: bool) -> Column:
        logs = self.kinds.log_chances(others, self.codes, rng) + likelihood(self.candidates, len(self.values))
        self.codes[self.missing] = draw_indices(logs, rng)[0]
        return self.values[self.codes[self.missing]]

    def encoded(self) -> Floats:
        indicators: Floats = (self.codes == np.arange(1, len(self.values))[:, None]) * 1.0
        return indicators


class Continuous(IncompletePredictor):
    """A number whose ``scores`` on its scale are normal, unless it stands on one of its ``piles``, as at zero.

    A value is chosen among the piles, some candidates and the present one, by their importance weights. That is an
    exact step of a Markov chain for any number of candidates (Andrieu, Doucet and Holenstein 2010).
    """

    def __init__(
        self, setting: RegressionUnits, values: Floats, known: Floats, sample: Ints, overshoots: tuple[float, float]
    ) -> None:
        """The scale is chosen for a regression on the ``known`` columns (p, units), in a ``sample`` of the units."""
        self.missing, self.values, self.count = setting.missing, values.copy(), _LEAST_CANDIDATES
        observed = np.isin(np.arange(len(values)), self.missing, invert=True)
        self.proposal: type[Proposal] = LaplaceProposal
        self.piles = np.array(piles_of(values[observed]))
        self.kinds = _SequentialLogits(setting, len(self.piles) + 1)
        inside = self._kinds() == len(self.piles)
        sample = sample[inside[sample]]
        scale = best_scale(possible_values(values[observed & inside], overshoots), values[sample], known[:, sample])
        limits = {"low" if pile == values.min() else "high": pile for pile in self.piles}
        self.scale = replace(
            scale, low=max(scale.low, limits.get("low", -np.inf)), high=min(scale.high, limits.get("high", np.inf))
        )
        margins = np.where(setting.unchecked, _UNCHECKED_REACH * np.ptp(values), np.inf)
        margins = np.floor(margins) if scale.whole else margins
        self.lowest, self.highest = values.min() - margins, values.max() + margins
        self.regression, self.importance = NormalRegression(setting.groups, setting.importance), setting.importance
        scores = self.scale.forward(self.scale.possible(values))
        self.centre = float(scores[inside].mean())
        self.unit = float(scores[inside].std()) or 1.0
        self.scores = (scores - self.centre) / self.unit

    def draw(self, others: Floats, likelihood: Likelihood, rng: Generator, tuning: bool) -> Column:
        missing, piles = self.missing, len(self.piles)
        if piles:
            kinds = self._kinds()
            chances = self.kinds.log_chances(others, kinds, rng)
            self.regression.importance = (kinds == piles) * (1.0 if self.importance is None else self.importance)
        self.regression.draw(others, self.scores, rng)
        means = self.regression.linear(others.take(missing, axis=1), missing)
        spread = self.regression.variance**0.5

        def at(distances: Floats, scale: Scale = self.scale) -> Floats:
            return scale.back(distances * (spread * self.unit) + (means * self.unit + self.centre))

        def probe(distances: Floats, scale: Scale = self.scale) -> Floats:
            return likelihood(at(distances, scale).ravel(), len(distances))

        if tuning and self.proposal is LaplaceProposal:
            # The column's limits flatten the likelihood far out, but make no second peak.
            unlimited = partial(probe, scale=replace(self.scale, low=-np.inf, high=np.inf))
            self.proposal = LaplaceProposal if LaplaceProposal.suits(unlimited) else GridProposal
        proposal = self.proposal(probe)
        distances = proposal.draw((self.count + 1, len(means)), rng)
        present = (self.scores[missing] - means) / spread
        distances[0] = np.where(kinds[missing] == piles, present, distances[0]) if piles else present
        values, logs = np.clip(at(distances), self.lowest, self.highest), proposal.log_ratios(distances)
        if piles:
            values = np.vstack([values, self.piles[:, None] + np.zeros(len(means))])
            logs = np.vstack([logs + chances[-1] - np.log(len(logs)), chances[:-1]])
        picks, self.stickiness = draw_indices(logs + likelihood(values.ravel(), len(values)), rng)
        if tuning and self.stickiness > _STICKY and self.count < _MOST_CANDIDATES and distances.size < _MOST_CELLS:
            self.count *= 2
        units = np.arange(len(means))
        self.scores[missing] = means + spread * distances[np.minimum(picks, len(distances) - 1), units]
        self.values[missing] = values[picks, units]
        return self.values[missing]

    @property
    def sluggishness(self) -> float:
        # Many candidates are needed where the likelihood has narrow peaks, and a value seldom moves to another.
        peaks = 1 + math.log2(self.count / _LEAST_CANDIDATES) / 2
        return peaks * (_CURVE_WAIT if self.proposal is GridProposal else 1)

    @property
    def is_skewed(self) -> bool:
        return self.scale.is_skewed and not len(self.piles)

    def encoded(self) -> Floats:
        return (self.scale.forward(self.values) if self.is_skewed else self.values)[None]

    def _kinds(self) -> Ints:
        """Each unit's pile, counting the rest as the last."""
        kinds = np.full(len(self.values), len(self.piles))
        for kind, pile in enumerate(self.piles):
            kinds[self.values == pile] = kind
        return kinds


class _SequentialLogits:
    """The chances of some kinds. A logistic regression for each says whether a unit is of that one or a later one."""

    def __init__(self, setting: RegressionUnits, kinds: int) -> None:
        self.missing = setting.missing
        self.steps = [DiscreteRegression(setting.groups, setting.importance) for _ in range(kinds - 1)]

    def log_chances(self, others: Floats, kinds: Ints, rng: Generator) -> Floats:
        """Draw the regressions from the units' present ``kinds``; shape (kinds, missing units)."""
        logs, own = np.zeros((len(self.steps) + 1, len(self.missing))), others[:, self.missing]
        for kind, step in enumerate(self.steps):
            step.draw(others, (kinds == kind) * 1.0, rng, (kinds >= kind).astype(np.float64) if kind else None)
            linear = step.linear(own, self.missing)
            logs[kind:] -= np.logaddexp(0, linear)
            logs[kind] += linear
        return logs


def few_values(column: Column, observed: Mask) -> tuple[Column, Ints]:
    """The distinct observed values, numbers in order and labels the commonest first, and each row's index there."""
    keys = column.codes if isinstance(column, Labels) else column
    distinct, firsts, counts = np.unique(keys[observed], return_index=True, return_counts=True)
    # Ties go to the level that comes first, since codes depend on how the table was read.
    order = np.lexsort((firsts, -counts)) if isinstance(column, Labels) else np.arange(len(distinct))
    return column[observed][firsts[order]], np.argsort(order)[np.searchsorted(distinct[:-1], keys)]


def draw_indices(logs: Floats, rng: Generator) -> tuple[Ints, float]:
    """An index for each column of log weights (k, units), and the mean chance of the first. NaN is no weight."""
    logs = np.fmax(logs, -1e300)
    sums = np.exp(logs - logs.max(axis=0))
    for row in range(1, len(sums)):
        sums[row] += sums[row - 1]
    picks: Ints = (sums < rng.random(sums.shape[1]) * sums[-1]).sum(axis=0)
    return picks, float((sums[0] / sums[-1]).mean())


def nearby_donors(places: Ints, count: int, rng: Generator) -> Ints:
    """One of the few places around each, among ``count`` sorted donors."""
    size = min(NEIGHBOURS, count)
    donors: Ints = np.clip(places - size // 2, 0, count - size) + rng.integers(size, size=len(places))
    return donors
