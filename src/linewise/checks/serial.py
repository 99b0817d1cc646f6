"""Correlation between neighbouring rows, and whether the way that the file is sorted explains it."""

import math
from typing import NamedTuple

import numpy as np

from linewise.checks.finding import EVIDENCE
from linewise.checks.groups import Grouping, less_group_means
from linewise.checks.line import Line, orthonormaliser
from linewise.core.arrays import Floats, Ints
from linewise.inference.distributions import t_p_value

LEAST_PAIRS = 6
# With no column to mark the groups, a file counts as sorted if its outcome turns back this rarely.
_RARE_TURNS = 1 / 12


class Serial(NamedTuple):
    """The lag-1 correlation of the errors, and its two-sided p-value."""

    correlation: float
    p_value: float


def lag_correlation(values: Floats, pairs: Ints) -> Floats:
    """Along the last axis, the correlation about zero of the values at ``pairs`` with those just before."""
    later, earlier = values[..., pairs], values[..., pairs - 1]
    scale = np.linalg.norm(later, axis=-1) * np.linalg.norm(earlier, axis=-1)
    result: Floats = (later * earlier).sum(axis=-1) / np.maximum(scale, 1e-300)
    return result


def serial_correlation(line: Line, pairs: Ints | None = None) -> Serial:
    """Over all neighbours or some ``pairs``, less the correlation that fitting gives to independent errors."""
    pairs = line.pairs if pairs is None else pairs
    if len(pairs) < LEAST_PAIRS:
        return Serial(0.0, 1.0)
    sample, rows = line.sample, line.keep[pairs]
    shared = np.einsum("ij,ij", line.q[:, pairs], line.q[:, pairs - 1]) * len(line.keep) / max(line.df, 1)
    shared += (sample.held_lag[rows] / (1 - sample.held[rows])).sum()
    e = np.clip(line.e / math.sqrt(line.variance), -3, 3) if sample.fit.family is None else line.e
    plain = float(lag_correlation(e, pairs))
    correlation = plain + float(shared) / len(pairs)
    variance = 1 / len(pairs)
    if len(pairs) >= 50:
        # Where large residuals stand together, as in a file sorted by their spread, chance correlations are larger.
        surprises = e[pairs - 1] * (e[pairs] - plain * e[pairs - 1])
        variance = max(variance, float(surprises @ surprises) / max(float(e[pairs] @ e[pairs]) ** 2, 1e-300))
    return Serial(min(0.99, max(-0.99, correlation)), float(t_p_value(correlation / math.sqrt(variance), math.inf)))


def sorted_within(line: Line, groupings: list[Grouping]) -> tuple[str, Ints] | None:
    """If the rows are sorted by the outcome: the column within whose groups (or none), and each row's group."""
    y, pairs = line.sample.y[line.keep], line.pairs
    steps = np.diff(y, prepend=y[0])
    for direction in (1, -1):
        turns = direction * steps < 0
        if not turns[pairs].any():
            return "", np.zeros(len(y), dtype=np.intp)
        for grouping in sorted(groupings, key=lambda grouping: grouping.size):
            starts = np.diff(grouping.codes[line.keep], prepend=0) != 0
            inside = pairs[~starts[pairs]]
            if not turns[inside].any() and np.count_nonzero(steps[inside]) >= min(8, grouping.size):
                return grouping.name, np.cumsum(starts)
        if np.count_nonzero(turns[pairs]) <= _RARE_TURNS * np.count_nonzero(steps[pairs]):
            return "", np.cumsum(turns)
    return None


def sorting_explains(line: Line, blocks: Ints) -> bool:
    """Sorting orders only what follows the outcome in the residuals. In a rising series the rest is serial too."""
    y, e = line.sample.y[line.keep], line.e / line.roots
    y = (y - y.mean()) / (y.std() or 1)
    # Not the ranks of the outcome: in a rising series those are the time itself.
    shapes = [y, y * y, y**3, np.tanh(y)][: 1 + len(y) // 25]
    columns = np.array([less_group_means(shape, blocks) for shape in shapes])
    if line.sample.fit.family is not None:
        # Given the outcome, the residual is a function of the linear predictor, which has milder tails.
        e = line.linear[line.keep]
    left = less_group_means(e, blocks)
    if columns.any():
        q = orthonormaliser(columns) @ columns
        left = left - (q @ left) @ q
    if left @ left < 1e-12 * (e @ e):
        return True
    correlation = float(lag_correlation(left, line.pairs))
    return correlation < 0.25 or bool(t_p_value(correlation * math.sqrt(len(line.pairs)), math.inf) > 2 * EVIDENCE)


def error_ratios(persistence: Floats, window: float = 1) -> Floats:
    """How many times too small standard errors are if they allow only for neighbours within a Bartlett ``window``.

    ``persistence`` is the errors' lag-1 correlation times that of each slope's pulls; both are taken to decay
    geometrically.
    """
    lags = np.arange(1, min(math.ceil(window), 2_000))
    allowed = 1 + 2 * persistence[:, None] ** lags @ (1 - lags / window)
    result: Floats = np.sqrt((1 + persistence) / (1 - persistence) / allowed)
    return result


def crosses_groups(line: Line, grouping: Grouping, correlation: float) -> float:
    """The log likelihood ratio that neighbours in different groups have this correlation, rather than none."""
    codes = grouping.codes[line.keep]
    pairs = line.pairs[codes[line.pairs] != codes[line.pairs - 1]]
    if not len(pairs):
        return 0.0
    seen, correlation = float(lag_correlation(line.e, pairs)), min(abs(correlation), 0.9) * np.sign(correlation)
    return len(pairs) * (math.log(1 - correlation**2) / 2 - math.log(1 - correlation * seen))
