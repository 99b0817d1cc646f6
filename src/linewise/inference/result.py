"""A fit with its standard errors: what every table, sentence and figure is made from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.data.inputs import pinned
from linewise.estimators.fit import Fit
from linewise.estimators.pipeline import fit_model
from linewise.formula.syntax import Node
from linewise.inference.covariance.covariance import NO_ERRORS, Covariance
from linewise.inference.estimates import Estimates
from linewise.inference.orthonormal import OrthonormalEstimates
from linewise.inference.prediction.domain import Domain, measure_domain
from linewise.inference.prediction.scatter import Scatter, measure_scatter
from linewise.inference.profiled import ProfiledEstimates, ProfilePoint
from linewise.inference.rank_based import RankEstimates
from linewise.passes.rows import Rows

if TYPE_CHECKING:
    from linewise.passes.folds import Folds

# The subclass of Inference for each feature that has one. Each is loaded on first use.
_OWN = {
    "bend": "bends.kind:BendInference",
    "imputation": "imputation.kind:PooledInference",
    "instruments": "instruments.kind:InstrumentsInference",
    "mixed": "mixed.kind:MixedInference",
}


@dataclass(frozen=True)
class Result:
    """A fit and its covariance. The ``known_`` fields are a loaded model's, which has no rows.

    ``given`` is the data as it was passed, unopened, so that it can be read again under other options.
    An ``Inference`` that finds more than a covariance gives a subclass.
    """

    fit: Fit
    covariance: Covariance
    known_domain: Domain | None = field(default=None, repr=False)
    known_scatter: Scatter | None = field(default=None, repr=False)
    given: Any = field(default=None, repr=False)
    known_profile: tuple[ProfilePoint, ...] = field(default=(), repr=False)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was dropped, aliased or assumed."""
        return (*self.fit.notices, *self.covariance.notices)

    @property
    def features(self) -> tuple[str, ...]:
        """The names under which the layers above keep what this result adds to a plain one."""
        return self.fit.features

    @property
    def inference(self) -> "Inference":
        """How its errors and estimates are worked out."""
        return inference_of(self.fit)

    @property
    def is_observed(self) -> bool:
        """Whether every fitted value is data. Otherwise :attr:`observed` is the fit to the rows where that is so."""
        return True

    @lazy
    def domain(self) -> Domain:
        """Where the fitted rows lie. It takes a pass, made on first use."""
        return self.known_domain or measure_domain(self.fit)

    @lazy
    def domain_if_known(self) -> Domain | None:
        """None where the rows have changed before it was measured. Predictions and saving go on without it."""
        with suppress(DataError):
            return self.domain if self.fit.dataset else self.known_domain
        return None

    @lazy
    def scatter(self) -> Scatter | None:
        """How the rows scatter about the fit, where that can be told. It takes a pass, made on first use."""
        with suppress(DataError):
            if not self.fit.has_independent_rows:
                return None
            return measure_scatter(self.fit.where_observed()) if self.fit.dataset else self.known_scatter
        return None

    @property
    def estimates(self) -> Estimates:
        """The coefficients, behind their combinations and tests."""
        return self.orthonormal

    @lazy
    def orthonormal(self) -> OrthonormalEstimates:
        """The estimates, for those in this package that work with sums of squares."""
        return self.inference.estimates(self)

    @property
    def is_profiled(self) -> bool:
        """Whether the coefficients' intervals and tests come from a profile likelihood, and not from their errors."""
        return isinstance(self.orthonormal, ProfiledEstimates)

    def coefficient_profile(self) -> list[ProfilePoint]:
        """The points of the profiles that the coefficient table rests on; none where it rests on the errors."""
        estimates = self.orthonormal
        if not isinstance(estimates, ProfiledEstimates):
            return []
        estimates.coefficients.table(self.fit.spec.level)
        return estimates.of_coefficients()

    @property
    def model_based(self) -> bool:
        """Whether the errors take the model's own variance for granted, as likelihood ratios and sums of squares do."""
        return self.covariance.matrix is None

    @lazy
    def coefficients(self) -> Table:
        """A row per model column; nulls where it is aliased."""
        return {"term": list(self.fit.coefficient_names), **self.estimates.coefficients.table(self.fit.spec.level)}

    @property
    def shown_coefficients(self) -> Table:
        """The rows of that table that a reader gets."""
        return self.fit.shown(self.coefficients)

    @property
    def observed(self) -> "Result":
        """What checks look at: the fit to the rows that are wholly data."""
        return self

    def with_errors(self, **options: Any) -> "Result":
        """The same fit under another ``se`` or ``lag``, unclustered unless ``se`` is cr1 or cr2."""
        cluster = self.fit.spec.clusters if options.get("se") in ("cr1", "cr2") else None
        spec = self.fit.spec.changed(Change("", {"cluster": cluster, "lag": None, **options}))
        return replace(infer(replace(self.fit, spec=spec)), given=self.given)

    def without_rows(self) -> "Result":
        """The result with no hold on the data, like one that was saved and loaded."""
        fit, domain = replace(self.fit, dataset=None), self.domain_if_known
        return replace(self, fit=fit, known_domain=domain, known_scatter=None, known_profile=(), given=None)

    def refit(self, change: Change, spec: FitSpec | None = None) -> "Result":
        """A fresh fit with a change to its own or another ``spec``. Only new reading options open the data again."""
        spec, source = (spec or self.fit.spec).changed(change), self.fit.data("Refitting").source
        if spec.read.keywords() == self.fit.spec.read.keywords():
            return replace(infer(fit_model(spec, source)), given=self.given)
        return estimate(spec, self.given)


