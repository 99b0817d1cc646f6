"""Tell rows that are far by nature from rows that are wrong.

Accounts of the same rows are compared by their likelihood: normal errors with some stray rows, against errors with none
that are normal on a logarithmic scale, or have a spread of their own in each level of a factor.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from linewise.checks.groups import grouping_of
from linewise.checks.line import Line
from linewise.checks.suspects import are_remote, cutoff, is_yes_or_no
from linewise.core.arrays import Floats, Ints, Mask
from linewise.formula.syntax import columns_in

Cause = Literal["outcome", "errors", "pile", "groups"]
# This share of the rows at the least value makes a pile.
_PILE = 1 / 3
# In log likelihood: the price of choosing a scale after seeing the rows.
_CHOICE = 1.0
# How far below the least residual a skewed distribution may start, in distances from there to the median.
_SHIFTS = (0.1, 0.3, 1.0, 3.0)
_MOST_FACTORS = 5


class Tail(NamedTuple):
    """The ``places`` in the sample of far rows that the ``cause`` accounts for."""

    cause: Cause
    places: Ints


class _Account(NamedTuple):
    """A scale for the whole line's rows, its log likelihood, and each row's distance on it."""

    cause: Cause
    likelihood: float
    distances: Floats


def find_tail(whole: Line, clean: Line) -> Tail | None:
    """Those rows of ``whole`` that ``clean`` has set aside, but that are ordinary by a better account."""
    sample = whole.sample
    if len(clean.keep) == len(whole.keep) or sample.fit.family or is_yes_or_no(sample):
        return None
    aside = ~np.isin(whole.keep, clean.keep)
    account = _pile(sample.y[whole.keep], int(aside.sum()))
    if account is None and not clean.exact:
        residuals = (sample.y - clean.linear)[whole.keep] * whole.roots
        accounts = list(_logged_outcome(whole))
        # A remote group contradicts the other rows' fit without any skew, and hides in the fit of all.
        if not are_remote(clean, whole.keep[aside]):
            accounts += _skewed_errors(residuals, len(whole.q))
            # One row cannot show that its whole level is noisy.
            accounts += _spread_by_level(whole) if aside.sum() > 1 else ()
        bar = max(_with_strays(residuals, aside), _normal_likelihood(whole.e)) + _CHOICE
        # The outcome's own logarithm comes first, since it is also the remedy.
        account = next((a for a in sorted(accounts, key=_preference) if a.likelihood > bar), None)
    if account is None:
        return None
    places = whole.keep[aside & (account.distances < cutoff(whole, 0.02))]
    return Tail(account.cause, places) if len(places) else None


def _preference(account: _Account) -> tuple[bool, float]:
    return account.cause != "outcome", -account.likelihood


def _normal_likelihood(residuals: Floats) -> float:
    return -len(residuals) / 2 * (math.log(2 * math.pi * max(float(np.mean(residuals**2)), 1e-300)) + 1)


def _with_strays(residuals: Floats, aside: Mask) -> float:
    """The log likelihood if each row may stray, to anywhere as far out as the farthest."""
    count, share = int(aside.sum()), float(aside.mean())
    which = count * math.log(share) + (len(aside) - count) * math.log(1 - share)
    return _normal_likelihood(residuals[~aside]) + which - count * math.log(2 * float(np.abs(residuals).max()))


def _logged_outcome(whole: Line) -> Iterator[_Account]:
    y = whole.sample.y[whole.keep]
    if y.min() < 0 or y.max() < 10 * y.min():
        return
    logs = np.log(y if y.min() > 0 else y + y[y > 0].min())
    e = logs * whole.roots - (whole.q @ (logs * whole.roots)) @ whole.q
    squares = e * e / (1 - whole.leverage)
    distances = np.sqrt(squares * (whole.df - 1) / np.maximum(e @ e - squares, 1e-300))
    yield _Account("outcome", _normal_likelihood(e) - float(logs.sum()), distances)


def _skewed_errors(residuals: Floats, fitted: int) -> Iterator[_Account]:
    signed = residuals * np.sign(residuals[np.abs(residuals).argmax()])
    above = signed - signed.min()
    middle = float(np.sort(above)[len(above) // 2])
    for shift in _SHIFTS if middle > 0 and len(above) > 2 * fitted else ():
        logs = np.log(above + shift * middle)
        e = logs - logs.mean()
        yield _Account("errors", _normal_likelihood(e) - float(logs.sum()), _upper_distances(logs))


def _spread_by_level(whole: Line) -> Iterator[_Account]:
    sample, squares = whole.sample, whole.e**2
    for name in columns_in(*sample.fit.design.levels)[:_MOST_FACTORS]:
        codes = grouping_of(name, sample.chunk.columns[name]).codes[whole.keep]
        counts, sums = np.bincount(codes), np.bincount(codes, squares)
        if counts.min() < 4 or sums.min() <= 0:
            continue
        spreads = np.sqrt(sums / counts)[codes]
        likelihood = _normal_likelihood(whole.e / spreads) - float(np.log(spreads).sum())
        others = np.maximum(sums[codes] - squares, 1e-300) / (counts[codes] - 2)
        yield _Account("groups", likelihood - _CHOICE * len(counts), np.sqrt(squares / others))


def _pile(y: Floats, suspects: int) -> _Account | None:
    """Where many rows share the least value, the scatter about a trimmed fit collapses and the rest all look far."""
    above = y - y.min()
    others = above > 0
    if others.mean() > 1 - _PILE or suspects < max(3, others.sum() / 20):
        return None
    distances = np.full(len(y), np.inf)
    distances[others] = _upper_distances(np.log(above[others]))
    return _Account("pile", math.inf, distances)


def _upper_distances(values: Floats) -> Floats:
    """In standard deviations as the upper half shows them, which the farthest rows cannot stretch."""
    ordered = np.sort(values)
    middle, high = ordered[len(values) // 2], ordered[(len(values) - 1) * 9 // 10]
    result: Floats = np.abs(values - middle) / max((high - middle) / 1.28, float(values.std()) / 2, 1e-300)
    return result
