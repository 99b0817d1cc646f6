"""The rows within a mixed model's groups: whether neighbours are alike, and whether all scatter equally."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy, nothing, untestable
from linewise.checks.mixed.groups import sizes_follow_levels, without_random
from linewise.checks.patterns.groups import mid_ranks
from linewise.checks.thresholds import (
    ALIKE,
    CAPPED_RESIDUAL,
    EVIDENCE,
    FAR_SHIFT,
    HINT,
    LEAST_SHAPE_ROWS,
    MANY_GROUPS,
    NOTABLE_SHIFT,
    verdict,
)
from linewise.core.arrays import Floats, Ints, Mask
from linewise.inference.diagnostics.comparison import aligned, group_sums
from linewise.inference.distributions import t_p_value
from linewise.inference.mixed.group_sample import GroupSample

_MOST_DRIVERS = 30


def serial(diagnosis: Diagnosis, sample: GroupSample) -> Evidence:
    """The lag-1 correlation of the residuals in the smallest groups, beyond what the fit itself gives them."""
    factor = int(np.argmax([fitted.count for fitted in sample.random.factors]))
    first, second = sample.neighbours(factor)
    name, e = sample.random.factors[factor].factor.name, sample.residuals.clip(-CAPPED_RESIDUAL, CAPPED_RESIDUAL)
    if len(first) < max(LEAST_SHAPE_ROWS, len(sample) / 2 + 1) or _is_sorted(sample, first, second):
        return nothing(Detail("no_other_groups"))
    shared, left = sample.shared_leverage(first, second), 1 - sample.leverage
    scale = float(e @ e / left.sum())
    excess = float((e[first] * e[second] / scale + shared).sum())
    correlation = excess / np.sqrt(left[first] * left[second]).sum()
    p_value = float(t_p_value(excess / math.sqrt((left[first] * left[second] + shared**2).sum()), math.inf))
    if p_value >= EVIDENCE or correlation < ALIKE:
        return nothing(Detail("no_neighbours", (name,)))
    sizes, details = {"correlation": correlation}, (Detail("group", (name,)),)
    if (outer := _clusters(sample)) is None:
        return Evidence("serial_within", {**sizes, "unsized": 1}, details=details)
    sums = group_sums(sample.scores, sample.in_rows[outer][1])
    df = np.count_nonzero(sums.any(axis=0)) - 1
    variances = np.square(sums).sum(axis=1) * (df + 1) / df
    # The sandwich is noisy, so it counts only beyond its own scatter, and for columns that vary within the clusters.
    is_clear = (variances * df > special.chdtri(df, 2 * HINT)) & _varies_within(sample, outer)
    ratios = np.where(is_clear, np.sqrt(variances), 1)
    groups = sample.random.factors[outer].factor.groups
    return _sized(diagnosis, sample, Evidence("serial_within", sizes, columns=groups, details=details), ratios)


def _sized(diagnosis: Diagnosis, sample: GroupSample, found: Evidence, ratios: Floats) -> Evidence:
    """With each coefficient's right error over its own; and clustered errors if the groups and the estimates allow."""
    ratios, outer = ratios[diagnosis.sample.slopes.places], _clusters(sample)
    found = diagnosis.interval_evidence(found.cause, ratios, found.sizes, columns=found.columns, details=found.details)
    if outer is None or verdict(found) != "problem":
        return found
    fit, factor = sample.fit, sample.random.factors[outer].factor
    step = Detail("cluster_instead", (factor.name,))
    pooled, within = (without_random(fit, step, each, cluster=factor.name) for each in ((), (factor.groups,)))
    # Least squares weighs the rows otherwise, so it strays by chance. Where groups drop out, it is biased as well.
    if (move := diagnosis.move(pooled.options)) is None or move.shift < NOTABLE_SHIFT:
        return replace(found, remedy=pooled)
    if not sizes_follow_levels(fit):
        for remedy in (within._replace(steps=(Detail("within_only", step.names), step)), pooled):
            if _agrees(diagnosis, remedy):
                return replace(found, remedy=remedy)
    return replace(found, move=move)


def _agrees(diagnosis: Diagnosis, remedy: Remedy) -> bool:
    """Whether a refit keeps every slope, and moves none by more than its own errors allow."""
    result, other = diagnosis.result, diagnosis.refit(remedy.options)
    after, errors = (aligned(result, other, name) if other else math.nan for name in ("estimate", "std_error"))
    is_near = np.abs(np.subtract(result.coefficients["estimate"], after)) < FAR_SHIFT * errors
    return bool(is_near[diagnosis.sample.slopes.places].all())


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


def spread(diagnosis: Diagnosis, sample: GroupSample) -> Evidence:
    """The clearest trend in the size of the residuals, along the fitted values or a model column."""
    fit = sample.fit
    if len(sample) < LEAST_SHAPE_ROWS:
        return untestable("few_rows")
    places = np.flatnonzero(fit.kept)[fit.first_slope :][:_MOST_DRIVERS]
    # A row's own residual is taken out of its fitted value, which it would otherwise drag along.
    fitted = sample.view.fitted - sample.view.residuals * sample.leverage / (1 - sample.leverage)
    drivers = np.array([mid_ranks(x.astype(np.float32)) - 0.5 for x in (fitted, *sample.view.centred(places))])
    terms = drivers * (np.abs(sample.standardized) - np.abs(sample.standardized).mean())
    sums = group_sums(terms, np.unique(sample.in_rows[0][1], return_inverse=True)[1])
    # The residuals of a small group share their size, so the larger of two variances is taken.
    variances = np.maximum(np.square(terms).sum(axis=1), sums.var(axis=1) * sums.shape[1])
    statistics = np.abs(terms.sum(axis=1)) / np.sqrt(np.maximum(variances, 1e-300))
    at = int(statistics.round(9).argmax())
    if len(drivers) * t_p_value(statistics[at], math.inf) >= EVIDENCE:
        return nothing()
    parts = np.unique(np.floor((drivers[at] + 0.5) * 4), return_inverse=True)[1]
    squares = np.bincount(parts, np.square(sample.standardized)) / np.bincount(parts)
    ratios = np.sqrt(np.maximum(1 + np.square(sample.influence) @ (squares[parts] - 1), 0))
    sizes = {"contrast": math.sqrt(squares.max() / max(squares.min(), 1e-12))}
    columns = diagnosis.columns_of(places[at - 1]) if at else ()
    return _sized(diagnosis, sample, Evidence("spread_within", sizes, columns=columns), ratios)
