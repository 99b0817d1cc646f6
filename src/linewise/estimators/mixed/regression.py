"""The linear mixed model as a kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.estimators.capabilities import OwnErrors
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.mixed import saving
from linewise.estimators.mixed.conditional import effects_table
from linewise.estimators.mixed.effects import RandomEffects
from linewise.estimators.mixed.fitting import fit_mixed
from linewise.estimators.mixed.pooling import mean_random
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import columns_in
from linewise.formula.terms import RandomTerm, Term
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding


@dataclass(frozen=True)
class MixedModel(Estimator):
    """Normal effects for the groups and normal residuals, by restricted or plain maximum likelihood."""

    reml: bool = True
    random: RandomEffects | None = field(default=None, compare=False, repr=False)

    method = "ols"
    family_name = "gaussian"
    structure = "mixed"
    feature = "mixed"
    has_independent_rows = False
    family = GAUSSIAN
    options = ("reml",)
    errors = ()
    checks = (*LeastSquares.checks, "random_slopes", "group_effects")
    has_scores = False
    measures = LeastSquares.measures

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        if spec.cluster is not None:
            raise OptionError(
                "A mixed model allows for groups through its random terms, and takes no cluster. For other groups, "
                "add a term such as (1 | group).",
                [Change("go on without it", {"cluster": None, "se": None})],
            )
        return cls(spec.reml)

    def fit(self, dataset: Dataset) -> Fit:
        fit, random = fit_mixed(dataset, self.reml)
        return replace(fit, estimator=replace(self, random=random))

    @property
    def variance_parameters(self) -> int:
        return 1 + self.random_effects().parameters

    def random_effects(self) -> RandomEffects:
        """The variances and effects that it has learnt."""
        assert self.random is not None
        return self.random

    def vocabulary(self, weighted: bool) -> Vocabulary:
        likelihood = "restricted maximum likelihood (REML)" if self.reml else "maximum likelihood"
        return Vocabulary(
            title="Weighted linear mixed model" if weighted else "Linear mixed model",
            model="a linear mixed model",
            fitted_by=likelihood,
            criterion="Each group's effects are taken as drawn from a normal distribution. Their variances and that of "
            f"the residuals are those that make the data most likely, by {likelihood}. No formula gives them; they "
            "come from Newton's method. The coefficients then follow by generalised least squares, in which rows of "
            "one group count for less than rows of different groups.",
            centre="mean",
            subject="{}",
            adverb="on average",
            caveat="",
            scale="Residual standard deviation",
            spread="standard deviation",
        )

    def own_errors(self, fit: Fit) -> OwnErrors:
        random = self.random_effects()
        phrase = "model-based, with Satterthwaite's degrees of freedom"
        return OwnErrors("satterthwaite", phrase, random.scatter * random.covariance, fit.df_residual)

    def statistics(self, fit: Fit) -> dict[str, float]:
        """Shares of variance by Nakagawa and Schielzeth (2013), averaged over random slopes (Johnson 2014)."""
        random = self.random_effects()
        groups = sum(random.group_variances)
        total = random.fixed_variance + groups + random.row_variance
        return {
            "icc": groups / (groups + random.row_variance),
            "marginal_r_squared": random.fixed_variance / total,
            "conditional_r_squared": (random.fixed_variance + groups) / total,
        }

    def scatter(self, fit: Fit) -> float:
        return fit.dispersion

    def require_resampling(self, fit: Fit) -> None:
        raise OptionError(
            "The bootstrap would break up this model's groups, and give intervals that are too narrow. Use the "
            "model's own intervals, or resample whole groups in a fit with cluster and no random terms."
        )

    def baseline(self) -> Estimator:
        return LeastSquares()

    def fit_alone(self, dataset: Dataset, terms: Sequence[Term]) -> Fit:
        """Another predictor's random slope would adjust for it, so in its place the groups keep only a level."""
        design, own = dataset.reader.design, {name for term in terms for name in columns_in(*term)}
        written = design.formula.random
        random: list[RandomTerm] = []
        for term in written:
            slopes = tuple(slope for slope in term.terms if own.issuperset(columns_in(*slope)))
            has_level = any(other.intercept and {*other.groups} == {*term.groups} for other in (*written, *random))
            intercept = term.intercept or (slopes != term.terms and not has_level)
            if slopes or intercept:
                random.append(replace(term, terms=slopes, intercept=intercept))
        design = replace(design, formula=replace(design.formula, random=tuple(random)))
        return self.fit(dataset.with_design(design.with_terms(terms)))

    def fitted(self, view: FittedRows) -> Floats:
        return view.linear + self.added_effects(view.rows.chunk)

    def residuals(self, view: FittedRows) -> Floats:
        return super().residuals(view) - self.added_effects(view.rows.chunk)

    def added_effects(self, chunk: Chunk) -> Floats:
        return self.random_effects().added(chunk)

    def independent_units(self) -> str:
        random = self.random_effects()
        return random.factors[random.outermost(2)].factor.name

    def group_effects(self, fit: Fit) -> Table:
        return effects_table(self.random_effects())

    def pooled(self, fit: Fit, fits: Sequence[Fit]) -> Fit:
        tables = [own.estimator.random_effects() for own in fits if isinstance(own.estimator, MixedModel)]
        return replace(fit, estimator=replace(self, random=mean_random(tables, fit.dispersion)))

    def saved(self, fit: Fit) -> dict[str, Any]:
        return saving.saved_variances(self.random_effects())

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        return replace(fit, estimator=replace(self, random=saving.restored_variances(fit, saved)))

    def codings(self, fit: Fit) -> Sequence[GroupCoding]:
        return () if (known := self.random_effects().known) is None else known.codings

    def saved_effects(self, fit: Fit) -> Any:
        if self.random_effects().table_effects:
            raise OptionError("The groups' effects cannot be saved where values were imputed. Leave out group_effects.")
        return saving.saved_groups(self.random_effects())

    def with_saved_effects(self, fit: Fit, saved: Any) -> Fit:
        return replace(fit, estimator=replace(self, random=saving.with_groups(fit, self.random_effects(), saved)))
