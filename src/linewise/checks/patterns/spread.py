"""Whether the size of the residuals follows the fitted value or a predictor, and what shape they have."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linewise.checks.thresholds import BIN_ROWS, LEAST_DF, LEAST_SPREAD
from linewise.core.arrays import Floats
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import RowSet
from linewise.inference.distributions import t_p_value

_MOST_BINS = 10


class Spread(NamedTuple):
    """The clearest trend in the size of the residuals.

    ``driver`` indexes :func:`drivers`, ``statistics`` has the t of each driver, and ``p_value`` is corrected for
    their number. ``sizes`` has the relative spread at some ``places`` along the driver.
    """

    driver: int
    statistics: Floats
    p_value: float
    places: Floats
    sizes: Floats

    def at(self, rows: RowSet) -> Floats:
        """Each row's relative spread. Beyond the last places it goes on growing, but never shrinks."""
        x, places, sizes = drivers(rows)[self.driver], self.places, self.sizes
        result: Floats = np.interp(x, places, sizes)
        trend = (sizes[-1] - sizes[0]) / (np.ptp(places) or 1)
        result += np.maximum(0, trend * (x - np.clip(x, places[0], places[-1])))
        return result

    def allowance(self, rows: RowSet) -> Floats:
        """The spread by which a row is called far. Where it is least it is worst estimated, so it has a floor."""
        return np.maximum(self.at(rows), LEAST_SPREAD)


def drivers(rows: RowSet) -> Floats:
    """The fitted value, each row's weight in each slope, and the size of that weight; shape (1 + 2 slopes, rows)."""
    return np.vstack([rows.explained, rows.slope_weights, np.abs(rows.slope_weights)])


def measure_spread(
    line: Refit, design_effects: Callable[[Floats, Floats], Floats] | None = None, e: Floats | None = None
) -> Spread:
    """Correlate the sizes of the residuals ``e``, by default the refit's own, with each driver (Glejser 1969)."""
    e = line.standardized if e is None else e
    values = drivers(line.sample).take(line.keep, axis=1)
    centred, df = values - values.mean(axis=1, keepdims=True), max(line.df - 1, 1)
    lengths = np.sqrt(np.vecdot(centred, centred))
    varies = lengths > 1e-9 * np.maximum(values.max(axis=1), -values.min(axis=1))

    def t_of(sizes: Floats) -> Floats:
        level = sizes - sizes.mean()
        correlations = varies * (centred @ level) / np.maximum(lengths * np.linalg.norm(level), 1e-300)
        effects = design_effects(centred, level) if design_effects else 1
        return np.asarray(correlations * np.sqrt(df / np.maximum(1 - correlations**2, 1e-12) / effects))

    # Under skew a slope's own error makes a trend in the sizes, which Im's (2000) correction allows for.
    sizes = np.abs(e) - np.sign(e).mean() * e
    # Their roots show a trend that a long tail would hide.
    statistics = max(t_of(sizes), t_of(np.sqrt(sizes)), key=lambda t: np.abs(t).max())
    # The fitted value and a lone slope's weight are one driver; rounding lets the first win.
    rounded = np.abs(statistics).round(6)
    best = int(rounded.argmax())
    p_value = min(1.0, len(set(rounded.tolist())) * float(t_p_value(statistics[best], df)))
    return Spread(best, statistics, p_value, *_profile(values[best], np.abs(e)))


def _profile(x: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean of ``x`` and of the sizes in a few bins of ``x``. Tied rows have a bin of their own."""
    centre, unit = x.mean(), x.std() or 1
    x = ((x - centre) / unit).round(7) * unit + centre
    count = min(_MOST_BINS, max(2, len(x) // BIN_ROWS))
    edges = np.sort(x)[np.arange(1, count) * len(x) // count]
    bins = np.searchsorted(edges, x, "left") + np.searchsorted(edges, x, "right")
    counts = np.bincount(bins)
    filled = counts >= min(LEAST_DF / 2, counts.max())
    places, means = (np.bincount(bins, values)[filled] / counts[filled] for values in (x, sizes))
    return places, np.maximum(means / (sizes.mean() or 1), 1e-2)


def shape_tests(values: Floats) -> tuple[float, float, float, float]:
    """Skewness, excess kurtosis, and their p-values by D'Agostino (1970) and Anscombe and Glynn (1983)."""
    n, centred = len(values), values - values.mean()
    squares = centred * centred
    if n < LEAST_DF or (variance := float(squares.mean())) < 1e-12:
        return 0.0, 0.0, 1.0, 1.0
    skewness, kurtosis = float(squares @ centred) / n / variance**1.5, float(squares @ squares) / n / variance**2
    y = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    w = math.sqrt(6 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9)) - 2) - 1
    z_skewness = math.asinh(y * math.sqrt((w - 1) / 2)) / math.sqrt(math.log(w) / 2)
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5)))
    b = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) * math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / b * (2 / b + math.sqrt(1 + 4 / b**2))
    root = ((1 - 2 / a) / max(1 + x * math.sqrt(2 / (a - 4)), 1e-9)) ** (1 / 3)
    z_kurtosis = (1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a))
    p_skewness, p_kurtosis = t_p_value(np.array([z_skewness, z_kurtosis]), math.inf).tolist()
    return skewness, kurtosis - 3, p_skewness, p_kurtosis
