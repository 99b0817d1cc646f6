"""What a kind of model must say about itself. The layers above ask this, and never test which kind they have."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.checked import number, typed
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.estimators.capabilities import (
    OwnErrors,
    Profile,
    Projection,
    RankStatistics,
    RowInfluence,
    Scoring,
    Sweep,
)
from linewise.estimators.families import Family
from linewise.estimators.links import IDENTITY
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.terms import Structure, Term
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding
from linewise.passes.rows import InGroups, Rows

if TYPE_CHECKING:
    from linewise.estimators.fit import Fit
    from linewise.estimators.fitted_rows import FittedRows

# Errors that need only each row's score, so that every estimator with scores has them.
SANDWICH_ERRORS = ("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cr1", "cr2")


@dataclass(frozen=True)
class Estimator(ABC):
    """A kind of model. Its fields are plain values, set by options or learnt in the fit, and they are what it saves.

    Attributes
    ----------
    method, family_name, structure : the values of ``method`` and ``family``, and the formula, that ask for it
    options : the options of ``fit`` that belong to it, of those that not every kind takes
    errors, weight_kinds, links : the values of ``se``, of ``weight_kind`` and of ``link`` that it has
    feature : the name under which the layers above keep its own inference, sentences and figures, if it has any
    has_errors : whether the coefficients have standard errors, intervals and tests
    has_independent_rows : whether the fit takes its rows as independent, so that a residual is a row's whole error
    has_exogenous_predictors : whether the predictors are taken as unrelated to the errors. If they are not, the line
        is not the outcome's mean at those values, and need not pass through the middle of the data
    compares_methods : whether the predictor has error too, so that its line is read against the line of identity
    is_bias_reduced : whether it removes the first-order bias of maximum likelihood
    checks : the names of the findings that apply to it
    has_scores : whether ``FittedRows.scaled`` times ``q`` is each row's influence on the effects
    measures : the attributes of a validation that describe it, with their titles
    """

    method: ClassVar[str]
    family_name: ClassVar[str]
    structure: ClassVar[Structure] = "plain"
    options: ClassVar[tuple[str, ...]]
    errors: ClassVar[tuple[str, ...]]
    weight_kinds: ClassVar[tuple[str, ...]] = ("precision",)
    links: ClassVar[tuple[str, ...]] = ()
    feature: ClassVar[str] = ""
    has_errors: ClassVar[bool] = True
    has_independent_rows: ClassVar[bool] = True
    has_exogenous_predictors: ClassVar[bool] = True
    compares_methods: ClassVar[bool] = False
    is_bias_reduced: ClassVar[bool] = False
    checks: ClassVar[tuple[str, ...]]
    has_scores: ClassVar[bool]
    measures: ClassVar[Mapping[str, str]]

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        """The estimator with the options that it takes, before any fit."""
        return cls()

    @property
    @abstractmethod
    def family(self) -> Family:
        """The outcome's family, with its link."""

    @property
    def variance_parameters(self) -> int:
        """How many parameters its likelihood has besides those of the mean, for AIC."""
        return 0

    @property
    def tuned(self) -> str | None:
        """What each of its fits chooses by holding rows out, as in "the ``penalty`` was tuned"."""
        return None

    @abstractmethod
    def fit(self, dataset: Dataset) -> "Fit":
        """Fit the dataset's design to its rows."""

    @abstractmethod
    def vocabulary(self, weighted: bool) -> Vocabulary:
        """Its words, for a fit with or without weights."""

    def saved(self, fit: "Fit") -> dict[str, Any]:
        """What a saved model holds of it: numbers, arrays, texts, and lists and dicts of them. Never a data row."""
        return dict(vars(self))

    def restored(self, fit: "Fit", saved: dict[str, Any]) -> "Fit":
        """A loaded fit with what :meth:`saved` gave, each value checked. Names come from the checked options."""
        learnt: dict[str, Any] = {}
        for name, value in saved.items():
            default = vars(self)[name]
            if not isinstance(default, str):
                learnt[name] = typed(value, bool) if isinstance(default, bool) else number(value)
        return replace(fit, estimator=replace(self, **learnt))

    def parameters(self, fit: "Fit") -> int:
        """How many parameters of the mean were estimated, each of which costs a degree of freedom."""
        return fit.rank + fit.infinite + fit.absorbed_parameters

    def spreads(self, fit: "Fit") -> tuple[Floats, float] | None:
        """The standard deviations of the model columns (p,) and of the outcome, where the solution lacks them."""
        return None

    def added_effects(self, chunk: Chunk) -> Floats | None:
        """What the effects of their groups add to some rows' linear predictor, where that leaves them out."""
        return None

    def independent_units(self) -> str | None:
        """Where its rows are not independent, the groups that are, as ``cluster`` would name them."""
        return None

    def group_effects(self, fit: "Fit") -> Table | None:
        """``group, level, term, estimate, std_error`` for each group's own effect; None for a model with no groups."""
        return None

    def in_groups(self, fit: "Fit", rows: Rows) -> InGroups:
        """New or fitted rows, ready to be predicted in their own groups."""
        return InGroups(rows.block)

    def require_known_groups(self, fit: "Fit", chunk: Chunk) -> None:
        """Refuse new rows of a group that was not fitted, where that leaves them with no prediction."""
        return

    def codings(self, fit: "Fit") -> Sequence[GroupCoding]:
        """The groups that have effects; none in a model that was saved without them."""
        return ()

    def saved_effects(self, fit: "Fit") -> Any:
        """The groups' labels and effects as plain values, which a model saves only on request; None without groups."""
        return None

    def with_saved_effects(self, fit: "Fit", saved: Any) -> "Fit":
        """A loaded fit with what :meth:`saved_effects` gave, each value checked."""
        return fit

    def projection(self) -> Projection | None:
        """What its scores are made from, where that is not its own columns."""
        return None

    def pooled(self, fit: "Fit", fits: Sequence["Fit"]) -> "Fit":
        """A fit whose solution is pooled over the ``fits`` to imputed tables, with what else it learnt pooled."""
        return fit

    def own_errors(self, fit: "Fit") -> OwnErrors | None:
        """Its covariance, unless that comes from the scores as ``se`` and ``cluster`` say."""
        return None

    def require_residual_errors(self, purpose: str) -> None:
        """Refuse errors that are made of the rows' residuals or of resampled rows, where this fit's would mislead."""
        return

    def require_resampling(self, fit: "Fit") -> None:
        """Refuse the bootstrap where drawing the fit's rows, or its clusters, would give wrong intervals."""
        self.require_residual_errors("The bootstrap's intervals")

    def scoring(self, view: "FittedRows") -> Scoring | None:
        """The way to refit these rows under many weights at once, where steps of Newton's method do that."""
        return None

    def nests(self, fit: "Fit", small: "Fit") -> bool:
        """Whether a smaller model is of a kind that this one has as a special case, whatever their terms."""
        return small.estimator.from_spec(small.spec) == self.from_spec(fit.spec)

    def likelihood_ratio(self, fit: "Fit") -> float:
        """The statistic that tests a fit with a deviance against the model with no predictors."""
        assert fit.deviance is not None
        return max(0.0, fit.deviance.null - fit.deviance.residual)

    def total_squares(self, fit: "Fit") -> float:
        """The sum of squares that R² is a share of; NaN where it has none."""
        return math.nan if fit.sums_of_squares is None else fit.sums_of_squares.total

    def profile(self, fit: "Fit") -> Profile | None:
        """The likelihood that its intervals and tests come from; None where they are Wald's, or the rows are gone."""
        return None

    def rank_statistics(self, fit: "Fit") -> RankStatistics | None:
        """A coefficient whose interval and tests do not follow from its error."""
        return None

    def statistics(self, fit: "Fit") -> dict[str, float]:
        """The fields of ``Stats`` that only this kind of model has."""
        return {}

    def count_variance(self, fit: "Fit", trusted: bool) -> tuple[float, float] | None:
        """The multiples of its mean and of its squared mean that make the variance of a new count.

        None where it gives no limits for a count. The family's own variance is ``trusted`` under classical errors.
        """
        return None

    def scatter(self, fit: "Fit") -> float | None:
        """The variance of one row of weight 1 about the fit; None where it gives no prediction limits."""
        return None

    def quantile_fitted(self) -> float | None:
        """The quantile of the outcome that a fitted value is, whatever the errors' shape; None for any other centre."""
        return None

    def sweep(self, fit: "Fit") -> Sweep | None:
        """The kindred fits that a figure can set beside this one, if there are any."""
        return None

    def baseline(self) -> "Estimator":
        """What fits the model with no predictors, which validation compares with."""
        return self

    def fit_alone(self, dataset: Dataset, terms: Sequence[Term]) -> "Fit":
        """The fit of these terms, adjusted for no other predictor."""
        return self.fit(dataset.with_terms(terms))

    def submodel(self, dataset: Dataset, terms: Sequence[Term]) -> tuple[float, int]:
        """The log-likelihood, up to a constant, and the number of parameters of the model with only these terms."""
        smaller = self.fit(dataset.with_terms(terms))
        return math.nan if smaller.log_likelihood is None else smaller.log_likelihood, smaller.parameters

    def fitted(self, view: "FittedRows") -> Floats:
        """Each row's fitted value, on the outcome's scale."""
        return view.linear if self.family.link is IDENTITY else view.moments.mean

    def residuals(self, view: "FittedRows") -> Floats:
        """Each row's outcome less its fitted value."""
        if self.family.link is not IDENTITY:
            return view.rows.block.y - view.moments.mean
        # Taken about the shifts, where a large mean costs no digits.
        return view.predictor.solution.residuals(view.rows.block, view.shifted)

    def weights(self, view: "FittedRows") -> Floats | None:
        """The weights of the least-squares problem that the solution belongs to; None where all are one."""
        return view.rows.block.weights

    def scaled(self, view: "FittedRows") -> Floats:
        """That problem's residuals, times the roots of its weights."""
        return view.weighted_residuals

    def influence(self, view: "FittedRows", remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        """The rows' influence, given one less their leverage. Without scores there is only a scaled residual."""
        undefined = np.full(len(remainder), np.nan)
        return RowInfluence(view.per_unit(view.scaled) / math.sqrt(dispersion or math.nan), *[undefined] * 3)

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        """What the fit minimises, for each of some predicted rows."""
        return np.square(y - fitted)
