"""Standard curves: x from a measured y, the recovery of the standards, and the limits of detection.

Under a yes/no outcome the same inversion gives the dose for a probability, such as the ED50, with Fieller's limits.
"""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.options import confidence_level, whole_number
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name, columns_in
from linewise.inference.distributions import t_critical
from linewise.inference.prediction.forecast import band, linear_estimates
from linewise.inference.result import Result
from linewise.inference.row_tables import per_row, with_nulls
from linewise.solver.bisection import bisected

MOST_READINGS = 100_000
# The limits of detection and of quantification, in standard deviations (ICH Q2).
DETECTION, QUANTIFICATION = 3.3, 10.0
_BISECTIONS = 70
_BATCH = 2_000


class DetectionLimits(NamedTuple):
    """The limits of detection and quantification, from a signal's SD ``sigma`` at the ``lowest`` standard.

    Each is the distance from that standard over which the curve moves by so many SDs, or infinite if it never does.
    ``slope`` is the curve's mean slope over the first distance.
    """

    detection: float
    quantification: float
    sigma: float
    slope: float
    lowest: float


@dataclass(frozen=True)
class _Curve:
    """The fitted curve and its prediction limits, as functions of its one predictor.

    A probability is no reading and has no scatter. Its curve is on the link's scale, within its confidence limits.
    ``weight`` is a reading's precision, times any that the fit's weights give it.
    """

    result: Result
    x: str
    level: float
    weight: float = 1.0

    def at(self, values: Floats) -> dict[str, Floats]:
        design = self.result.fit.design
        with np.errstate(all="ignore"):
            block = design.block(Chunk(range(len(values)), {self.x: values}), outcome=False)
            if self.result.fit.outcome == "yes_no":
                linear = linear_estimates(self.result, block)[0]
                critical = t_critical(self.level, linear.df)
                return {"fit": linear.values, "pi_low": linear.limits(-critical), "pi_high": linear.limits(critical)}
            weights = np.full(len(values), self.weight, dtype=np.float64)
            if block.weights is not None and design.weight_kind == "precision":
                weights *= np.abs(block.weights)
            return band(self.result, replace(block, weights=weights), self.level, weighed=True)[0]

    def fitted(self, values: Floats) -> Floats:
        """The curve alone, which is much quicker than its limits."""
        fit = self.result.fit
        with np.errstate(all="ignore"):
            block = fit.design.block(Chunk(range(len(values)), {self.x: values}), outcome=False)
            return fit.solution.linear(block)

    def grid(self) -> Floats:
        """Points over the standards' range, and beyond it for as long as the curve keeps its direction."""
        spread = self.result.domain.spreads[self.x]
        inside = np.linspace(spread.low, spread.high, 129)
        steps = (spread.high - spread.low) * 2.0 ** np.arange(-12, 20, 0.25)
        near_zero = np.outer([spread.low, spread.high], 2.0 ** -np.arange(1, 80)).ravel()
        near_zero = near_zero[(near_zero < spread.low) | (near_zero > spread.high)]
        points = np.unique(np.concatenate([inside, spread.low - steps, spread.high + steps, near_zero]))
        first, last = np.searchsorted(points, [spread.low, spread.high])
        fitted = self.at(points)["fit"]
        fitted[np.isinf(fitted)] = np.nan
        rising = np.diff(fitted) * np.sign(fitted[last] - fitted[first])
        if not (rising[first:last] > 0).all():
            raise LinewiseError(
                f"The curve is flat or turns within the range of {self.x}, so a reading does not give one value of it."
            )
        breaks = np.flatnonzero(~(rising >= -1e-14 * np.abs(fitted[first : last + 1]).max()) | ~np.isfinite(rising))
        return points[breaks[breaks < first].max(initial=-1) + 1 : breaks[breaks >= last].min(initial=len(points)) + 1]


def inverse(
    result: Result, y: Any, replicates: int = 1, weight: float | None = None, level: float | None = None
) -> Table:
    """For each reading, the x where the curve meets it, and the range of x whose prediction limits hold it."""
    level = result.fit.spec.level if level is None else confidence_level(level)
    if result.fit.outcome == "yes_no":
        return _doses(result, y, replicates, weight, level)
    fit, (x, outcome) = result.fit, standard_columns(result)
    readings = readings_of(y, f"The readings of {outcome}")
    if weight is not None and not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
        raise OptionError(f"weight must be a positive number; got {weight!r}.")
    if weight is not None and fit.design.weight_kind == "sampling":
        raise OptionError("A survey's weight does not make a reading more precise. Leave out weight.")
    curve = _Curve(result, x, level, whole_number("replicates", replicates, 1) * (weight or 1))
    targets = fit.design.evaluator(Chunk(range(len(readings)), {outcome: readings})).floats(fit.design.formula.outcome)
    table = _read_off(curve, readings, targets)
    if weight is None and _needs_weight(fit, x):
        return {**table, **{name: np.full(len(readings), np.nan) for name in ("ci_low", "ci_high")}}
    return table


