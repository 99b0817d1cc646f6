"""The covariance that a fit's options ask for, where that is not the classical one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.estimators.capabilities import OwnErrors
from linewise.estimators.fit import Fit
from linewise.estimators.weighting import as_weight_kind
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import robust_covariance


def sandwich_or_own(fit: Fit, own: OwnErrors | None) -> Covariance:
    """The estimator's ``own`` errors if it has any, and otherwise the sandwich that was asked for."""
    if fit.spec.se == "hac" and fit.spec.order is None and fit.spec.cluster is None:
        from linewise.inference.covariance.panel_detection import require_one_series  # Late, as few fits need it.

        require_one_series(fit)
    covariance = sandwich(fit) if own is None else _own_covariance(fit, own)
    fit.estimator.require_residual_errors("Intervals from robust or clustered errors")
    return replace(covariance, matrix=np.zeros((fit.rank, fit.rank)), floors=()) if fit.exact else covariance


def sandwich(fit: Fit) -> Covariance:
    """The covariance of the fit's scores that ``se`` and ``cluster`` ask for."""
    return repeatable_sandwich(fit)[0]


def repeatable_sandwich(fit: Fit) -> tuple[Covariance, Callable[[Fit], Covariance]]:
    """:func:`sandwich`, and the quickest function that gives it for fits which differ only in their residuals."""
    spec = fit.spec
    # Only sampling weights lead here without a request for a sandwich.
    if spec.se == "classical":
        raise OptionError(
            "Classical errors are wrong under a survey's weights.",
            [Change("get robust ones", {"se": None}), as_weight_kind("precision")],
        )
    if spec.cluster is None and spec.se != "hac":
        return robust_covariance(fit, spec.se or "hc1"), sandwich
    from linewise.inference.covariance import clustered, newey_west, two_way  # Late, as the checks need only HC3.

    if spec.se == "hac":
        return newey_west.newey_west(fit, spec.lag), sandwich
    if spec.second_cluster is not None:
        return two_way.two_way_covariance(fit, spec.se), sandwich
    errors = clustered.clustered_errors(fit, clustered.clusters_of(fit, spec.clusters[0]), spec.se)
    return errors.covariance, errors.of_residuals


def _own_covariance(fit: Fit, own: OwnErrors) -> Covariance:
    """An estimator's errors. With clusters they take CR2's degrees of freedom, which depend on the design alone."""
    covariance = Covariance(own.kind, fit.dispersion, own.df, own.matrix, own.blind, phrase=own.phrase)
    if fit.spec.cluster is not None:
        clustered = sandwich(replace(fit, spec=replace(fit.spec, se=None)))
        assert clustered.matrix is not None
        matrix = own.matrix if own.bread is None else own.matrix + own.bread @ clustered.matrix @ own.bread
        covariance = replace(clustered, kind=own.kind, matrix=matrix, phrase=own.phrase)
    return replace(covariance, notices=(*own.notices, *covariance.notices))
