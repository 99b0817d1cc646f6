"""Tell rows that are far by nature from rows that are wrong.

Accounts of the same rows are compared by their likelihood: normal errors with some stray rows, against errors with none
that are normal on a logarithmic scale, or have a spread of their own in each level of a factor.
"""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from linewise.checks.patterns.groups import Grouping
from linewise.checks.patterns.shapes import bendable_variables, standardised
from linewise.checks.patterns.suspects import cutoff, lacks_spell, remoteness
from linewise.checks.thresholds import (
    BEYOND_DOUBT,
    EVIDENCE,
    FEW_STRAYS,
    HINT,
    LEAST_DF,
    PILE_SHARE,
    REMOTE,
    ROWS_PER_DF,
    SKEWED_RANGE,
    STRAY_MARGIN,
)
from linewise.core.arrays import Floats, Ints, Mask
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.distributions import chi_square_p_value

Cause = Literal["outcome", "errors", "pile", "groups", "counts"]
# How far below the least residual a skewed distribution may start, in distances from there to the median.
_SHIFTS = (0.1, 0.3, 1.0, 3.0)


class Tail(NamedTuple):
    """The ``places`` in the sample of far rows that the ``cause`` accounts for, and those that it barely does."""

    cause: Cause
    places: Ints
    doubtful: Ints


class _Account(NamedTuple):
    """A scale for all rows, its log likelihood, and each row's distance on it."""

    cause: Cause
    likelihood: float
    distances: Floats


def find_tail(whole: Refit, clean: Refit, groupings: list[Grouping]) -> Tail | None:
    """Those rows of ``whole`` that ``clean`` has set aside, but that are ordinary by another account."""
    if len(clean.keep) == len(whole.keep) or whole.traits.is_yes_no or lacks_spell(whole, clean):
        return None
    aside, y = ~np.isin(whole.keep, clean.keep), whole.sample.y
    if whole.traits.is_count:
        # Counts that scatter more than Poisson's even without the suspects have errors that multiply.
        if chi_square_p_value(clean.variance * clean.df, clean.df) > EVIDENCE:
            return None
        account = _Account("counts", 0, _upper_distances((np.log1p(y) - np.logaddexp(0, clean.linear))[whole.keep]))
    elif np.mean(y == y.min()) >= PILE_SHARE and aside.sum() > FEW_STRAYS / 2:
        # Where many rows share the least value, the scatter about a trimmed fit collapses and the rest all look far.
        above, account = y[whole.keep] - y.min(), _Account("pile", 0, np.full(len(aside), np.inf))
        account.distances[above > 0] = _upper_distances(np.log(above[above > 0]))
    else:
        residuals, accounts = (y - clean.linear)[whole.keep] * whole.roots, list(_logged_outcome(whole))
        # A remote group contradicts the other rows' fit without any skew, and hides in the fit of all.
        if np.median(remoteness(clean, whole.keep[aside])) < REMOTE:
            # One row cannot show that its whole level is noisy.
            accounts += [*_skewed_errors(residuals), *_spread_by_level(whole, groupings if aside.sum() > 1 else [])]
        margin = STRAY_MARGIN * min(int(aside.sum()), FEW_STRAYS)
        bar = max(_with_strays(residuals, aside) - margin, _normal_likelihood(whole.e) + 1)
        if not (accounts := [account for account in accounts if account.likelihood > bar]):
            return None
        # The outcome's own logarithm comes first, since it is also the remedy.
        account = max(accounts, key=lambda account: (account.cause == "outcome", account.likelihood))
    places = whole.keep[aside & (account.distances < cutoff(whole, EVIDENCE / 10))]
    doubtful = np.intersect1d(places, whole.keep[account.distances > cutoff(whole, HINT)])
    return Tail(account.cause, places, doubtful) if len(places) else None


def _normal_likelihood(residuals: Floats) -> float:
    return -len(residuals) / 2 * (math.log(2 * math.pi * max(float(np.mean(residuals**2)), 1e-300)) + 1)


def _with_strays(residuals: Floats, aside: Mask) -> float:
    """The log likelihood if each row may stray, to anywhere as far out as the farthest."""
    count, share = int(aside.sum()), float(aside.mean())
    which = count * math.log(share) + (len(aside) - count) * math.log(1 - share)
    return _normal_likelihood(residuals[~aside]) + which - count * math.log(2 * float(np.abs(residuals).max()))


def logged_residuals(whole: Refit, logs: Floats) -> list[tuple[Refit, Floats]]:
    """The residuals of an outcome's logarithms; and where predictors are positive, with their logarithms too."""
    values = [x for x in map(whole.sample.values, bendable_variables(whole.sample)) if x.min() > 0]
    fits = [whole]
    if values and whole.df >= ROWS_PER_DF * len(values):
        fits.append(whole.adding(np.array([standardised(np.log(x), whole) for x in values])))
    column = np.zeros((1, len(whole.sample)))
    column[0, whole.keep] = logs
    logs = whole.weighted(column)[0]
    return [(fit, logs - (fit.q @ logs) @ fit.q) for fit in fits]


def _logged_outcome(whole: Refit) -> Iterator[_Account]:
    y = whole.sample.y[whole.keep]
    if y.min() < 0 or y.max() < SKEWED_RANGE * y.min():
        return
    logs = np.log(y if y.min() > 0 else y + y[y > 0].min())
    # A remote row draws the fit to itself, so the largest outcome must be no stray among the outcomes as they stand.
    is_gross = (logs == logs.max()) & (_upper_distances(logs) > cutoff(whole, BEYOND_DOUBT))
    for fit, e in logged_residuals(whole, logs):
        squares = e * e / (1 - fit.leverage)
        distances = np.sqrt(squares * (fit.df - 1) / np.maximum(e @ e - squares, 1e-300))
        distances[is_gross] = np.inf
        yield _Account("outcome", _normal_likelihood(e) - float(logs.sum()) - (whole.df - fit.df), distances)


def _skewed_errors(residuals: Floats) -> Iterator[_Account]:
    signed = residuals * np.sign(residuals[np.abs(residuals).argmax()])
    above = signed - signed.min()
    middle = float(np.sort(above)[len(above) // 2])
    for shift in _SHIFTS if middle > 0 else ():
        logs = np.log(above + shift * middle)
        yield _Account("errors", _normal_likelihood(logs - logs.mean()) - float(logs.sum()), _upper_distances(logs))


def _spread_by_level(whole: Refit, groupings: list[Grouping]) -> Iterator[_Account]:
    # A wrong row shifts its group's own effect, which makes the whole group look noisy.
    squares, effects = whole.e**2, set(chain(*whole.sample.fit.groupings))
    for codes in (g.codes[whole.keep] for g in groupings if g.used and g.columns[0] not in effects):
        counts, sums = np.bincount(codes), np.bincount(codes, squares)
        if counts.min() < LEAST_DF / 2 or sums.min() <= 0:
            continue
        spreads = np.sqrt(sums / counts)[codes]
        likelihood = _normal_likelihood(whole.e / spreads) - float(np.log(spreads).sum())
        others = np.maximum(sums[codes] - squares, 1e-300) / (counts[codes] - 2)
        yield _Account("groups", likelihood - STRAY_MARGIN - len(counts), np.sqrt(squares / others))


def _upper_distances(values: Floats) -> Floats:
    """In standard deviations as the upper half shows them, which the farthest rows cannot stretch."""
    middle, high = np.sort(values)[[len(values) // 2, (len(values) - 1) * 9 // 10]]
    result: Floats = np.abs(values - middle) / max((high - middle) / ndtri(0.9), float(values.std()) / 2, 1e-300)
    return result
