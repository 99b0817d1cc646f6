"""Models side by side, on the same rows and the same scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.estimators.families import weighted_sum
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.nesting import NOT_NESTED
from linewise.formula.syntax import Name, label
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.nested_models import nested_test
from linewise.inference.hypotheses.shared_rows import on_shared_rows
from linewise.inference.prediction.scales import OutcomeScale, outcome_scale
from linewise.inference.resampling.scoring import one_out_errors
from linewise.inference.result import Inference, Result, inference_of
from linewise.inference.summary import deviance_test, summarise

_TEST_COLUMNS = ("df", "f", "f_p", "lr", "lr_p")
_ROBUST = Notice("F tests use the larger model's robust errors. A likelihood ratio cannot, so none is given there.")


@dataclass(frozen=True)
class Compared:
    """The models as refitted, a row for each, and what was done to make them comparable."""

    results: tuple[Result, ...]
    table: Table
    notices: tuple[Notice, ...]


def compare(results: Sequence[Result]) -> Compared:
    """Each model is tested against the one before it, where one of the two is a special case of the other."""
    _require_comparable(results)
    caveats = [result.fit.caveat for result in results]
    scales = _common_scale([result.fit for result in results])
    given, notices = on_shared_rows(results, scales)
    notices += [Notice(f"In model {at}, {caveat}.") for at, caveat in enumerate(caveats, 1) if caveat]
    if scale := next(filter(None, scales), None):
        text = (
            "The outcomes differ in their transform, so the log-likelihood, AIC, BIC and leave-one-out error are all "
            f"given for {scale.column} itself. R² and sigma are each on their model's own scale, and cannot be "
            "compared."
        )
        notices.append(Notice(text))
    results, corrections, on_likelihood = _ruling(given).on_one_likelihood(given)
    rows = list(map(_measures, results, scales, corrections))
    tests, on_tests = _tests(given, [row["log_likelihood"] for row in rows])
    table: Table = {
        "model": [result.fit.spec.formula for result in results],
        "n": np.array([result.fit.n for result in results]),
        "df_residual": np.array([result.fit.df_residual for result in results]),
        **{name: np.array([row[name] for row in rows], dtype=np.float64) for name in rows[0]},
        **{name: np.array([test.get(name, math.nan) for test in tests], dtype=np.float64) for name in _TEST_COLUMNS},
    }
    return Compared(tuple(results), table, (*notices, *on_likelihood, *on_tests))


def _require_comparable(results: Sequence[Result]) -> None:
    if len(results) < 2:
        raise LinewiseError("A comparison needs at least two models.")
    for result in results:
        result.fit.require("errors", "A comparison of models", "Validate each of them instead.")
    if not all(result.is_observed for result in results):
        raise LinewiseError(
            "Each model imputes its own values, so models with impute have no rows in common to be compared on. Test "
            "the terms of the larger one with anova or test."
        )
    if len({_setting(result.fit) for result in results}) > 1:
        raise LinewiseError(
            "Models can be compared only if their family, event, weights and differencing are the same. "
            "Refit them alike."
        )


def _tests(results: Sequence[Result], log_likelihoods: Sequence[float]) -> tuple[list[dict[str, float]], list[Notice]]:
    """Each model's tests against the one before it, by column, and what a reader of them must know."""
    tests, notices = [dict[str, float]()], list[Notice]()
    for at in range(1, len(results)):
        smaller, larger = sorted((at - 1, at), key=lambda place: _size(results[place].fit))
        small, large = results[smaller], results[larger]
        ratio = 2 * (log_likelihoods[larger] - log_likelihoods[smaller])
        found: dict[str, float] = {}
        reason = NOT_NESTED
        if own := _ruling([small, large]).own_tests(small, large, ratio):
            found, caution = own
        elif isinstance(joint := nested_test(small.fit, large), str):
            reason = joint
        else:
            found, caution = _nested_tests(small.fit, large, joint, ratio), _on_errors(small, large, at, larger)
        if not found:
            caution = Notice(f"Models {at} and {at + 1} have no test: {reason}.")
        tests.append(found)
        if caution and caution not in notices:
            notices.append(caution)
    return tests, notices


def _ruling(results: Sequence[Result]) -> Inference:
    """The inference whose rules compare these models: that of one whose rows are not independent, if any is."""
    return inference_of(min((result.fit for result in results), key=lambda fit: fit.has_independent_rows))


