"""A curve that comes from mixing groups, which an unused column tells apart."""

import numpy as np

from linewise.checks.curves import HARMFUL_SHARE, Curve
from linewise.checks.finding import EVIDENCE
from linewise.checks.groups import LEAST_CLUSTERS, GroupEffect, Grouping, explaining_groups, indicators
from linewise.checks.line import Line
from linewise.inference.distributions import f_p_value


def mixed_groups(whole: Line, curves: list[Curve], groupings: list[Grouping]) -> GroupEffect | None:
    """The factor that takes most of what the curves explain, and explains more.

    All rows are read: where groups overlap in a predictor, a curve makes outliers of those in the overlap.
    """
    few = [grouping for grouping in groupings if grouping.size < LEAST_CLUSTERS]
    if not curves or not few:
        return None
    bends = np.vstack([curve.columns for curve in curves]) / np.linalg.norm(whole.roots)
    bent = Line(whole.sample, whole.keep, bends)
    along = [whole.sample.values(curve.shape.variables[0]) for curve in curves if curve.shape.kind == "curve"]
    for effect in explaining_groups(whole, few, None)[:3]:
        levels = indicators(effect.grouping, whole)
        # Each group may have a slope of its own.
        levels = np.vstack([levels, *(levels * (x - x.mean()) / (x.std() or 1) for x in along)])
        alone, both = (Line(whole.sample, whole.keep, extra) for extra in (levels, np.vstack([levels, bends])))
        fades = alone.gain(both) < min(HARMFUL_SHARE * alone.misfit, whole.gain(bent) / 3)
        # Bands of the predictor itself follow its curve too, but add nothing to it.
        if fades and _adds(bent, both, EVIDENCE / len(few)):
            return effect
    return None


def _adds(line: Line, richer: Line, bar: float) -> bool:
    df = line.df - richer.df
    if df < 1 or richer.df < 1 or line.gain(richer) < HARMFUL_SHARE * line.misfit:
        return False
    return f_p_value((line.misfit - richer.misfit) / df / richer.variance, df, richer.df) < bar
