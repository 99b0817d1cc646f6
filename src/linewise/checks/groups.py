"""Columns outside the model that sort the rows into groups, and whether the residuals follow them."""

import re
from typing import NamedTuple

import numpy as np

from linewise.checks.finding import EVIDENCE
from linewise.checks.line import Line, orthonormaliser
from linewise.checks.sample import Drawn
from linewise.core.arrays import Array, Floats, Ints
from linewise.data.chunk import Column, Labels
from linewise.design.levels import coded_numbers
from linewise.inference.distributions import f_p_value

# With fewer groups than this, a column is a possible predictor; with more, an identifier.
LEAST_CLUSTERS = 10
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|subject|patient|participant|site|school|firm|cluster|batch)s?($|[\W_]))|[a-z]I[Dd]$"
)


class Grouping(NamedTuple):
    """A column as a code for each row of the sample. ``numbers`` has each code's value if it may be a measurement."""

    name: str
    codes: Ints
    size: int
    numbers: Floats | None = None


class GroupEffect(NamedTuple):
    """How alike values are within groups: the intraclass ``correlation``, and the F test's p-value."""

    grouping: Grouping
    correlation: float
    p_value: float


def grouping_of(name: str, column: Column) -> Grouping:
    """Any column as groups. Missing values form one."""
    values, codes = (None, column.codes) if isinstance(column, Labels) else coded_numbers(column)
    codes = codes.astype(np.intp) + 1
    present = np.bincount(codes) > 0
    numbers = None
    if values is not None and not _IDENTIFIER.search(name):
        numbers = np.append(values[:1], values).astype(np.float64)[np.flatnonzero(present)] if len(values) else None
    return Grouping(name, (np.cumsum(present) - 1).take(codes), int(present.sum()), numbers)