class OneLikelihood(NamedTuple):
    """Models under one kind of likelihood, what to add to each one's log-likelihood, and what was done for that."""

    results: list[Result]
    corrections: list[float]
    notices: list[Notice]


class Inference:
    """How a fit's errors and estimates are worked out. A kind of model that departs from this has a subclass."""

    def result(self, fit: Fit) -> Result:
        """The fit with the errors that its specification asks for."""
        return Result(fit, _covariance(fit) if fit.has_errors else NO_ERRORS)

    def estimates(self, result: Result) -> OrthonormalEstimates:
        """The coefficients with their intervals and tests: Wald's, unless the estimator has a profile or ranks."""
        fit = result.fit
        parts = fit.solution, result.covariance, fit.has_intercept
        if ranks := fit.estimator.rank_statistics(fit):
            return RankEstimates(*parts, ranks)
        profile = fit.estimator.profile(fit) if result.model_based else None
        if profile is None and not (result.known_profile and result.model_based):
            return OrthonormalEstimates(*parts)
        return ProfiledEstimates(*parts, profile, list(result.known_profile))

    def saved(self, result: Result) -> tuple[Covariance, dict[str, Any]]:
        """The covariance to save, and by its key in the file whatever else could not be worked out without the rows."""
        return result.covariance, {}

    def restored(self, result: Result, model: Mapping[str, Any]) -> Result:
        """A loaded result with what :meth:`saved` added to the ``model``, each value checked."""
        return result

    def statistics(self, result: Result) -> Mapping[str, float]:
        """The fields of ``Stats`` that it gives in place of the fit's own."""
        return {}

    def notes(self, result: Result) -> list[str]:
        """What a reader must know who sees only the coefficients, as in a table with a model for each group."""
        return []

    def band(self, result: Result, rows: Rows, fixed: Floats, level: float, growth: float) -> dict[str, Floats]:
        """Predictions and intervals from the rows' ``fixed`` part. Only a kind without independent rows gives its own.

        With ``growth``, the prediction is for the mean of exp(growth × the outcome).
        """
        raise NotImplementedError

    def effects_variance(self, fit: Fit, chunk: Chunk) -> Floats | float:
        """The variance that the unknown effects of these rows' groups add to their outcomes."""
        return 0.0

    def new_group_variance(self, fit: Fit, settings: Mapping[Node, Floats], count: int) -> Floats | float:
        """The variance that a new group's effects add, in rows whose variables have these settings."""
        return 0.0

    def effects_root(self, fit: Fit) -> Floats | None:
        """A root (r, r) of the effects' covariance under the model, where that is no multiple of the identity."""
        return None

    def leverage(self, fit: Fit, rows: Rows) -> Floats | None:
        """The diagonal of the hat matrix, where the fitted values are no projection on the columns."""
        return None

    def on_one_likelihood(self, results: Sequence[Result]) -> OneLikelihood:
        """Models among which is one of this kind, ready for their likelihoods to be compared."""
        return OneLikelihood(list(results), [0.0] * len(results), [])

    def own_tests(self, small: Result, large: Result, ratio: float) -> tuple[dict[str, float], Notice | None] | None:
        """The tests of two models with this likelihood ratio, by column, and any caution; None for the usual ones."""
        return None

    def folds(self, fit: Fit, count: int | None, holdout: float | None, seed: int) -> "Folds | None":
        """The parts to validate on, where the model itself says which rows belong together."""
        return None


def estimate(spec: FitSpec, data: Any) -> Result:
    """Fit, and compute the errors that the specification asks for."""
    given = pinned(data)
    result = infer(fit_model(spec, given))
    result.fit.data().source.seal()
    return replace(result, given=given)


def infer(fit: Fit) -> Result:
    """A fit with the errors that its specification asks for."""
    # A later feature, such as imputation, wraps the inference of an earlier one.
    outermost = next((feature for feature in reversed(fit.features) if feature in _OWN), "")
    return inference_for(outermost).result(fit)


def inference_of(fit: Fit) -> Inference:
    """That of its kind of model."""
    return inference_for(fit.estimator.feature)


def restored_inference(result: Result, model: Mapping[str, Any]) -> Result:
    """See :meth:`Inference.restored`."""
    return (inference_for("imputation") if model.get("imputed") else inference_of(result.fit)).restored(result, model)


@cache
def inference_for(feature: str) -> Inference:
    """That of a feature; the usual one for a feature that has none of its own."""
    kind: type[Inference] = resolve_name(f"linewise.inference.{_OWN[feature]}") if feature in _OWN else Inference
    return kind()


def _covariance(fit: Fit) -> Covariance:
    own = fit.estimator.own_errors(fit)
    asks_classical = fit.spec.se in (None, "classical") and fit.spec.cluster is None
    if own is None and asks_classical and fit.design.weight_kind != "sampling":
        return Covariance("classical", fit.dispersion, fit.df_tests)
    from linewise.inference.covariance.dispatch import sandwich_or_own  # Late, because a plain fit needs none of it.

    return sandwich_or_own(fit, own)
