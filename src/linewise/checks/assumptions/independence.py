"""Independence: does each row bring its own information?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.checks.diagnosis import Diagnosis, nothing, untestable
from linewise.checks.evidence import Detail, Evidence
from linewise.checks.patterns.groups import Grouping
from linewise.checks.patterns.timeline import Serial, serial_correlation
from linewise.checks.thresholds import (
    DRIFTING,
    EVIDENCE,
    FEW_GROUPS,
    LARGE_SHIFT,
    LEAST_DF,
    MANY_GROUPS,
    RETURNS,
    TREND_REMAINDER,
    verdict,
)
from linewise.core.arrays import Floats
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import group_sums, pooled_cluster_errors
from linewise.inference.distributions import chi_square_p_value, t_p_value

NEWEY_WEST = {"se": "hac"}


def examine(diagnosis: Diagnosis) -> Evidence:
    """Groups first, then neighbours. Sizes are the ratios of errors that allow for them to the present ones."""
    dependence, timeline = diagnosis.dependence, diagnosis.structure.timeline
    if groups := dependence.groups:
        # A few groups of unequal size may as well be a property of the rows, such as their schooling.
        grouping = groups.grouping
        is_unit = grouping.size >= MANY_GROUPS or grouping.by_design or grouping is timeline.unit
        cause = "groups" if grouping.is_whole and is_unit else "possible_groups"
        return _clustered(diagnosis, cause, groups.grouping, groups.correlation)
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    time, serial = (timeline.column,) if timeline.column else (), dependence.serial
    if timeline.repeats and diagnosis.spec.cluster is None and not diagnosis.sample.effects:
        return Evidence("repeated_times", columns=time)
    if serial and timeline.unit:
        return _clustered(diagnosis, "panel", timeline.unit, serial.correlation)
    if (within := _within_effects(diagnosis)) and verdict(within) == "problem":
        return within
    if serial and not timeline.timed:
        return _within_levels(diagnosis, serial) or _row_order(diagnosis, serial)
    series = _series(diagnosis, serial) if serial else None
    if series is None or verdict(series) != "problem":
        series = _shared_trend(diagnosis) or series
    if series is not None:
        return replace(series, columns=time)
    if diagnosis.clean.df < LEAST_DF:
        return untestable("few_rows")
    looked = [Detail("time", time)] if timeline.timed else []
    if dependence.factor is not None:
        looked.append(Detail("factor", dependence.factor.columns))
    return nothing(*looked, unused=len(diagnosis.sample.unused))


def cluster_options(diagnosis: Diagnosis, name: str) -> dict[str, Any]:
    """``cluster=``, without any errors that were asked for and do not go with it.

    Groups that cut across the present clusters become a second way of clustering.
    """
    spec, options, present = diagnosis.spec, dict[str, Any](cluster=name), diagnosis.structure.clusters
    crossed = (g for g in diagnosis.structure.groupings if g.columns == (name,) and present and not present.within(g))
    if diagnosis.sample.complete and len(spec.clusters) == 1 and any(g.size >= MANY_GROUPS for g in crossed):
        options = {"cluster": [spec.cluster, name]} | ({"se": "cr1"} if spec.se else {})
    elif spec.se not in (None, "cr1", "cr2"):
        options["se"] = "cr2" if diagnosis.sample.complete else "cr1"
    return options if spec.lag is None else options | {"lag": None}


def _clustered(diagnosis: Diagnosis, cause: str, grouping: Grouping, correlation: float) -> Evidence:
    sample, name = diagnosis.sample, ":".join(grouping.columns)
    if sample.complete or grouping.columns[1:]:
        errors = diagnosis.errors_under(cluster_options(diagnosis, name))
    else:
        errors = pooled_cluster_errors(diagnosis.result, sample, name)
    ratios = diagnosis.error_ratios(errors)
    if np.isnan(errors).all():
        # A kind of model without clustered errors suffers as least squares would.
        ratios = np.sqrt(diagnosis.dependence.design_effects(diagnosis.clean.slope_weights, diagnosis.clean.e))
    # Errors that are smaller than the present clusters give are no reason to give those up.
    ratios = np.maximum(ratios, 1) if diagnosis.spec.cluster else ratios
    sizes = {"correlation": correlation, "groups": grouping.size if sample.complete else 0}
    return diagnosis.interval_evidence(cause, ratios, sizes, columns=grouping.columns)


def _within_effects(diagnosis: Diagnosis) -> Evidence | None:
    """Effects hide that a group's residuals are related, but its scores still add up to more than chance gives."""
    line, factors = diagnosis.clean, [g for g in diagnosis.structure.absorbed if g.size >= MANY_GROUPS]
    for grouping in () if diagnosis.spec.cluster else sorted(factors, key=lambda g: -g.size):
        codes, scores = grouping.codes[line.keep], line.slope_weights * line.e
        own = group_sums(scores**2 / (1 - line.leverage), codes) + 1e-300
        ratios = np.square(group_sums(scores, codes)).sum(axis=1) / own.sum(axis=1)
        # With independent rows a ratio is about a chi-square over its degrees of freedom (Satterthwaite 1946).
        dfs = 1 / np.square(own / own.sum(axis=1, keepdims=True)).sum(axis=1)
        if min(map(chi_square_p_value, ratios * dfs, dfs)) * len(factors) * len(dfs) < EVIDENCE:
            return _clustered(diagnosis, "within_effects", grouping, 0.0)
    return None