def _on_errors(small: Result, large: Result, at: int, larger: int) -> Notice | None:
    """Says which errors a test uses, where that could surprise. ``at`` and ``larger`` count the models from 0."""
    if large.covariance.kind != "classical":
        return _ROBUST
    if small.model_based or not large.model_based:
        return None
    return Notice(
        f"The test of models {at} and {at + 1} uses the classical errors of the larger one, model {larger + 1}, "
        "though the smaller has robust or clustered errors. Give both the same."
    )


def _size(fit: Fit) -> int:
    return fit.parameters + (0 if fit.has_independent_rows else fit.variance_parameters)


def _nested_tests(small: Fit, large: Result, joint: JointTest, likelihood_ratio: float) -> dict[str, float]:
    """The tests of nested models that the larger one's errors allow, by column."""
    fit, classical = large.fit, large.model_based
    df = fit.parameters - small.parameters
    tests: dict[str, float] = {"df": df}
    if classical and small.deviance and fit.deviance and fit.has_dispersion:
        joint = deviance_test(fit, small.deviance.residual - fit.deviance.residual, df)
    if large.is_profiled:
        tests |= {"lr": joint.f * joint.df, "lr_p": joint.p_value}
    if fit.has_dispersion or not classical:
        tests |= {"f": joint.f, "f_p": joint.p_value}
    # Absorbed effects swell a normal model's ratio, as they shrink its variance. F allows for them.
    if classical and math.isfinite(likelihood_ratio) and not (fit.groupings and fit.sums_of_squares):
        tests |= {"lr": max(likelihood_ratio, 0.0), "lr_p": chi_square_p_value(likelihood_ratio, df)}
    return tests


def _setting(fit: Fit) -> tuple[object, ...]:
    """What models must share for their likelihoods and errors to be comparable."""
    design = fit.design
    return fit.outcome, fit.spec.difference, design.weights, design.weight_kind, design.outcome_labels


def _common_scale(fits: Sequence[Fit]) -> list[OutcomeScale | None]:
    """Each model's way back to the outcome's own units; all None where the outcomes are the same."""
    outcomes = [fit.design.formula.outcome for fit in fits]
    if len(set(outcomes)) == 1:
        return [None] * len(fits)
    scales = [outcome_scale(fit) for fit in fits]
    if len({Name(scale.column) if scale else outcome for scale, outcome in zip(scales, outcomes, strict=True)}) > 1:
        raise LinewiseError(
            f"The outcomes {listed(dict.fromkeys(map(label, outcomes)))} cannot be put on one scale. Compare "
            "models of one outcome, which may be logged or under a square root in some of them."
        )
    return scales


def _measures(result: Result, scale: OutcomeScale | None, correction: float) -> dict[str, float]:
    """``correction`` is added to the log-likelihood."""
    fit, stats = result.fit, summarise(result)
    names = ("r_squared", "adj_r_squared", "sigma", "deviance", "log_likelihood", "aic", "bic")
    values = {name: math.nan if getattr(stats, name) is None else getattr(stats, name) for name in names}
    values["loo_rmse"] = math.nan
    if fit.sums_of_squares is not None:
        squares, weight, jacobian = fit.reduce(partial(_sums, scale), add).tolist()
        jacobian = jacobian if math.isfinite(jacobian) else math.nan
        # A row of leverage 1 leaves this undefined: skipping it would score the models on different rows.
        if fit.has_exact_leverage:
            values["loo_rmse"] = math.sqrt(squares / weight)
        correction += jacobian
    elif scale is not None:
        correction += fit.reduce(partial(_log_jacobian, scale), add)
    for name, factor in (("log_likelihood", 1), ("aic", -2), ("bic", -2)):
        values[name] += factor * correction
    return values


def _log_jacobian(scale: OutcomeScale, view: FittedRows) -> float:
    return weighted_sum(scale.log_derivative(view.rows.block.y), view.counts)


def _sums(scale: OutcomeScale | None, view: FittedRows) -> Floats:
    """The weighted squares of the leave-one-out errors, the weights, and the transform's log-Jacobian, summed."""
    y, errors = view.rows.block.y, one_out_errors(view)
    weights = np.ones(len(y)) if view.weights is None else view.weights
    if scale is not None:
        errors = scale.back(y) - scale.back(y - errors)
    jacobian = 0.0 if scale is None else _log_jacobian(scale, view)
    return np.array([errors**2 @ weights, weights.sum(), jacobian])
