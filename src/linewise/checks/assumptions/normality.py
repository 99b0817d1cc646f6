"""Normality: never a problem for the coefficients, but prediction limits rest on it."""

from linewise.checks.diagnosis import Diagnosis, nothing, untestable
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.patterns.spread import shape_tests
from linewise.checks.thresholds import EVIDENCE, LEAST_SHAPE_ROWS
from linewise.inference.distributions import t_critical


def examine(diagnosis: Diagnosis) -> Evidence:
    """Skewness and tails of the residuals, without the suspect rows and relative to the local spread."""
    clean, spread, dependence = diagnosis.clean, diagnosis.spread, diagnosis.dependence
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    if diagnosis.sample.is_two_valued:
        return Evidence("two_values")
    unequal = spread.p_value < EVIDENCE
    skewness, kurtosis, p_skewness, p_kurtosis = shape_tests(clean.standardized)
    if unequal:
        # Dividing by an estimated spread can itself bend the shape, so a fault must show either way.
        relative = shape_tests(clean.standardized / spread.at(diagnosis.sample)[clean.keep])
        p_skewness, p_kurtosis = max(p_skewness, relative[2]), max(p_kurtosis, relative[3])
    if min(p_skewness, p_kurtosis) >= EVIDENCE:
        if len(diagnosis.whole.keep) < LEAST_SHAPE_ROWS:
            return untestable("few_rows")
        faults = {"outliers": len(diagnosis.suspects), "curve": diagnosis.patterns.curves, "spread": unequal}
        return nothing(*(Detail(kind) for kind, found in faults.items() if found))
    if (dependence.drift or dependence.groups) and diagnosis.result.fit.has_independent_rows:
        return untestable("shape_of_related_rows")
    is_skewed = p_skewness < EVIDENCE and skewness**2 > abs(kurtosis) / 20
    e, limit = diagnosis.whole.standardized, float(t_critical(diagnosis.spec.level, diagnosis.whole.df))
    shape = Detail("skewness", value=skewness) if is_skewed else Detail("kurtosis", value=kurtosis)
    return Evidence(
        "shape", {"below": float((e < -limit).mean()), "above": float((e > limit).mean())}, details=(shape,)
    )
