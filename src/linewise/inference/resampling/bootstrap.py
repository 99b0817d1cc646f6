"""The bootstrap: of rows or of many clusters with percentile intervals, and of few clusters by the wild method."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import percent
from linewise.core.options import whole_number
from linewise.core.tables import Table
from linewise.data.progress import reported
from linewise.data.threads import map_in_order
from linewise.estimators.fit import Fit
from linewise.inference.resampling.resampled_fits import ResampledFits, resampled_fits
from linewise.inference.resampling.wild import wild_cluster_table
from linewise.inference.result import infer
from linewise.passes.group_sums import group_codes

MOST_RESAMPLES = 1_000_000
# Rows times coefficients: the bootstrap holds the fitted rows in memory.
MOST_CELLS = 50_000_000
# A coefficient that is undefined in more resamples than this has no bootstrap distribution to speak of.
MOST_UNDEFINED = 0.1
# Resampling is given up once a failure rate of that size would give so many failures with less than this chance.
_HOPELESS = 1e-6
# Resampling whole clusters holds its level only where every coefficient has this many degrees of freedom.
LEAST_CLUSTER_DF = 100
# A task for a thread draws about this many units, and holds at most so many cross-products.
_TASK_CELLS, _TASK_PRODUCTS = 2**19, 2**21


def bootstrap(fit: Fit, resamples: int = 2000, seed: int | None = None) -> Table:
    """The coefficient table with the resamples' SD as ``std_error``, and p-values that match the intervals."""
    resamples = whole_number("resamples", resamples, 2, MOST_RESAMPLES)
    entropy = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0, 2**128))
    _require_exchangeable_units(fit)
    if max(fit.row_count, resamples) * fit.rank > MOST_CELLS:
        raise DataError(
            f"The bootstrap holds its rows in memory, up to {MOST_CELLS:,} rows times coefficients.",
            [Change("get nearly the same intervals at this size", {"se": "cr2" if fit.spec.cluster else "hc3"})],
        )
    view = fit.sample(fit.row_count)
    clusters = None if fit.spec.cluster is None else group_codes(view.rows.chunk.columns[fit.spec.cluster])[1]
    if clusters is not None:
        result = infer(replace(fit, spec=replace(fit.spec, se=None)))
        least_df = np.nanmin(result.estimates.coefficients.df, initial=math.inf)
        if least_df < LEAST_CLUSTER_DF or result.covariance.blind is not None:
            fit.require("scores", "The bootstrap of few clusters", "Use the model's own intervals.")
            return fit.shown(wild_cluster_table(result, view, clusters, resamples, entropy))
    return fit.shown(_table(fit, _draws(resampled_fits(fit, view, clusters), resamples, entropy)))


def _require_exchangeable_units(fit: Fit) -> None:
    """Refuse a model whose rows or clusters cannot be drawn independently of each other."""
    fit.require("errors", "The bootstrap", "Validate its predictions instead.")
    fit.data("The bootstrap")
    fit.require_observed("The bootstrap")
    if fit.spec.se == "hac":
        raise OptionError(
            "The bootstrap would shuffle rows that this model takes to be correlated in time, and give intervals that "
            "are too narrow. Use the model's own Newey-West intervals."
        )
    fit.estimator.require_resampling(fit)
    if fit.spec.second_cluster is not None:
        raise OptionError(
            "The bootstrap resamples one kind of cluster, and would miss the other. Use the model's own two-way "
            "intervals."
        )


def _draws(fits: ResampledFits, resamples: int, entropy: np.random.SeedSequence) -> Floats:
    """The coefficients (resamples, p). Each task has a seed of its own, so the number of threads changes nothing."""
    fit, clusters = fits.fit, fits.clusters
    units = fit.row_count if clusters is None else int(clusters.max()) + 1
    frequencies = fits.view.counts if clusters is None else None
    size = max(fits.batch, min(_TASK_CELLS // units, _TASK_PRODUCTS // fit.rank**2)) if fits.is_threaded else 1
    sizes = _split(resamples, min(size, fits.most_in_task))

    def batches(count: int, seed: np.random.SeedSequence) -> Iterator[Floats]:
        generator = np.random.Generator(np.random.SFC64(seed))
        for batch in _split(count, fits.batch):
            if frequencies is None:
                yield _times_drawn(generator, batch, units)
            else:
                # A row of frequency weight w that is drawn k times counts k / w times.
                yield generator.multinomial(fit.observations, frequencies / frequencies.sum(), batch) / frequencies

    tasks = map(batches, sizes, entropy.spawn(len(sizes)))
    results = (map_in_order if fits.is_threaded else map)(fits.coefficients, tasks)
    draws, tried, failed = [], 0, 0
    for drawn in reported(results, len(sizes)):
        draws.append(drawn)
        tried += len(drawn)
        failed += int(np.isnan(drawn).all(axis=1).sum())
        # A fit that fails is the slowest, so a refusal that is all but certain does not wait for the rest.
        if failed > MOST_UNDEFINED * resamples or special.bdtrc(failed - 1, tried, MOST_UNDEFINED) < _HOPELESS:
            break
    return np.vstack(draws)


def _split(total: int, most: int) -> list[int]:
    return [min(most, total - start) for start in range(0, total, most)]


def _times_drawn(generator: np.random.Generator, resamples: int, units: int) -> Floats:
    """How often each unit is drawn in each resample; shape (resamples, units).

    Raw random bits are cut into equal ranges, one to a unit, which is much quicker than ``integers``. The few
    draws that fall in the remainder are made again.
    """
    kind = np.dtype(np.uint16 if units < 2**12 else np.uint32)
    largest = 256**kind.itemsize - 1
    span = largest // units
    width = largest // span + 1
    bits = generator.bit_generator.random_raw(resamples * units * kind.itemsize // 8 + 1).view(kind)
    draws = bits[: resamples * units].reshape(resamples, units)
    draws //= span
    times, starts = np.zeros((resamples, width)), np.arange(resamples) * width
    np.add.at(times.ravel(), (draws + starts[:, None]).ravel(), 1.0)
    again = np.repeat(starts, times[:, units:].sum(axis=1).astype(np.intp))
    np.add.at(times.ravel(), again + generator.integers(0, units, len(again)), 1.0)
    return times[:, :units]


def _table(fit: Fit, draws: Floats) -> Table:
    solution, tail = fit.solution, (1 - fit.spec.level) / 2
    defined = np.count_nonzero(~np.isnan(draws), axis=0)
    errors, p_values, low, high = np.full((4, draws.shape[1]), np.nan)
    for at in np.flatnonzero(solution.kept & (defined >= max(2, (1 - MOST_UNDEFINED) * len(draws)))):
        count = defined[at]
        values = np.sort(draws[:, at])[:count]
        beyond = min(np.count_nonzero(values <= 0), np.count_nonzero(values >= 0))
        errors[at] = values.std(ddof=1)
        p_values[at] = min(1.0, 2 * (beyond + 1) / (count + 1))
        low[at], high[at] = np.interp(np.array([tail, 1 - tail]) * (count + 1) - 1, np.arange(count), values)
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
