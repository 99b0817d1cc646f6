"""Overdispersion: do counts or proportions scatter more than their family allows?"""

import math

import numpy as np

from linewise.checks.assumptions.equal_variance import robust_ratios
from linewise.checks.diagnosis import Diagnosis, nothing, untestable
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.thresholds import CAPPED_RESIDUAL, HINT, TOO_NARROW, verdict
from linewise.inference.diagnostics.comparison import has_classical_errors
from linewise.inference.distributions import chi_square_p_value


def examine(diagnosis: Diagnosis) -> Evidence:
    """The size of the variance; and where the model estimates that, how it follows the mean."""
    traits = diagnosis.traits
    if traits.is_yes_no and diagnosis.sample.is_written_out:
        return nothing(Detail("yes_no"))
    if not traits.fits_variance:
        return _size(diagnosis)
    if not traits.is_quasi and verdict(size := _size(diagnosis)) == "problem":
        return size
    return _trend(diagnosis)


def _trend(diagnosis: Diagnosis) -> Evidence:
    """Koenker's test of the squared Pearson residuals against the fitted values, sized by the ratios of HC3 errors."""
    line = diagnosis.clean
    linear = line.linear[line.keep]
    # A share's variance is greatest in the middle, so there it is the trials that tell.
    along = np.log(line.weights[line.keep]) if diagnosis.traits.is_yes_no else linear
    # Uncapped, the few largest squares of a long tail would be nearly all of the statistic's variance.
    squares = np.minimum(line.standardized**2, CAPPED_RESIDUAL**2)
    along, squares = along - along.mean(), squares - squares.mean()
    scale = float(along @ along) * float(np.mean(squares**2))
    statistic = float(along @ squares) / math.sqrt(scale) if np.ptp(along) > 1e-6 and scale else 0.0
    details = (Detail("trend", value=statistic),)
    plain = Evidence("variance_trend", {}, chi_square_p_value(statistic**2, 1), details=details)
    if verdict(plain) == "ok":
        return plain
    return diagnosis.interval_evidence("variance_trend", robust_ratios(diagnosis), {}, details=details)


def _size(diagnosis: Diagnosis) -> Evidence:
    """Pearson's dispersion, sized by its root or by the ratios of HC3 errors to the present ones."""
    dispersion, df = _dispersion(diagnosis)
    if df < 1:
        return untestable("few_rows")
    above = chi_square_p_value(dispersion * df, df)
    sizes, p_value = {"dispersion": dispersion}, 2 * min(above, 1 - above)
    details = (Detail("table"),) if is_contingency_table(diagnosis) else ()
    plain = Evidence("dispersion", sizes, p_value, details=details)
    if verdict(plain) == "ok":
        # Few rows give weak evidence even of a large excess, which is then no ground for calm.
        is_doubtful = p_value < HINT and dispersion >= TOO_NARROW**2 and has_classical_errors(diagnosis.result)
        return Evidence("possible_dispersion", sizes) if is_doubtful else plain
    # The figure to quote is the usual one, unless far rows or a missed curve turn it the other way.
    if (diagnosis.whole.variance > 1) == (dispersion > 1):
        sizes = {"dispersion": diagnosis.whole.variance}
    if not has_classical_errors(diagnosis.result):
        return Evidence("dispersion", sizes, details=details)
    # In a table the leverages are so high that HC3 overstates the ratio.
    ratios = np.ones(1) if details else (np.maximum if dispersion > 1 else np.minimum)(robust_ratios(diagnosis), 1)
    evidence = diagnosis.interval_evidence("dispersion", ratios, sizes, details=details)
    if verdict(evidence) == "problem":
        return evidence
    size = {"too_narrow": math.sqrt(dispersion)} if dispersion > 1 else {"too_wide": max(dispersion, 1e-12) ** -0.5}
    return Evidence("dispersion", sizes | size, details=details)


def is_contingency_table(diagnosis: Diagnosis) -> bool:
    """Whether the counts cross-classify cases, so that a lack of fit means a missing interaction."""
    formula, levels = diagnosis.design.formula, diagnosis.design.levels
    # Another measurement of each row may be the exposure of a rate.
    labels = {grouping.columns[0] for grouping in diagnosis.structure.groupings if grouping.is_label}
    is_bare = not formula.offsets and labels.issuperset(diagnosis.sample.unused)
    return diagnosis.is_count_table and is_bare and all(v in levels for v in formula.variables)


def _dispersion(diagnosis: Diagnosis) -> tuple[float, float]:
    """Pearson's dispersion with each row weighted by its precision, and the df of a chi-square that matches it."""
    line = diagnosis.straight if diagnosis.is_count_table else diagnosis.clean
    # The variance of a squared Pearson residual grows as the expected events grow few.
    precision = 1 / (2 + 1 / line.roots**2)
    if diagnosis.traits.is_yes_no:
        precision *= 1 - 1 / np.maximum(line.weights[line.keep], 1)
    weight = float(precision @ (1 - line.leverage))
    return float(precision @ line.e**2) / (weight or 1), 2 * weight
