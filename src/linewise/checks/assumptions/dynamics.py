"""What no standard error mends in one series: an earlier outcome beside related errors, and seasons left out."""

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Evidence
from linewise.checks.patterns.group_effects import group_effect
from linewise.checks.patterns.groups import Grouping
from linewise.checks.thresholds import BEYOND_DOUBT, FEW_GROUPS, SEASONAL_SHARE

# Quarters, weekdays and months.
_PERIODS = (4, 7, 12)


def lagged_outcome(diagnosis: Diagnosis, correlation: float) -> Evidence | None:
    """The predictor that is the outcome of the row before, whether the formula or the table has lagged it."""
    sample, pairs = diagnosis.sample, diagnosis.structure.timeline.pairs
    for place, x in zip(sample.slopes.places, sample.model_columns(sample.slopes.places.tolist()), strict=True):
        if np.std(x[pairs.later] - sample.y[pairs.earlier]) < 1e-3 * sample.y.std():
            return Evidence("dynamic", {"correlation": correlation, "likeness": abs(correlation)}, slope=int(place))
    return None


def seasons(diagnosis: Diagnosis) -> Evidence | None:
    """The clearest period at which the residuals repeat, where no column accounts for it."""
    line, effects = diagnosis.dependence.adjusted, []
    for period in (period for period in _PERIODS if len(line.keep) >= FEW_GROUPS * period):
        grouping = Grouping((), np.sort(diagnosis.sample.numbers) % period, period, False)
        effects.append(group_effect(grouping, grouping.codes[line.keep], line.e, line.q))
    best = min(effects, key=lambda effect: effect.p_value, default=None)
    if best is None or best.p_value >= BEYOND_DOUBT or best.correlation < SEASONAL_SHARE:
        return None
    return Evidence("seasons", {"period": best.grouping.size, "share": best.correlation})
