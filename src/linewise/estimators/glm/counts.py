"""Models of a count: Poisson, quasi-Poisson and negative binomial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import add
from types import MappingProxyType

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.estimators.capabilities import Scoring
from linewise.estimators.families import POISSON, NegativeBinomial, Poisson
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.glm.maximum_likelihood import GeneralizedLinear, deviances, first_iteration, maximum_likelihood
from linewise.estimators.glm.newton import Converged
from linewise.estimators.glm.scoring import ThetaScoring
from linewise.estimators.glm.theta import joint_maximum
from linewise.estimators.links import LOG
from linewise.formula.syntax import label
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows


@dataclass(frozen=True)
class PoissonRegression(GeneralizedLinear):
    """A count on the scale of the logarithm of its mean.

    ``has_counts`` is false for amounts, and for an outcome of 0 and 1. Neither has a count's prediction limits.
    """

    has_counts: bool = False

    family_name = "poisson"
    options = ()
    links = ("log",)
    measures = MappingProxyType({"mean_deviance": "Mean deviance", "rmse": "RMSE", "mae": "MAE"})

    @property
    def family(self) -> Poisson:
        return POISSON

    @property
    def names(self) -> tuple[str, str]:
        return "Poisson regression", "Poisson regression with a log link"

    def fit(self, dataset: Dataset) -> Fit:
        first = first_iteration(dataset, self.family)
        return maximum_likelihood(replace(self, has_counts=first.has_counts), first)

    def count_variance(self, fit: Fit, trusted: bool) -> tuple[float, float] | None:
        if not self.has_counts or fit.design.weight_kind == "precision":
            return None
        if self.family.heterogeneity or (trusted and not self.family.has_dispersion):
            return 1.0, self.family.heterogeneity
        return max(1.0, fit.solution.ss_residual / fit.df_scatter), 0.0

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return np.square(self.family.deviance_residuals(LOG.linear(np.maximum(fitted, 1e-15)), y, None))


@dataclass(frozen=True)
class QuasiPoisson(PoissonRegression):
    """Counts or amounts whose variance is any multiple of their mean (Wedderburn 1974)."""

    family_name = "quasipoisson"

    @property
    def family(self) -> Poisson:
        return replace(POISSON, has_dispersion=True)

    @property
    def names(self) -> tuple[str, str]:
        return "Quasi-Poisson regression", "quasi-Poisson regression with a log link"


@dataclass(frozen=True)
class NegativeBinomialRegression(PoissonRegression):
    """Counts with the variance μ + μ²/θ, by maximum likelihood, as in MASS's ``glm.nb``.

    Errors, deviances and the tests of terms hold θ at its estimate. A ``theta`` of 0 stands for one without bound.
    """

    theta: float = 0.0
    theta_std_error: float = 0.0

    family_name = "negative_binomial"
    variance_parameters = 1

    @property
    def family(self) -> Poisson:
        return NegativeBinomial(LOG, theta=self.theta) if self.theta > 0 else POISSON

    @property
    def names(self) -> tuple[str, str]:
        if not self.theta:
            return "Negative binomial regression", "negative binomial regression, which here reduced to Poisson's"
        return "Negative binomial regression", "negative binomial regression with a log link"

    def fit(self, dataset: Dataset) -> Fit:
        first = first_iteration(dataset, POISSON)
        # The same coefficients are infinite at any θ, so the Poisson fit settles that.
        poisson = maximum_likelihood(NegativeBinomialRegression(first.has_counts), first)
        if found := joint_maximum(poisson.data(), poisson.solution):
            estimator = NegativeBinomialRegression(first.has_counts, found.theta, found.error)
            saturated, ceiling = first.dataset.reduce(estimator._outcome_sums, add).tolist()
            top = Converged(found.solution, found.kernel)
            deviance = deviances(first._replace(saturated=saturated), estimator.family, poisson.data(), top)
            if (log_likelihood := ceiling - deviance.residual / 2) > (poisson.log_likelihood or -math.inf):
                return replace(
                    poisson,
                    estimator=estimator,
                    solution=top.solution,
                    log_likelihood=log_likelihood,
                    deviance=deviance,
                )
        notice = Notice(
            f"{label(poisson.design.formula.outcome)} shows no overdispersion: it varies no more than Poisson counts "
            "do, so θ has no bound, and this is the Poisson fit.",
            (Change("call it that", {"family": "poisson"}),),
            assumption=True,
        )
        return poisson.with_notices(notice)

    def scoring(self, view: FittedRows) -> Scoring:
        # Where the counts are Poisson's, a resample's may not be: θ starts where it would double the variance.
        return ThetaScoring(self.theta or float(view.rows.block.y.mean()), view.rows.block.y)

    def pooled(self, fit: Fit, fits: Sequence[Fit]) -> Fit:
        heterogeneity = math.fsum(1 / own.estimator.statistics(own).get("theta", math.inf) for own in fits) / len(fits)
        theta = 1 / heterogeneity if heterogeneity else 0.0
        return replace(fit, estimator=replace(self, theta=theta, theta_std_error=0.0))

    def statistics(self, fit: Fit) -> dict[str, float]:
        return {"theta": self.theta, "theta_std_error": self.theta_std_error or math.nan} if self.theta else {}

    def _outcome_sums(self, rows: Rows) -> Floats:
        y, weights = rows.block.y, rows.block.weights
        return np.array([self.family.saturated_sum(y, weights), self.family.saturated_log_likelihood(y, weights)])
