"""Equal variance: is the scatter the same everywhere, and if not, do the intervals suffer?"""

import numpy as np

from linewise.checks.diagnosis import Diagnosis, nothing, untestable
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.patterns.spread import measure_spread
from linewise.checks.thresholds import EVIDENCE, HINT, LEAST_DF
from linewise.core.arrays import Floats
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import has_classical_errors


def examine(diagnosis: Diagnosis) -> Evidence:
    """The trend in the spread, sized by the ratios of HC3 errors to the present ones."""
    spread, tail, clean = diagnosis.spread, diagnosis.patterns.tail, diagnosis.clean
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    # Far rows that a logarithm or a spread per level accounts for are evidence already.
    shown = tail is not None and tail.cause in ("outcome", "groups") and not len(diagnosis.suspects)
    if spread.p_value >= (HINT if shown else EVIDENCE) or clean.df < LEAST_DF / 2:
        if clean.df < LEAST_DF:
            return untestable("few_rows")
        if measure_spread(clean).p_value < EVIDENCE**2:
            return untestable("spread_of_related_rows")
        return nothing() if tail is None else untestable("spread_behind_tail")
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
    if set(columns) & set(columns_in(*design.levels)):
        return Detail("levels", columns), columns
    return Detail("along" if driver <= len(places) else "extremes", (design.plan.names[place],), statistic), columns
