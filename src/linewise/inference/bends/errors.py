"""Errors that allow for a bend's estimated place.

They are those of nonlinear least squares: the model is linearised by a step at the bend, as in Muggeo (2003). Their
intervals alone cover too little, so those of the place, the intercept and the slopes reach as far as the profile of the
sum of squares, where that is further. Towards zero, that of a proven change of slope stops where its test does.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.estimators.bent.regression import BentLine, PlaceErrors, bend_column, place_profile, the_bend
from linewise.estimators.bent.search import HingeProfile
from linewise.estimators.fit import Fit
from linewise.estimators.least_squares import LeastSquares
from linewise.formula.syntax import Call
from linewise.inference.bends.estimates import BentEstimates, bend_place, profiled_rows
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.satterthwaite import ByCoefficient
from linewise.inference.distributions import t_critical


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
    critical = float(t_critical(fit.spec.level, df[-1]))
    falls = place_profile(fit.data())
    own_matrix = effects @ matrix @ effects.T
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
    estimates = BentEstimates.of(_with_errors(fit, errors), covariance)
    return _with_errors(fit, replace(errors, widening=_within_search(fit, falls, estimates))), covariance


def _with_errors(fit: Fit, errors: PlaceErrors) -> Fit:
    assert isinstance(fit.estimator, BentLine)
    return replace(fit, estimator=replace(fit.estimator, place_errors=errors))


def _within_search(fit: Fit, falls: HingeProfile, estimates: BentEstimates) -> Floats:
    """The widening, with the change's limit towards zero cut to the profile's at the search's critical value.

    Wald's limit can pass zero however clear the bend is, since the linearised model may trade the change for a step.
    """
    widening, test, column = estimates.errors.widening.copy(), estimates.bend_test(), estimates.column
    change = fit.solution.estimates[column]
    side = int(change < 0)
    if not 1e-300 < test.p_value < 1 - fit.spec.level or not _has_digits(fit, falls):
        return widening
    critical = float(t_critical(fit.spec.level, test.df_residual))
    # The share of the greatest fall that the test has to spare.
    spare = (special.stdtrit(test.df_residual, test.p_value / 2) ** 2 - critical**2) / (2 * test.f)
    # A bend the other way, at another place, may pass the test too. It is not this one.
    allowance = falls.peaks[1][falls.best] * (1 - spare)
    limit = falls.reach(np.zeros(len(fit.kept) - 1), 1, allowance, np.sign(change))[side]
    error = math.sqrt(estimates.covariance.variances(fit.solution.root[[column]])[0])
    widening[2, side] = np.fmin(widening[2, side], abs(limit - change) / (critical * error))
    return widening


def _place_limits(
    fit: Fit, falls: HingeProfile, critical: float, step_variance: float, scatter: float
) -> tuple[float, float]:
    place, change = bend_place(fit), fit.solution.estimates[bend_column(fit.design)]
    margin = np.nan_to_num(critical * math.sqrt(step_variance) / abs(change))
    if not scatter > 0:
        return math.nan, math.nan
    low, high = falls.span(critical**2 * scatter) if _has_digits(fit, falls) else (place, place)
    return max(falls.values[0], min(low, place - margin)), min(falls.values[-1], max(high, place + margin))


def _widening(fit: Fit, falls: HingeProfile, critical: float, matrix: Floats, classical: Floats) -> Floats:
    """The profile's margins (4, 2) over Wald's, from the effects' covariance ``matrix`` and its ``classical`` form."""
    widening, column = np.ones((4, 2)), bend_column(fit.design)
    for factors, row in zip(widening, profiled_rows(fit), strict=True):
        vector = row @ fit.solution.root
        if _has_digits(fit, falls) and (allowance := critical**2 * (vector @ matrix @ vector)) > 0:
            limits = falls.reach(np.delete(row, column), row[column], allowance / (vector @ classical @ vector))
            factors[:] = np.fmax(1, (limits - row @ fit.solution.estimates) * [-1, 1] / math.sqrt(allowance))
    return widening


def _has_digits(fit: Fit, falls: HingeProfile) -> bool:
    """Whether the profile is more than rounding. That of a nearly exact fit is not, and Wald's limits serve."""
    return bool(fit.dispersion > 1e-9 * falls.peaks[1].max())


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
