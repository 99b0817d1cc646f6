"""The lasso (Tibshirani 1996) and ridge (Hoerl and Kennard 1970), of a numeric or a yes/no outcome.

The lasso minimises RSS / 2n + λ Σ s|β|, and ridge RSS / 2n + λ Σ (sβ)² / 2, where s is a column's standard deviation
with divisor n. For a yes/no outcome, minus the mean log-likelihood stands for RSS / 2n.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self, get_args

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import number
from linewise.core.spec import FitSpec, WeightKind
from linewise.core.words import counted, listed
from linewise.design.design import Design
from linewise.design.screen import Tally
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import BINOMIAL, GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.glm.binomial import BinomialRegression
from linewise.estimators.glm.maximum_likelihood import event_notices, require_valid_outcome
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.shrinkage.problems import HeldLogistic, HeldSquares, PenalisedProblem, SummedSquares
from linewise.estimators.shrinkage.record import Shrinkage, shrinkage_of
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label
from linewise.passes.accounting import losses_named
from linewise.passes.dataset import Dataset
from linewise.passes.dealing import ONE_FOLD, DealtRows, deal, refuse_hidden_intercept
from linewise.passes.folds import DEFAULT_FOLDS, FORWARD_FOLDS, Folds, tuning_folds
from linewise.solver.shrinkage.logistic import OutOfSteps
from linewise.solver.shrinkage.standardised import Path, Standardised
from linewise.solver.solution import Solution

# With fewer rows, some training set is too small to standardise.
LEAST_TUNING_ROWS = 5
# A row's remoteness from the data is measured along at most this many principal components.
_MOST_COMPONENTS = 50
_UNSHRUNKEN = {"method": None, "penalty": None}


@dataclass(frozen=True)
class Shrunken(Estimator):
    """``penalty`` is the one that was given. Without it every fit, as to each fold of a validation, finds its own."""

    penalty: float | None = None
    shrinkage: Shrinkage | None = field(default=None, compare=False, repr=False)

    sparse: ClassVar[bool]
    family_name = "gaussian"
    family = GAUSSIAN
    options: ClassVar[tuple[str, ...]] = ("penalty",)
    feature = "shrinkage"
    errors = ()
    has_errors = False
    weight_kinds = get_args(WeightKind)
    checks = ("linearity", "independence", "outliers")
    has_scores = False
    measures = LeastSquares.measures

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls(spec.penalty)

    def fit(self, dataset: Dataset) -> Fit:
        design, spec = dataset.reader.design, dataset.spec
        if not design.plan.terms:
            raise OptionError("The formula has no predictor to shrink.", [Change("fit it as it is", _UNSHRUNKEN)])
        folds = ONE_FOLD if self.penalty else tuning_folds(dataset, DEFAULT_FOLDS, FORWARD_FOLDS, spec.seed)
        problem, tally = self.problem(dataset, folds)
        whole, count = problem.whole, problem.count
        with losses_named(tally, spec):
            _require_variation(design, whole, self.penalty is None)
        refuse_hidden_intercept(design, whole)
        try:
            tuning = None if self.penalty else problem.tuned(folds)
            penalty = self.penalty if tuning is None else float(tuning.penalties[tuning.best])
            assert penalty is not None
            path = problem.fit(penalty)
        except OutOfSteps:
            raise DataError("The fit does not settle at so small a penalty. Give a larger one.") from None
        curvatures = None if self.sparse else problem.curvatures(path)
        df = np.count_nonzero(path.slopes) if curvatures is None else np.sum(curvatures / (curvatures + penalty))
        spreads = np.append(np.zeros(int(design.formula.intercept)), whole.scales)
        shrinkage = Shrinkage(penalty, self.sparse, float(df), spreads, math.sqrt(whole.total), tuning)
        solution = _solution(design, whole, path, count, float(problem.loss(path)[0]), 0 if self.sparse else penalty)
        notices = (*event_notices(design), *_notices(design, shrinkage, solution))
        own = replace(self, shrinkage=shrinkage)
        return Fit(own, spec, design, solution, tally, dataset, notices, weight_sum=whole.weight)

    def problem(self, dataset: Dataset, folds: Folds = ONE_FOLD) -> tuple[PenalisedProblem, Tally]:
        """Pass over the rows, once."""
        dealt, tally = deal(dataset, folds, self.vocabulary(False).title, needs_rows=False)
        own = self.sparse, dataset.reader.design.formula.intercept
        return HeldSquares(*own, dealt) if isinstance(dealt, DealtRows) else SummedSquares(*own, dealt), tally

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return self._vocabulary("regression", "weighted least squares" if weighted else "least squares", "on average")

    def _vocabulary(self, noun: str, criterion: str, adverb: str) -> Vocabulary:
        size = "absolute values" if self.sparse else "squares"
        return Vocabulary(
            title=f"{self.method.capitalize()} {noun}",
            model=f"{self.method} {noun}",
            fitted_by=f"{criterion} with a penalty on the {size} of the standardised coefficients",
            criterion=f"The coefficients balance the fit to these rows against a penalty on their own {size}.",
            centre="mean",
            subject="{}",
            adverb=adverb,
            caveat="",
            scale="",
            spread="",
        )

    def saved(self, fit: Fit) -> dict[str, Any]:
        return shrinkage_of(fit).saved()

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        shrinkage = Shrinkage.restored(saved, len(fit.coefficient_names))
        return replace(fit, estimator=replace(self, shrinkage=shrinkage))

    @property
    def tuned(self) -> str | None:
        return None if self.penalty else "penalty"

    def parameters(self, fit: Fit) -> int:
        return min(fit.first_slope + round(shrinkage_of(fit).effective_df), fit.n - 1)

    def spreads(self, fit: Fit) -> tuple[Floats, float]:
        return shrinkage_of(fit).spreads, shrinkage_of(fit).outcome_spread

    def statistics(self, fit: Fit) -> dict[str, float]:
        return {"penalty": shrinkage_of(fit).penalty, "effective_df": shrinkage_of(fit).effective_df}

    def baseline(self) -> Estimator:
        return LeastSquares()


@dataclass(frozen=True)
class ShrunkenLogistic(Shrunken):
    """The same penalties on the log odds of a yes/no outcome."""

    family_name = "binomial"
    family = BINOMIAL  # type: ignore[assignment]
    options = ("penalty", "event")
    links = ("logit",)
    measures = BinomialRegression.measures

    def problem(self, dataset: Dataset, folds: Folds = ONE_FOLD) -> tuple[PenalisedProblem, Tally]:
        formula = dataset.reader.design.formula
        audit = partial(require_valid_outcome, BINOMIAL, label(formula.outcome))
        dealt, tally = deal(dataset, folds, self.vocabulary(False).title, needs_rows=True, audit=audit)
        assert isinstance(dealt, DealtRows)
        if not dealt.rows.y.any() or dealt.rows.y.min() == 1:
            raise DataError(
                f"The outcome {label(formula.outcome)} is {dealt.rows.y[0]:g} in every fitted row, so there is nothing "
                "to model. It needs rows with and without events."
            )
        return HeldLogistic(self.sparse, formula.intercept, dealt), tally

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return self._vocabulary("logistic regression", "maximum likelihood", "")

    def baseline(self) -> Estimator:
        return BinomialRegression()

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return self.baseline().loss(y, fitted)


class Lasso(Shrunken):
    """The lasso of a numeric outcome."""

    method, sparse = "lasso", True


class Ridge(Shrunken):
    """Ridge regression of a numeric outcome."""

    method, sparse = "ridge", False


class LogisticLasso(ShrunkenLogistic):
    """The lasso of a yes/no outcome."""

    method, sparse = "lasso", True


class LogisticRidge(ShrunkenLogistic):
    """Ridge regression of a yes/no outcome."""

    method, sparse = "ridge", False


def _require_variation(design: Design, whole: Standardised, is_tuned: bool) -> None:
    if is_tuned and whole.count < LEAST_TUNING_ROWS:
        raise DataError(
            f"Cross-validation needs at least {LEAST_TUNING_ROWS} rows, and the data have "
            f"{counted(whole.count, 'usable row')}. Add rows, or give the penalty."
        )
    if not whole.total:
        raise DataError(
            f"The outcome {label(design.formula.outcome)} is the same in every fitted row, so there is nothing to "
            "explain. Choose another outcome."
        )
    if not whole.scales.any():
        raise DataError("Every predictor is the same in every fitted row, so there is nothing to fit. Choose others.")


def _solution(design: Design, whole: Standardised, path: Path, count: int, loss: float, ridge: float) -> Solution:
    """The fit as a solution. Its orthonormal columns are the leading principal components of the columns in use.

    No error rests on them. They only tell how far a new row lies from the data.
    """
    first, slopes, root = int(design.formula.intercept), path.slopes[0], math.sqrt(whole.weight)
    used = np.flatnonzero(slopes) if slopes.any() or first else np.flatnonzero(whole.scales)[:1]
    values, vectors = whole.spectrum(used)
    inflation = float((values[0] + ridge) / (values[-1] + ridge)) if len(values) else 1.0
    rank = min(_MOST_COMPONENTS, int(np.count_nonzero(values > 1e-10 * values.max(initial=0))))
    lengths, vectors, scales = np.sqrt(values[:rank]) * root, vectors[:, :rank], whole.scales[used, None]
    basis, factor = np.zeros((2, first + len(slopes), first + rank))
    basis[first + used, first:], factor[first + used, first:] = vectors / lengths / scales, vectors * lengths * scales
    shift = np.zeros(len(basis))
    level = 0.0
    about_centre = np.append(np.zeros(first), slopes)
    estimates, first_root = about_centre.copy(), basis[0]
    if first:
        basis[0, 0], factor[0, 0], shift[1:], level = 1 / root, root, path.centre, float(path.levels[0])
        estimates[0], first_root = level - path.centre @ slopes, basis[0] - shift @ basis
    return Solution(
        count=count,
        weight=whole.weight,
        estimates=estimates + 0.0,
        slopes=about_centre,
        kept=np.ones(len(basis), dtype=bool),
        shift=shift,
        outcome_shift=level,
        basis=basis,
        first_root=first_root,
        factor=np.ascontiguousarray(factor.T),
        effects=about_centre @ factor + level * factor[0],
        # A penalty always leaves residuals, though cross-products may lose them to rounding.
        ss_residual=max(loss, 1e-30 * whole.total * whole.weight),
        rounding=design.plan.layout.rounding[:-1],
        inflation=inflation,
        digits=max(0.0, 13 - math.log10(inflation)),
    )


def _notices(design: Design, shrinkage: Shrinkage, solution: Solution) -> Iterator[Notice]:
    first, names = int(design.formula.intercept), design.plan.names
    if constant := [name for name, spread in zip(names[first:], shrinkage.spreads[first:], strict=True) if not spread]:
        yield Notice(f"A column that is the same in every fitted row has a coefficient of 0: {listed(constant)}.")
    if (tuning := shrinkage.tuning) is None:
        return
    if tuning.losses[tuning.best] + tuning.gain_margin >= tuning.losses[0]:
        yield Notice(
            "In cross-validation no penalty predicted clearly better than the model with no predictors, so the "
            "coefficients may be no more than noise.",
            assumption=True,
        )
    elif tuning.best == len(tuning.losses) - 1:
        ways = (Change("get intervals and tests", _UNSHRUNKEN),) if 2 * len(names) < solution.count else ()
        text = f"The smallest penalty that was tried, {number(shrinkage.penalty, 3)}, predicted best."
        yield Notice(f"{text} These data need little shrinkage, or none.", ways)
