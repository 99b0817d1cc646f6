"""How single rows scatter about the fit, for prediction limits that follow their spread and their shape.

The logarithm of a residual's expected size is a broken line in the fitted value, perhaps plus a line in the model's
columns. It is fitted by gamma regression (Davidian and Carroll 1987), and its form is chosen by BIC. The residuals over
those sizes give the quantiles.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats, Ints
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.links import LARGEST_EXPONENT
from linewise.inference.distributions import chi_square_p_value, t_critical, t_p_value
from linewise.solver.block import Block
from linewise.solver.leverage import FULL_LEVERAGE

MOST_ROWS = 10_000
LEAST_ROWS = 20
_ROWS_PER_PARAMETER = 10
_MOST_COLUMNS = 60
_KNOT_COUNTS = (1, 2, 3, 5)
_STEPS = 12
# Evenly spaced on the normal scale, which follows the tails as closely as the middle.
_SCORES = np.linspace(-3.3, 3.3, 45)
PROBABILITIES = special.ndtr(_SCORES)
# The squared coefficient of variation of a normal error's size: below it, no evidence is claimed.
_LEAST_DISPERSION = math.pi / 2 - 1
# The usual limits are doubted on evidence at this p-value, and only where the fault is large enough to matter.
_EVIDENCE = 0.005
_MOST_SIZE_RATIO = 1.4
_MOST_SKEWNESS = 0.5
_MOST_ASYMMETRY = 0.1
_MOST_MISSED_RATIO = 1.5


@dataclass(frozen=True)
class Scatter:
    """A row's size is exp(a broken line in its fitted value, plus its shifted columns times ``slopes``).

    Attributes
    ----------
    knots, heights : the broken line
    quantiles : of the residuals over their sizes, at ``PROBABILITIES``
    deviation : the root mean square of those
    narrowest, widest : the typical size in the least and the most scattered tenth; 0 where sizes do not clearly vary
    skewness : that of the quantiles; 0 where it is not clear
    df : the rows less all that was estimated
    """

    knots: Floats
    heights: Floats
    slopes: Floats
    quantiles: Floats
    deviation: float
    narrowest: float
    widest: float
    skewness: float
    df: float

    def sizes(self, fit: Fit, block: Block, fitted: Floats) -> Floats:
        """Each row's expected size of residual, at a weight of 1."""
        logs = np.interp(fitted, self.knots, self.heights) + block.times(fit.solution.shift, self.slopes)
        return np.exp(np.minimum(logs, LARGEST_EXPONENT))

    def limits(self, sizes: Floats, errors: Floats, level: float) -> tuple[Floats, Floats]:
        """How far below and above the fit the limits lie, where the fit has these standard ``errors``."""
        tail, deviation = (1 - level) / 2, self.deviation
        low, high = np.interp(special.ndtri([tail, 1 - tail]), _SCORES, self.quantiles).tolist()
        if tail < max(1 / self.df, PROBABILITIES[0]):
            # Too few rows reach that far into the tails, so a normal one stands in where it is wider.
            normal = deviation * float(t_critical(level, math.inf))
            low, high = min(low, -normal), max(high, normal)
        widening = np.hypot(sizes, errors / deviation) * t_critical(level, self.df) / t_critical(level, math.inf)
        return low * widening, high * widening


class Doubt(NamedTuple):
    """What is wrong with the usual limits.

    ``ratio`` is the widest scatter over the narrowest, and ``coverage`` the share of rows held where it is widest.
    ``missed`` is the share of rows outside the limits, where only the length of the tails makes that wrong.
    """

    ratio: float | None
    coverage: float
    skewness: float | None
    missed: float | None = None


def measure_scatter(fit: Fit) -> Scatter | None:
    """One pass, for a sample of rows. None for a fit with no scatter, or with too few rows to show its form."""
    if not fit.scatter or fit.outcome != "numeric" or fit.df_residual < LEAST_ROWS:
        return None
    view = fit.sample(MOST_ROWS)
    rows = _representative(fit, view)
    precise = view.weighted_residuals if fit.design.weight_kind == "precision" else view.residuals
    residuals, fitted = precise[rows] / np.sqrt(1 - view.unit_leverage[rows]), view.linear[rows]
    if len(rows) < LEAST_ROWS or not residuals.any():
        return None
    columns = np.zeros((0, len(rows)))
    if fit.rank <= _MOST_COLUMNS:
        columns = fit.solution.coordinates(view.rows.block.take(rows))
    repetition = _repetition(fit, rows)
    effective_rows = len(rows) / repetition
    forms = [
        _gamma_regression(np.abs(residuals), fitted, knot_count, own)
        for own in (columns[:0], columns)
        for knot_count in _KNOT_COUNTS
        if (knot_count + len(own)) * _ROWS_PER_PARAMETER <= effective_rows
    ]
    if not forms:
        return None
    constant = forms[0]
    dispersion = max(_LEAST_DISPERSION, min(form.dispersion for form in forms)) * repetition
    best = min(forms, key=lambda form: form.deviance / dispersion + form.parameters * math.log(effective_rows))
    sizes_p_value = chi_square_p_value((constant.deviance - best.deviance) / dispersion, best.parameters - 1)
    narrowest, widest = np.quantile(best.sizes, [0.05, 0.95]).tolist() if sizes_p_value < _EVIDENCE else (0.0, 0.0)
    standardized = residuals / best.sizes
    variance = float(np.mean(standardized**2))
    skewness = float(np.mean(standardized**3)) / variance**1.5
    skewness_p_value = t_p_value(skewness / math.sqrt(6 / effective_rows), math.inf)
    heights, slopes = np.split(best.coefficients, [len(best.knots)])
    return Scatter(
        knots=best.knots,
        heights=heights,
        slopes=fit.solution.basis[:, : len(slopes)] @ slopes,
        quantiles=np.quantile(standardized, PROBABILITIES, method="weibull"),
        deviation=math.sqrt(variance),
        narrowest=narrowest,
        widest=widest,
        skewness=skewness if skewness_p_value < _EVIDENCE else 0.0,
        df=effective_rows - best.parameters,
    )


