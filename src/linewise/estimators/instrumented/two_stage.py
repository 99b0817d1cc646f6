"""Two-stage least squares (Theil 1953; Basmann 1957), with or without absorbed effects."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.words import listed
from linewise.design.design import Design
from linewise.estimators.absorbed.kind import MayAbsorb
from linewise.estimators.absorbed.linear import AbsorbedLeastSquares
from linewise.estimators.capabilities import Projection, RowInfluence
from linewise.estimators.estimator import SANDWICH_ERRORS
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.instrumented.stages import Stages, second_stage, stages_of
from linewise.estimators.least_squares import LeastSquares, exact_fit_notice
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import columns_in, label
from linewise.formula.terms import Formula, term_label
from linewise.passes.dataset import Dataset
from linewise.solver.solution import Solution


@dataclass(frozen=True)
class TwoStageLeastSquares(MayAbsorb):
    """Least squares on the part of each instrumented column that the instruments predict.

    The fields serve passes over the rows, and are not saved.
    """

    stages: Stages | None = field(default=None, compare=False, repr=False)
    projected: Projection | None = field(default=None, compare=False, repr=False)

    method = "ols"
    family_name = "gaussian"
    structure = "instrumented"
    feature = "instruments"
    has_exogenous_predictors = False
    family = GAUSSIAN
    options = ("difference",)
    errors = SANDWICH_ERRORS
    weight_kinds = LeastSquares.weight_kinds
    # A curve, a shape or an overlap would be judged on columns that the errors are known to follow.
    checks = ("independence", "equal_variance", "outliers")
    has_scores = True
    measures = LeastSquares.measures

    def fit(self, dataset: Dataset) -> Fit:
        formula = dataset.reader.design.formula
        if formula.absorbed and dataset.spec.difference:
            raise OptionError(
                "Differences and absorbed effects are two ways to remove what is constant in a group.",
                [Change("keep the absorbed effects", {"difference": None})],
            )
        if not formula.instrumented:
            return _least_squares(dataset)
        exogenous = [term for term in formula.terms if term not in formula.instrumented]
        joint = _least_squares(dataset.with_terms([*exogenous, *formula.instruments, *formula.instrumented]))
        dataset = joint.data().with_terms(formula.terms)
        _require_same_columns(dataset.reader.design, joint.design)
        stages = stages_of(joint.solution, joint.design, dataset.reader.design)
        solution, span = second_stage(stages, joint.has_intercept)
        projection = Projection(joint.data().reader, within_span(joint.solution, span))
        return replace(
            joint,
            estimator=TwoStageLeastSquares(stages, projection),
            design=dataset.reader.design,
            solution=solution,
            dataset=dataset,
            notices=(
                *_of_the_rows(joint, not solution.ss_residual),
                *_idle_instruments(joint),
                *_left_exogenous(formula),
            ),
            log_likelihood=None,
            sums_of_squares=None,
            absorbed=joint.absorbed and replace(joint.absorbed, total=None),
        )

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return Vocabulary(
            title="Weighted instrumental-variables regression" if weighted else "Instrumental-variables regression",
            model="instrumental-variables regression",
            fitted_by="weighted two-stage least squares" if weighted else "two-stage least squares",
            criterion="The first stage predicts each instrumented term from the instruments and the other terms. The "
            "second fits the outcome to those predictions. The residuals, and so the standard errors, are then taken "
            "with the instrumented terms as they were observed.",
            centre="mean",
            subject="{}",
            adverb="on average",
            caveat="",
            scale="Residual standard deviation",
            spread="standard deviation",
        )

    def projection(self) -> Projection | None:
        return self.projected

    def statistics(self, fit: Fit) -> dict[str, float]:
        return {"sigma": math.sqrt(fit.dispersion)}

    def influence(self, view: FittedRows, remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        """The change without a row, for fixed first-stage weights: exact where no instrument is spare."""
        residuals = view.per_unit(view.scaled) / math.sqrt(dispersion or math.nan)
        observed = view.predictor.solution.coordinates(view.rows.block, view.shifted)
        observed = observed if view.weights is None else observed * np.sqrt(view.weights)
        # A row's leverage is x̂'x and not x̂'x̂, where x̂ is the projection of its observed columns x.
        excess = view.per_unit(view.per_unit(np.einsum("ij,ij->j", observed - view.q, view.q)))
        shift = residuals / (remainder - excess)
        standardized = residuals / np.sqrt(remainder)
        return RowInfluence(standardized, standardized, shift * np.sqrt(remainder), shift)


def within_span(joint: Solution, span: Floats) -> Solution:
    """The joint solution with only the orthonormal columns ``span``, of shape (R, r)."""
    return replace(
        joint,
        basis=joint.basis @ span,
        first_root=joint.first_root @ span,
        factor=span.T @ joint.factor,
        effects=joint.effects @ span,
    )


def _least_squares(dataset: Dataset) -> Fit:
    return (AbsorbedLeastSquares() if dataset.reader.design.formula.absorbed else LeastSquares()).fit(dataset)


def _require_same_columns(design: Design, joint: Design) -> None:
    """Refuse a factor that the joint fit codes otherwise, as it has the terms in another order."""
    own, joined = (
        {plan.term: each.plan.names[plan.columns.start : plan.columns.stop] for plan in each.plan.terms}
        for each in (design, joint)
    )
    for term, names in own.items():
        if joined[term] != names:
            raise DataError(
                f"Which levels of {term_label(term)} get a coefficient would depend on an instrumented term. Keep the "
                "intercept, and put every term that contains an instrumented variable among the instrumented ones."
            )


def _of_the_rows(joint: Fit, is_exact: bool) -> Iterator[Notice]:
    """The joint fit's notices, but for those that do not hold of the model."""
    exact = exact_fit_notice(label(joint.design.formula.outcome))
    for notice in joint.notices:
        if not any("family" in way.options for way in notice.ways) and (is_exact or notice != exact):
            yield notice


def _idle_instruments(joint: Fit) -> Iterator[Notice]:
    plans = (plan for plan in joint.design.plan.terms if plan.term in joint.design.formula.instruments)
    if idle := [joint.coefficient_names[at] for plan in plans for at in plan.columns if not joint.kept[at]]:
        subject = "instrument {} adds" if len(idle) == 1 else "instruments {} add"
        yield Notice(f"The {subject.format(listed(idle))} nothing to the other terms and instruments.")


def _left_exogenous(formula: Formula) -> Iterator[Notice]:
    """Warn of a square or an interaction of an instrumented variable that is not instrumented itself."""
    for source in formula.instrumented:
        columns = set(columns_in(*source))
        for term in formula.terms:
            if term not in formula.instrumented and columns <= set(columns_in(*term)):
                yield Notice(
                    f"{term_label(term)} is computed from what makes {term_label(source)}, but is not instrumented. "
                    "If it shares that term's bias, all the estimates are biased. Move it among the instrumented "
                    "terms, and add the like term of an instrument.",
                    assumption=True,
                )
