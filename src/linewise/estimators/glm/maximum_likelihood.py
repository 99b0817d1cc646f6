"""Logistic and Poisson regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from types import MappingProxyType
from typing import ClassVar, get_args

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.spec import WeightKind
from linewise.design.design import Design
from linewise.design.screen import RowError
from linewise.estimators.estimator import SANDWICH_ERRORS, Estimator, RowInfluence, Vocabulary
from linewise.estimators.families import BINOMIAL, POISSON, DiscreteFamily, weighted_sum
from linewise.estimators.fit import Deviance, Fit, FittedRows
from linewise.estimators.glm.exposure import unlogged_exposure
from linewise.estimators.glm.newton import PROMISE, converge, first_step, submodel, working_block
from linewise.estimators.glm.separation import Diverged, without_certain_levels, without_certain_values
from linewise.estimators.links import LOG
from linewise.formula.syntax import label
from linewise.formula.terms import Term
from linewise.passes.accounting import losses_named
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, first_pass, refuse_hopeless, require_residual_rows, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block


@dataclass(frozen=True)
class GeneralizedLinear(Estimator):
    """Maximum likelihood by iteratively reweighted least squares (McCullagh and Nelder 1989)."""

    family: ClassVar[DiscreteFamily]
    title: ClassVar[str]
    model: ClassVar[str]

    method = "ols"
    errors = SANDWICH_ERRORS
    weight_kinds = get_args(WeightKind)
    checks = ("linearity", "independence", "overdispersion", "outliers", "collinearity", "events")
    has_scores = True

    def fit(self, dataset: Dataset) -> Fit:
        return _fit(self, dataset)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return Vocabulary(
            title=self.title,
            model=self.model,
            fitted_by="maximum likelihood",
            criterion="The coefficients make the observed outcomes as probable as they can be (maximum likelihood). "
            "No formula gives them; they come from repeated weighted least squares.",
            centre="mean",
            subject="{}",
            adverb="",
            caveat="",
            scale="",
            spread="",
        )

    def submodel(self, dataset: Dataset, terms: Sequence[Term]) -> tuple[float, int]:
        return submodel(dataset, self.family, terms)

    def fitted(self, view: FittedRows) -> Floats:
        return view.moments.mean

    def residuals(self, view: FittedRows) -> Floats:
        return view.rows.block.y - view.moments.mean

    def weights(self, view: FittedRows) -> Floats:
        _, slope, variance, _ = view.moments
        working = variance if slope is variance else slope * (slope / np.maximum(variance, 1e-300))
        given = view.rows.block.weights
        return working if given is None else working * given

    def scaled(self, view: FittedRows) -> Floats:
        assert view.weights is not None
        return view.residuals / np.maximum(view.moments.slope, 1e-300) * np.sqrt(view.weights)

    def influence(self, view: FittedRows, remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        block = view.rows.block
        pearson = view.per_unit(view.scaled) / np.sqrt(remainder)
        deviance = view.per_unit(self.family.deviance_residuals(view.linear, block.y, block.weights))
        studentized = np.sign(deviance) * np.sqrt(deviance**2 + (1 - remainder) * pearson**2)
        return RowInfluence(deviance / np.sqrt(remainder), studentized, pearson, pearson / np.sqrt(remainder))


@dataclass(frozen=True)
class Logistic(GeneralizedLinear):
    """A yes/no outcome on the scale of the log odds."""

    family_name = "binomial"
    family = BINOMIAL
    options = ("event",)
    title = "Logistic regression"
    model = "logistic regression"
    measures = MappingProxyType({"log_loss": "Log loss", "brier": "Brier score", "auc": "AUC"})

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return -self.family.evaluate(self.family.link.linear(np.clip(fitted, 1e-15, 1 - 1e-15)), y).kernel


@dataclass(frozen=True)
class PoissonRegression(GeneralizedLinear):
    """A count on the scale of the logarithm of its mean."""

    family_name = "poisson"
    family = POISSON
    options = ()
    title = "Poisson regression"
    model = "Poisson regression with a log link"
    measures = MappingProxyType({"mean_deviance": "Mean deviance", "rmse": "RMSE", "mae": "MAE"})

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return np.square(self.family.deviance_residuals(self.family.link.linear(np.maximum(fitted, 1e-15)), y, None))


def _fit(estimator: GeneralizedLinear, dataset: Dataset) -> Fit:
    family, design = estimator.family, dataset.reader.design
    outcome, binomial = label(design.formula.outcome), family.outcome == "yes_no"
    problem = Problem(partial(_audited, family, outcome), add)
    sums, tally, whole = first_pass(dataset, problem)
    count, (weight, events, saturated, constant) = sums.moments.count, sums.extra.tolist()
    if events == 0 or (binomial and events == weight):
        first = whole.source.locate(whole.reduce(lambda rows: int(rows.chunk.rows[0]), min))
        with losses_named(tally, dataset.spec):
            raise DataError(
                f"The outcome {outcome} is {int(events > 0)} in every fitted row, from {first} on, so there is "
                "nothing to model. It needs rows with and without events."
            )
    refuse_hopeless(count, whole, tally)
    exposure = unlogged_exposure(whole) if family.link is LOG else []
    dataset, notices = without_certain_levels(whole, binomial)
    start = solved(whole, problem, sums.moments, PROMISE)
    rank = start.rank
    require_residual_rows(rank, count, whole, tally)
    start = first_step(dataset, family) if notices else start
    try:
        solution, kernel = converge(dataset, family, start)
    except Diverged:
        if exposure:
            raise Diverged(f"The fit did not converge. {exposure[0].text}", exposure[0].ways) from None
        dataset, more = without_certain_values(dataset, binomial)
        if not more:
            raise
        notices += more
        solution, kernel = converge(dataset, family, first_step(dataset, family))
    if not solution.rank:
        raise DataError(
            f"No coefficient is finite: wherever a predictor is not zero, {outcome} is always the same. Add an "
            "intercept, or gather more data."
        )
    if design.formula.intercept and not design.formula.offsets:
        mean = np.array([events / weight])
        null_kernel = weight * float(family.evaluate(family.link.linear(mean), mean).kernel[0])
    else:
        null_kernel = submodel(whole, family, ())[0]
    notices += [*exposure, *event_notices(design)]
    return Fit(
        estimator,
        dataset.spec,
        dataset.reader.design,
        solution,
        tally,
        dataset,
        tuple(notices),
        log_likelihood=kernel + constant,
        deviance=Deviance(max(0.0, 2 * (saturated - kernel)), 2 * (saturated - null_kernel)),
        infinite=rank - solution.rank,
        weight_sum=weight,
    )


def event_notices(design: Design) -> list[Notice]:
    """Says which of an outcome's two labels is modelled."""
    if not design.outcome_labels:
        return []
    (other, event), outcome = design.outcome_labels, label(design.formula.outcome)
    return [Notice(f"The event is {outcome} = {event}; the odds are of {event} against {other}.")]


def _audited(family: DiscreteFamily, name: str, rows: Rows) -> tuple[Block, Floats]:
    """The first step's problem, and the sums that depend on the outcome alone."""
    y, weights = rows.block.y, rows.block.weights
    invalid = family.invalid(y, weights is not None)
    if invalid.any():
        raise _bad_outcome(family, name, y, int(invalid.argmax()), rows)
    sums = [
        len(y) if weights is None else weights.sum(),
        weighted_sum(y, weights),
        weighted_sum(family.saturated(y), weights),
        family.constant(y, weights),
    ]
    return working_block(family, rows.block, None)[0], np.array(sums)


def _bad_outcome(family: DiscreteFamily, name: str, y: Floats, at: int, rows: Rows) -> RowError:
    found = f"The outcome {name} is {exact(y[at])} in {{row}}."
    values = np.unique(y)
    error = RowError(f"{found} {family.domain}", int(rows.chunk.rows[at]))
    if family.outcome == "yes_no" and len(values) == 2:
        error.ways = tuple(Change(f"model the odds of {exact(v)}", {"event": exact(v)}) for v in values)
    return error
