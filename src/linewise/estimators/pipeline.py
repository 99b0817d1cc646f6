"""From a specification and data to a fit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from linewise.core.advice import Change, Notice
from linewise.core.errors import LinewiseError, ManyLevelsError, MixedColumnError
from linewise.core.spec import FitSpec
from linewise.data.completed import as_observed
from linewise.design.binding import bind
from linewise.estimators.absorbed.offer import absorbing_notices, absorbing_ways
from linewise.estimators.column_notices import aliased_notices, with_conversion_digits
from linewise.estimators.combinations import imputation_obstacle, selection_obstacle
from linewise.estimators.fit import Fit
from linewise.estimators.selection import estimator_for
from linewise.estimators.weighting import with_weight_kind
from linewise.formula.hints import with_factor
from linewise.passes.accounting import exclusion_notice, row_notices
from linewise.passes.dataset import Dataset
from linewise.passes.preparing import prepare


def fit_model(spec: FitSpec, data: Any) -> Fit:
    """Read, learn and solve. ``data`` may be the source of an earlier fit."""
    estimator = estimator_for(spec)
    with factor_offered(spec):
        binding = bind(spec, as_observed(data))
        if spec.impute:
            from linewise.estimators.imputation.completing import completed  # Late, because few fits impute.

            binding = completed(binding, estimator)
        try:
            dataset, notices = prepare(binding)
        except ManyLevelsError as error:
            error.ways += absorbing_ways(spec, binding.formula, error.factor)
            raise
        return fit_prepared(dataset, [*notices, *absorbing_notices(spec, dataset.reader.design)])


@contextmanager
def factor_offered(spec: FitSpec) -> Iterator[None]:
    """Where a predictor mixes numbers and words, add the formula that says that they are categories."""
    try:
        yield
    except MixedColumnError as error:
        if formula := with_factor(spec.formula, error.column):
            error.message = error.finding
            error.ways += (Change(f"read {error.column} as categories", {"formula": formula}),)
        raise


def fit_prepared(dataset: Dataset, notices: list[Notice]) -> Fit:
    """Solve, and gather what the user must be told."""
    estimator = estimator_for(dataset.spec)
    dataset, assumed = with_weight_kind(dataset, estimator)
    fit = estimator.fit(dataset) if dataset.spec.select is None else _searched(dataset)
    if fit.design.weight_kind == "sampling":
        # A survey's weighted sum is no likelihood, so it gives no AIC and no likelihood ratio.
        fit = replace(fit, log_likelihood=None)
    fit, rounded = with_conversion_digits(fit)
    of_rows = (*dataset.scan.notices, *row_notices(fit.tally, fit.spec), *notices, *assumed)
    told = (*of_rows, *aliased_notices(fit), *fit.notices, *rounded)
    if fit.spec.impute or fit.search:
        told = tuple(replace(n, ways=tuple(compatible_change(fit, way) for way in n.ways)) for n in told)
    return replace(fit, notices=told, settled=dataset.scan.settled) if told or dataset.scan.settled else fit


def compatible_change(fit: Fit, change: Change) -> Change:
    """The change; if it cannot go with ``impute`` or ``select``, one that also leaves that out and says so."""
    # One that is refused for another reason must not stop the fit that offers it.
    with suppress(LinewiseError):
        spec = fit.spec.changed(change)
        if spec.impute and imputation_obstacle(spec, estimator_for(replace(spec, impute=None)), fit.design.formula):
            return Change(f"{change.purpose}, in the complete rows", {**change.options, "impute": None})
        if (
            fit.search
            and "select" not in change.options
            and selection_obstacle(estimator_for(spec), fit.search.criterion)
        ):
            options = {"formula": spec.formula, **change.options, "select": None}
            return Change(f"{change.purpose}, with the chosen terms", options)
    return change


def fitted_again(fit: Fit, rows: Dataset) -> Fit:
    """The whole fit on other rows of its data: any search of the terms, or tuning of a penalty, is repeated."""
    return fit.estimator.fit(rows) if fit.search is None else _searched(fit.search.with_candidates(rows))


def fitted_without(fit: Fit, rows: Sequence[int], reason: Notice) -> Fit:
    """The same terms without some more rows. The ``reason`` is told in place of the rows' numbers."""
    spec = replace(fit.spec, exclude=tuple(sorted([*fit.spec.exclude, *rows])))
    again = fit_prepared(*prepare(bind(spec, fit.data().source)))
    others = (notice for notice in again.notices if notice != exclusion_notice(spec.exclude))
    asked = filter(None, [exclusion_notice(fit.spec.exclude)])
    return replace(again, notices=(*others, *asked, reason), search=fit.search)


def _searched(dataset: Dataset) -> Fit:
    from linewise.estimators.term_search.choosing import fit_chosen  # Late, because a plain fit needs none of it.

    return fit_chosen(estimator_for(dataset.spec), dataset)
