"""Counts and yes/no outcomes: whether they scatter as their family says, and hold enough events."""

import math

import numpy as np

from linewise.checks.assumptions.scatter import robust_ratios
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, flags, nothing, untestable
from linewise.checks.thresholds import (
    CAPPED_RESIDUAL,
    ENOUGH_EVENTS,
    EVIDENCE,
    HINT,
    NOTABLE_BIAS,
    PLENTY_OF_GROUPS,
    TOO_NARROW,
    TOO_WIDE,
    gravity,
    verdict,
)
from linewise.design.levels import factor_inner
from linewise.formula.syntax import columns_in, label
from linewise.inference.diagnostics.comparison import has_classical_errors
from linewise.inference.distributions import chi_square_p_value


def examine_dispersion(diagnosis: Diagnosis) -> Evidence:
    """The size of the variance; and where the model estimates that, how it follows the mean."""
    traits = diagnosis.traits
    if traits.is_yes_no and diagnosis.sample.is_written_out:
        return nothing(Detail("yes_no"))
    if not traits.fits_variance:
        return _size(diagnosis)
    return _trend(diagnosis) if traits.is_quasi or verdict(size := _size(diagnosis)) != "problem" else size


def _trend(diagnosis: Diagnosis) -> Evidence:
    """Koenker's test of the squared Pearson residuals against the fitted values, sized by the ratios of HC3 errors."""
    line = diagnosis.clean
    linear = line.linear[line.keep]
    # A share's variance is greatest in the middle, so there it is the trials that tell.
    along = np.log(line.weights[line.keep]) if diagnosis.traits.is_yes_no else linear
    # Uncapped, the few largest squares of a long tail would be nearly all of the statistic's variance.
    squares = np.minimum(line.standardized**2, CAPPED_RESIDUAL**2)
    along, squares = along - along.mean(), squares - squares.mean()
    scale = float(along @ along) * float(np.mean(squares**2)) + 1e-300
    statistic = float(along @ squares) / math.sqrt(scale) if np.ptp(along) > 1e-6 else 0.0
    if (p_value := chi_square_p_value(statistic**2, 1)) >= EVIDENCE:
        return Evidence("variance_trend", {}, p_value)
    trend = Detail("trend", value=statistic)
    return diagnosis.interval_evidence("variance_trend", robust_ratios(diagnosis), {}, details=(trend,))


def _size(diagnosis: Diagnosis) -> Evidence:
    """Pearson's dispersion, sized by its root or by the ratios of HC3 errors to the present ones."""
    dispersion, df = diagnosis.pearson
    if df < 1:
        return untestable("few_rows")
    above = chi_square_p_value(dispersion * df, df)
    sizes, p_value = {"dispersion": dispersion}, 2 * min(above, 1 - above)
    is_classical = has_classical_errors(diagnosis.result)
    if p_value >= EVIDENCE:
        # Few rows give weak evidence even of a large excess, which is then no ground for calm.
        if dispersion >= (TOO_NARROW if p_value < HINT else TOO_WIDE) ** 2 and is_classical:
            return Evidence("possible_dispersion", sizes)
        return Evidence("dispersion", sizes, p_value, details=flags(outliers=len(diagnosis.suspects)))
    # The figure to quote is the usual one, unless far rows or a missed curve turn it the other way.
    if (diagnosis.whole.variance > 1) == (dispersion > 1):
        sizes = {"dispersion": diagnosis.whole.variance}
    if not is_classical:
        return Evidence("dispersion", sizes)
    size = {"too_narrow": math.sqrt(dispersion)} if dispersion > 1 else {"too_wide": max(dispersion, 1e-12) ** -0.5}
    if is_contingency_table(diagnosis) and dispersion > 1:
        return Evidence("table_misfit", sizes | size)
    ratios = (np.maximum if dispersion > 1 else np.minimum)(robust_ratios(diagnosis), 1)
    robust = diagnosis.interval_evidence("dispersion", ratios, sizes)
    return min(robust, Evidence("dispersion", sizes | size), key=gravity)


def is_contingency_table(diagnosis: Diagnosis) -> bool:
    """Whether the counts cross-classify cases, so that a lack of fit means a missing interaction."""
    formula, levels = diagnosis.design.formula, diagnosis.design.levels
    # Another measurement of each row may be the exposure of a rate, and a label of many values names what was counted.
    labels = {g.columns[0] for g in diagnosis.structure.groupings if g.is_label and g.size < PLENTY_OF_GROUPS}
    is_bare = not formula.offsets and labels.issuperset(diagnosis.sample.unused)
    return diagnosis.is_count_table and is_bare and all(v in levels for v in formula.variables)


def examine_events(diagnosis: Diagnosis) -> Evidence:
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
