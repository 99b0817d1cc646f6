"""The scatter of a numeric outcome: whether it is equal and normal, and what follows for prediction limits."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy, flags, nothing, untestable
from linewise.checks.patterns.shapes import bendable_variables
from linewise.checks.patterns.spread import measure_spread, shape_tests
from linewise.checks.thresholds import (
    BEYOND_DOUBT,
    EVIDENCE,
    HINT,
    LEAST_DF,
    LEAST_SHAPE_ROWS,
    NEAR_EVIDENCE,
    TOO_NARROW,
    TOO_WIDE,
)
from linewise.core.arrays import Floats
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import has_classical_errors
from linewise.inference.distributions import t_critical
from linewise.inference.prediction.scatter import doubt_of


def examine_spread(diagnosis: Diagnosis) -> Evidence:
    """The trend in the spread, sized by the ratios of HC3 errors to the present ones."""
    spread, tail, clean = diagnosis.spread, diagnosis.patterns.tail, diagnosis.clean
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    # Far rows that a logarithm or a spread per level accounts for are evidence already.
    shown = tail is not None and tail.cause in ("outcome", "groups") and not len(diagnosis.suspects)
    # So are robust errors that are far larger than the present ones.
    is_borne_out = spread.p_value < NEAR_EVIDENCE and robust_ratios(diagnosis).max() >= TOO_WIDE
    if spread.p_value >= (HINT if shown else EVIDENCE) and not is_borne_out:
        if clean.df < LEAST_DF:
            return untestable("few_rows")
        if measure_spread(clean).p_value < BEYOND_DOUBT:
            return untestable("spread_of_related_rows")
        is_hidden = tail is not None and robust_ratios(diagnosis).max() >= TOO_NARROW
        answer = Remedy(diagnosis.robust, (Detail("robust"),))
        return replace(untestable("spread_behind_tail"), remedy=answer) if is_hidden else nothing()
    third = max(1, len(spread.sizes) // 3)
    contrast = float(spread.sizes[-third:].mean() / spread.sizes[:third].mean())
    trend, columns = _trend(diagnosis)
    sizes = {"contrast": max(contrast, 1 / contrast)}
    return diagnosis.interval_evidence("spread", robust_ratios(diagnosis), sizes, columns=columns, details=(trend,))


def robust_ratios(diagnosis: Diagnosis) -> Floats:
    """Each slope's HC3 error over its present one; 1 where the errors allow for unequal variance already."""
    if not has_classical_errors(diagnosis.result):
        return np.ones(len(diagnosis.sample.slopes.places))
    return diagnosis.error_ratios(diagnosis.errors_under(diagnosis.robust))


def _trend(diagnosis: Diagnosis) -> tuple[Detail, tuple[str, ...]]:
    """What the spread follows, with a positive value if it grows, and the data columns behind that."""
    spread, places, design = diagnosis.spread, diagnosis.sample.slopes.places, diagnosis.design
    # A lone predictor says the same as the fitted value, in the user's own terms.
    driver = 1 if spread.driver == 0 and len(places) == 1 and not diagnosis.sample.effects else spread.driver
    place, statistic = int(places[(driver - 1) % len(places)]), float(np.sign(spread.statistics[driver]))
    columns = diagnosis.columns_of(place)
    if driver == 0:
        return Detail("fitted", value=statistic), ()
    curved = columns_in(*bendable_variables(diagnosis.sample))
    # Neither a level, nor a 0/1 code, nor a piece of a spline has ends to speak of.
    is_piece = any(place in plan.columns and len(plan.columns) > 1 for plan in design.plan.terms)
    if is_piece or set(columns) & set(columns_in(*design.levels)) or set(columns).isdisjoint(curved):
        return Detail("levels", columns), columns
    return Detail("along" if driver <= len(places) else "extremes", (design.plan.names[place],), statistic), columns


def examine_shape(diagnosis: Diagnosis) -> Evidence:
    """Skewness and tails of the residuals, without the suspect rows and relative to the local spread."""
    clean, spread, dependence = diagnosis.clean, diagnosis.spread, diagnosis.dependence
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    if diagnosis.sample.is_two_valued:
        return Evidence("two_values")
    skewness, kurtosis, p_skewness, p_kurtosis = shape_tests(clean.standardized)
    if unequal := spread.p_value < EVIDENCE:
        # Dividing by an estimated spread can itself bend the shape, so a fault must show either way.
        relative = shape_tests(clean.standardized / spread.at(diagnosis.sample)[clean.keep])
        p_skewness, p_kurtosis = max(p_skewness, relative[2]), max(p_kurtosis, relative[3])
    if min(p_skewness, p_kurtosis) >= EVIDENCE:
        if len(diagnosis.whole.keep) < LEAST_SHAPE_ROWS:
            return untestable("few_rows")
        return nothing(*flags(outliers=len(diagnosis.suspects), curve=diagnosis.patterns.curves, spread=unequal))
    if (dependence.drift or dependence.groups) and diagnosis.result.fit.has_independent_rows:
        return untestable("shape_of_related_rows")
    e, y = diagnosis.whole.standardized, diagnosis.sample.y
    limit = float(t_critical(diagnosis.spec.level, diagnosis.whole.df))
    shape = Detail("skewness", value=skewness) if p_skewness <= p_kurtosis else Detail("kurtosis", value=kurtosis)
    sizes = {"below": float((e < -limit).mean()), "above": float((e > limit).mean())}
    return Evidence("shape", sizes, details=(shape, *flags(counts=skewness > 0 and y.min() == 0 and not any(y % 1))))


def reconciled(diagnosis: Diagnosis, judged: Mapping[str, Judgement]) -> dict[str, Judgement]:
    """The findings on spread and shape, with a detail that says whether the usual limits are rough or sound.

    A doubt that no finding accounts for becomes one.
    """
    result, found = diagnosis.result, {name: j for name, j in judged.items() if j.evidence.cause in ("spread", "shape")}
    # Among many rows the checks see any fault that could matter, so without one the pass is spared.
    if "normality" not in judged or not (found or diagnosis.sample.complete) or result.scatter is None:
        return {}
    doubt = doubt_of(result.fit, result.scatter, diagnosis.spec.level)
    # Unequal spread gives the residuals a shape too, which must not then be called harmless.
    is_unequal = doubt is not None and doubt.ratio is not None
    rough = {"equal_variance": is_unequal, "normality": doubt is not None}
    for name, judgement in found.items():
        details = (*judgement.evidence.details, *flags(sound_limits=not rough[name]))
        found[name] = replace(judgement, evidence=replace(judgement.evidence, details=details))
    causes = (judged[name].evidence.cause for name in ("linearity", "outliers") if judged[name].verdict != "ok")
    is_explained = any(map(rough.get, found)) or any(cause != "untestable" for cause in causes)
    name = "equal_variance" if is_unequal else "normality"
    if doubt is not None and not is_explained and judged[name].verdict == "ok":
        found[name] = Judgement(name, "minor", Evidence("rough_limits"))
    return found
