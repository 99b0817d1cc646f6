"""Rows that carry a coefficient by where they stand, whether or not their outcome is unusual."""

import math

import numpy as np

from linewise.checks.patterns.groups import codes_of
from linewise.checks.patterns.shapes import has_middle
from linewise.checks.thresholds import LARGE_COOK, LARGE_RESIDUAL, NOTABLE_SHIFT, RESTING
from linewise.core.arrays import Floats, Ints, Mask
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import RowSet, Sample
from linewise.inference.distributions import t_critical
from linewise.inference.result import Result
from linewise.solver.leverage import FULL_LEVERAGE

# Bounds the work: the rows that are taken one by one.
_MOST_ONE_BY_ONE = 500


def _remainders(rows: RowSet) -> Floats:
    return np.where(rows.leverage > FULL_LEVERAGE, np.inf, 1 - rows.leverage)


def slope_shares(rows: RowSet) -> Floats:
    """Shape (slopes, rows): the signed root of each row's share of what is known about each slope."""
    shares: Floats = rows.slope_weights * rows.roots / np.linalg.norm(rows.slopes.map, axis=1, keepdims=True)
    return shares


def cooks_distances(rows: RowSet, dispersion: float, rank: int) -> Floats:
    """Each row's Cook's distance in the fit of all rows; 0 where the leverage is 1."""
    # Random effects are no coefficients, and are not counted in the rank.
    leverage = rows.leverage if rows.effects else rows.leverage - rows.absorbed
    result: Floats = (rows.view.scaled / _remainders(rows)) ** 2 * leverage / dispersion / rank
    return result


def influential_rows(rows: RowSet, dispersion: float, rank: int) -> list[int]:
    """The rows with a large Cook's distance, and the one that alone moves a slope most (DFBETAS)."""
    distances, remainders = np.abs(rows.view.scaled) / math.sqrt(dispersion), _remainders(rows)
    # In a small design any row has weight, so its residual must be large too.
    is_large = distances / np.sqrt(remainders) > LARGE_RESIDUAL
    shifts = (np.abs(slope_shares(rows)).max(axis=0) * distances / remainders * is_large).round(9)
    cooks, most = cooks_distances(rows, dispersion, rank), shifts == shifts.max()
    named = (cooks >= LARGE_COOK) | ((shifts >= NOTABLE_SHIFT) & (most | (cooks >= LARGE_COOK / 2)))
    return list(dict.fromkeys(rows.numbers[named].tolist()))


def masked_rows(whole: Refit, rows: list[int]) -> list[int]:
    """The row that moves a slope notably once these are gone, and in the direction in which they move it."""
    rest = whole.on(whole.keep[~np.isin(whole.sample.numbers[whole.keep], rows)])
    errors = np.linalg.norm(rest.slope_weights, axis=1, keepdims=True) * math.sqrt(rest.dispersion) + 1e-300
    moved = (rest.slope_changes - whole.slope_changes) / errors[:, 0]
    slope = int(np.abs(moved).round(9).argmax())
    shifts = -np.sign(moved[slope]) * rest.slope_weights[slope] * rest.e / (1 - rest.leverage) / errors[slope]
    is_named = (shifts >= max(NOTABLE_SHIFT, shifts.max())) & (np.abs(rest.standardized) > LARGE_RESIDUAL)
    found: list[int] = whole.sample.numbers[rest.keep[is_named]].tolist()
    return found


def resting_slope(sample: Sample, result: Result) -> tuple[int, int, float] | None:
    """A row, a numeric slope that is undefined or unknown without it, and the growth of its standard error then."""
    rows, slopes = sample.extremes or sample, sample.slopes
    error, critical = math.sqrt(result.fit.dispersion), float(t_critical(0.95, result.covariance.df))
    shares, statistics = slope_shares(rows), slopes.estimates / np.linalg.norm(slopes.map, axis=1) / error
    widenings = np.sqrt(1 + shares**2 / np.maximum(1 - rows.leverage, 1e-12))
    for slope, at in np.argwhere(widenings > RESTING)[:_MOST_ONE_BY_ONE].tolist():
        row, place, widening = int(rows.numbers[at]), int(slopes.places[slope]), float(widenings[slope, at])
        # A step has many rows on each side, but only one change.
        if not (sample.fit.spec.difference or _is_measured(sample, place)):
            continue
        if rows.leverage[at] > FULL_LEVERAGE:
            return row, place, math.inf
        t, own = statistics[slope], shares[slope, at] * rows.view.scaled[at] / (1 - rows.leverage[at]) / error
        if np.sign(t) * (t - own) / widening < critical and (abs(t) > critical or widening > RESTING**2):
            return row, place, widening
    return None


def _is_measured(sample: Sample, place: int) -> bool:
    """Whether a coefficient is that of a measurement, and not of a level, a 0/1 code or a piece of a spline."""
    plan = next((plan for plan in sample.fit.design.plan.terms if place in plan.columns), None)
    if plan is None or plan.factors or len(plan.columns) > 1:
        return False
    parts = list(filter(None, [sample, sample.extremes]))
    values = (np.concatenate([part.values(variable) for part in parts]) for variable in plan.term)
    return all(has_middle(np.append(np.abs(x), (0, 1))) for x in values)


def pushed_by_group(rows: RowSet, positions: Ints, distances: Floats) -> Mask:
    """Which far rows are far only because a much farther one, on the other side, pulls the level that they share."""
    is_pushed = np.zeros(len(positions), dtype=bool)
    for columns in (*rows.fit.groupings, *(columns_in(factor) for factor in rows.fit.design.levels)):
        codes = codes_of(rows.chunk.take(positions), columns)
        for signed in (distances, -distances):
            farthest = np.zeros(len(positions))
            np.maximum.at(farthest, codes, signed)
            is_pushed |= (signed < 0) & (-signed < farthest[codes] * np.sqrt(rows.leverage[positions]))
    return is_pushed
