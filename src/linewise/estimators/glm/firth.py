"""Firth's logistic regression, whose coefficients are finite even where predictors separate the outcomes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.errors import DataError, OptionError
from linewise.estimators.capabilities import Scoring
from linewise.estimators.families import BINOMIAL
from linewise.estimators.fit import Deviance, Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.glm.binomial import BinomialRegression
from linewise.estimators.glm.maximum_likelihood import FirstIteration, event_notices, first_iteration
from linewise.estimators.glm.newton import SOLVER_TOLERANCE, converge, submodel
from linewise.estimators.glm.penalised import PenalisedLikelihood, PenalisedPoint, adjusted_residuals
from linewise.estimators.glm.scoring import PenalisedScoring
from linewise.estimators.glm.separation import MOST_FIRTH_COEFFICIENTS, Diverged
from linewise.estimators.least_squares import require_some_column
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label
from linewise.formula.terms import Term
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, fast_pass, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.solution import Solution


@dataclass(frozen=True)
class Firth(BinomialRegression):
    """Maximises the likelihood times Jeffreys' prior, which removes the coefficients' first-order bias.

    Intervals and tests come from the penalised likelihood, always under the whole model's penalty, as in R's logistf.
    ``separated`` says that maximum likelihood has no finite answer. ``ratio`` is the penalised likelihood ratio
    against no predictors, which is not the fall in deviance.
    """

    separated: bool = False
    ratio: float = math.nan

    method = "firth"
    links = ("logit",)
    is_bias_reduced = True

    @property
    def names(self) -> tuple[str, str]:
        return "Firth's logistic regression", "logistic regression"

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return replace(
            super().vocabulary(weighted),
            fitted_by="Firth's penalised likelihood",
            criterion="The coefficients make the observed outcomes as probable as they can be, less a penalty that "
            "grows as fitted probabilities near 0 or 1 (Firth's method). That keeps them finite, and removes most of "
            "the bias that few events give.",
        )

    def fit(self, dataset: Dataset) -> Fit:
        design = dataset.reader.design
        if len(design.plan.names) > MOST_FIRTH_COEFFICIENTS:
            raise DataError(
                f"Firth's fit takes up to {MOST_FIRTH_COEFFICIENTS} coefficients, and this model has "
                f"{len(design.plan.names):,}. Merge sparse levels, or use fewer terms."
            )
        first = first_iteration(dataset, BINOMIAL)
        require_some_column(first.start)
        dataset, likelihood = first.dataset, PenalisedLikelihood(first.dataset, first.start)
        null = _restricted(likelihood, ())[0]
        best = likelihood.maximum(null, np.eye(first.start.rank))
        problem = Problem(partial(_working_block, first.start, best), max)
        deviance = max(0.0, 2 * (first.saturated - best.kernel))
        separated = _is_separated(first)
        notice = Notice(
            f"The predictors separate {label(design.formula.outcome)}: they tell it without error in some rows. The "
            "data bound such a coefficient on one side only; its size and its further limit come from the penalty."
        )
        return Fit(
            Firth(separated=separated, ratio=max(0.0, 2 * (best.value - null.value))),
            dataset.spec,
            dataset.reader.design,
            solved(dataset, problem, fast_pass(dataset, problem).moments, SOLVER_TOLERANCE),
            first.tally,
            dataset,
            (*([notice] if separated else []), *event_notices(design)),
            deviance=Deviance(deviance, 2 * (first.saturated - _null_kernel(first))),
            weight_sum=first.weight,
        )

    def likelihood_ratio(self, fit: Fit) -> float:
        return self.ratio

    def profile(self, fit: Fit) -> PenalisedLikelihood | None:
        return None if fit.dataset is None else PenalisedLikelihood(fit.dataset, fit.solution, self.separated)

    def scoring(self, view: FittedRows) -> Scoring:
        return PenalisedScoring(view.predictor.solution.coordinates(view.rows.block), view.rows.block.y)

    def submodel(self, dataset: Dataset, terms: Sequence[Term]) -> tuple[float, int]:
        point, rank = _restricted(PenalisedLikelihood(dataset, first_iteration(dataset, BINOMIAL).start), terms)
        return point.value, rank

    def require_residual_errors(self, purpose: str) -> None:
        if self.separated:
            raise OptionError(
                f"{purpose} would be far too narrow here: where predictors separate the outcomes, the rows show no "
                "scatter. Use Firth's own intervals, or leave out such a predictor."
            )


def _restricted(likelihood: PenalisedLikelihood, terms: Sequence[Term]) -> tuple[PenalisedPoint, int]:
    """The maximum with the coefficients of all other terms at zero, and how many are left free."""
    design, solution = likelihood.dataset.reader.design, likelihood.solution
    own = [column for plan in design.plan.terms if plan.term in terms for column in plan.columns]
    columns = solution.factor[:, [*range(design.formula.intercept), *own]]
    vectors, sizes, _ = np.linalg.svd(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300))
    rank = int((sizes > 1e-8).sum())
    fixed = vectors[:, rank:].T
    # With every coefficient at zero, no row is fitted with certainty.
    start = likelihood.at(-solution.effects, -np.inf) or likelihood.origin
    return likelihood.constrained(fixed, -fixed @ solution.effects, start), rank


def _null_kernel(first: FirstIteration) -> float:
    """The plain likelihood's kernel at Firth's fit with no predictors, under that model's own penalty."""
    formula = first.dataset.reader.design.formula
    if not formula.intercept:
        return first.saturated - submodel(first.dataset, BINOMIAL, (), first.saturated)[0] / 2
    if not formula.offsets:
        share = (first.events + 0.5) / (first.weight + 1)
        return first.events * math.log(share) + (first.weight - first.events) * math.log1p(-share)
    alone = first_iteration(first.dataset.with_terms(()), BINOMIAL)
    likelihood = PenalisedLikelihood(alone.dataset, alone.start)
    return likelihood.maximum(likelihood.origin, np.eye(1)).kernel


def _working_block(start: Solution, best: PenalisedPoint, rows: Rows) -> tuple[Block, int]:
    """The least-squares problem whose solution is the maximum, and whose cross-products are the information there."""
    block = rows.block
    coordinates = start.coordinates(block)
    linear = start.linear(block) + best.change @ coordinates
    mean, _, variance, _ = BINOMIAL.evaluate(linear, block.y)
    residuals = adjusted_residuals(block.y, mean, variance, best.whitener @ coordinates)[0]
    variance = np.maximum(variance, 1e-12 * np.abs(residuals))
    outcome = linear + residuals / np.maximum(variance, 1e-300)
    weights = variance if block.weights is None else variance * block.weights
    return replace(block, outcome=outcome, weights=weights), 0


def _is_separated(first: FirstIteration) -> bool:
    try:
        converge(first.dataset, BINOMIAL, first.start)
    except Diverged:
        return True
    return False