def unused_groupings(sample: Drawn) -> list[Grouping]:
    """The columns outside the formula that repeat their values, and are not made from the outcome."""
    spec, count, found = sample.fit.spec, len(sample.rows), []
    for name in dict.fromkeys([*sample.unused, *spec.where, *filter(None, [spec.time_column])]):
        column = sample.chunk.columns[name]
        if name in sample.fit.design.predictors or name == spec.cluster:
            continue
        if not isinstance(column, Labels) and _is_continuous(column[:200]):
            continue
        grouping = grouping_of(name, column)
        if 1 < grouping.size <= count - max(4, count // 100) and not _follows_outcome(sample, grouping):
            found.append(grouping)
    return found


def _is_continuous(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return bool((values != np.rint(values)).any()) and len(set(values.tolist())) > LEAST_CLUSTERS


def _follows_outcome(sample: Drawn, grouping: Grouping) -> bool:
    """Whether the groups are bands of the outcome. Copies of one row are too, but they are a true cluster."""
    low, high = np.full(grouping.size, np.inf), np.full(grouping.size, -np.inf)
    np.minimum.at(low, grouping.codes, sample.y)
    np.maximum.at(high, grouping.codes, sample.y)
    order = np.lexsort([high, low])
    if (low[order][1:] < high[order][:-1]).any():
        return False
    within = less_group_means(sample.view.linear, grouping.codes)
    return grouping.size < LEAST_CLUSTERS or bool(within.std() > 1e-6 * sample.view.linear.std())


def indicators(grouping: Grouping, line: Line) -> Floats:
    """A column for each group but the first, on the scale of the line's own."""
    result: Floats = (grouping.codes == np.arange(1, grouping.size)[:, None]) / np.linalg.norm(line.roots)
    return result


def less_group_means(values: Floats, codes: Ints) -> Floats:
    """Values less the mean of their group."""
    result: Floats = values - (np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)).take(codes)
    return result


def group_sums(columns: Floats, codes: Ints, size: int = 0) -> Floats:
    """Shape (columns, groups)."""
    size = max(size, int(codes.max()) + 1)
    return np.array([np.bincount(codes, column, size) for column in columns], dtype=float).reshape(-1, size)


def group_effect(grouping: Grouping, codes: Ints, e: Floats, q: Floats) -> GroupEffect:
    """One-way analysis of variance of the residuals ``e`` of the orthonormal columns ``q``."""
    counts = np.bincount(codes)
    shares = 1 / np.maximum(counts, 1)
    groups = np.count_nonzero(counts)
    between, total = float(np.square(np.bincount(codes, e)) @ shares), float(e @ e)
    # The model's columns have already taken their part of the differences between groups.
    df_between = groups - float(np.square(group_sums(q, codes)).sum(axis=0) @ shares)
    df_within = len(e) - len(q) - df_between
    if df_between < 0.05 or df_within < 2 or not total:
        return GroupEffect(grouping, 0.0, 1.0)
    f = between / df_between / max((total - between) / df_within, 1e-12 * total)
    size = (len(e) - counts @ counts / len(e)) / max(groups - 1, 1)
    return GroupEffect(grouping, max(0.0, (f - 1) / (f - 1 + size)), f_p_value(f, max(df_between, 1), df_within))


def design_effects(columns: Floats, codes: Ints, correlation: float) -> Floats:
    """How many times the variance of each column's product with the errors grows under a shared group effect."""
    lengths = np.maximum(np.square(columns).sum(axis=1), 1e-300)
    result: Floats = 1 + correlation * (np.square(group_sums(columns, codes)).sum(axis=1) / lengths - 1)
    return result


def explaining_groups(line: Line, groupings: list[Grouping], clusters: Grouping | None) -> list[GroupEffect]:
    """The groupings that explain the residuals beyond the ``clusters`` already allowed for, the clearest first."""
    effects = []
    for grouping in groupings:
        effect = _beyond_clusters(line, grouping, clusters)
        many = grouping.size >= LEAST_CLUSTERS
        if effect.p_value * len(groupings) < EVIDENCE and not (many and _is_measurement(line, grouping)):
            effects.append(effect)
    return sorted(effects, key=lambda effect: (effect.p_value, -effect.correlation))


def _beyond_clusters(line: Line, grouping: Grouping, clusters: Grouping | None) -> GroupEffect:
    codes = grouping.codes[line.keep]
    if clusters is None:
        return group_effect(grouping, codes, line.e, line.q)
    given = clusters.codes[line.keep]
    cells, firsts = np.unique(given * grouping.size + codes, return_index=True)
    if len(cells) == len(np.unique(codes)):
        return GroupEffect(grouping, 0.0, 1.0)
    if len(cells) > len(np.unique(given)):
        return group_effect(grouping, codes, less_group_means(line.e, given), line.q)
    # The clusters lie inside these groups, so each cluster counts once.
    means = (line.e - less_group_means(line.e, given))[firsts]
    return group_effect(grouping, codes[firsts], means - means.mean(), np.full((1, len(means)), len(means) ** -0.5))


def _is_measurement(line: Line, grouping: Grouping) -> bool:
    """Whole numbers such as ages look like identifiers, but the residuals follow them smoothly."""
    if grouping.numbers is None:
        return False
    codes = grouping.codes[line.keep]
    x, ranks = (v[codes] - v[codes].mean() for v in (grouping.numbers, np.arange(float(grouping.size))))
    trend = np.vstack([x / (x.std() or 1), *((ranks / (ranks.std() or 1)) ** power for power in (1, 2, 3))])
    columns = np.vstack([line.q, trend * line.roots / np.linalg.norm(line.roots)])
    q = orthonormaliser(columns) @ columns
    effects, added = q @ line.e, len(q) - len(line.q)
    left = line.e - effects @ q
    if group_effect(grouping, codes, left, q).p_value > EVIDENCE:
        return True
    df = max(grouping.size - added - 1, 1)
    between = float(np.square(left - less_group_means(left, codes)).sum()) / df
    smooth = float(effects @ effects)
    # Identifiers are often given out by treatment or by size, which leaves a trend but explains the lesser part.
    return added > 0 and smooth > 2 * between * df and f_p_value(smooth / added / between, added, df) < EVIDENCE
