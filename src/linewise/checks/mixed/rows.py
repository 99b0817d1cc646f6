"""The rows within a mixed model's groups: whether neighbours are alike, and whether all scatter equally."""

import math

import numpy as np
from scipy import special

from linewise.checks.evidence import Detail, Evidence, Judgement
from linewise.checks.mixed.judging import by_size, clustered, fine, judged, on_intervals
from linewise.checks.thresholds import ALIKE, CAPPED_SIZE, EVIDENCE, HINT, LEAST_SHAPE_ROWS, MANY_GROUPS
from linewise.core.arrays import Floats, Ints, Mask
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import group_sums
from linewise.inference.distributions import t_p_value
from linewise.inference.mixed.group_sample import GroupSample

_MOST_DRIVERS = 30


def serial(sample: GroupSample) -> Judgement:
    """The lag-1 correlation of the residuals in the smallest groups, beyond what the fit itself gives them."""
    fit, factor = sample.fit, int(np.argmax([fitted.count for fitted in sample.random.factors]))
    first, second = sample.neighbours(factor)
    name, e = sample.random.factors[factor].factor.name, sample.residuals.clip(-CAPPED_SIZE, CAPPED_SIZE)
    if len(first) < max(LEAST_SHAPE_ROWS, 0.6 * len(sample)) or _is_sorted(sample, first, second):
        return fine("independence")
    shared, left = sample.shared_leverage(first, second), 1 - sample.leverage
    scale = float(e @ e / left.sum())
    excess = float((e[first] * e[second] / scale + shared).sum())
    correlation = excess / np.sqrt(left[first] * left[second]).sum()
    p_value = float(t_p_value(excess / math.sqrt((left[first] * left[second] + shared**2).sum()), math.inf))
    if p_value >= EVIDENCE or correlation < ALIKE:
        return fine("independence", Detail("neighbours", (name,)))
    sizes, details = {"correlation": correlation}, (Detail("group", (name,)),)
    if (outer := _clusters(sample)) is None:
        return Judgement("independence", "unknown", Evidence("serial", sizes, p_value, details=details))
    sums = group_sums(sample.scores, sample.in_rows[outer][1])
    fitted = sample.random.factors[outer]
    df = np.count_nonzero(sums.any(axis=0)) - 1
    variances = np.square(sums).sum(axis=1) * (df + 1) / df
    # The sandwich is noisy, so it counts only beyond its own scatter, and for columns that vary within the clusters.
    is_clear = (variances * df > special.chdtri(df, 2 * HINT)) & _varies_within(sample, outer)
    ratios = np.where(is_clear, np.sqrt(variances), 1)
    evidence = on_intervals(fit, "serial", ratios, p_value, sizes=sizes, columns=fitted.factor.groups, details=details)
    return judged("independence", by_size(evidence), evidence, clustered(fit, fitted.factor.groups))


def _is_sorted(sample: GroupSample, first: Ints, second: Ints) -> bool:
    """Whether the rows of each group stand in the order of their outcome, and not in that of a predictor."""
    view = sample.view
    steps = [np.sign(values[second] - values[first]) for values in (view.rows.block.y, *view.shifted)]
    by_outcome, *by_columns = (step.any() and step.min() * step.max() >= 0 for step in steps)
    return bool(sample.fit.spec.order is None and by_outcome and not any(by_columns))


def _varies_within(sample: GroupSample, factor: int) -> Mask:
    """For each model column, whether it differs between some neighbouring rows of a group."""
    columns, (first, second) = sample.view.centred(slice(None)), sample.neighbours(factor)
    return np.asarray((columns[:, first] != columns[:, second]).any(axis=1))


def _clusters(sample: GroupSample) -> int | None:
    """The factor that holds all others, if it has enough groups to serve as clusters."""
    random = sample.random
    outer = random.outermost(MANY_GROUPS)
    holds_all = all(random.is_nested(at, outer) for at in range(len(random.factors)))
    is_whole = sample.has_whole_groups and (outer == sample.outer or len(sample) == sample.fit.row_count)
    return outer if holds_all and is_whole and random.factors[outer].count >= MANY_GROUPS else None


def spread(sample: GroupSample) -> Judgement:
    """The clearest trend in the size of the residuals, along the fitted values or a model column."""
    fit = sample.fit
    if len(sample) < LEAST_SHAPE_ROWS:
        return Judgement("equal_variance", "unknown", Evidence("few_rows"))
    places = np.flatnonzero(fit.kept)[fit.first_slope :][:_MOST_DRIVERS]
    columns = sample.view.centred(places)
    # A row's own residual is taken out of its fitted value, which it would otherwise drag along.
    fitted = sample.view.fitted - sample.view.residuals * sample.leverage / (1 - sample.leverage)
    drivers, sizes = np.array([_ranks(column) for column in (fitted, *columns)]), np.abs(sample.standardized)
    sizes = np.minimum(sizes, CAPPED_SIZE)
    terms, codes = drivers * (sizes - sizes.mean()), sample.in_rows[0][1]
    # The residuals of a small group share their size, so the larger of two variances is taken.
    variances = np.maximum(np.square(terms).sum(axis=1), _within_groups(terms, codes))
    statistics = np.abs(terms.sum(axis=1)) / np.sqrt(np.maximum(variances, 1e-300))
    at = int(statistics.round(9).argmax())
    p_value = len(drivers) * float(t_p_value(statistics[at], math.inf))
    if p_value >= EVIDENCE:
        return fine("equal_variance")
    parts = np.unique(np.floor((drivers[at] + 0.5) * 4), return_inverse=True)[1]
    squares = np.bincount(parts, np.square(sample.standardized)) / np.bincount(parts)
    ratios = np.sqrt(np.maximum(1 + np.square(sample.influence) @ (squares[parts] - 1), 0))
    term = next((plan.term for plan in fit.design.plan.terms if at and places[at - 1] in plan.columns), ())
    factor = {"factor": math.sqrt(squares.max() / max(squares.min(), 1e-12))}
    evidence = on_intervals(fit, "spread", ratios, p_value, sizes=factor, columns=tuple(columns_in(*term)))
    outer = _clusters(sample)
    remedy = None if outer is None else clustered(fit, sample.random.factors[outer].factor.groups)
    return judged("equal_variance", by_size(evidence), evidence, remedy if by_size(evidence) == "problem" else None)


def _ranks(values: Floats) -> Floats:
    """Midranks, from -½ to ½."""
    _, places, counts = np.unique(values.astype(np.float32), return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[places] / len(values) - 0.5
    return ranks


def _within_groups(terms: Floats, codes: Ints) -> Floats:
    """The variance of each row's sum, from the groups' own sums about their mean."""
    sums = group_sums(terms, np.unique(codes, return_inverse=True)[1])
    variances: Floats = sums.var(axis=1) * sums.shape[1]
    return variances
