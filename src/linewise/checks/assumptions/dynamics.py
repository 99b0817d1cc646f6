"""What no standard error mends in one series: an earlier outcome beside related errors, and seasons left out."""

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Evidence, flags
from linewise.checks.patterns.group_effects import group_effect
from linewise.checks.patterns.groups import Grouping
from linewise.checks.patterns.timeline import elapsed
from linewise.checks.thresholds import BEYOND_DOUBT, EVIDENCE, KNOWN_SHARE, SEASONAL_SHARE
from linewise.core.arrays import Floats, Ints

# Quarters, weekdays and months, and the shorter cycles that would pass for them.
_PERIODS = (2, 3, 4, 6, 7, 12)


def lagged_outcome(diagnosis: Diagnosis, correlation: float) -> Evidence | None:
    """The predictor that is the outcome of the row before, whether the formula or the table has lagged it."""
    sample, (earlier, later, _) = diagnosis.sample, diagnosis.structure.timeline.pairs
    # Instruments are the cure for this bias.
    places = sample.slopes.places.tolist() if sample.fit.has_exogenous_predictors else []
    for place, x in zip(places, sample.model_columns(places), strict=True):
        # The newest row may stand first.
        if _is_copy(x[later], sample.y[earlier]) or _is_copy(x[earlier], sample.y[later]):
            return Evidence("dynamic", {"correlation": correlation, "likeness": abs(correlation)}, slope=place)
    return None


def _is_copy(x: Floats, y: Floats) -> bool:
    """Up to a constant, in nearly all the rows that differ from the usual outcome: neighbours across a gap are none."""
    misses = np.abs(x - y - np.median(x - y))[y != np.median(y)]
    return bool(np.count_nonzero(misses < 1e-3 * y.std()) > KNOWN_SHARE * len(misses))


def seasons(diagnosis: Diagnosis) -> Evidence | None:
    """The clearest period at which the residuals repeat, where no column accounts for it."""
    line, steps = diagnosis.dependence.adjusted, _steps(diagnosis)
    # Many suspects may be one season that stands out.
    line = line if diagnosis.are_few(len(diagnosis.suspects)) else line.on(diagnosis.whole.keep)
    cycles = [Grouping((), steps % period, period, False) for period in _PERIODS]
    best = min((group_effect(c, c.codes[line.keep], line.e, line.q) for c in cycles), key=lambda effect: effect.p_value)
    # Errors that alternate are a negative correlation, and no seasons.
    if best.p_value >= BEYOND_DOUBT or best.correlation < SEASONAL_SHARE or best.grouping.size == 2:
        return None
    # Errors that swing of themselves can keep a period for a while, but then the rows before account for it.
    errors = np.bincount(line.keep, line.standardized, len(steps))
    swinging = line.adding(np.array([np.roll(errors, 1), np.roll(errors, 2)]))
    if swinging.p_value_of(swinging.adding(best.grouping.indicators())) * len(cycles) >= EVIDENCE:
        return None
    sizes = {"period": best.grouping.size, "share": best.correlation}
    return Evidence("seasons", sizes, details=flags(curve=diagnosis.patterns.curves))


def _steps(diagnosis: Diagnosis) -> Ints:
    """Each row's place in time, in the series' usual steps; or else its place in the table."""
    times = elapsed(diagnosis.sample, diagnosis.structure.timeline)
    if times is None or not (gaps := np.abs(np.diff(times))).all():
        return diagnosis.sample.numbers
    # Months differ in length, so the step is the mean of the gaps that skip nothing.
    step = gaps[gaps < 1.5 * np.median(gaps)].mean()
    return np.append(0, np.rint(gaps / step).cumsum()).astype(np.intp)
