"""Whether residuals follow some groups: an analysis of variance, and how smoothly their means go along a number."""

import math
from typing import NamedTuple

import numpy as np

from linewise.checks.patterns.groups import Grouping, less_group_means, mid_ranks
from linewise.checks.thresholds import FEW_GROUPS
from linewise.core.arrays import Floats, Ints
from linewise.inference.diagnostics.comparison import group_sums
from linewise.inference.distributions import f_p_value


class GroupEffect(NamedTuple):
    """A one-way analysis of variance: the intraclass ``correlation``, and the F test with its parts."""

    grouping: Grouping
    correlation: float = 0.0
    p_value: float = 1.0
    between: float = 0.0
    df_between: float = 0.0
    within: float = math.inf
    df_within: float = 1.0


def group_effect(grouping: Grouping, codes: Ints, e: Floats, q: Floats) -> GroupEffect:
    """One-way analysis of variance of the residuals ``e`` of the orthonormal columns ``q``."""
    counts = np.bincount(codes)
    shares, groups = 1 / np.maximum(counts, 1), np.count_nonzero(counts)
    between, total = float(np.square(np.bincount(codes, e)) @ shares), float(e @ e)
    # The model's columns have already taken their part of the differences between groups.
    df_between = groups - float(np.square(group_sums(q, codes)).sum(axis=0) @ shares)
    df_within = len(e) - len(q) - df_between
    if df_between < 0.05 or df_within < 2 or not total:
        return GroupEffect(grouping)
    within = max((total - between) / df_within, 1e-12 * total)
    f, size = between / df_between / within, (len(e) - counts @ counts / len(e)) / max(groups - 1, 1)
    p_value = f_p_value(f, max(df_between, 1), df_within)
    return GroupEffect(grouping, max(0.0, (f - 1) / (f - 1 + size)), p_value, between, df_between, within, df_within)


def beyond_parts(pair: GroupEffect, parts: list[GroupEffect]) -> float:
    """The p-value of what a pair's groups add to those of its two columns."""
    df = pair.df_between - sum(part.df_between for part in parts)
    added = max(0.0, pair.between - sum(part.between for part in parts))
    return f_p_value(added / df / pair.within, df, pair.df_within) if df >= 1 else 1.0


def smoothness(grouping: Grouping, codes: Ints, e: Floats) -> float:
    """The p-value that the residuals follow a numeric column smoothly, as they would a measurement; 0 for text.

    Each value's mean residual rank is compared with that of the next value, over the variance within values. Such
    successive differences have about two thirds of their number as degrees of freedom (von Neumann 1941).
    """
    if grouping.values is None:
        return 0.0
    # Values that only one row has often lie where the scatter is largest, which would pass for groups.
    tied = np.bincount(codes)[codes] > 1
    ranks, codes = mid_ranks(e)[tied], np.unique(codes[tied], return_inverse=True)[1]
    counts = np.bincount(codes)
    if len(counts) < FEW_GROUPS:
        # Too few values to show either roughness or too much smoothness.
        return 0.5
    if not grouping.by_design:
        # A steep trend makes large steps too.
        along = mid_ranks(codes.astype(np.float64))
        ranks -= np.polyval(np.polyfit(along, ranks, 2), along)
    steps = np.diff(np.bincount(codes, ranks) / counts) ** 2 / (1 / counts[1:] + 1 / counts[:-1])
    df = len(ranks) - len(counts)
    within = max(float(np.square(less_group_means(ranks, codes)).sum()) / df, 1e-12)
    return f_p_value(steps.mean() / within, 2 * len(steps) / 3, df)
