"""Whether the size of the residuals follows the fitted value or a predictor."""

from typing import NamedTuple

import numpy as np

from linewise.checks.line import Line
from linewise.checks.sample import Sample
from linewise.core.arrays import Floats
from linewise.inference.distributions import t_p_value

# Absolute residuals are capped here, so that a heavy tail is not taken for a trend in the spread.
_CAP = 4.0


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

    def at(self, sample: Sample) -> Floats:
        """Each row's relative spread. Beyond the last places it goes on growing, but never shrinks."""
        x, places, sizes = drivers(sample)[self.driver], self.places, self.sizes
        result: Floats = np.interp(x, places, sizes)
        if len(places) > 1:
            trend = (sizes[-1] - sizes[0]) / (places[-1] - places[0])
            result += np.maximum(0, trend * (x - np.clip(x, places[0], places[-1])))
        return result


def drivers(sample: Sample) -> Floats:
    """The fitted value, each row's pull on each slope, and the size of each pull; shape (1 + 2 slopes, rows)."""
    return np.vstack([sample.view.linear, sample.pulls, np.abs(sample.pulls)])


def measure_spread(line: Line, design_effects: Floats | float = 1.0, sizes: Floats | None = None) -> Spread:
    """Correlate ``sizes``, by default the residuals', with each driver. ``design_effects`` allow for related rows."""
    sizes = residual_sizes(line) if sizes is None else sizes
    values = drivers(line.sample).take(line.keep, axis=1)
    centred, level = values - values.mean(axis=1, keepdims=True), sizes - sizes.mean()
    lengths = np.linalg.norm(centred, axis=1)
    varies = lengths > 1e-9 * np.abs(values).max(axis=1)
    correlations = varies * (centred @ level) / np.maximum(lengths * np.linalg.norm(level), 1e-300)
    df = max(line.df - 1, 1)
    statistics = correlations * np.sqrt(df / np.maximum(1 - correlations**2, 1e-12) / design_effects)
    # The fitted value and a lone slope's pull are one driver; rounding lets the first win.
    best = int(np.abs(statistics).round(6).argmax())
    tried = len(np.unique(np.abs(statistics).round(6)))
    p_value = min(1.0, tried * float(t_p_value(statistics[best], df)))
    return Spread(best, statistics, p_value, *_profile(values[best], sizes))


def residual_sizes(line: Line) -> Floats:
    """The capped absolute standardised residuals."""
    result: Floats = np.minimum(np.abs(line.standardized), _CAP)
    return result


def _profile(x: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean of ``x`` and of the sizes in a few bins of ``x``. Tied rows have a bin of their own."""
    centre, unit = x.mean(), x.std() or 1
    x = ((x - centre) / unit).round(7) * unit + centre
    count = min(10, max(2, len(x) // 15))
    edges = np.sort(x)[np.arange(1, count) * len(x) // count]
    bins = np.searchsorted(edges, x, "left") + np.searchsorted(edges, x, "right")
    counts = np.bincount(bins)
    filled = counts >= min(4, counts.max())
    places, means = (np.bincount(bins, values)[filled] / counts[filled] for values in (x, sizes))
    return places, np.maximum(means / (sizes.mean() or 1), 0.05)
