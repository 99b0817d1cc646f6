"""`Estimates` in which one coefficient's interval and tests come from its ranks, and so need not be symmetric."""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.capabilities import RankStatistics
from linewise.inference.estimates import Asymmetry, Combined, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates


@dataclass(frozen=True)
class RankEstimates(OrthonormalEstimates):
    """Other combinations, and joint tests, keep to the covariance."""

    ranks: RankStatistics

    def along(self, values: Floats, vectors: Floats) -> Combined:
        column, root = self.ranks.column, self.solution.root[self.ranks.column]
        lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(root)
        cosines = vectors @ root / np.where(lengths > 0, lengths, np.inf)
        error = np.sqrt(self.covariance.variances(root[None])[0])
        distances = (self.ranks.values - self.solution.estimates[column]) / error
        signs = np.where(np.abs(cosines) > 1 - 1e-15, np.sign(cosines), 0)
        return super().along(values, vectors)._replace(asymmetry=_Interpolated(signs, distances, self.ranks.statistics))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        test = self.test_by_statistic if len(directions) == 1 else super().test_directions
        return test(directions, distances)


@dataclass(frozen=True)
class _Interpolated(Asymmetry):
    """At ``knots`` standard errors from the estimate the statistic has these ``sizes``; between them it is linear.

    ``signs`` is 1 or -1 for a multiple of the coefficient, and 0 for any other combination.
    """

    signs: Floats
    knots: Floats
    sizes: Floats

    def statistics(self, wald: Floats) -> Floats:
        # A null value that ties with a limit lies inside the interval.
        nulls = -self.signs * wald * (1 - 1e-9)
        sizes = np.where(np.abs(wald) < 1e-9, 0, _through(nulls, self.knots, self.sizes))
        return np.where(self.signs == 0, wald, -self.signs * sizes)

    def distances(self, critical: Floats) -> Floats:
        # Rounding must not move a limit inwards, past a round value that it ties with.
        own = self.signs * _through(self.signs * critical, self.sizes, self.knots) * (1 + 1e-11)
        return np.where(self.signs == 0, critical, own)


def _through(x: Floats, knots: Floats, heights: Floats) -> Floats:
    """Straight between the knots, and with a slope of one beyond them."""
    values: Floats = np.interp(x, knots, heights) + (x - np.clip(x, knots[0], knots[-1]))
    return values
