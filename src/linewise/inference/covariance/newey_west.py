"""Newey-West errors, for residuals that are correlated in time."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.words import counted
from linewise.data.chunk import ColumnInfo
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.sandwich import LoneRows, blind_to, lone_rows, scores_by_group
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.ordering import order_key
from linewise.solver.products import inner_products

MOST_LAG = 5_000
LEAST_TIMES = 5


@dataclass(frozen=True)
class _Run:
    """Consecutive rows: their share of the sum, and the scores (r, lag) of the first and the last of them."""

    total: Floats
    head: Floats
    tail: Floats
    lone: LoneRows


def newey_west(fit: Fit, lag: int | None) -> Covariance:
    """Bartlett weights, with no prewhitening and no small-sample factor (Newey and West 1987).

    Where rows share a time, as in a panel, neighbouring rows are not neighbouring times. Their scores are then added
    up by time first (Driscoll and Kraay 1998), and the tests count the times and not the rows.
    """
    if fit.predictor.counted:
        raise OptionError("Newey-West errors need single observations in time order, not frequency weights.")
    time = fit.spec.time_column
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
            "follow several units through time, name the units' column with cluster instead."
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
    keys, codes = group_codes(order_key(name, info, view.rows.chunk))
    return GroupSums.of(keys, scores_by_group(view, codes, len(keys))), lone_rows(view)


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