def doubt_of(fit: Fit, scatter: Scatter, level: float) -> Doubt | None:
    """What is wrong with prediction limits for normal errors of equal variance; None where they are good enough."""
    usual = float(t_critical(level, fit.df_residual)) * math.sqrt(fit.scatter or 0)
    ends = np.interp([-usual, usual], scatter.quantiles * scatter.widest, PROBABILITIES, left=0, right=1)
    coverage = float(ends[1] - ends[0])
    unequal = scatter.widest > _MOST_SIZE_RATIO * scatter.narrowest
    # One far value in a symmetric tail gives a skewness too, but leaves the quantiles symmetric.
    low, middle, high = np.interp([-2, 0, 2], _SCORES, scatter.quantiles).tolist()
    is_lopsided = math.copysign(1, scatter.skewness) * (high + low - 2 * middle) > _MOST_ASYMMETRY * (high - low)
    skewed = abs(scatter.skewness) > _MOST_SKEWNESS and is_lopsided
    if not (unequal or skewed):
        missed = _missed_share(scatter, level)
        return None if missed is None else Doubt(None, 1 - missed, None, missed)
    return Doubt(
        scatter.widest / scatter.narrowest if unequal else None, coverage, scatter.skewness if skewed else None
    )


def _missed_share(scatter: Scatter, level: float) -> float | None:
    """The share of rows outside normal limits, if a binomial test finds it far from what the level promises."""
    limit = float(t_critical(level, scatter.df)) * scatter.deviation
    below, inside = np.interp([-limit, limit], scatter.quantiles, PROBABILITIES).tolist()
    missed, promised = below + 1 - inside, 1 - level
    deviance = 2 * scatter.df * (special.rel_entr(missed, promised) + special.rel_entr(1 - missed, level))
    is_far = max(missed / promised, promised / missed) > _MOST_MISSED_RATIO and promised > 2 * PROBABILITIES[0]
    return missed if is_far and chi_square_p_value(float(deviance), 1) < _EVIDENCE else None


def _representative(fit: Fit, view: FittedRows) -> Ints:
    """The rows that have a residual, repeated in proportion to weights that count people."""
    rows = np.flatnonzero(np.maximum(view.leverage, view.unit_leverage) < FULL_LEVERAGE)
    if fit.design.weight_kind not in ("frequency", "sampling") or view.rows.block.weights is None or not len(rows):
        return rows
    running = np.cumsum(view.rows.block.weights[rows])
    count = min(fit.observations, MOST_ROWS)
    repeated: Ints = rows[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])]
    return repeated


def _repetition(fit: Fit, rows: Ints) -> float:
    """Kish's (1965) design effect: a row that is repeated for its sampling weight is no more evidence for that."""
    if fit.design.weight_kind != "sampling":
        return 1.0
    return float(np.square(np.bincount(rows)).sum() / len(rows))


class _Form(NamedTuple):
    """One model of the residuals' sizes. ``coefficients`` has the heights at the knots, then the columns' slopes."""

    knots: Floats
    coefficients: Floats
    parameters: int
    sizes: Floats
    deviance: float
    dispersion: float


def _gamma_regression(sizes: Floats, fitted: Floats, knot_count: int, columns: Floats) -> _Form:
    """Fisher scoring under a log link, on a broken line with so many knots and on ``columns`` (k, rows)."""
    knots = np.unique(np.quantile(fitted, np.linspace(0, 1, knot_count)))
    matrix = np.array([*(np.interp(fitted, knots, unit) for unit in np.eye(len(knots))), *columns])
    lengths = np.maximum(np.linalg.norm(matrix, axis=1), 1e-150)
    values, vectors = np.linalg.eigh((matrix @ matrix.T) / np.outer(lengths, lengths))
    whitening = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9]) / lengths[:, None]
    # Under a log link every step has the same weights, and so the same least-squares operator.
    solver = whitening @ (whitening.T @ matrix)
    sizes = np.maximum(sizes, 1e-6 * sizes.mean())
    coefficients = solver @ np.log(sizes + sizes.mean() / 2)
    for _ in range(_STEPS):
        coefficients += solver @ np.minimum(sizes * np.exp(-coefficients @ matrix) - 1, 10)
    expected = np.exp(coefficients @ matrix)
    ratios = sizes / expected
    deviance = 2 * float(np.sum(ratios - 1 - np.log(ratios)))
    return _Form(knots, coefficients, whitening.shape[1], expected, deviance, float(np.mean((ratios - 1) ** 2)))
