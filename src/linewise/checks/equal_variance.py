"""Equal variance: is the scatter the same everywhere, and if not, do the intervals suffer?"""

from collections.abc import Iterator

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import EVIDENCE, TOO_NARROW, TOO_WIDE, Finding
from linewise.checks.phrases import as_fitted, slope_columns, worst_ratio, wrong_interval
from linewise.checks.reshaping import logged_outcomes
from linewise.checks.spread import measure_spread
from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.numbers import number
from linewise.formula.syntax import columns_in
from linewise.inference.distributions import t_p_value

NAME = "equal_variance"
LEAST_DF = 8
ROBUST = Change("allow for unequal variance", {"se": "hc3"})


def judge(case: Case) -> Finding:
    """Unequal variance is a problem if errors that allow for it differ from the present ones."""
    spread = case.spread
    if case.no_scatter:
        return Finding(NAME, "unknown", case.no_scatter)
    # Far rows that a logarithm or a spread per level accounts for are evidence already.
    shown = case.tail is not None and case.tail.cause in ("outcome", "groups") and not len(case.suspects)
    if spread.p_value >= (0.1 if shown else EVIDENCE) or case.clean.df < 4:
        if case.clean.df < LEAST_DF:
            return Finding(NAME, "unknown", "There are too few rows to compare the scatter in different places.")
        if measure_spread(case.clean).p_value < EVIDENCE**2:
            message = "The scatter looks unequal, but the rows are so related that this may be chance."
            return Finding(NAME, "unknown", message)
        if case.tail is not None:
            return Finding(NAME, "unknown", "No trend in the scatter is clear, but the far rows may hide one.")
        weighted = "weighted " * bool(case.spec.weights)
        return Finding(NAME, "ok", f"No trend was found in the size of the {weighted}residuals.")
    found, columns = _described(case)
    contrast = _contrast(case)
    size = f", by a factor of about {number(contrast, 2)}" if contrast >= 1.05 else ""
    limits = "Prediction limits assume one spread, so they are too narrow in some places and too wide in others."
    ratios = _ratios(case)
    if (slope := worst_ratio(ratios)) is not None:
        ratio = float(ratios[slope])
        # A contrast between thirds of the rows cannot account for a ratio as large: a few rows do.
        if contrast < 1.1 * max(ratio, 1 / ratio):
            size = ", and is greatest in the few rows that weigh most" * (ratio > 1)
        message = f"{found}{size}, so {wrong_interval(case, slope, ratio)}. {limits}"
        return Finding(NAME, "problem", message, columns=columns or slope_columns(case, slope))
    stands = "The standard errors allow for that."
    if case.result.covariance.matrix is None:
        stands = "That has little effect on the intervals of the slopes."
        if (largest := float(np.nan_to_num(robust_ratios(case)).max())) > 1.25:
            stands = (
                "That alone does not clearly harm the intervals of the slopes, though HC3 errors are up to "
                f"{number(largest, 2)} times as large."
            )
    return Finding(
        NAME, "minor", f"{found}{size}. {stands} {limits}", columns=columns, gist="affects prediction limits"
    )


def robust_ratios(case: Case) -> Floats:
    """Each slope's HC3 error over its present one, from all rows."""
    places = case.sample.slopes.places
    present = case.result.coefficients["std_error"][places]
    ratios: Floats = case.result.with_errors(se="hc3").coefficients["std_error"][places]
    return ratios / np.where(present > 0, present, np.nan)


def _ratios(case: Case) -> Floats:
    """The ratios of those slopes that the unequal variance itself harms, and 1 for the others."""
    clean, pulls, kind = case.clean, case.straight.pulls, case.result.covariance.kind
    count = len(pulls)
    if kind not in ("classical", "hc0", "hc1"):
        return np.ones(count)
    # Without the suspects, the curve, and the allowance for leverage that HC3 makes even under equal variance.
    own = np.sqrt(pulls**2 @ clean.standardized**2 / np.maximum(np.square(pulls).sum(axis=1), 1e-300))
    # Among many slopes, some ratio is large by chance.
    statistics = np.abs(case.spread.statistics[1:]).reshape(2, count).max(axis=0)
    concerned = case.straight.estimable & (t_p_value(statistics, clean.df) < 0.1 / count)
    if not (concerned & ((own > 1.1) | (own < 0.8))).any():
        return np.ones(count)
    ratios = robust_ratios(case)
    narrow = (own > 1.1) & (ratios > (TOO_NARROW if kind == "classical" else 1.25))
    return np.where(concerned & (narrow | ((own < 0.8) & (ratios < TOO_WIDE))), ratios, 1)


def _described(case: Case) -> tuple[str, tuple[str, ...]]:
    spread, names = case.spread, case.sample.slopes.names
    # A lone predictor says the same as the fitted value, in the user's own terms.
    driver = 1 if spread.driver == 0 and len(names) == 1 else spread.driver
    slope, rising = (driver - 1) % len(names), spread.statistics[driver] > 0
    name, columns = as_fitted(case, names[slope]), slope_columns(case, slope)
    by_level = not set(columns).isdisjoint(columns_in(*case.fit.design.levels))
    if driver == 0:
        where, columns = f"{'grows' if rising else 'shrinks'} as the fitted value rises", ()
    elif driver <= len(names) and not by_level:
        where = f"{'grows' if rising else 'shrinks'} as {name} rises"
    elif by_level:
        where = f"differs with {' and '.join(columns)}"
    else:
        where = f"is {'larger' if rising else 'smaller'} at the extremes of {name}"
    return f"The {'weighted ' * bool(case.spec.weights)}scatter {where}", columns


def _contrast(case: Case) -> float:
    """The scatter in the third of the rows with the most, over that in the third with the least."""
    spread = case.spread
    third = max(1, len(spread.sizes) // 3)
    contrast = float(spread.sizes[-third:].mean() / spread.sizes[:third].mean())
    return contrast if spread.statistics[spread.driver] > 0 else 1 / contrast


def remedies(case: Case) -> Iterator[Change]:
    """Errors that allow for unequal variance, or a scale on which it is equal."""
    yield ROBUST
    yield from logged_outcomes(case)
