"""What all models of yes/no outcomes and counts share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple, get_args

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.spec import WeightKind
from linewise.design.design import Design, uncertain
from linewise.design.screen import RowError, Tally
from linewise.estimators.capabilities import RowInfluence, Scoring
from linewise.estimators.estimator import SANDWICH_ERRORS, Estimator
from linewise.estimators.families import DiscreteFamily, weighted_sum
from linewise.estimators.fit import Deviance, Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.glm.newton import (
    SOLVER_TOLERANCE,
    Converged,
    converge,
    deviance_of,
    first_step,
    saturated_kernel,
    starting_block,
    submodel,
)
from linewise.estimators.glm.scoring import FamilyScoring
from linewise.estimators.glm.separation import finite_maximum
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label
from linewise.formula.terms import Term
from linewise.passes.accounting import losses_named
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, first_pass, refuse_hopeless, require_residual_rows, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.solution import Solution


@dataclass(frozen=True)
class GeneralizedLinear(Estimator):
    """Maximum likelihood by iteratively reweighted least squares (McCullagh and Nelder 1989)."""

    method = "ols"
    errors = SANDWICH_ERRORS
    weight_kinds = get_args(WeightKind)
    checks = ("linearity", "independence", "overdispersion", "outliers", "collinearity", "events")
    has_scores = True

    @property
    @abstractmethod
    def family(self) -> DiscreteFamily:
        """The outcome's family, with its link."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, str]:
        """Its title, and its name in a methods paragraph."""

    def fit(self, dataset: Dataset) -> Fit:
        return maximum_likelihood(self, first_iteration(dataset, self.family))

    def scoring(self, view: FittedRows) -> Scoring | None:
        return FamilyScoring(self.family, view.rows.block.y)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        words = Vocabulary(
            *self.names,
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
        if not self.family.has_dispersion:
            return words
        return replace(
            words,
            fitted_by="quasi-likelihood, with the dispersion estimated from Pearson's statistic",
            criterion=f"The coefficients are those of the {self.family.name} model, found by repeated weighted least "
            "squares. Their standard errors are that model's, times the root of the estimated dispersion.",
        )

    def statistics(self, fit: Fit) -> dict[str, float]:
        return {"dispersion": fit.dispersion} if self.family.has_dispersion else {}

    def submodel(self, dataset: Dataset, terms: Sequence[Term]) -> tuple[float, int]:
        deviance, parameters = submodel(
            dataset, self.family, terms, saturated_kernel(dataset.with_terms(()), self.family)
        )
        return -deviance / 2, parameters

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
        unit = np.sqrt(dispersion or np.nan)
        pearson = view.per_unit(view.scaled) / np.sqrt(remainder) / unit
        deviance = view.per_unit(self.family.deviance_residuals(view.linear, block.y, block.weights)) / unit
        studentized = np.sign(deviance) * np.sqrt(deviance**2 + (1 - remainder) * pearson**2)
        return RowInfluence(deviance / np.sqrt(remainder), studentized, pearson, pearson / np.sqrt(remainder))


class FirstIteration(NamedTuple):
    """What the first pass finds: the step from each row's own outcome, and the sums that need no fit.

    ``saturated`` is the kernel, and ``ceiling`` the log-likelihood, where each row's mean is its outcome.
    ``has_counts`` says that the outcomes are whole numbers, and not only 0 and 1.
    """

    dataset: Dataset
    tally: Tally
    start: Solution
    weight: float
    events: float
    saturated: float
    ceiling: float
    has_counts: bool


def first_iteration(dataset: Dataset, family: DiscreteFamily) -> FirstIteration:
    """Make the first pass, and refuse an outcome or a number of rows that allows no fit."""
    outcome = label(dataset.reader.design.formula.outcome)
    problem = Problem(partial(_audited, family, outcome), add)
    sums, tally, dataset = first_pass(dataset, problem)
    count = sums.moments.count
    weight, events, saturated, ceiling, below_one, above_one, fractional = sums.extra.tolist()
    if events == 0 or (family.outcome == "yes_no" and not below_one):
        first = dataset.source.locate(dataset.reduce(lambda rows: int(rows.chunk.rows[0]), min))
        with losses_named(tally, dataset.spec):
            raise DataError(
                f"The outcome {outcome} is {int(events > 0)} in every fitted row, from {first} on, so there is "
                "nothing to model. It needs rows with and without events."
            )
    refuse_hopeless(count, dataset, tally)
    start = solved(dataset, problem, sums.moments, SOLVER_TOLERANCE)
    require_residual_rows(start.rank, count, dataset, tally)
    has_counts = bool(above_one and not fractional)
    return FirstIteration(dataset, tally, start, weight, events, saturated, ceiling, has_counts)


def maximum_likelihood(estimator: GeneralizedLinear, first: FirstIteration) -> Fit:
    """The fit under the estimator's family. A level with no events, or only events, is fixed at that."""
    family, design = estimator.family, first.dataset.reader.design
    outcome = label(design.formula.outcome)

    def maximise(dataset: Dataset) -> Converged:
        return converge(dataset, family, first_step(dataset, family) if dataset.reader.design.certain else first.start)

    (solution, kernel), dataset, notices = finite_maximum(first.dataset, family, maximise)
    if not solution.rank:
        raise DataError(
            f"No coefficient is finite: wherever a predictor is not zero, {outcome} is always the same. Add an "
            "intercept, or gather more data."
        )
    if family.has_dispersion and not solution.ss_residual:
        notices.append(Notice(f"The fit passes through every {outcome}. With no scatter to judge by, it has no tests."))
    deviance = deviances(first, family, dataset, Converged(solution, kernel))
    fit = Fit(
        estimator,
        dataset.spec,
        dataset.reader.design,
        solution,
        first.tally,
        dataset,
        (*notices, *event_notices(design)),
        log_likelihood=None if family.has_dispersion else first.ceiling - deviance.residual / 2,
        deviance=deviance,
        infinite=first.start.rank - solution.rank,
        weight_sum=first.weight,
    )
    return with_idle_df(fit)


def with_idle_df(fit: Fit) -> Fit:
    """The fit with a dispersion that leaves out the rows of certain levels, whose residuals cannot be other than 0."""
    if not fit.design.certain or fit.exact:
        return fit
    is_counted = fit.spec.weight_kind == "frequency"

    def certain_rows(rows: Rows) -> float:
        return weighted_sum(np.where(uncertain(rows.block), 0.0, 1.0), rows.block.weights if is_counted else None)

    idle = round(fit.data().reduce(certain_rows, add)) - fit.infinite
    # Rounding may leave a trace of scatter where the other rows have no degree of freedom.
    return replace(fit, idle_df=max(0, min(idle, fit.df_residual - 1)))


def deviances(first: FirstIteration, family: DiscreteFamily, dataset: Dataset, found: Converged) -> Deviance:
    """The deviance of the fit that was ``found`` for the ``dataset``, and that of the model with no predictors."""
    formula, saturated = first.dataset.reader.design.formula, first.saturated
    if formula.intercept and not formula.offsets:
        mean = np.array([first.events / first.weight])
        level = family.link.linear(mean)
        kernel = first.weight * float(family.evaluate(level, mean).kernel[0])
        null = deviance_of(first.dataset, family, lambda block: level.repeat(len(block)), kernel, saturated)
    else:
        null = submodel(first.dataset, family, (), saturated)[0]
    return Deviance(deviance_of(dataset, family, found.solution.linear, found.kernel, saturated), null)


def event_notices(design: Design) -> list[Notice]:
    """Says which of an outcome's two labels is modelled."""
    if not design.outcome_labels:
        return []
    (other, event), outcome = design.outcome_labels, label(design.formula.outcome)
    return [Notice(f"The event is {outcome} = {event}, as against {other}.")]


def _audited(family: DiscreteFamily, name: str, rows: Rows) -> tuple[Block, Floats]:
    """The first step's problem, and the sums that depend on the outcome alone."""
    y, weights = rows.block.y, rows.block.weights
    require_valid_outcome(family, name, rows)
    sums = [
        len(y) if weights is None else weights.sum(),
        weighted_sum(y, weights),
        family.saturated_sum(y, weights),
        0.0 if family.has_dispersion else family.saturated_log_likelihood(y, weights),
        y.min() < 1,
        y.max() > 1,
        family.has_dispersion and (y != np.rint(y)).any(),
    ]
    return starting_block(family, rows.block), np.array(sums)


def require_valid_outcome(family: DiscreteFamily, name: str, rows: Rows) -> None:
    """Raise for the first row whose outcome, called ``name``, the family cannot have."""
    y = rows.block.y
    invalid = family.invalid(y, rows.block.weights is not None)
    if not invalid.any():
        return
    at = int(invalid.argmax())
    found = f"The outcome {name} is {exact(y[at])} in {{row}}."
    values = np.unique(y)
    error = RowError(f"{found} {family.domain}", int(rows.chunk.rows[at]))
    if family.outcome == "yes_no" and len(values) == 2:
        error.ways = tuple(Change(f"model the odds of {exact(v)}", {"event": exact(v)}) for v in values)
    raise error
