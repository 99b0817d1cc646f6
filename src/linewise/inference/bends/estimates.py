"""`Estimates` that allow for a bend's estimated place.

Where there is no bend it has no place, so the test of one allows for the search, by Davies's (2002) bound.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Mask
from linewise.estimators.bent.regression import BentLine, PlaceErrors, bend_column, the_bend
from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.distributions import f_p_value
from linewise.inference.estimates import Asymmetry, Combined, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates

_SAME = 1e-7


def profiled_rows(fit: Fit) -> Floats:
    """The combinations (4, p) that are the intercept, the slope before the bend, its change, and the slope after."""
    before, after = slope_rows(fit)
    return np.array([np.arange(len(before)) == 0, before, after - before, after])


def slope_rows(fit: Fit) -> Floats:
    """The combinations (2, p) that are the slopes before the bend and after it."""
    rows = np.zeros((2, len(fit.kept)))
    inner = the_bend(fit.design.formula).inner
    rows[:, [plan.columns.start for plan in fit.design.plan.terms if plan.term == (inner,)]] = 1
    rows[1, bend_column(fit.design)] = 1
    return rows


@dataclass(frozen=True)
class BentEstimates(OrthonormalEstimates):
    """``column`` is the change of slope. A combination with an intercept of 1 is a point on the line."""

    errors: PlaceErrors
    column: int
    # The vectors (4, r) of the combinations that ``errors.widening`` belongs to.
    profiled: Floats

    @staticmethod
    def of(fit: Fit, covariance: Covariance) -> "BentEstimates":
        """The estimates of a fit that has its place's errors."""
        assert isinstance(fit.estimator, BentLine)
        assert fit.estimator.place_errors is not None
        errors, profiled = fit.estimator.place_errors, profiled_rows(fit) @ fit.solution.root
        return BentEstimates(fit.solution, covariance, True, errors, bend_column(fit.design), profiled)

    def along(self, values: Floats, vectors: Floats) -> Combined:
        combined, solution = super().along(values, vectors), self.solution
        constant, hinge = (vectors @ solution.factor[:, [0, self.column]]).T
        size = np.linalg.norm(solution.factor[:, self.column]) / math.sqrt(solution.weight)
        beyond = np.isclose(constant, 1) & (hinge + solution.shift[self.column] > 1e-9 * size)
        # The place moves the line beyond it, and not before.
        added = np.where(beyond, np.nan_to_num(2 * vectors @ self.errors.covariances + self.errors.step_variance), 0)
        errors = np.sqrt(np.maximum(combined.errors**2 + added, 0))
        lengths = np.outer(np.linalg.norm(vectors, axis=1), np.linalg.norm(self.profiled, axis=1))
        cosines = vectors @ self.profiled.T / np.where(lengths > 0, lengths, np.inf)
        signs = np.where(np.abs(cosines) > 1 - _SAME**2, np.sign(cosines), 0)
        if not signs.any() or not self.covariance.dispersion:
            return combined._replace(errors=errors)
        # A negative multiple has its two sides changed over.
        own, sign = self.errors.widening[np.abs(signs).argmax(axis=1)], np.sign(signs.sum(axis=1))[:, None]
        widening = np.where(sign == 0, 1, np.where(sign > 0, own, own[:, ::-1]))
        p_value = self.bend_test().p_value
        wald = values / np.where(errors > 0, errors, np.nan)
        # Where the p-value is too small to hold, so is any allowance for the search.
        searched = -special.stdtrit(combined.df, p_value / 2) if p_value > 1e-300 else np.abs(wald)
        asymmetry = _Searched(widening, signs[:, 2] != 0, wald, np.sign(wald) * searched)
        return combined._replace(errors=errors, asymmetry=asymmetry)

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        distances = directions @ self.solution.effects if distances is None else distances
        position = np.count_nonzero(self.solution.kept[: self.column])
        sequential = 1.0 * (np.arange(self.solution.rank) == position)
        if any(self._sets_to_zero(own, directions, distances) for own in (self._direction, sequential)):
            # The hypothesis takes the bend away. It is tested with the place held, and then the search is allowed for.
            f, count, df, _ = self._held.wald(directions, distances)
            held_df = df + 1 if self.covariance.clusters is None else df
            p_value = searched_p_value(f * held_df / df, count, held_df, self.errors.path_length)
            return JointTest(f * count / (count + 1), count + 1, df, p_value)
        if not directions[:, position:].any() and not directions[:, 0].any():
            # The sequential effects of the terms before the bend are the same wherever it lies.
            return self._held.wald(directions, distances)
        test = self.test_by_statistic if len(directions) == 1 else super().test_directions
        return test(directions, distances)

    def bend_test(self) -> JointTest:
        """The test that there is a bend. Its F is half the squared t of the change with the place held."""
        return self.test_directions(self._direction[None])

    def _sets_to_zero(self, direction: Floats, directions: Floats, distances: Floats) -> bool:
        """Whether a hypothesis implies that the effect along a unit ``direction`` is zero."""
        shares = directions @ direction
        is_of_zero = math.isclose(shares @ distances, direction @ self.solution.effects, rel_tol=_SAME)
        return bool(is_of_zero and shares @ shares >= 1 - _SAME)

    @property
    def _held(self) -> Covariance:
        """The effects' covariance with the place held fixed."""
        errors, matrix = self.errors, self.covariance.matrix
        assert matrix is not None
        crossed = np.outer(errors.held, errors.covariances + errors.held * np.nan_to_num(errors.step_variance) / 2)
        return replace(self.covariance, matrix=matrix + crossed + crossed.T)

    @property
    def _direction(self) -> Floats:
        root: Floats = self.solution.root[self.column]
        return root / np.linalg.norm(root)


def searched_p_value(f: float, df: int, df_residual: float, path_length: float) -> float:
    """Davies's bound for the largest of F statistics, one of whose directions turns through ``path_length``."""
    share = df * f / (df * f + df_residual)
    gammas = special.gammaln(np.array([df + df_residual, df + 1, df_residual + 1]) / 2) @ [1, -1, -1]
    density = np.exp(special.xlogy((df - 1) / 2, share) + special.xlog1py((df_residual - 1) / 2, -share) + gammas)
    return float(np.minimum(1.0, f_p_value(f, df, df_residual) + path_length / math.pi * density))


@dataclass(frozen=True)
class _Searched(Asymmetry):
    """``widening`` (k, 2) stretches the distances below and above each estimate.

    Against zero, the change of slope has the statistic of its ``searched`` p-value in place of ``wald``.
    """

    widening: Floats
    is_change: Mask
    wald: Floats
    searched: Floats

    def statistics(self, wald: Floats) -> Floats:
        against_zero = self.is_change & np.isclose(wald, self.wald, rtol=_SAME)
        return np.where(against_zero, self.searched, wald / np.where(wald > 0, *self.widening.T))

    def distances(self, critical: Floats) -> Floats:
        """The interval of the change holds zero if, and only if, the test does not rule that out."""
        distances = critical * np.where(critical < 0, *self.widening.T)
        faces_zero = self.is_change & (distances * self.wald < 0)
        excess, evidence = np.abs(distances) - np.abs(self.wald), np.abs(self.searched) - np.abs(critical)
        disagrees = faces_zero & (excess * evidence > 0)
        return np.where(disagrees, -self.wald * (1 - 1e-15 * (evidence > 0)), distances)


def bend_place(fit: Fit) -> float:
    """The value at which the line bends."""
    return float(fit.design.constants[the_bend(fit.design.formula)][0])
