"""From a specification and data to a fit."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.errors import LinewiseError, ManyLevelsError, MixedColumnError
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.data.completed import as_observed
from linewise.design.binding import bind
from linewise.estimators.absorbed.offer import absorbing_notices, absorbing_ways
from linewise.estimators.combinations import imputation_obstacle, selection_obstacle
from linewise.estimators.fit import Fit
from linewise.estimators.selection import estimator_for
from linewise.estimators.weighting import with_weight_kind
from linewise.formula.hints import with_factor
from linewise.formula.syntax import label
from linewise.passes.accounting import exclusion_notice, row_notices
from linewise.passes.dataset import Dataset
from linewise.passes.preparing import prepare

# Past this many aliased columns, one notice lists them all.
_MOST_SEPARATE = 5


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
    told = (*dataset.scan.notices, *row_notices(fit.tally, fit.spec), *notices, *assumed, *_aliased(fit), *fit.notices)
    fit, rounded = _with_conversions(fit)
    told += rounded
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


def _with_conversions(fit: Fit) -> tuple[Fit, tuple[Notice, ...]]:
    """The fit with its digits lowered where times, or integers beyond 2**53, were rounded on their way to floats."""
    solution, notices = fit.solution, []
    for plan in fit.design.plan.terms:
        at = plan.columns.start
        if plan.plain is None or not solution.basis[at].any():
            continue
        info, size = fit.design.info[plan.plain.name], abs(float(solution.shift[at]))
        huge_integers = size >= 2**53 and info.rounding < 2**-52
        if not size or not (info.kind == "date" or huge_integers):
            continue
        error = 2.0**-53 * size * float(np.linalg.norm(solution.basis[at])) * math.sqrt(solution.weight)
        digits = -math.log10(error)
        solution = replace(solution, digits=min(solution.digits, digits))
        if digits < 7:
            text = (
                f"{plan.label} varies so little beside its size that its slope has only about "
                f"{max(0, int(digits))} correct digits. Subtract its first value, and fit that."
            )
            notices.append(Notice(text))
    if solution is not fit.solution:
        fit = replace(fit, solution=solution)
    return fit, tuple(notices)


def _aliased(fit: Fit) -> list[Notice]:
    solution, names = fit.solution, fit.coefficient_names
    if solution.full_rank:
        return []
    explained = {
        f"{label(node)}[{level}]" if node in fit.design.levels else label(node)
        for node, levels in fit.design.certain.items()
        for level in levels
    }
    absorbed = () if fit.absorbed is None else fit.absorbed.predictors
    columns = [
        (at, column)
        for at, column in enumerate(np.flatnonzero(~solution.kept))
        if not any(f":{part}:" in f":{names[column]}:" for part in explained) and names[column] not in absorbed
    ]
    if len(columns) > _MOST_SEPARATE:
        lost = listed(names[column] for _, column in columns)
        return [
            Notice(f"{lost} are aliased: they are empty, or follow from the earlier terms. They have no estimates.")
        ]
    sizes = np.linalg.norm(solution.factor[fit.first_slope :], axis=0)
    notices = []
    for at, column in columns:
        shares = np.abs(solution.dependencies[:, at]) * sizes
        partners = [names[other] for other in np.flatnonzero(solution.kept & (shares > 1e-4 * sizes[column]))]
        if not solution.factor[:, column].any() and not solution.shift[column]:
            reason = "it is zero in every fitted row, as where a combination of levels never occurs"
        elif partners and sizes[column] > 1e-14 * abs(solution.shift[column]) * solution.weight**0.5:
            partners += [] if fit.absorbed is None else ["the absorbed effects"]
            reason = f"it follows exactly from {listed(partners)}, so their effects cannot be told apart"
        else:
            reason = "it has the same value in every fitted row"
        notices.append(Notice(f"{names[column]} is aliased and has no estimate: {reason}."))
    return notices
