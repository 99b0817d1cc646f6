"""A model fitted again at the values of an option that it sweeps, such as the quantile."""

from dataclasses import replace
from typing import NamedTuple

from linewise.core.advice import Change
from linewise.core.errors import LinewiseError
from linewise.estimators.capabilities import Sweep
from linewise.estimators.selection import estimator_for
from linewise.inference.result import Result, infer


class Swept(NamedTuple):
    """A result for each traced value, in rising order."""

    sweep: Sweep
    results: dict[float, Result]


def swept(result: Result) -> Swept:
    """The kindred fits of the same rows, under the same design and errors."""
    fit = result.fit
    sweep = fit.estimator.sweep(fit)
    if sweep is None:
        raise LinewiseError(
            f"This figure sets fits at several quantiles side by side, and {fit.vocabulary.model} fits none. Fit the "
            "model with the method quantile."
        )
    dataset, results = fit.data("A figure of several fits"), {}
    for value in sorted({sweep.own, *sweep.traced}):
        spec = fit.spec.changed(Change("", {sweep.option: value}))
        results[value] = result if value == sweep.own else infer(estimator_for(spec).fit(replace(dataset, spec=spec)))
    return Swept(sweep, results)
