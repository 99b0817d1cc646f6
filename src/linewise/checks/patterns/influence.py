"""Rows that carry a coefficient by where they stand, whether or not their outcome is unusual."""

import math
from typing import NamedTuple

import numpy as np

from linewise.checks.patterns.shapes import has_middle
from linewise.checks.thresholds import LARGE_COOK, LARGE_RESIDUAL, NOTABLE_SHIFT, RESTING
from linewise.core.arrays import Floats, Ints, Mask
from linewise.inference.diagnostics.sample import RowSet, Sample
from linewise.inference.distributions import t_critical
from linewise.inference.result import Result
from linewise.solver.leverage import FULL_LEVERAGE

# Bounds the work: the rows that are taken one by one.
_MOST_ONE_BY_ONE = 500


class Resting(NamedTuple):
    """A coefficient that rests on one row. ``widening`` is the growth of its standard error without the row."""

    row: int
    slope: int
    widening: float


def _remainders(rows: RowSet) -> Floats:
    return np.where(rows.leverage > FULL_LEVERAGE, np.inf, 1 - rows.leverage)


def slope_shares(rows: RowSet) -> Floats:
    """Shape (slopes, rows): the signed root of each row's share of what is known about each slope."""
    shares: Floats = rows.slope_weights * rows.roots / np.linalg.norm(rows.slopes.map, axis=1, keepdims=True)
    return shares


def cooks_distances(rows: RowSet, dispersion: float, rank: int) -> Floats:
    """Each row's Cook's distance in the fit of all rows; 0 where the leverage is 1."""
    result: Floats = (rows.view.scaled / _remainders(rows)) ** 2 * rows.leverage / dispersion / rank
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


def resting_slope(sample: Sample, result: Result) -> Resting | None:
    """A numeric slope that is undefined without one row, or clear with it and unknown without it."""
    rows, slopes = sample.extremes or sample, sample.slopes
    error, critical = math.sqrt(result.fit.dispersion), float(t_critical(0.95, result.covariance.df))
    shares, statistics = slope_shares(rows), slopes.estimates / np.linalg.norm(slopes.map, axis=1) / error
    widenings = np.sqrt(1 + shares**2 / np.maximum(1 - rows.leverage, 1e-12))
    for slope, at in np.argwhere(widenings > RESTING)[:_MOST_ONE_BY_ONE].tolist():
        found = Resting(int(rows.numbers[at]), int(slopes.places[slope]), float(widenings[slope, at]))
        # A step has many rows on each side, but only one change.
        if not (sample.fit.spec.difference or _is_measured(sample, found.slope)):
            continue
        if rows.leverage[at] > FULL_LEVERAGE:
            return found._replace(widening=math.inf)
        t, own = statistics[slope], shares[slope, at] * rows.view.scaled[at] / (1 - rows.leverage[at]) / error
        if np.sign(t) * (t - own) / found.widening < critical and (abs(t) > critical or found.widening > RESTING**2):
            return found
    return None


def _is_measured(sample: Sample, place: int) -> bool:
    """Whether a coefficient is that of a measurement, and not of a level, a 0/1 code or a piece of a spline."""
    plan = next((plan for plan in sample.fit.design.plan.terms if place in plan.columns), None)
    if plan is None or plan.factors or len(plan.columns) > 1:
        return False
    parts = list(filter(None, [sample, sample.extremes]))
    values = (np.concatenate([part.values(variable) for part in parts]) for variable in plan.term)
    return all(has_middle(np.append(np.abs(x), (0, 1))) for x in values)


def unspilled(rows: RowSet, positions: Ints, distances: Floats, bar: float) -> Mask:
    """Of some far rows, those that are not far merely because a farther one pulls a coefficient that they share."""
    far, done = np.zeros((2, len(positions)), dtype=bool)
    if len(positions) > _MOST_ONE_BY_ONE:
        return np.ones(len(positions), dtype=bool)
    q = rows.coordinates(positions)
    remainder, e = np.eye(len(positions)) - q.T @ q, rows.view.scaled[positions].copy()
    if rows.effects:
        first, second = np.triu_indices(len(positions), 1)
        shared = np.zeros_like(remainder)
        shared[first, second] = rows.held_products(positions[first], positions[second])
        remainder -= shared + shared.T + np.diag(rows.absorbed[positions])
    before = np.abs(e) / np.sqrt(np.maximum(remainder.diagonal(), 1e-9))
    for _ in positions:
        now = np.where(done, -1, np.abs(e) / np.sqrt(np.maximum(remainder.diagonal(), 1e-9)))
        at = int(now.argmax())
        done[at] = True
        if remainder[at, at] > 1e-6 and (now[at] > before[at] / 2 or distances[at] * now[at] > bar * before[at]):
            far[at] = True
            e -= remainder[at] * e[at] / remainder[at, at]
            remainder -= np.outer(remainder[at], remainder[at] / remainder[at, at])
    return np.asarray(far)
