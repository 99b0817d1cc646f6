"""Newey-West errors, for residuals that are correlated in time."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError, OptionError
from linewise.core.words import counted
from linewise.data.chunk import ColumnInfo
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import LoneRows, blind_to, lone_rows, scores_by_group
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.ordering import order_key
from linewise.solver.products import inner_products

MOST_LAG = 5_000
LEAST_TIMES = 5
MOST_HELD = 5_000_000


@dataclass(frozen=True)
class _Run:
    """Consecutive rows: their share of the sum, and the scores (r, lag) of the first and the last of them."""

    total: Floats
    head: Floats
    tail: Floats
    lone: LoneRows


def newey_west(fit: Fit, lag: int | None) -> Covariance:
    """Bartlett weights, with no prewhitening and no small-sample factor (Newey and West 1987).

    In a panel, neighbouring rows are not neighbouring times. With ``cluster`` each unit is a series of its own.
    Without, the scores are added up by time first (Driscoll and Kraay 1998), and the tests count the times.
    """
    if fit.predictor.counted:
        raise OptionError("Newey-West errors need single observations in time order, not frequency weights.")
    time = fit.spec.time_column
    if fit.spec.cluster is not None:
        return _within_units(fit, fit.spec.cluster, lag)
    if time is None and not fit.has_one_level:
        raise OptionError(
            "With absorbed effects the rows may be several series, one below the other, which Newey-West errors must "
            "not take for one. Name the column of times with order, or the column of units with cluster."
        )
    if time is not None and fit.reduce(partial(_times, time, fit.design.info[time]), _times_joined).repeated:
        return _across_times(fit, time, lag)
    lag = _checked_lag(lag, fit.row_count, "row")
    run = fit.reduce(partial(_run, lag), partial(_joined, lag))
    return blind_to(run.lone, Covariance("hac", fit.dispersion, fit.df_tests, run.total, lag=lag), "Newey-West")


def _across_times(fit: Fit, time: str, lag: int | None) -> Covariance:
    by_time = partial(_scores_by_time, time, fit.design.info[time])
    sums, lone = fit.reduce(by_time, lambda a, b: (a[0].merged(b[0]), a[1] + b[1]))
    scores = sums.combined()[1]
    if len(scores) < LEAST_TIMES:
        raise DataError(
            f"The rows share only {counted(len(scores), 'value')} of {time}, too few for Newey-West errors. If they "
            "follow several units through time, name the units' column with cluster, and leave out se."
        )
    lag = _checked_lag(lag, len(scores), "time")
    phrase = (
        f"Driscoll-Kraay: Newey-West with {counted(lag, 'lag')} over the {len(scores):,} values of {time}, since "
        "several rows share each"
    )
    covariance = Covariance(
        "hac", fit.dispersion, len(scores) - 1, _bartlett_sum(scores.T, lag), lag=lag, phrase=phrase
    )
    return blind_to(lone, covariance, "Newey-West")


def _within_units(fit: Fit, unit: str, lag: int | None) -> Covariance:
    """Units are independent. A step is from one time that any unit has to the next, so a gap counts as such."""
    if fit.data().source.streamed and fit.row_count * fit.rank > MOST_HELD:
        raise DataError(
            f"Newey-West errors within units hold their rows in memory, up to {MOST_HELD:,} rows times coefficients.",
            [Change(f"allow for any correlation within each {unit}", {"se": None, "lag": None})],
        )
    time, view = fit.spec.time_column, fit.sample(fit.row_count)
    chunk = view.rows.chunk
    units = group_codes(chunk.columns[unit])[1]
    times = group_codes(chunk.row_numbers if time is None else order_key(time, fit.design.info[time], chunk))[1]
    ranked = np.lexsort([times, units])
    units, times = units[ranked], times[ranked]
    if time is None:
        times = np.arange(len(units)) - np.searchsorted(units, units)
    count = int(times.max()) + 1
    lag = _checked_lag(lag, count, "time")
    scores, lone = (view.q * view.scaled)[:, ranked], lone_rows(view)
    matrix = _bartlett_sum_at(scores, units * (count + lag) + times, lag)
    phrase = f"Newey-West with {counted(lag, 'lag')} within each {unit}, in the order of {time or 'the rows'}"
    return blind_to(lone, Covariance("hac", fit.dispersion, fit.df_tests, matrix, lag=lag, phrase=phrase), "Newey-West")


def _bartlett_sum_at(scores: Floats, clock: Ints, lag: int) -> Floats:
    """As :func:`_bartlett_sum`, for rows at the rising times ``clock``, which may repeat or leave gaps.

    A window's sum changes only where a row enters or leaves it, so each sum counts for as long as it lasts.
    """
    changes = np.sort(np.concatenate([clock, clock + lag + 1]))
    running = np.cumsum(np.pad(scores, ((0, 0), (1, 0))), axis=1)
    lasting = np.flatnonzero(np.diff(changes))
    entered, left = (np.searchsorted(clock, changes[lasting] - back, side="right") for back in (0, lag + 1))
    windows = (running[:, entered] - running[:, left]) * np.sqrt(np.diff(changes)[lasting])
    return inner_products(windows, windows) / (lag + 1)


def _checked_lag(lag: int | None, count: int, noun: str) -> int:
    lag = int(4 * (count / 100) ** (2 / 9)) if lag is None else lag
    if lag > (most := min(count - 1, MOST_LAG)):
        raise OptionError(f"lag must be at most {most:,} here, with {counted(count, noun)}; got {lag:,}.")
    return lag


class _Times(NamedTuple):
    first: float
    last: float
    repeated: bool


def _times(name: str, info: ColumnInfo, view: FittedRows) -> _Times:
    times = order_key(name, info, view.rows.chunk)
    return _Times(times[0], times[-1], bool((times[1:] == times[:-1]).any()))


def _times_joined(first: _Times, second: _Times) -> _Times:
    return _Times(first.first, second.last, first.repeated or second.repeated or first.last == second.first)


def _scores_by_time(name: str, info: ColumnInfo, view: FittedRows) -> tuple[GroupSums, LoneRows]:
    return GroupSums.by(order_key(name, info, view.rows.chunk), partial(scores_by_group, view)), lone_rows(view)


def _run(lag: int, view: FittedRows) -> _Run:
    scores = view.q * view.scaled
    return _Run(_bartlett_sum(scores, lag), scores[:, :lag].copy(), _last(scores, lag), lone_rows(view))


def _joined(lag: int, first: _Run, second: _Run) -> _Run:
    seam = _bartlett_sum(np.hstack([first.tail, second.head]), lag)
    seam -= _bartlett_sum(first.tail, lag) + _bartlett_sum(second.head, lag)
    head = np.hstack([first.head, second.head])[:, :lag]
    tail = _last(np.hstack([first.tail, second.tail]), lag)
    return _Run(first.total + second.total + seam, head, tail, first.lone + second.lone)


def _bartlett_sum(scores: Floats, lag: int) -> Floats:
    """The sum of products of scores (r, rows) that lie j apart, each times 1 - j / (lag + 1); shape (r, r).

    It is computed from the scores' sums over moving windows of lag + 1 rows, in time that does not grow with the lag.
    The weights follow because two rows that lie j apart are both in lag + 1 - j of those windows.
    """
    running = np.cumsum(np.pad(scores, ((0, 0), (lag + 1, lag))), axis=1)
    windows = running[:, lag + 1 :] - running[:, : -lag - 1]
    return inner_products(windows, windows) / (lag + 1)


def _last(scores: Floats, lag: int) -> Floats:
    return scores[:, max(0, scores.shape[1] - lag) :].copy()
