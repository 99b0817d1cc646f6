"""Events: are there enough of them for the number of coefficients?"""

import numpy as np

from linewise.checks.diagnosis import Diagnosis, nothing
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.thresholds import ENOUGH_EVENTS, NOTABLE_BIAS, verdict
from linewise.design.levels import factor_inner
from linewise.formula.syntax import columns_in, label


def examine(diagnosis: Diagnosis) -> Evidence:
    """The events, or the non-events if those are fewer, per slope; and the bias that so few give."""
    sample, certain, (trials, events) = diagnosis.sample, diagnosis.design.certain, diagnosis.sample.totals.tolist()
    rarer = "non_events" if diagnosis.traits.is_yes_no and trials - events < events else "events"
    count = trials - events if rarer == "non_events" else events
    slopes = max(1, sample.rank - diagnosis.design.formula.intercept)
    if diagnosis.traits.is_bias_reduced:
        sizes = {rarer: count, "slopes": slopes}
        return Evidence("penalised_events", sizes) if count < ENOUGH_EVENTS * slopes else nothing(**sizes)
    slope, bias = _largest_bias(diagnosis)
    sizes = {rarer: count, "slopes": slopes, "slopes_per_event": slopes / max(count, 1e-9), "bias": bias}
    few = Evidence("few_events", sizes, slope=slope) if count < ENOUGH_EVENTS * slopes else None
    if few and verdict(few) == "problem":
        return few
    if certain:
        levels = (Detail("level", (label(factor_inner(f)), level)) for f, found in certain.items() for level in found)
        return Evidence("certain_level", columns=tuple(columns_in(*certain)), details=tuple(levels))
    if bias >= NOTABLE_BIAS:
        return Evidence("thin_slope", sizes, columns=diagnosis.columns_of(slope), slope=slope)
    return few or nothing(**sizes)


def _largest_bias(diagnosis: Diagnosis) -> tuple[int, float]:
    """The slope with the largest first-order bias (Cordeiro and McCullagh 1991), and that bias in standard errors."""
    sample = diagnosis.sample
    skew = -diagnosis.traits.bend(sample.view.linear) / 2 * diagnosis.result.fit.dispersion**0.5
    biases = sample.slope_weights[:, sample.usable] @ (sample.leverage * skew)[sample.usable]
    sizes = np.abs(biases) / np.linalg.norm(sample.slopes.map, axis=1)
    return int(sample.slopes.places[sizes.round(9).argmax()]), float(sizes.max()) if sample.complete else 0.0