def _within_levels(diagnosis: Diagnosis, serial: Serial) -> Evidence | None:
    """Neighbours that are alike only inside the blocks of a factor or an unused label, in time or not."""
    factors = [*columns_in(*diagnosis.design.levels), *diagnosis.design.formula.group_columns]
    if diagnosis.structure.sorting is not None or diagnosis.spec.cluster:
        return None
    for grouping in diagnosis.structure.groupings:
        least = MANY_GROUPS if grouping.used else FEW_GROUPS
        is_label = grouping.columns[0] in factors if grouping.used else grouping.is_label
        if (
            is_label
            and grouping.size >= least
            and grouping.in_blocks
            and not diagnosis.dependence.runs_across(grouping)
        ):
            evidence = _clustered(diagnosis, "panel", grouping, serial.correlation)
            return evidence if verdict(evidence) == "problem" and "too_narrow" in evidence.sizes else None
    return None


def _row_order(diagnosis: Diagnosis, serial: Serial) -> Evidence:
    sorting = diagnosis.structure.sorting
    details = () if sorting is None else (Detail("sorted", sorting),)
    ratios = _serial_ratios(persistence(diagnosis, serial), 1)
    sizes = {"correlation": serial.correlation, "likeness": abs(serial.correlation)}
    return diagnosis.interval_evidence("row_order", ratios, sizes, details=details)


def persistence(diagnosis: Diagnosis, serial: Serial) -> Floats:
    """For each slope, the errors' lag-1 correlation times that of the rows' weights in it."""
    smoothness = diagnosis.dependence.pairs.correlation(diagnosis.straight.slope_weights)
    return np.clip(serial.correlation * smoothness, -0.99, 0.99)


def _serial_ratios(persistence: Floats, window: float) -> Floats:
    """How many times too small errors are that allow only for a Bartlett ``window``, under geometric decay."""
    lags = np.arange(1, min(math.ceil(window), 2_000))
    allowed = 1 + 2 * persistence[:, None] ** lags @ (1 - lags / window)
    result: Floats = np.sqrt((1 + persistence) / (1 - persistence) / allowed)
    return result


def _series(diagnosis: Diagnosis, serial: Serial) -> Evidence:
    clusters, pairs, window = diagnosis.structure.clusters, diagnosis.dependence.pairs, 1.0
    if clusters is not None:
        codes = clusters.codes[diagnosis.clean.keep]
        window = len(pairs.later) / max(1, int((codes[pairs.later] != codes[pairs.earlier]).sum()))
    elif diagnosis.spec.se == "hac":
        window = (diagnosis.result.covariance.lag or 0) + 1
    ratios = _serial_ratios(persistence(diagnosis, serial), window)
    cause, sizes = "wandering" if _wanders(diagnosis, serial) else "serial", {"correlation": serial.correlation}
    evidence = diagnosis.interval_evidence(cause, ratios, {**sizes, "window": window})
    if window > 1 or verdict(evidence) == "problem":
        return evidence
    ratios = diagnosis.error_ratios(diagnosis.errors_under(NEWEY_WEST))
    return diagnosis.interval_evidence(cause, ratios, {**sizes, "window": window})


def _wanders(diagnosis: Diagnosis, serial: Serial) -> bool:
    """Whether the residuals may be a random walk beside a predictor that drifts too (Engle and Granger 1987)."""
    drifting = int((persistence(diagnosis, serial) > DRIFTING * serial.correlation).sum())
    # A fitted curve takes up some of any drift, and so do rows that were set aside.
    whole = serial_correlation(
        diagnosis.whole, diagnosis.structure.timeline.pairs.among(diagnosis.whole.keep, len(diagnosis.sample))
    )
    correlation = max(serial.correlation, whole.correlation)
    statistic = math.sqrt(diagnosis.sample.count * (1 - correlation) / (1 + correlation))
    # The critical point grows by about 0.35 with each further series, and 0.99 is the most that is ever measured.
    returns = statistic > RETURNS + 0.35 * (min(drifting, 6) - 1) and correlation < 0.98
    return serial.correlation > DRIFTING**2 and correlation > DRIFTING and drifting > 0 and not returns


def _shared_trend(diagnosis: Diagnosis) -> Evidence | None:
    """Two series that rise on their own leave no serial residuals, yet the slope is only their common trend."""
    line, timeline = diagnosis.clean, diagnosis.structure.timeline
    if (
        not timeline.timed
        or timeline.unit
        or not line.traits.has_scores
        or diagnosis.design.formula.instrumented
        or diagnosis.patterns.curves
        or line.df < LEAST_DF
    ):
        return None
    added = line.adding(np.linspace(-1, 1, len(diagnosis.sample))[None])
    statistic = math.sqrt(max(0.0, line.deviance - added.deviance) / added.dispersion)
    move = diagnosis.sample_move(added)
    is_lost = abs(move.before) > LARGE_SHIFT * move.error and move.after / move.before < TREND_REMAINDER
    if added.df == line.df or not is_lost or not diagnosis.design.formula.terms:
        return None
    p_value = float(t_p_value(statistic, added.df))
    return Evidence("shared_trend", move=move) if p_value < EVIDENCE else None