def _needs_weight(fit: Fit, x: str) -> bool:
    """Whether a reading's precision must be given. Weights such as 1/x follow from the value that is read off."""
    if fit.design.weight_kind != "precision" or fit.design.weights is None:
        return False
    return fit.spec.weights == x or columns_in(fit.design.weights) != [x]


def _doses(result: Result, y: Any, replicates: int, weight: float | None, level: float) -> Table:
    fit, design = result.fit, result.fit.design
    fit.require("errors", "Reading a curve backwards", "Use an ordinary fit.")
    if design.levels or len(design.predictors) != 1:
        raise LinewiseError(
            "The dose for a probability needs one numeric predictor, as in died ~ log(dose); this model has "
            f"{listed(design.predictors) or 'none'}. Fit each curve on its own, using where."
        )
    if replicates != 1 or weight is not None:
        raise OptionError("A probability is not measured, so it has no replicates and no weight. Leave those out.")
    probabilities = readings_of(y, "The probabilities")
    if ((probabilities <= 0) | (probabilities >= 1)).any():
        raise OptionError("A dose is read for a probability between 0 and 1. For the ED50, give 0.5.")
    curve = _Curve(result, design.predictors[0], level)
    return _read_off(curve, probabilities, fit.link.linear(probabilities))


def is_invertible(result: Result) -> bool:
    """Whether a fit is a standard curve that gives one value for each reading within its range."""
    try:
        _Curve(result, standard_columns(result)[0], result.fit.spec.level).grid()
    except LinewiseError:
        return False
    return True


def detection_limits(result: Result) -> DetectionLimits | None:
    """The limits from the residuals. None where a standard is negative, or the scatter of the lowest is unknown."""
    fit, (x, _) = result.fit, standard_columns(result)
    design, spread = fit.design, result.domain.spreads[x]
    if spread.low < 0 or not fit.scatter or design.info[x].kind != "number":
        return None
    variance = fit.scatter
    if design.weight_kind == "precision" and design.weights is not None:
        if columns_in(design.weights) == [x]:
            variance /= design.evaluator(Chunk(range(1), {x: np.array([spread.low])})).floats(design.weights)[0]
        elif fit.dataset is None:
            return None
        else:
            rows = fit.sample(MOST_READINGS)
            values = design.evaluator(rows.rows.chunk).floats(Name(x))
            assert rows.weights is not None
            variance *= float(np.mean(1 / rows.weights[values == values.min()]))
    return limits_for(result, math.sqrt(variance))


def limits_for(result: Result, sigma: float) -> DetectionLimits:
    """The limits for a signal with this SD."""
    x = standard_columns(result)[0]
    curve, spread = _Curve(result, x, result.fit.spec.level), result.domain.spreads[x]
    fitted = curve.fitted(np.linspace(spread.low, spread.high, 9))
    rise = fitted[-1] - fitted[0]
    moves = np.copysign(sigma * np.array([DETECTION, QUANTIFICATION]), rise)
    if rise and np.abs(np.diff(fitted, 2)).max() < 1e-10 * abs(rise):
        distances = moves / rise * (spread.high - spread.low)
    else:
        distances = np.nan_to_num(_crossing(curve, curve.grid(), fitted[0] + moves) - spread.low, nan=math.inf)
    detection, quantification = distances.tolist()
    return DetectionLimits(detection, quantification, sigma, float(moves[0] / distances[0]), spread.low)


def _flags(curve: _Curve, targets: Floats, found: Floats) -> list[str | None]:
    """What is amiss with each value that was read off, or ``ok``. The signal tells, since a curve may not reach it."""
    spread = curve.result.domain.spreads[curve.x]
    first, last = curve.at(np.array([spread.low, spread.high]))["fit"]
    share = (targets - first) / (last - first)
    limits = None if curve.result.fit.outcome == "yes_no" else detection_limits(curve.result)
    # A limit above the standards says only that this is no standard curve.
    if limits is None or limits.detection >= spread.high:
        limits = DetectionLimits(-math.inf, -math.inf, 0, 0, 0)
    rules = {
        "above range": share > 1,
        "below detection": found < limits.detection,
        "below quantification": found < limits.quantification,
        "below range": share < 0,
    }
    flags = np.select(list(rules.values()), list(rules), "ok").tolist()
    return [None if math.isnan(target) else flag for flag, target in zip(flags, targets.tolist(), strict=True)]


