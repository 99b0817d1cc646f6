"""Errors and tests that allow for a bend's estimated place.

The errors are those of nonlinear least squares: the model is linearised by a step at the bend, as in Muggeo (2003).
Their intervals alone cover too little, so those of the place, the intercept and the slopes reach as far as the profile
of the sum of squares, where that is further. Where there is no bend it has no place, so the test of one allows for the
search, by Davies's (2002) bound.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Mask
from linewise.core.checked import require
from linewise.core.errors import LinewiseError
from linewise.core.numbers import interval, level_percent, number
from linewise.core.tables import Table
from linewise.estimators.bent.regression import BentLine, PlaceErrors, bend_column, searched, the_bend
from linewise.estimators.bent.search import Falls
from linewise.estimators.fit import Fit
from linewise.estimators.least_squares import LeastSquares
from linewise.formula.syntax import Call, columns_in, label
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.satterthwaite import ByCoefficient
from linewise.inference.distributions import f_p_value, t_critical
from linewise.inference.estimates import Asymmetry, Combined, Estimates, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates
from linewise.inference.result import Inference, Result, infer

_SAME = 1e-7


class BendInference(Inference):
    """Errors and tests that allow for the estimated place."""

    def result(self, fit: Fit) -> Result:
        return Result(*with_place_errors(fit, lambda linear: infer(linear).covariance))

    def estimates(self, result: Result) -> "BentEstimates":
        return BentEstimates.of(result.fit, result.covariance)

    def restored(self, result: Result, model: Mapping[str, Any]) -> Result:
        require(result.covariance.matrix is not None, "the errors of its bend are missing")
        return result

    def notes(self, result: Result) -> list[str]:
        return place_note(result.fit, result.estimates)


def with_place_errors(fit: Fit, errors_of: Callable[[Fit], Covariance]) -> tuple[Fit, Covariance]:
    """The fit with its place's errors, and its effects' covariance. ``errors_of`` gives a least-squares fit's."""
    linear, solution = _linearised(fit), fit.solution
    covariance, theirs = errors_of(linear), linear.solution
    matrix = np.eye(linear.rank) * linear.dispersion if covariance.matrix is None else covariance.matrix
    # Our effects, and the step, as combinations of the linearised model's effects.
    slopes, step = theirs.basis[:-1].copy(), theirs.basis[-1]
    slopes[0] += (np.append(solution.shift, 0) - theirs.shift) @ theirs.basis
    effects = solution.factor @ slopes
    variance, length = (float(step @ matrix @ step), float(step @ step)) if step.any() else (math.nan, math.inf)
    df = np.atleast_1d(covariance.degrees(theirs.root[theirs.kept], np.ones(linear.rank, dtype=bool)))
    critical, falls, own_matrix = (
        float(t_critical(fit.spec.level, df[-1])),
        searched(fit.data()),
        effects @ matrix @ effects.T,
    )
    # Other errors widen a profile's interval by as much as they widen the error itself.
    low, high = _place_limits(fit, falls, critical, variance, variance / length if step.any() else fit.dispersion)
    widening = _widening(fit, falls, critical, own_matrix, effects @ effects.T)
    errors = PlaceErrors(
        variance, effects @ matrix @ step, -effects @ step / length, low, high, widening, falls.path_length
    )
    degrees, blind = None, None
    if covariance.satterthwaite is not None and covariance.clusters:
        own = np.nan_to_num(df[: fit.rank], nan=1.0)
        degrees = ByCoefficient(covariance.clusters, solution.root[solution.kept], own, fit.rank - 1, own.min() + 1)
    if covariance.blind is not None:
        blind = np.linalg.qr(effects @ covariance.blind.T)[0].T
    covariance = replace(covariance, dispersion=fit.dispersion, matrix=own_matrix, satterthwaite=degrees, blind=blind)
    assert isinstance(fit.estimator, BentLine)
    return replace(fit, estimator=replace(fit.estimator, place_errors=errors)), covariance


def _place_limits(fit: Fit, falls: Falls, critical: float, step_variance: float, scatter: float) -> tuple[float, float]:
    place, change = _place(fit), fit.solution.estimates[bend_column(fit.design)]
    margin = np.nan_to_num(critical * math.sqrt(step_variance) / abs(change))
    if not scatter > 0:
        return math.nan, math.nan
    low, high = falls.span(critical**2 * scatter) if _has_digits(fit, falls) else (place, place)
    return max(falls.values[0], min(low, place - margin)), min(falls.values[-1], max(high, place + margin))


def _widening(fit: Fit, falls: Falls, critical: float, matrix: Floats, classical: Floats) -> Floats:
    """``matrix`` is the effects' covariance, and ``classical`` is that for errors of variance 1."""
    widening, column = np.ones((4, 2)), bend_column(fit.design)
    for factors, row in zip(widening, _profiled_rows(fit), strict=True):
        vector = row @ fit.solution.root
        if _has_digits(fit, falls) and (allowance := critical**2 * (vector @ matrix @ vector)) > 0:
            limits = falls.reach(np.delete(row, column), row[column], allowance / (vector @ classical @ vector))
            factors[:] = np.fmax(1, (limits - row @ fit.solution.estimates) * [-1, 1] / math.sqrt(allowance))
    return widening


def _has_digits(fit: Fit, falls: Falls) -> bool:
    """The profile of a nearly exact fit is lost in rounding, and is a parabola."""
    return bool(fit.dispersion > 1e-9 * falls.peaks[1].max())


