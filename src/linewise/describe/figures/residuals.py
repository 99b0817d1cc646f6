"""What the diagnostic figures show: quantiles, bins and contours of the residuals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Ints
from linewise.describe.figures.shown_rows import TAIL, ShownRows
from linewise.describe.figures.smoothing import equal_bins

ENVELOPE = 0.95
_MOST_QUANTILES = 1500


@dataclass(frozen=True)
class Quantiles:
    """Ordered residuals against normal quantiles. ``positions`` index the shown rows."""

    positions: Ints
    expected: Floats
    observed: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Binned:
    """Mean fitted values and outcomes in bins; ``margin`` is two standard errors of their difference."""

    fitted: Floats
    observed: Floats
    margin: Floats


def pearson_standardized(shown: ShownRows) -> Floats:
    """Residuals of variance 1 under the model; for a line, the standardized ones. Cook's distance is made of these."""
    if shown.fit.deviance is None:
        return shown.measures["standardized"]
    remainder = np.where(np.isnan(shown.measures["cooks_d"]), np.nan, 1 - shown.measures["leverage"])
    return shown.view.without_sampling(shown.view.scaled) / np.sqrt(remainder * shown.fit.dispersion)


def normal_quantiles(shown: ShownRows) -> Quantiles:
    """The Q-Q points, each with the range in which that rank of a normal sample falls 95 times in 100."""
    values = shown.measures["standardized"]
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    positions, ranks, counts = order, np.arange(1.0, len(order) + 1), np.full(len(order), float(len(order)))
    if not shown.complete:
        # The tails were kept from all rows, so their ranks are exact; the middle is ranked within the sample.
        total, sample = shown.fit.row_count, order[shown.random[order]]
        middle = np.flatnonzero((values[sample] > values[order[TAIL - 1]]) & (values[sample] < values[order[-TAIL]]))
        positions = np.concatenate([order[:TAIL], sample[middle], order[-TAIL:]])
        ranks = np.concatenate([ranks[:TAIL], middle + 1, total - TAIL + ranks[:TAIL]])
        counts = np.repeat([total, len(sample), total], [TAIL, len(middle), TAIL]).astype(np.float64)
    if len(positions) > _MOST_QUANTILES:
        # Evenly spaced on the normal scale, which keeps every point of the tails.
        reach = special.ndtri(1 - 0.5 / len(positions))
        even = (special.ndtr(np.linspace(-reach, reach, _MOST_QUANTILES)) * len(positions)).astype(np.intp)
        kept = np.union1d(even, np.arange(-TAIL, TAIL) % len(positions))
        positions, ranks, counts = positions[kept], ranks[kept], counts[kept]
    tails = ((1 - ENVELOPE) / 2, (1 + ENVELOPE) / 2)
    low, high = (special.ndtri(special.betaincinv(ranks, counts + 1 - ranks, tail)) for tail in tails)
    return Quantiles(positions, special.ndtri((ranks - 0.375) / (counts + 0.25)), values[positions], low, high)


def histogram(shown: ShownRows) -> tuple[Floats, Floats, Floats, Floats]:
    """Edges and densities of the standardized residuals, and the points of the standard normal curve."""
    values = pearson_standardized(shown)
    low, high = np.nanmin(values, initial=-3), np.nanmax(values, initial=3)
    values = values[shown.random & ~np.isnan(values)]
    counts, edges = np.histogram(values, min(60, max(8, round(1.2 * math.sqrt(len(values))))), (low, high))
    grid = np.union1d(np.linspace(max(low, -5), min(high, 5), 121), [low, high])
    return edges, counts / max(1, len(values)) / np.diff(edges), grid, np.exp(-grid * grid / 2) / math.sqrt(2 * math.pi)


def binned_fit(shown: ShownRows, count: int) -> Binned:
    """A yes/no outcome's share of events in bins of the fitted probability."""
    view, random = shown.view, shown.random
    weights = np.ones(len(random)) if view.rows.block.weights is None else view.rows.block.weights
    bins = equal_bins(view.fitted[random].round(12), count)
    variances = view.moments[1] * weights if view.predictor.sampled else view.moments[1]
    total, fitted, observed, variance = (
        np.bincount(bins, (weights * values)[random]) for values in (1.0, view.fitted, view.rows.block.y, variances)
    )
    return Binned(fitted / total, observed / total, 2 * np.sqrt(variance) / total)


def cook_contours(shown: ShownRows) -> dict[float, tuple[Floats, Floats]]:
    """Leverages and residuals at a Cook's distance of 0.5 and 1; also at a lower one if no row comes near those."""
    if shown.fit.predictor.sampled:
        # A row's distance then depends on its weight as well.
        return {}
    largest = float(np.nanmax(shown.measures["cooks_d"], initial=0))
    levels = [0.5, 1.0]
    if 0 < largest < 0.2:
        levels.insert(0, float(f"{largest:.0e}"))
    leverage = np.linspace(0.004, 1.04, 150) * min(float(shown.measures["leverage"].max()), 0.96)
    rank = shown.fit.rank + shown.fit.absorbed_parameters
    return {level: (leverage, np.sqrt(level * rank * (1 - leverage) / leverage)) for level in levels}
