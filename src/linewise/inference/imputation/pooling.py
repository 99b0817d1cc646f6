"""Fit a model to each completed table, and pool the fits into one result.

The pooled solution has the mean coefficients, in columns that are orthonormal over all the tables together. So what
reads a solution and a covariance (tests, means, predictions) needs to know nothing of the imputations.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, LinewiseError
from linewise.core.numbers import percent
from linewise.core.words import listed
from linewise.data.completed import COMPLETE_ROWS, Completions
from linewise.design.learning import ColumnSummary
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.geometry import column_moments
from linewise.inference.imputation.result import Imputed, PooledResult, missing_information
from linewise.inference.imputation.rubin import PooledCovariance
from linewise.inference.prediction.domain import Domain, measure_domain
from linewise.inference.result import Result, infer
from linewise.inference.summary import summarise
from linewise.passes.dataset import Dataset
from linewise.solver.solution import Solution

# Imputations are enough when other draws would move a standard error by less than this part of itself.
_STEADY = 0.1


def pooled(fit: Fit, completions: Completions) -> Result:
    """The model of ``fit``, which is that of the first completed table, over all of them."""
    results, domains, complete = list[Result](), list[Domain](), None
    for dataset in fit.tables("Pooling"):
        own = _fitted(fit, dataset)
        complete = complete or _complete_rows(fit, dataset, completions)
        domains.append(measure_domain(own.fit))
        # Degrees of freedom hardly differ between the tables, and take much memory.
        covariance = _without_degrees(own.covariance) if results else own.covariance
        results.append(Result(replace(own.fit, dataset=None), covariance))
    fits = [result.fit for result in results]
    _require_same_terms(fits)
    solution, maps, between = _pooled_solution([own.solution for own in fits])
    whole = replace(fit, solution=solution, log_likelihood=None, sums_of_squares=None, deviance=None)
    # What only a few of the tables give rise to is not said of them all.
    said = Counter(notice.text for own in fits for notice in own.notices)
    usual = (notice for notice in fit.notices if not 0 < said[notice.text] < len(fits) / 2)
    whole = replace(whole, notices=tuple(usual))
    within = _mean_covariance([result.covariance for result in results], maps, whole)
    whole = fit.estimator.pooled(whole, fits)
    assert complete is not None
    missing = {name: len(filling.rows) for name, filling in completions.fillings.items()}
    imputed = Imputed(missing, *complete, completions.auxiliaries, _mean_statistics(fits))
    covariance = PooledCovariance.of(within, between, len(fits))
    result = PooledResult(whole, covariance, _mean_domain(domains, fit, completions), imputed=imputed)
    return replace(result, covariance=replace(covariance, notices=(*covariance.notices, *_too_few(result))))


def _fitted(fit: Fit, dataset: Dataset) -> Result:
    try:
        return infer(fit.estimator.fit(dataset))
    except DataError as error:
        fault = error.message.partition(". ")[0].rstrip(".")
        raise DataError(f"One of the completed tables could not be fitted. {fault}.", [COMPLETE_ROWS]) from None


def _complete_rows(fit: Fit, dataset: Dataset, completions: Completions) -> tuple[int, Floats]:
    """How many rows have no gap, and the coefficients, errors and degrees of freedom that they give."""
    rows, width = dataset.sample(), len(fit.kept)
    kept = np.flatnonzero(completions.is_observed(rows.chunk))
    alone = None
    with suppress(LinewiseError):
        alone = infer(fit.estimator.fit(dataset.of_rows(rows, kept)))
    if alone is None:
        return len(kept), np.full((3, width), np.nan)
    _require_no_exact_relation(fit, alone.fit)
    # Where these rows lack a baseline, the other levels' coefficients would mean something else.
    found = alone.estimates.combine(np.eye(width), reduced=bool((alone.fit.kept == fit.kept).all()))
    values = np.array(np.broadcast_arrays(found.values, found.errors, found.df))
    return len(kept), np.where(fit.kept & alone.fit.kept, values, np.nan)


def _require_no_exact_relation(fit: Fit, alone: Fit) -> None:
    """Refuse a term that is collinear in the complete rows. Imputed values would break that by noise alone."""
    if alone.df_residual <= len(fit.kept):
        return
    varies = column_moments(alone)[1] > 1e-6 * column_moments(fit)[1]
    is_lost = fit.kept & ~alone.kept & varies
    for plan in fit.design.plan.terms:
        if not plan.factors and is_lost[plan.columns].any():
            terms = tuple(term for term in fit.design.formula.terms if term != plan.term)
            raise DataError(
                f"{plan.label} follows exactly from the earlier terms in every complete row, so it has no estimate.",
                [Change("leave it out", {"formula": str(replace(fit.design.formula, terms=terms))})],
            )


def _require_same_terms(fits: Sequence[Fit]) -> None:
    kept = np.array([fit.kept for fit in fits])
    if (unsteady := kept.any(axis=0) & ~kept.all(axis=0)).any():
        names = [fits[0].coefficient_names[at] for at in np.flatnonzero(unsteady)]
        raise DataError(
            f"{listed(names)} can be estimated in only {kept.all(axis=1).sum()} of the {len(fits)} completed tables, "
            "so the estimate would rest on imputed values alone. Merge rare levels, or leave the term out.",
            [COMPLETE_ROWS],
        )


def _pooled_solution(solutions: Sequence[Solution]) -> tuple[Solution, list[Floats], Floats]:
    """The mean solution, the map (r, r) from each table's effects to its own, and their covariance between tables."""
    first = solutions[0]
    moved = [own.factor + np.outer(own.factor[:, 0], own.shift - first.shift) for own in solutions]
    views = [factor @ first.basis for factor in moved]
    triangle = np.linalg.cholesky(np.mean([view.T @ view for view in views], axis=0)).T
    inverse, factor = np.linalg.inv(triangle), triangle @ first.factor
    # Each is about the first table's shifts, where a large mean costs no digits.
    centred = (replace(own, outcome_shift=own.outcome_shift - first.outcome_shift) for own in solutions)
    slopes = np.array([own.slopes_about(first.shift) for own in centred])
    mean = slopes.mean(axis=0)
    solution = replace(
        first,
        estimates=np.mean([own.estimates for own in solutions], axis=0),
        slopes=mean,
        basis=first.basis @ inverse,
        first_root=first.first_root @ inverse,
        factor=factor,
        effects=factor @ mean + factor[:, 0] * first.outcome_shift,
        ss_residual=float(np.mean([own.ss_residual for own in solutions])),
        digits=min(own.digits for own in solutions),
    )
    departures = (slopes - mean) @ factor.T
    return solution, [triangle @ np.linalg.inv(view) for view in views], departures.T @ departures / (len(slopes) - 1)


