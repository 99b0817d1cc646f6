"""A fit with its standard errors: what every table, sentence and figure is made from."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, OptionError
from linewise.core.lazy import lazy
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.data.inputs import pinned
from linewise.estimators.estimator import OwnErrors
from linewise.estimators.fit import Fit
from linewise.estimators.pipeline import fit_model
from linewise.estimators.weighting import as_weight_kind
from linewise.inference.covariance.clustered import clustered_covariance
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.newey_west import newey_west
from linewise.inference.covariance.sandwich import robust_covariance
from linewise.inference.estimates import Estimates
from linewise.inference.orthonormal import OrthonormalEstimates
from linewise.inference.prediction.domain import Domain, measure_domain
from linewise.inference.prediction.scatter import Scatter, measure_scatter
from linewise.inference.profiled import ProfiledEstimates, ProfilePoint


@dataclass(frozen=True)
class Result:
    """A fit and its covariance. The ``known_`` fields are a loaded model's, which has no rows.

    ``given`` is the data as it was passed, unopened, so that it can be read again under other options.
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
            return measure_scatter(self.fit) if self.fit.dataset else self.known_scatter
        return None

    @property
    def estimates(self) -> Estimates:
        """The coefficients, behind their combinations and tests."""
        return self.orthonormal

    @lazy
    def orthonormal(self) -> OrthonormalEstimates:
        """The estimates, for those in this package that work with sums of squares."""
        parts = self.fit.solution, self.covariance, self.fit.design.formula.intercept
        profile = self.fit.estimator.profile(self.fit) if self.model_based else None
        if profile is None and not (self.known_profile and self.model_based):
            return OrthonormalEstimates(*parts)
        return ProfiledEstimates(*parts, profile, list(self.known_profile))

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
        return {"term": list(self.fit.design.plan.names), **self.estimates.coefficients.table(self.fit.spec.level)}

    def with_errors(self, **options: Any) -> "Result":
        """The same fit under another ``se`` or ``lag``, unclustered unless ``se`` is cr1 or cr2."""
        cluster = self.fit.spec.cluster if options.get("se") in ("cr1", "cr2") else None
        spec = self.fit.spec.changed(Change("", {"cluster": cluster, "lag": None, **options}))
        return replace(infer(replace(self.fit, spec=spec)), given=self.given)

    def without_rows(self) -> "Result":
        """The result with no hold on the data, like one that was saved and loaded."""
        return Result(replace(self.fit, dataset=None), self.covariance, self.domain_if_known)

    def refit(self, change: Change) -> "Result":
        """A fresh fit with a change applied. The data is opened again only if the change is in how it is read."""
        spec, source = self.fit.spec.changed(change), self.fit.data("Refitting").source
        if spec.read.keywords() == self.fit.spec.read.keywords():
            return replace(infer(fit_model(spec, source)), given=self.given)
        return estimate(spec, self.given)


def estimate(spec: FitSpec, data: Any) -> Result:
    """Fit, and compute the errors that the specification asks for."""
    given = pinned(data)
    result = infer(fit_model(spec, given))
    result.fit.data().source.seal()
    return replace(result, given=given)


def infer(fit: Fit) -> Result:
    """A fit with the errors that its specification asks for."""
    spec = fit.spec
    df = fit.df_residual if fit.has_dispersion else math.inf
    if own := fit.estimator.own_errors(fit):
        covariance = _own_covariance(fit, own)
    elif spec.cluster is not None:
        covariance = clustered_covariance(fit, spec.cluster, spec.se)
    elif spec.se == "hac":
        covariance = newey_west(fit, spec.lag, df)
    elif fit.design.weight_kind == "sampling" and spec.se == "classical":
        raise OptionError(
            "Classical errors are wrong under a survey's weights.",
            [Change("get robust ones", {"se": None}), as_weight_kind("precision")],
        )
    elif fit.design.weight_kind == "sampling" and spec.se is None:
        covariance = robust_covariance(fit, "hc1", df)
    elif spec.se not in (None, "classical"):
        covariance = robust_covariance(fit, spec.se, df)
    else:
        covariance = Covariance("classical", fit.dispersion, df)
    if covariance.matrix is not None:
        fit.estimator.require_residual_errors("Intervals from robust or clustered errors")
    if fit.exact and covariance.matrix is not None:
        covariance = replace(covariance, matrix=0 * covariance.matrix)
    return Result(fit, covariance)


def _own_covariance(fit: Fit, own: OwnErrors) -> Covariance:
    """How many clusters carry a coefficient depends on the design alone, so CR2's degrees of freedom serve any fit."""
    covariance = Covariance(own.kind, fit.dispersion, own.df, own.matrix, own.blind, phrase=own.phrase)
    if fit.spec.cluster is not None:
        clustered = clustered_covariance(fit, fit.spec.cluster, None)
        assert clustered.matrix is not None
        matrix = own.matrix if own.bread is None else own.matrix + own.bread @ clustered.matrix @ own.bread
        covariance = replace(clustered, kind=own.kind, matrix=matrix, phrase=own.phrase)
    return replace(covariance, notices=(*own.notices, *covariance.notices))
