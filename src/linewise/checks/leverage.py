"""Rows that carry a coefficient by where they stand, whether or not their outcome is unusual."""

import math
from typing import NamedTuple

import numpy as np

from linewise.checks.case import Case
from linewise.checks.line import Line
from linewise.checks.sample import Sample
from linewise.core.arrays import Floats, Ints
from linewise.inference.covariance.spectra import FULL_LEVERAGE
from linewise.inference.distributions import t_critical

# A slope rests on a row that holds this share of what is known about it.
RESTING_SHARE = 0.93
MOST_INFLUENTIAL = 3


class Resting(NamedTuple):
    """A slope that rests on one row. ``widening`` is the growth of its standard error without the row."""

    row: int
    slope: int
    widening: float


def resting_slope(case: Case) -> Resting | None:
    """A numeric slope that is undefined without one row, or clear with it and unknown without it."""
    sample, slopes = case.sample.extremes or case.sample, case.sample.slopes
    lengths = np.linalg.norm(slopes.map, axis=1)
    estimates = case.fit.solution.estimates[slopes.places]
    error, critical = math.sqrt(case.fit.dispersion), float(t_critical(0.95, case.result.covariance.df))
    for at in np.flatnonzero(sample.leverage > 0.9)[:200]:
        shares = sample.pulls[:, at] * sample.roots[at] / lengths
        remainder = 1 - sample.leverage[at]
        for slope in np.flatnonzero(shares**2 > (1e-9 if remainder < 1 - FULL_LEVERAGE else RESTING_SHARE)):
            # A step has many rows on each side, but only one change.
            if not (case.spec.difference or _is_numeric(case, int(slope))):
                continue
            if remainder < 1 - FULL_LEVERAGE:
                return Resting(int(sample.rows[at]), int(slope), math.inf)
            widening = math.sqrt(1 + shares[slope] ** 2 / remainder)
            t = estimates[slope] / lengths[slope] / error
            t_without = (t - shares[slope] * sample.view.scaled[at] / remainder / error) / widening
            if widening > 5 and np.sign(t) * t_without < critical and (abs(t) > critical or widening > 20):
                return Resting(int(sample.rows[at]), int(slope), widening)
    return None


def _is_numeric(case: Case, slope: int) -> bool:
    """Whether a slope is that of a measurement, and not of a level, a 0/1 code or a piece of a spline."""
    design, place = case.fit.design, int(case.sample.slopes.places[slope])
    plan = next((plan for plan in design.plan.terms if place in plan.columns), None)
    if plan is None or plan.factors or len(plan.columns) > 1:
        return False
    samples = filter(None, [case.sample, case.sample.extremes])
    values = (np.abs(sample.values(variable)) for sample in samples for variable in plan.term)
    return not all(((x == 0) | (x == 1)).all() for x in values) and not any(
        len(plan.term) > 1 and np.isin(case.sample.values(variable), (0, 1)).all() for variable in plan.term
    )


def lone_rows(case: Case) -> list[int]:
    """The rows that the fit passes through, whatever their outcome."""
    sample = case.sample.extremes or case.sample
    return sorted(sample.rows[sample.leverage > FULL_LEVERAGE].tolist())


def without_influential(case: Case) -> Line:
    """The line without the few rows that each move a slope by a standard error (Belsley, Kuh and Welsch 1980)."""
    line = case.whole
    for _ in range(MOST_INFLUENTIAL):
        if line.df < 8 or not line.settled:
            break
        lengths = np.maximum(np.linalg.norm(line.pulls, axis=1, keepdims=True), 1e-300)
        shares = np.abs(line.pulls / lengths)[line.estimable & (case.sample.slopes.spreads > 0)].max(axis=0, initial=0)
        distances = np.abs(line.e / np.sqrt(1 - line.leverage) if case.fit.family else line.surprise()[line.keep])
        if case.fit.family:
            distances /= max(1, math.sqrt(line.variance))
        moves = (shares * distances / np.sqrt(1 - line.leverage) * (distances > 2)).round(9)
        if moves.max() < 1:
            break
        line = Line(case.sample, np.delete(line.keep, moves.argmax()))
    return line


def unspilled(sample: Sample, positions: Ints, distances: Floats, bar: float) -> Ints:
    """Of some far rows, those that are not far merely because a farther one pulls a coefficient that they share."""
    if len(positions) > 500:
        return positions
    q = sample.coordinates(positions)
    remainder, e = np.eye(len(positions)) - q.T @ q, sample.view.scaled[positions].copy()
    before = np.abs(e) / np.sqrt(np.maximum(remainder.diagonal(), 1e-9))
    far, done = [], np.zeros(len(positions), dtype=bool)
    for _ in positions:
        now = np.where(done, -1, np.abs(e) / np.sqrt(np.maximum(remainder.diagonal(), 1e-9)))
        at = int(now.argmax())
        done[at] = True
        if remainder[at, at] > 1e-6 and (now[at] > before[at] / 2 or distances[at] * now[at] > bar * before[at]):
            far.append(at)
            e -= remainder[at] * e[at] / remainder[at, at]
            remainder -= np.outer(remainder[at], remainder[at] / remainder[at, at])
    return positions[np.sort(np.array(far, dtype=np.intp))]