def _without_degrees(covariance: Covariance) -> Covariance:
    return replace(covariance, satterthwaite=None, floors=tuple(map(_without_degrees, covariance.floors)))


def _mean_covariance(parts: Sequence[Covariance], maps: Sequence[Floats], fit: Fit) -> Covariance:
    """In the pooled columns. As in R's mice, tests that would be z start from the residual degrees of freedom."""
    pairs = list(zip(parts, maps, strict=True))
    matrices = [(to * part.dispersion if part.matrix is None else to @ part.matrix) @ to.T for part, to in pairs]
    blind = [part.blind @ to.T for part, to in pairs if part.blind is not None]
    return replace(
        parts[0],
        dispersion=fit.dispersion,
        df=min(parts[0].df, fit.df_residual),
        matrix=np.mean(matrices, axis=0),
        blind=_span(np.vstack(blind)) if blind else None,
        floors=tuple(_mean_covariance(floors, maps, fit) for floors in zip(*(p.floors for p in parts), strict=True)),
    )


def _span(vectors: Floats) -> Floats:
    _, sizes, directions = np.linalg.svd(vectors, full_matrices=False)
    span: Floats = directions[sizes > 1e-7 * sizes[0]]
    return span


def _mean_statistics(fits: Sequence[Fit]) -> dict[str, float]:
    """Each kind of R², averaged as Fisher's z of its root (Harel 2009)."""
    # The errors play no part, and these cost nothing.
    cheap = (
        Result(fit, Covariance("classical", 1.0, math.inf, None if fit.sums_of_squares else np.eye(fit.rank)))
        for fit in fits
    )
    each, means = [vars(summarise(result)) for result in cheap], {}
    for name in (name for name in each[0] if "r_squared" in name):
        values = np.array([own[name] for own in each], dtype=np.float64)
        roots = np.sign(values) * np.sqrt(np.minimum(np.abs(values), 1 - 1e-16))
        mean = math.tanh(np.arctanh(roots).mean())
        means[name] = mean * abs(mean)
    return {name: value for name, value in means.items() if math.isfinite(value)}


def _mean_domain(domains: Sequence[Domain], fit: Fit, completions: Completions) -> Domain:
    """Means and spreads are over all the tables, and ranges are those of the values that were observed."""
    tables, spreads = len(domains), {}
    observed = fit.design.evaluator(completions.emptied(fit.data().sample().chunk))
    for name in domains[0].spreads:
        every = reduce(ColumnSummary.merged, (domain.spreads[name] for domain in domains))
        values = observed.floats(Name(name))
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        spreads[name] = ColumnSummary(every.count // tables, every.mean, every.squares / tables, low, high)
    weights = [weight for weight, _ in domains[0].smearing_by_weight]
    factors = sum(domain.smearing_of(fit).at_weights(np.array(weights)) for domain in domains) / tables
    by_weight = tuple(zip(weights, np.broadcast_to(factors, len(weights)).tolist(), strict=True))
    smearing = math.fsum(domain.smearing for domain in domains) / tables
    merged = {text: reduce(ColumnSummary.merged, (d.computed[text] for d in domains)) for text in domains[0].computed}
    computed = {text: replace(s, count=s.count // tables, squares=s.squares / tables) for text, s in merged.items()}
    ceilings = [domain.smearing_ceiling for domain in domains if domain.smearing_ceiling]
    ceiling = max(ceilings) if len(ceilings) == tables else None
    return Domain(spreads, max(domain.remoteness for domain in domains), smearing, by_weight, computed, ceiling)


def _too_few(result: PooledResult) -> Iterator[Notice]:
    """Ask for more imputations where a slope's error is unsteady, by the quadratic rule of von Hippel (2020)."""
    fit, covariance = result.fit, result.covariance
    first = min(fit.first_slope, len(fit.kept) - 1)
    shares = np.nan_to_num(covariance.shares(fit.solution.root))[first:]
    share, at = float(shares.max()), first + int(shares.argmax())
    unsteadiness = share / math.sqrt(2 * (covariance.tables - 1))
    if unsteadiness > _STEADY:
        # Few imputations measure the share itself poorly, so the advice is generous. Even a share of 1 needs only 51.
        enough = 100 if share > 0.5 else 50
        text = (
            f"{percent(missing_information(result)[at], 0)} of the information about {fit.coefficient_names[at]} is "
            f"missing, so {covariance.tables} imputations are too few: another seed would change its standard error "
            f"by about {percent(unsteadiness, 0)}."
        )
        yield Notice(text, (Change("make it steady", {"impute": enough}),))
