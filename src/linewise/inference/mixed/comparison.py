"""Likelihoods that can be compared, and their ratio tests, where some of the models are mixed."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.core.advice import Notice
from linewise.estimators.fit import Fit
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.mixed.fitting import fixed_determinant
from linewise.estimators.nesting import restriction
from linewise.estimators.pipeline import fit_prepared
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.hypotheses.nested_models import restriction_test
from linewise.inference.mixed.variances import require_random
from linewise.inference.result import OneLikelihood, Result, infer

BOUNDARY = Notice(
    "A variance cannot be below zero, so the p-value of a model that adds one comes from an equal mixture of two "
    "chi-square distributions. It is too large if several variances are added at once."
)


def on_one_likelihood(results: Sequence[Result]) -> OneLikelihood:
    """Restricted likelihoods can be compared only under the same fixed columns. Otherwise the fits are made by ML."""
    fits, unchanged = [result.fit for result in results], [0.0] * len(results)
    restricted = [fit.spec.reml for fit in fits if not fit.has_independent_rows]
    if not any(restricted):
        return OneLikelihood(list(results), unchanged, [])
    if all(restricted) and all(map(_is_normal, results)) and len(set(map(_fixed_part, fits))) == 1:
        text = "The fixed terms are the same, so every log-likelihood, AIC and BIC is the restricted one (REML)."
        return OneLikelihood(list(results), list(map(_to_restricted, fits)), [Notice(text)])
    text = (
        "The mixed models were refitted by maximum likelihood, since restricted likelihoods (REML) can be compared "
        "only with each other, and under the same fixed terms."
    )
    return OneLikelihood(list(map(_by_maximum_likelihood, results)), unchanged, [Notice(text)])


def mixed_tests(small: Result, large: Result, ratio: float) -> tuple[dict[str, float], Notice | None]:
    """The tests of two models as they were given, by column, and a caution if a variance is tested at zero."""
    inner, outer = small.fit, large.fit
    variances = _added_variances(inner, outer)
    df = outer.parameters + outer.variance_parameters - inner.parameters - inner.variance_parameters
    if variances is None or df <= 0 or not (_is_normal(small) and _is_normal(large)):
        return {}, None
    if isinstance(held := restriction(inner, outer), str):
        return {}, None
    ratio = ratio if ratio > 1e-8 else 0.0
    tests = {"df": df, "lr": ratio, "lr_p": (boundary_p_value if variances else chi_square_p_value)(ratio, df)}
    if len(held.directions) == df:
        # Where the added columns have names of their own, this is the test that anova gives.
        added = np.eye(len(outer.kept))[~np.isin(outer.coefficient_names, inner.coefficient_names) & outer.kept]
        by_name = len(added) == df and set(inner.coefficient_names) < set(outer.coefficient_names)
        joint = (
            large.estimates.test(added, reduced=True)
            if by_name and not held.values.any()
            else restriction_test(held, large)
        )
        tests |= {"f": joint.f, "f_p": joint.p_value}
    return tests, BOUNDARY if variances else None


def boundary_p_value(ratio: float, df: int) -> float:
    """With one variance among the added parameters, the ratio follows ½χ²(df - 1) + ½χ²(df) (Stram and Lee 1994).

    With more variances, that bounds its tail (Kodde and Palm 1986).
    """
    if ratio <= 0 or df <= 0:
        return 1.0
    return (chi_square_p_value(ratio, df) + (chi_square_p_value(ratio, df - 1) if df > 1 else 0)) / 2


def _is_normal(result: Result) -> bool:
    """Whether its likelihood is a mixed model's, perhaps with no random term."""
    fit = result.fit
    is_plain = type(fit.estimator) is LeastSquares and result.model_based
    return (is_plain or not fit.has_independent_rows) and fit.log_likelihood is not None


def _fixed_part(fit: Fit) -> tuple[object, ...]:
    formula, size = fit.design.formula, f"{fixed_determinant(fit.solution):.7f}"
    return formula.outcome, frozenset(formula.offsets), frozenset(fit.coefficient_names), size


def _to_restricted(fit: Fit) -> float:
    """How far least squares' restricted log-likelihood lies above its plain one."""
    if not fit.has_independent_rows:
        return 0.0
    squares = 2 * math.pi * fit.solution.ss_residual
    plain, restricted = (df * (1 + math.log(squares / df)) for df in (fit.n, fit.df_residual))
    return (plain - restricted - fixed_determinant(fit.solution)) / 2


def _by_maximum_likelihood(result: Result) -> Result:
    fit = result.fit
    if fit.has_independent_rows or not fit.spec.reml:
        return result
    return infer(fit_prepared(replace(fit.data("A comparison"), spec=replace(fit.spec, reml=False)), []))


def _added_variances(small: Fit, large: Fit) -> int | None:
    """How many random columns the larger model adds; None unless each term of the smaller lies within one of its."""
    inner, outer = _random_columns(small), _random_columns(large)
    if not all(any(columns <= others for others in outer) for columns in inner):
        return None
    return sum(map(len, outer)) - sum(map(len, inner))


def _random_columns(fit: Fit) -> list[set[tuple[frozenset[str], str]]]:
    """For each random term, its columns' names, each with its groups."""
    terms = [] if fit.has_independent_rows else require_random(fit).terms
    return [{(frozenset(term.term.groups), name) for name in term.names} for term in terms]