def _profiled_rows(fit: Fit) -> Floats:
    before, after = slope_rows(fit)
    return np.array([np.arange(len(before)) == 0, before, after - before, after])


def bends_table(fit: Fit, estimates: Estimates) -> Table:
    """The place with its interval, the slope on each side, and the test that there is a bend at all."""
    if not isinstance(estimates, BentEstimates):
        raise LinewiseError("This model has no bend with an estimated place. Add one, as in y ~ x + bend(x).")
    errors, column = estimates.errors, bend_column(fit.design)
    change = {name: values[column] for name, values in estimates.coefficients.table(fit.spec.level).items()}
    before, after = estimates.combine(slope_rows(fit)).values
    row = {
        "term": label(the_bend(fit.design.formula)),
        "estimate": _place(fit),
        "std_error": math.sqrt(errors.step_variance) / abs(change["estimate"]),
        "ci_low": errors.low,
        "ci_high": errors.high,
        "slope_before": before if has_two_slopes(fit) else math.nan,
        "slope_after": after if has_two_slopes(fit) else math.nan,
        "p_value": change["p_value"],
    }
    return {name: [value] if name == "term" else np.array([value]) for name, value in row.items()}


def place_note(fit: Fit, estimates: Estimates) -> list[str]:
    """Where any bend lies, for a table of groups that has only the coefficients."""
    if not isinstance(estimates, BentEstimates):
        return []
    limits = interval(estimates.errors.low, estimates.errors.high, least=3)
    return [f"The bend is at {number(_place(fit))}, {level_percent(fit.spec.level)} CI {limits}."]


def has_two_slopes(fit: Fit) -> bool:
    """Whether the bend's columns enter no other term than their own straight line, so that each side has one slope."""
    formula = fit.design.formula
    bend = the_bend(formula)
    own = set(columns_in(bend))
    return all(term in ((bend,), (bend.inner,)) or own.isdisjoint(columns_in(*term)) for term in formula.terms)


def slope_rows(fit: Fit) -> Floats:
    """The combinations (2, p) that are the slopes before the bend and after it."""
    rows, inner = np.zeros((2, len(fit.kept))), the_bend(fit.design.formula).inner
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
        errors, profiled = fit.estimator.place_errors, _profiled_rows(fit) @ fit.solution.root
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
        p_value = self.test_directions(self._direction[None]).p_value
        wald = values / np.where(errors > 0, errors, np.nan)
        # Where the p-value is too small to hold, so is any allowance for the search.
        searched = -special.stdtrit(combined.df, p_value / 2) if p_value > 1e-300 else np.abs(wald)
        asymmetry = _Searched(widening, signs[:, 2] != 0, wald, np.sign(wald) * searched)
        return combined._replace(errors=errors, asymmetry=asymmetry)

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        effects, errors, matrix = self.solution.effects, self.errors, self.covariance.matrix
        distances = directions @ effects if distances is None else distances
        shares = directions @ self._direction
        if shares @ shares < 1 - _SAME or not math.isclose(
            shares @ distances, self._direction @ effects, rel_tol=_SAME
        ):
            return self._ordinary_test(directions, distances)
        # The hypothesis takes the bend away. It is tested with the place held, and then the search is allowed for.
        assert matrix is not None
        crossed = np.outer(errors.held, errors.covariances + errors.held * np.nan_to_num(errors.step_variance) / 2)
        f, df = replace(self.covariance, matrix=matrix + crossed + crossed.T).wald(directions, distances)
        count = len(directions)
        held_df = df + 1 if self.covariance.clusters is None else df
        p_value = searched_p_value(f * held_df / df, count, held_df, errors.path_length)
        return JointTest(f * count / (count + 1), count + 1, df, p_value)

    def _ordinary_test(self, directions: Floats, distances: Floats) -> JointTest:
        if len(directions) != 1:
            return super().test_directions(directions, distances)
        value = directions @ self.solution.effects
        combined = self.along(value, directions)
        f, df = float(combined.statistics(value - distances)[0] ** 2), float(np.min(combined.df))
        return JointTest(f, 1, df, f_p_value(f, 1, df))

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
        """The interval of the change reaches zero wherever the test does not rule that out."""
        distances = critical * np.where(critical < 0, *self.widening.T)
        falls_short = (distances * self.wald < 0) & (np.abs(self.wald) > np.abs(distances))
        unproven = self.is_change & (np.abs(self.searched) < np.abs(critical))
        return np.where(falls_short & unproven, -self.wald * (1 + 1e-15), distances)


def _place(fit: Fit) -> float:
    return float(fit.design.constants[the_bend(fit.design.formula)][0])


def _linearised(fit: Fit) -> Fit:
    """Least squares with a last column for the step beyond the bend, at the fit's own coefficients and residuals."""
    formula, ours = fit.design.formula, fit.solution
    stepped = fit.data("Other standard errors").with_terms([*formula.terms, (Call("sign", the_bend(formula)),)])
    linear = LeastSquares().fit(stepped)
    theirs = linear.solution
    slopes = np.append(ours.slopes_about(theirs.shift[:-1]), 0)
    slopes[0] -= theirs.outcome_shift
    solution = replace(theirs, slopes=slopes, ss_residual=ours.ss_residual)
    # A step that is aliased, at the end of the data, still costs the place's degree of freedom.
    return replace(linear, solution=solution, spec=fit.spec, infinite=fit.parameters - linear.rank)
