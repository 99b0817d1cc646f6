"""A finished fit."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Mask
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.data.completed import COMPLETE_ROWS, CompletedSource, Completions
from linewise.design.design import Design
from linewise.design.screen import Tally
from linewise.estimators.clustered_effects import ClusteredEffects
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import OutcomeKind
from linewise.estimators.fitted_rows import FittedRows, Predictor
from linewise.estimators.links import Link
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.terms import Term
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding
from linewise.solver.solution import Solution

if TYPE_CHECKING:
    from linewise.estimators.absorbed.effects import Absorbed
    from linewise.estimators.term_search.record import TermSearch

T = TypeVar("T")

Capability = Literal["errors", "scores", "sums_of_squares", "scatter", "ratios"]
_LACKING: dict[Capability, str] = {
    "errors": "coefficients with standard errors",
    "scores": "a smooth measure of each row's influence",
    "sums_of_squares": "sums of squares",
    "scatter": "a scatter of single rows about the fit",
    "ratios": "coefficients on a log scale",
}


class SumsOfSquares(NamedTuple):
    """Weighted, and about the outcome's mean; without an intercept, about zero."""

    model: float
    residual: float

    @property
    def total(self) -> float:
        """SSTO."""
        return self.model + self.residual


class Deviance(NamedTuple):
    """A fit's deviance, and that of the model with no predictors."""

    residual: float
    null: float


