"""Newey-West errors, for residuals that are correlated in time."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.covariance import FULL_LEVERAGE, Covariance
from linewise.solver.products import inner_products

MOST_LAG = 5_000


@dataclass(frozen=True)
class _Run:
    """Consecutive rows' share of the sum, the scores of their first and last ``lag``, and their largest leverage."""

    total: Floats
    head: Floats
    tail: Floats
    leverage: float


def newey_west(fit: Fit, lag: int | None, df: float) -> Covariance:
    """Bartlett weights, with no prewhitening and no small-sample factor."""
    count = fit.solution.count
    lag = int(4 * (count / 100) ** (2 / 9)) if lag is None else lag
    if lag > (most := min(count - 1, MOST_LAG)):
        raise OptionError(f"lag must be at most {most:,} here, with {count:,} rows; got {lag:,}.")
    run = fit.reduce(partial(_run, lag), partial(_joined, lag))
    lone = Notice("A row has a leverage of 1, and Newey-West errors are too small for what rests on it.")
    return Covariance(
        "hac", fit.dispersion, df, run.total, lag=lag, notices=(lone,) if run.leverage > FULL_LEVERAGE else ()
    )


def _run(lag: int, view: FittedRows) -> _Run:
    scores = view.q * view.scaled
    return _Run(_bartlett_sum(scores, lag), scores[:, :lag].copy(), _last(scores, lag), float(view.leverage.max()))


def _joined(lag: int, first: _Run, second: _Run) -> _Run:
    seam = _bartlett_sum(np.hstack([first.tail, second.head]), lag)
    seam -= _bartlett_sum(first.tail, lag) + _bartlett_sum(second.head, lag)
    head = np.hstack([first.head, second.head])[:, :lag]
    return _Run(
        first.total + second.total + seam,
        head,
        _last(np.hstack([first.tail, second.tail]), lag),
        max(first.leverage, second.leverage),
    )


def _bartlett_sum(scores: Floats, lag: int) -> Floats:
    """Two rows j apart share lag + 1 - j moving windows, so window sums give the weights at any lag."""
    running = np.cumsum(np.pad(scores, ((0, 0), (lag + 1, lag))), axis=1)
    windows = running[:, lag + 1 :] - running[:, : -lag - 1]
    return inner_products(windows, windows) / (lag + 1)


def _last(scores: Floats, lag: int) -> Floats:
    return scores[:, max(0, scores.shape[1] - lag) :].copy()
