"""The bootstrap: of rows or of many clusters with percentile intervals, and of few clusters by the wild method."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Array, Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import percent
from linewise.core.options import whole_number
from linewise.core.tables import Table
from linewise.data.progress import reported
from linewise.data.threads import map_in_order
from linewise.estimators.absorbed.units import unit_factor
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.orthonormal import in_orthonormal_columns
from linewise.inference.resampling.wild import wild_cluster_table
from linewise.inference.result import infer
from linewise.passes.dataset import Dataset
from linewise.passes.group_sums import group_codes
from linewise.solver.leverage import products_by_group, works_from_codes
from linewise.solver.solution import Solution
from linewise.solver.sparse_refit import SparseRefit

MOST_RESAMPLES = 1_000_000
# Rows times coefficients: the bootstrap holds the fitted rows in memory.
MOST_CELLS = 50_000_000
# A coefficient that is undefined in more resamples than this has no bootstrap distribution to speak of.
MOST_UNDEFINED = 0.1
# Resampling whole clusters holds its level only where every coefficient has this many degrees of freedom.
LEAST_CLUSTER_DF = 100
_BATCH_CELLS = 2**17
_MOST_PRODUCT_CELLS = 2**25
# Above this many columns, a dense solve for each resample is slower than a sparse one.
_MOST_DENSE = 100

# Takes how often each unit was drawn, shape (resamples, units), and gives each resample's coefficients.
Refit = Callable[[Array], Floats]


def bootstrap(fit: Fit, resamples: int = 2000, seed: int | None = None) -> Table:
    """The coefficient table with the resamples' SD as ``std_error``, and p-values that match the intervals."""
    resamples = whole_number("resamples", resamples, 2, MOST_RESAMPLES)
    entropy = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0, 2**128))
    solution = fit.solution
    fit.require("errors", "The bootstrap", "Validate its predictions instead.")
    fit.data("The bootstrap")
    fit.require_observed("The bootstrap")
    if fit.random is not None:
        raise OptionError(
            "The bootstrap would break up a mixed model's groups, and give intervals that are too narrow. Use the "
            "model's own intervals, or resample whole groups in a fit with cluster and no random terms."
        )
    fit.estimator.require_residual_errors("The bootstrap's intervals")
    if fit.spec.se == "hac":
        raise OptionError(
            "The bootstrap would shuffle rows that this model takes to be correlated in time, and give intervals that "
            "are too narrow. Use the model's own Newey-West intervals."
        )
    if fit.absorbed is not None and fit.spec.cluster is None:
        grouping = fit.design.formula.absorbed[unit_factor(fit.design, fit.spec)]
        raise OptionError(
            "The bootstrap would break up the absorbed groups, and give intervals that are too narrow.",
            [Change("resample whole groups", {"cluster": ":".join(grouping)})],
        )
    if fit.spec.second_cluster is not None:
        raise OptionError(
            "The bootstrap resamples one kind of cluster, and would miss the other. Use the model's own two-way "
            "intervals."
        )
    if max(solution.count, resamples) * solution.rank > MOST_CELLS:
        raise DataError(
            f"The bootstrap holds its rows in memory, up to {MOST_CELLS:,} rows times coefficients.",
            [Change("get nearly the same intervals at this size", {"se": "cr2" if fit.spec.cluster else "hc3"})],
        )
    view = fit.sample(solution.count)
    groups = None if fit.spec.cluster is None else group_codes(view.rows.chunk.columns[fit.spec.cluster])[1]
    if groups is not None:
        result = infer(replace(fit, spec=replace(fit.spec, se=None)))
        least_df = np.nanmin(result.estimates.coefficients.df, initial=math.inf)
        if least_df < LEAST_CLUSTER_DF or result.covariance.blind is not None:
            fit.require("scores", "The bootstrap of few clusters", "Use the model's own intervals.")
            return _shown(fit, wild_cluster_table(result, view, groups, resamples, entropy))
    counts = view.counts if groups is None else None
    units = solution.count if groups is None else int(groups.max()) + 1
    size = max(1, min(_BATCH_CELLS // units, _MOST_PRODUCT_CELLS // 16 // solution.rank**2))
    sizes = [min(size, resamples - start) for start in range(0, resamples, size)]

    def drawn(task: tuple[int, np.random.SeedSequence]) -> Array:
        generator = np.random.Generator(np.random.SFC64(task[1]))
        if counts is None:
            return _counts(generator, task[0], units)
        # A row of frequency weight w that is drawn k times counts k / w times.
        return generator.multinomial(fit.observations, counts / counts.sum(), task[0]) / counts

    tasks = zip(sizes, entropy.spawn(len(sizes)), strict=True)
    if fit.sums_of_squares is not None:
        refit = _least_squares(view, groups, units)
        results = reported(map_in_order(lambda task: refit(drawn(task)), tasks), len(sizes))
    else:
        each = (times if groups is None else times[groups] for task in tasks for times in drawn(task))
        results = reported(map(partial(_full_refit, fit, view), each), resamples)
    draws = np.vstack(list(results))
    return _shown(fit, _table(fit, draws))


def _shown(fit: Fit, table: Table) -> Table:
    return {name: values[fit.first_shown :] for name, values in table.items()}


def _counts(generator: np.random.Generator, resamples: int, units: int) -> Array:
    draws = generator.integers(0, units, (resamples, units))
    draws += np.arange(0, resamples * units, units)[:, None]
    return np.bincount(draws.ravel(), minlength=resamples * units).reshape(resamples, units)


def _least_squares(view: FittedRows, groups: Array | None, units: int) -> Refit:
    """Refits from cross-products. A resample's are its units' own times their counts: one matrix product for many."""
    solution, layout = view.predictor.solution, view.rows.block.layout
    size = solution.rank + 1
    too_many = units * size**2 > _MOST_PRODUCT_CELLS
    mostly_zeros = size > 8 * (layout.head + len(layout.groups))
    if mostly_zeros and (too_many or size > _MOST_DENSE) and works_from_codes(solution, layout):
        refit = SparseRefit(solution, view.rows.block, view.residuals)
        return lambda counts: np.array([refit(row if groups is None else row[groups]) for row in counts])
    columns = np.vstack([view.q, view.scaled])
    if too_many:

        def one(counts: Array) -> Floats:
            drawn = columns * np.sqrt(counts if groups is None else counts[groups])
            return drawn @ drawn.T

        return lambda counts: _solve_all(solution, np.array([one(row) for row in counts]))
    first, second = np.triu_indices(size)
    products = (
        (columns[first] * columns[second]).T
        if groups is None
        else products_by_group(columns, groups, units)[:, first, second]
    )
    places = np.zeros((size, size), dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return lambda counts: _solve_all(solution, (counts.astype(np.float64) @ products)[:, places])


def _solve_all(solution: Solution, products: Floats) -> Floats:
    """Coefficients (B, p) from the cross-products (B, r + 1, r + 1) of the orthonormal columns and the residuals."""
    grams, scores = products[:, :-1, :-1], products[:, :-1, -1:]
    signs, logs = np.linalg.slogdet(grams)
    doubtful = (signs <= 0) | (logs < -15)
    if not doubtful.any():
        return solution.estimates + np.linalg.solve(grams, scores)[:, :, 0] @ solution.root.T
    # A resample that misses a level determines only the coefficients that do not involve it.
    values, vectors = np.linalg.eigh(grams)
    lost = values < 1e-11
    along = solution.root @ vectors
    steps = along @ (vectors.transpose(0, 2, 1) @ scores / np.where(lost, np.inf, values)[:, :, None])
    undefined = (along**2 * lost[:, None, :]).sum(axis=2) > 1e-12 * (along**2).sum(axis=2)
    return np.where(undefined, np.nan, solution.estimates + steps[:, :, 0])


def _full_refit(fit: Fit, view: FittedRows, times: Array) -> Floats:
    """The coefficients (p,) where each row is drawn so many ``times``; NaN where that gives none."""
    names = fit.coefficient_names
    try:
        again = fit.estimator.fit(_resample(fit.data(), view, times))
    except DataError:
        return np.full(len(names), np.nan)
    if again.coefficient_names != names:
        return np.full(len(names), np.nan)
    if again.rank < fit.rank:
        return in_orthonormal_columns(again.solution, again.has_intercept, np.eye(len(names)))[0]
    return again.solution.estimates


def _resample(dataset: Dataset, view: FittedRows, times: Array) -> Dataset:
    if view.counts is not None:
        return dataset.recounted(view.rows, np.rint(times * view.counts).astype(np.int64))
    return dataset.of_rows(view.rows, np.repeat(np.arange(len(times)), times))


def _table(fit: Fit, draws: Floats) -> Table:
    solution, tail = fit.solution, (1 - fit.spec.level) / 2
    summary = np.full((4, draws.shape[1]), np.nan)
    for at, column in enumerate(draws.T):
        values = column[~np.isnan(column)]
        if solution.kept[at] and len(values) >= max(2, (1 - MOST_UNDEFINED) * len(column)):
            values.sort()
            beyond = min(np.count_nonzero(values <= 0), np.count_nonzero(values >= 0))
            limits = np.interp(np.array([tail, 1 - tail]) * (len(values) + 1) - 1, np.arange(len(values)), values)
            summary[:, at] = values.std(ddof=1), min(1.0, 2 * (beyond + 1) / (len(values) + 1)), *limits
    errors, p_values, low, high = summary
    if np.isnan(errors).all():
        raise DataError(
            f"The model cannot be fitted to over {percent(MOST_UNDEFINED, 0)} of the resamples, as happens with few "
            "rows or few events, so the bootstrap has nothing to say. Use the model's own intervals."
        )
    estimates = np.where(solution.kept, solution.estimates, np.nan)
    statistics = estimates / np.where(errors > 0, errors, np.nan)
    if fit.exact:
        statistics[:] = p_values[:] = np.nan
    return {
        "term": list(fit.coefficient_names),
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": p_values,
        "ci_low": low,
        "ci_high": high,
    }