@dataclass(frozen=True)
class Fit:
    """A fitted model. What a kind of model lacks is None, and what needs it calls :meth:`require`.

    Attributes
    ----------
    dataset : None for a model that was loaded from a file
    infinite : how many coefficients are infinite, as those of a level with no events
    idle_df : the degrees of freedom within such levels, which say nothing of the dispersion
    weight_sum : of the user's weights
    settled : how the data's cells wrote decimals, dates and times, which settles any doubt in new rows
    search : how the terms were chosen, if not by the user
    absorbed : the factors whose effects the rows are free of. The intercept is then their mean, and is not shown
    """

    estimator: Estimator
    spec: FitSpec
    design: Design
    solution: Solution
    tally: Tally
    dataset: Dataset | None
    notices: tuple[Notice, ...] = ()
    log_likelihood: float | None = None
    sums_of_squares: SumsOfSquares | None = None
    deviance: Deviance | None = None
    infinite: int = 0
    weight_sum: float | None = None
    settled: Mapping[str, str] = field(default_factory=dict)
    search: "TermSearch | None" = None
    absorbed: "Absorbed | None" = None
    idle_df: int = 0

    @property
    def asked(self) -> FitSpec:
        """The specification that gives this fit again. After a search, ``spec`` has only the chosen terms."""
        return self.spec if self.search is None else self.search.spec

    @property
    def has_errors(self) -> bool:
        """Whether the coefficients have standard errors, intervals and tests."""
        return self.estimator.has_errors

    @property
    def has_independent_rows(self) -> bool:
        """Whether the fit takes its rows as independent, so that a residual is a row's whole error."""
        return self.estimator.has_independent_rows

    @property
    def has_exogenous_predictors(self) -> bool:
        """Whether the predictors are taken as unrelated to the errors, so that the fit follows the outcome's mean."""
        return self.estimator.has_exogenous_predictors

    @property
    def has_one_level(self) -> bool:
        """Whether the coefficients alone give the outcome's level. Otherwise they only compare rows within groups."""
        return self.absorbed is None

    @property
    def has_exact_leverage(self) -> bool:
        """Whether each row's leverage is known, and not only approximated."""
        return self.absorbed is None or self.absorbed.exact_leverage

    @property
    def has_given_terms(self) -> bool:
        """Whether the terms were fixed before the rows were seen, as tests and intervals assume."""
        return self.search is None

    @property
    def caveat(self) -> str | None:
        """A clause for wherever an interval or a test is shown, where they are not to be taken at their word."""
        return self.search.caveat if self.search else None

    @property
    def groupings(self) -> tuple[tuple[str, ...], ...]:
        """The columns of each grouping whose groups have effects of their own, apart from the coefficients."""
        formula = self.design.formula
        return tuple(dict.fromkeys([*formula.absorbed, *(term.groups for term in formula.random)]))

    @property
    def features(self) -> tuple[str, ...]:
        """The names under which the layers above keep what this fit adds to a plain one."""
        present = {
            self.estimator.feature: True,
            "absorbed": self.absorbed,
            "term_search": self.search,
            "imputation": self.completions,
        }
        return tuple(name for name, part in present.items() if name and part)

    @property
    def outcome(self) -> OutcomeKind:
        """What values the outcome takes."""
        return self.estimator.family.outcome

    @property
    def link(self) -> Link:
        """How the linear predictor gives a fitted value."""
        return self.estimator.family.link

    @lazy
    def vocabulary(self) -> Vocabulary:
        """What this kind of model is called."""
        return self.estimator.vocabulary(self.spec.weights is not None)

    @property
    def variance_parameters(self) -> int:
        """How many parameters the likelihood has besides the coefficients."""
        return self.estimator.variance_parameters

    @property
    def predictor(self) -> Predictor:
        """The part of the fit that travels with a pass."""
        kind = self.design.weight_kind
        return Predictor(
            self.solution, self.estimator, kind == "frequency", self.absorbed_parameters, kind == "sampling"
        )

    @property
    def has_intercept(self) -> bool:
        """Whether the first model column is the constant."""
        return self.design.formula.intercept

    @property
    def first_slope(self) -> int:
        """The index of the first model column, and of the first effect, that is not the intercept."""
        return int(self.has_intercept)

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        """The name of each model column."""
        return self.design.plan.names

    @property
    def row_count(self) -> int:
        """How many rows were fitted."""
        return self.solution.count

    @property
    def n(self) -> int:
        """What degrees of freedom are counted from: the rows, as in R, unless frequency weights were asked for."""
        return self.observations if self.spec.weight_kind == "frequency" else self.row_count

    @property
    def observations(self) -> int:
        """How many people or trials the rows stand for: what a paper reports as n."""
        counted = self.design.weight_kind in ("frequency", "trials")
        return round(self.weight_sum) if counted and self.weight_sum is not None else self.row_count

    @property
    def kept(self) -> Mask:
        """For each model column, whether it has a finite coefficient."""
        return self.solution.kept

    @property
    def rank(self) -> int:
        """How many coefficients are finite."""
        return self.solution.rank

    @property
    def parameters(self) -> int:
        """How many coefficients were estimated, counting those that are infinite, and absorbed effects."""
        return self.estimator.parameters(self)

    @property
    def absorbed_parameters(self) -> int:
        """How many absorbed effects are free, beside the intercept."""
        return 0 if self.absorbed is None else self.absorbed.parameters

    @property
    def first_shown(self) -> int:
        """The first model column whose coefficient is shown. Under absorbed effects the intercept means nothing."""
        return int(self.absorbed is not None)

    def shown(self, table: Table) -> Table:
        """The rows that a reader gets, of a table with one for each model column."""
        return table if self.has_one_level else {name: values[self.first_shown :] for name, values in table.items()}

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.df_scatter if self.has_dispersion else self.n - self.parameters

    @property
    def df_scatter(self) -> int:
        """The degrees of freedom from which a dispersion can be estimated."""
        return self.n - self.parameters - self.idle_df

    @property
    def df_tests(self) -> float:
        """The degrees of freedom of t, and of F's denominator; infinite where the dispersion is known."""
        return self.df_residual if self.has_dispersion else math.inf

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated, which makes tests t and F rather than z and chi-square."""
        return self.estimator.family.has_dispersion

    @property
    def dispersion(self) -> float:
        """The variance of the scaled residuals under the model."""
        return self.solution.ss_residual / self.df_residual if self.has_dispersion else 1.0

    @property
    def scatter(self) -> float | None:
        """The variance of one row of weight 1 about the fit."""
        return self.estimator.scatter(self)

    @property
    def exact(self) -> bool:
        """Whether the outcome is a function of the predictors, to within rounding."""
        return self.dispersion == 0

    def require(self, capability: Capability, purpose: str, instead: str = "Look at the coefficients instead.") -> None:
        """Refuse ``purpose`` where this kind of model lacks what it needs."""
        present = {
            "errors": self.has_errors,
            "scores": self.estimator.has_scores,
            "sums_of_squares": self.sums_of_squares is not None,
            "scatter": self.scatter is not None,
            "ratios": self.link.ratio is not None,
        }
        if not present[capability]:
            is_pooled = capability == "sums_of_squares" and self.spec.impute
            subject = "A fit that is pooled over imputations" if is_pooled else self.vocabulary.opening
            raise LinewiseError(f"{purpose} needs {_LACKING[capability]}. {subject} has none. {instead}")

    @property
    def completions(self) -> Completions | None:
        """The imputed values, where this fit stands for several completed tables. Its rows are those of the first."""
        source = self.dataset.source if self.dataset and self.spec.impute else None
        return source.completions if isinstance(source, CompletedSource) else None

    def require_observed(self, purpose: str) -> None:
        """Refuse ``purpose`` where it would take imputed values for data."""
        if self.completions:
            raise LinewiseError(f"{purpose} would take imputed values for real ones.", [COMPLETE_ROWS])

    def where_observed(self) -> "Fit":
        """The same fit, for a pass over only those of its rows that have no imputed value."""
        completions = self.completions
        return replace(self, dataset=self.data().narrowed(completions.is_observed)) if completions else self

    def require_one_level(self, purpose: str, instead: str) -> None:
        """Refuse ``purpose`` where the outcome has no level apart from that of each group."""
        if self.absorbed is not None:
            raise LinewiseError(f"{purpose} needs one intercept, and here each group has its own. {instead}")

    def effects_among(self, clusters: GroupCoding) -> ClusteredEffects:
        """How the effects of its groups lie among some clusters."""
        return self.absorbed.among(self, clusters) if self.absorbed else ClusteredEffects(self, clusters)

    def with_notices(self, *notices: Notice) -> "Fit":
        """The fit with more to tell."""
        return replace(self, notices=(*self.notices, *notices))

    def with_terms(self, terms: Sequence[Term], purpose: str) -> "Fit":
        """The same kind of model with only these terms, fitted to the same rows."""
        estimator = self.estimator if terms else self.estimator.baseline()
        return estimator.fit(self.data(purpose).with_terms(terms))

    def data(self, purpose: str = "This") -> Dataset:
        """The fitted rows, or the error that says why a loaded model cannot serve ``purpose``."""
        if self.dataset is None:
            raise LinewiseError(
                f"{purpose} needs the data rows, which a saved model does not hold. Fit the model again from its data."
            )
        return self.dataset

    def tables(self, purpose: str) -> Iterator[Dataset]:
        """The fitted rows of each completed table, or where nothing was imputed, of the only one.

        All have one design, so that a coefficient means the same in each.
        """
        dataset, completions = self.data(purpose), self.completions
        if completions is None:
            yield dataset
            return
        rows, every = dataset.sample(), np.arange(self.row_count)
        dataset = replace(dataset, spec=replace(self.spec, impute=None)).with_design(replace(self.design, certain={}))
        for table in range(self.spec.impute or 0):
            yield dataset.of_rows(replace(rows, chunk=completions.filled(rows.chunk, table)), every)

    def reduce(self, function: Callable[[FittedRows], T], merge: Callable[[T, T], T], step: int | None = None) -> T:
        """Map a pure function over the fitted rows, in pieces, and merge the results in order."""
        predictor = self.predictor
        return self.data().reduce(lambda rows: function(FittedRows(predictor, rows)), merge, step)

    def map(self, function: Callable[[FittedRows], T]) -> Iterator[T]:
        """The function's result for each piece of fitted rows, in order."""
        predictor = self.predictor
        return self.data().map(lambda rows: function(FittedRows(predictor, rows)))

    def sample(self, size: int) -> FittedRows:
        """All fitted rows if there are at most ``size``, and otherwise about that many; in order."""
        return FittedRows(self.predictor, self.data().sample(size / self.solution.count))
