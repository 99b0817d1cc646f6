"""Least squares with one ``bend(x)``, at the place that is best of all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.checked import array, number, require
from linewise.core.errors import DataError, OptionError
from linewise.core.spec import FitSpec
from linewise.design.design import Design
from linewise.estimators.bent.search import HingeProfile, hinge_profile
from linewise.estimators.combinations import require_one_clustering
from linewise.estimators.fit import Fit
from linewise.estimators.least_squares import LeastSquares, r_squared
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import Call, Node
from linewise.formula.terms import Formula, Term, bends_in
from linewise.passes.dataset import Dataset


@dataclass(frozen=True)
class PlaceErrors:
    """What the place adds to the errors. To move it by δ is to add a step, of -δ times the change of slope, beyond it.

    Attributes
    ----------
    step_variance, covariances : the step's variance, and its covariance (r,) with the effects
    held : (r,) the effects change by this times the step when the place is held fixed
    low, high : the place's confidence limits
    widening : (4, 2) how many times Wald's margins the limits below and above lie from the intercept, the slope before
        the bend, its change, and the slope after
    path_length : how wide the search was, as an angle
    """

    step_variance: float
    covariances: Floats
    held: Floats
    low: float
    high: float
    widening: Floats
    path_length: float


@dataclass(frozen=True)
class BentLine(LeastSquares):
    """The place is the design's constant. It has no sums of squares, since what uses those holds the columns fixed."""

    clustered: bool = False
    total: float = math.nan
    place_errors: PlaceErrors | None = None

    structure = "bent"
    feature = "bend"
    options: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        require_one_clustering(spec, cls())
        return cls(clustered=spec.cluster is not None)

    def fit(self, dataset: Dataset) -> Fit:
        design = dataset.reader.design
        if not bends_in(*design.formula.variables):
            return LeastSquares().fit(dataset)
        bend, falls = the_bend(design.formula), place_profile(dataset)
        place = falls.peaks[0][falls.best]
        placed = replace(design, constants={**design.constants, bend: np.array([place])})
        fit = LeastSquares().fit(dataset.with_design(placed))
        if fit.df_residual < 2:
            raise DataError(
                f"The coefficients and the bend's place use up all {fit.n} rows, and leave none to judge them by.",
                [without_bend(design.formula)],
            )
        assert fit.sums_of_squares is not None
        notices = fit.notices[:1] if fit.exact else ()
        has_line = (bend.inner,) in design.formula.terms
        if place >= falls.values[-2] or (has_line and place <= falls.values[1]):
            text = (
                f"Only one value of {bend.inner} lies beyond the bend, so any place up to it fits as well, and the "
                "slope there means nothing. Look whether those rows are outliers."
            )
            notices += (Notice(text, (without_bend(design.formula),), assumption=True),)
        estimator = replace(self, total=fit.sums_of_squares.total, place_errors=None)
        return replace(fit, estimator=estimator, sums_of_squares=None, notices=notices)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        plain = super().vocabulary(weighted)
        return replace(
            plain,
            title="Weighted segmented regression" if weighted else "Segmented regression",
            model="segmented linear regression",
            fitted_by=f"{'weighted ' if weighted else ''}least squares over every place of the bend",
            criterion="For each place of the bend, least squares gives the two slopes. The fit takes the place at "
            "which the sum of the squared residuals is smallest of all.",
        )

    def total_squares(self, fit: Fit) -> float:
        return self.total

    def nests(self, fit: Fit, small: Fit) -> bool:
        """A straight line, with or without absorbed effects, is a smaller case of one that bends."""
        return isinstance(small.estimator, LeastSquares) and small.estimator.structure in ("plain", "absorbed")

    def statistics(self, fit: Fit) -> dict[str, float]:
        residual, total = fit.solution.ss_residual, self.total
        return {
            **r_squared(fit, total),
            "ss_model": total - residual,
            "ss_residual": residual,
            "ss_total": total,
            "mse": residual / fit.n,
            "rmse": math.sqrt(residual / fit.n),
        }

    def require_residual_errors(self, purpose: str) -> None:
        if self.clustered:
            raise OptionError(f"{purpose} would hold the bend in its place. Use the model's own clustered intervals.")

    def baseline(self) -> LeastSquares:
        return LeastSquares()

    def parameters(self, fit: Fit) -> int:
        """The place counts as one."""
        return super().parameters(fit) + 1

    def saved(self, fit: Fit) -> dict[str, Any]:
        return {"total_squares": self.total, "place_errors": vars(self.place_errors)}

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        errors, total = saved["place_errors"], number(saved["total_squares"])
        values: dict[str, Any] = {name: array(errors[name], fit.rank) for name in ("covariances", "held")}
        values["widening"] = array(errors["widening"], 4, 2)
        values |= {name: number(errors[name], math.nan) for name in ("step_variance", "low", "high", "path_length")}
        require(not values["step_variance"] < 0, "its bend has a negative variance")
        require(
            total > 0 and values["widening"].min() > 0 and len(bends_in(*fit.design.formula.variables)) == 1,
            "its bend is not described",
        )
        return replace(fit, estimator=replace(self, total=total, place_errors=PlaceErrors(**values)))


def the_bend(formula: Formula) -> Call:
    """The formula's bend, once it is known to be one that can be searched for."""
    bend, *others = bends_in(*formula.variables)
    if others:
        raise OptionError(
            f"A model has one estimated bend, and this has {bend} and {others[0]}. Give the others a place of your "
            f"own, as in pmax({others[0].inner} - 10, 0)."
        )
    if [term for term in formula.terms if bend in term] != [(bend,)] or not formula.intercept:
        raise OptionError(
            f"{bend} is added to a model with an intercept, and enters no interaction. For a bend in each group, fit "
            "the groups one by one."
        )
    return bend


def bend_column(design: Design) -> int:
    """The index of the coefficient that is the change of slope."""
    bend = the_bend(design.formula)
    return next(plan.columns.start for plan in design.plan.terms if plan.term == (bend,))


def without_bend(formula: Formula) -> Change:
    """The change to a straight line."""
    bend = the_bend(formula)
    terms = dict.fromkeys((bend.inner,) if term == (bend,) else term for term in formula.terms)
    return Change("fit a straight line", {"formula": str(replace(formula, terms=tuple(terms)))})


def place_profile(dataset: Dataset) -> HingeProfile:
    """How much the bend lowers the residual sum of squares, at each place."""
    formula = dataset.reader.design.formula
    bend = the_bend(formula)
    straight = LeastSquares().fit(dataset.with_terms(_others(formula.terms, bend)))
    if straight.exact:
        raise DataError("The other terms fit exactly, so there is no bend to find.", [without_bend(formula)])
    falls = hinge_profile(straight, bend.inner)
    if not falls.path_length:
        raise DataError(
            f"{bend.inner} has too few different values, or the other terms already give each its own mean, so the "
            "place of a bend cannot be told. A line that bends needs four values or more.",
            [without_bend(formula)],
        )
    return falls


def _others(terms: Sequence[Term], bend: Node) -> list[Term]:
    return [term for term in terms if term != (bend,)]
