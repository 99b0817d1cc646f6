"""Ordinary and weighted least squares."""

import math
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, get_args

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.spec import FitSpec, WeightKind
from linewise.data.chunk import NUMBER
from linewise.design.design import Design
from linewise.design.outcomes import likely_events
from linewise.estimators.capabilities import RowInfluence
from linewise.estimators.estimator import SANDWICH_ERRORS, Estimator
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit, SumsOfSquares
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import Name, label
from linewise.passes.accounting import losses_named
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import (
    Problem,
    first_pass,
    no_scatter,
    refuse_hopeless,
    require_residual_rows,
    solved,
    too_few_rows,
)
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.double_double import rounded
from linewise.solver.solution import Solution

# The sum of the weights' logarithms, and the outcome's values, up to three.
_Extra = tuple[float, frozenset[float]]


@dataclass(frozen=True)
class LeastSquares(Estimator):
    """Minimises the weighted sum of squared residuals."""

    method = "ols"
    family_name = "gaussian"
    family = GAUSSIAN
    options: ClassVar[tuple[str, ...]] = ("difference",)
    errors = SANDWICH_ERRORS
    weight_kinds = get_args(WeightKind)
    checks = ("linearity", "independence", "normality", "equal_variance", "outliers", "collinearity")
    variance_parameters = 1
    has_scores = True
    measures = MappingProxyType({"rmse": "RMSE", "mae": "MAE", "r_squared": "R²"})

    def fit(self, dataset: Dataset) -> Fit:
        return _fit(dataset)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return Vocabulary(
            title="Weighted linear regression" if weighted else "Linear regression",
            model="linear regression",
            fitted_by="weighted least squares" if weighted else "ordinary least squares",
            criterion=None,
            centre="mean",
            subject="{}",
            adverb="on average",
            caveat="",
            scale="Residual standard error",
            spread="standard deviation",
        )

    def scatter(self, fit: Fit) -> float:
        return fit.dispersion

    def influence(self, view: FittedRows, remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        standardized = view.per_unit(view.scaled) / np.sqrt(remainder * (dispersion or np.nan))
        others = df - standardized**2
        # Without this row the fit is exact, so its residual has no scale to be measured by.
        studentized = standardized * np.sqrt((df - 1 or np.nan) / np.where(others > 1e-12, others, np.nan))
        return RowInfluence(standardized, studentized, standardized, studentized / np.sqrt(remainder))


def _fit(dataset: Dataset) -> Fit:
    sums, tally, dataset = first_pass(dataset, _PROBLEM)
    log_weights, values = sums.extra
    design, count = dataset.reader.design, sums.moments.count
    outcome = label(design.formula.outcome)
    refuse_hopeless(count, dataset, tally)
    solution = solved(dataset, _PROBLEM, sums.moments)
    if count == len(design.plan.names) == solution.rank:
        raise no_scatter(too_few_rows(count, dataset, tally), solution)
    require_residual_rows(solution.rank, count, dataset, tally)
    intercept = design.formula.intercept
    explained = float(solution.effects[intercept:] @ solution.effects[intercept:])
    total = explained + solution.ss_residual
    rounding = design.plan.layout.rounding[-1] * solution.outcome_shift
    if total <= solution.weight * rounding**2 or (len(values) == 1 and not design.formula.offsets):
        same = exact(min(values)) if len(values) == 1 else "the same"
        subject = f"The change in {outcome}" if dataset.spec.difference else f"The outcome {outcome}"
        message = f"{subject} is {same} in every fitted row, so there is nothing to explain. Choose another outcome."
        with losses_named(tally, dataset.spec):
            raise no_scatter(DataError(message), solution)
    require_some_column(solution)
    squares = SumsOfSquares(explained, solution.ss_residual)
    fit = with_likelihood(Fit(LeastSquares(), dataset.spec, design, solution, tally, dataset), squares, log_weights)
    if len(values) == 2 and count > 5 and not dataset.spec.difference:
        return fit.with_notices(_two_values_notice(design, sorted(values), dataset.spec))
    return fit


def least_squares_start(estimator: Estimator, dataset: Dataset) -> Fit:
    """A start for another ``estimator``: the counted rows, the aliased columns, and the orthonormal ones."""
    return replace(_fit(dataset), estimator=estimator, log_likelihood=None, sums_of_squares=None)


def require_some_column(solution: Solution) -> None:
    """Refuse a model whose columns are all empty."""
    if not solution.rank:
        raise DataError("Every predictor is zero in every fitted row, so there is nothing to estimate. Choose others.")


def with_likelihood(fit: Fit, squares: SumsOfSquares, log_weights: float) -> Fit:
    """The fit with its sums of squares and normal likelihood; an exact fit has a notice in place of the likelihood."""
    weight, maximum, notices = fit.solution.weight, None, fit.notices
    if not squares.residual:
        notices += (exact_fit_notice(label(fit.design.formula.outcome)),)
    elif fit.design.weight_kind == "frequency":
        maximum = float(log_likelihood(round(weight), squares.residual, 0.0))
    else:
        maximum = float(log_likelihood(fit.row_count, squares.residual, log_weights))
    return replace(fit, notices=notices, log_likelihood=maximum, sums_of_squares=squares, weight_sum=weight)


def log_likelihood(count: Any, ss_residual: Any, log_weights: Any) -> Any:
    """The normal log-likelihood at its maximum, for numbers or for arrays of them."""
    return (log_weights - count * (np.log(2 * math.pi * ss_residual / count) + 1)) / 2


def r_squared(fit: Fit, total: float) -> dict[str, float]:
    """R² and its adjusted form, against a ``total`` sum of squares about the mean."""
    return {
        "r_squared": 1 - fit.solution.ss_residual / total,
        "adj_r_squared": 1 - fit.dispersion / (total / (fit.n - 1)),
    }


def exact_fit_notice(outcome: str) -> Notice:
    """Says why a fit with no residuals has no tests."""
    return Notice(
        f"{outcome} is an exact function of the predictors: the residuals are only rounding. With no scatter to judge "
        "by, tests mean nothing, and none are given."
    )


def _two_values_notice(design: Design, values: list[float], spec: FitSpec) -> Notice:
    node = design.formula.outcome
    name, info = (node.name, design.info[node.name]) if isinstance(node, Name) else ("", NUMBER)
    events, ways = likely_events(name, values, info), []
    for event, meaning in events.items():
        options: dict[str, object] = {"family": "binomial"}
        if values != [0, 1] or event != 1:
            options["event"] = meaning if meaning in (info.codes or ()) else exact(event)
        # Other methods start from this fit and keep its notices, but have no binomial form.
        options |= {name: None for name in ("method", "quantile") if name in spec.options()}
        ways.append(Change(f"model the odds of {meaning}" if len(events) > 1 else "model the odds instead", options))
    text = f"The outcome {label(node)} has only two values, and a straight line can predict beyond them."
    return Notice(text, tuple(ways))


def _restate(rows: Rows) -> tuple[Block, _Extra]:
    block = rows.block
    y = rounded(block.outcome)
    values = frozenset(y[:16].tolist())
    for _ in range(3 - len(values)):
        other = (y != min(values)) & (y != max(values))
        values |= {float(y[other.argmax()])}
    return block, (0.0 if block.weights is None else float(np.log(block.weights).sum()), values)


def _merge(first: _Extra, second: _Extra) -> _Extra:
    return first[0] + second[0], first[1] if len(first[1]) > 2 else first[1] | second[1]


_PROBLEM = Problem(_restate, _merge, plain=True)