def readings_of(y: Any, subject: str) -> Floats:
    """One number or several, checked. ``subject`` starts the error."""
    try:
        readings = np.array(y if np.ndim(y) else [y], dtype=np.float64)
    except (TypeError, ValueError):
        readings = np.zeros((0, 0))
    if readings.ndim != 1 or len(readings) > MOST_READINGS:
        raise OptionError(f"{subject} must be a number, or a list of up to {MOST_READINGS:,} numbers.")
    return readings


def _read_off(curve: _Curve, readings: Floats, targets: Floats) -> Table:
    """The table for readings that lie at ``targets`` on the curve's own scale."""
    grid = curve.grid()
    parts = [_solve(curve, grid, targets[at : at + _BATCH]) for at in range(0, len(targets) or 1, _BATCH)]
    estimate, low, high = np.concatenate(parts, axis=1)
    spread = curve.result.domain.spreads[curve.x]
    outside = ~((estimate >= spread.low) & (estimate <= spread.high))
    found = {"y": readings, "x": estimate, "ci_low": low, "ci_high": high}
    return {**found, "extrapolated": with_nulls(outside, np.isnan(readings)), "flag": _flags(curve, targets, estimate)}


def recovery(result: Result) -> dict[str, Array]:
    """Each standard read back from the curve, and that as a percentage of its known value."""
    (x, _), design = standard_columns(result), result.fit.design
    table = per_row(
        result.fit,
        lambda view: {"x": design.evaluator(view.rows.chunk).floats(Name(x)), "y": view.rows.block.y},
        "Recovery",
    )
    curve = _Curve(result, x, result.fit.spec.level)
    found = _crossing(curve, curve.grid(), table["y"])
    return {
        **table,
        "back_calculated": found,
        "recovery": 100 * found / np.where(table["x"] == 0, np.nan, table["x"]),
    }


def standard_columns(result: Result) -> tuple[str, str]:
    """The columns of known values and of signals, or the error that says why this is no standard curve."""
    fit, design = result.fit, result.fit.design
    fit.require("errors", "Reading a curve backwards", "Use an ordinary fit.")
    outcomes = columns_in(design.formula.outcome)
    fit.require_one_level("A standard curve", "Fit each curve on its own, using where.")
    fit.require("scatter", "A standard curve", "Fit a measured outcome by least squares, as in signal ~ concentration.")
    if fit.groupings:
        raise LinewiseError("In this model each group has a curve of its own. Fit each group alone, using where.")
    if fit.spec.difference or design.levels or len(design.predictors) != 1 or len(outcomes) != 1:
        raise LinewiseError(
            "A standard curve has a measured outcome and one numeric predictor, as in signal ~ concentration; this "
            f"model has {listed(design.predictors) or 'none'}. Fit each curve on its own, using where."
        )
    return design.predictors[0], outcomes[0]


def _solve(curve: _Curve, grid: Floats, targets: Floats) -> Floats:
    """Shape (3, targets): where the curve meets each, and where its limits first exclude it on either side."""
    estimate = _crossing(curve, grid, targets)

    def excluded(limits: dict[str, Floats], y: Floats) -> Array:
        return (y < limits["pi_low"]) | (y > limits["pi_high"])

    outside = excluded(curve.at(grid), targets[:, None])
    below = np.fmax.reduce(np.where(outside & (grid < estimate[:, None]), grid, np.nan), axis=1)
    above = np.fmin.reduce(np.where(outside & (grid > estimate[:, None]), grid, np.nan), axis=1)
    ends = (bisected(lambda x: excluded(curve.at(x), targets), estimate, end, _BISECTIONS) for end in (below, above))
    return np.array([estimate, *ends])


def _crossing(curve: _Curve, grid: Floats, targets: Floats) -> Floats:
    fitted = curve.fitted(grid)
    sign = np.sign(fitted[-1] - fitted[0])
    after = np.searchsorted(np.maximum.accumulate(sign * fitted), sign * targets)
    padded = np.concatenate([[np.nan], grid, [np.nan]])
    return bisected(lambda x: sign * curve.fitted(x) >= sign * targets, padded[after], padded[after + 1], _BISECTIONS)
