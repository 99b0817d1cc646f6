"""Independence: does each row bring its own information?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.checks.assumptions.dynamics import lagged_outcome, seasons
from linewise.checks.assumptions.scatter import robust_ratios
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy, flags, nothing, untestable
from linewise.checks.patterns.groups import Grouping
from linewise.checks.patterns.shapes import standardised
from linewise.checks.patterns.timeline import Pairs, Serial, elapsed, serial_correlation, unsorted_times
from linewise.checks.thresholds import (
    ALIKE,
    DRIFTING,
    EVIDENCE,
    FEW_GROUPS,
    HARMFUL_SHARE,
    LARGE_SHIFT,
    LEAST_DF,
    LONE_SHARE,
    MANY_GROUPS,
    MOST_CORRELATION,
    PLENTY_OF_GROUPS,
    RETURNS,
    RETURNS_PER_SERIES,
    SHORT_WINDOW,
    TOO_NARROW,
    TOO_WIDE,
    TREND_REMAINDER,
    gravity,
    verdict,
)
from linewise.core.arrays import Floats
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import group_sums, pooled_cluster_errors
from linewise.inference.distributions import chi_square_p_value

NEWEY_WEST = {"se": "hac"}
# Bounds the memory: the rows that are clustered two ways or refitted within groups, each of which can be their own.
MOST_GROUPED = 1_000_000
# Bounds the work of Newey-West errors.
_LONGEST_LAG = 200
_PLAIN = dict.fromkeys(("se", "lag", "cluster"))


def examine(diagnosis: Diagnosis) -> Evidence:
    """Groups first, then neighbours. Sizes are the ratios of errors that allow for them to the present ones."""
    dependence, timeline = diagnosis.dependence, diagnosis.structure.timeline
    if groups := dependence.groups:
        # A few groups of unequal size may as well be a property of the rows, such as their schooling.
        found = groups.grouping
        is_named = (found.is_label or (found.is_whole and found.is_sparse)) and not found.is_measurement
        is_unit = is_named and (found.by_design or found.size >= MANY_GROUPS)
        return _clustered(diagnosis, "groups" if is_unit else "possible_groups", found, groups.correlation)
    if diagnosis.no_scatter:
        return diagnosis.no_scatter
    time, serial = (timeline.column,) if timeline.column else (), dependence.serial
    if timeline.repeats and diagnosis.spec.cluster is None and not diagnosis.sample.effects:
        return Evidence("repeated_times", columns=time, remedy=Remedy({"order": True}, (Detail("one_series"),)))
    if serial and timeline.unit and timeline.has_long_series:
        # Errors from so few clusters can be anything by chance, while long series show their persistence well.
        long = lagged_outcome(diagnosis, serial.correlation) or _series(diagnosis, serial)
        cause, columns = ("panel", timeline.unit.columns) if long.cause == "serial" else (long.cause, time)
        return replace(long, cause=cause, columns=columns)
    if serial and timeline.unit:
        return _clustered(diagnosis, "panel", timeline.unit, serial.correlation)
    if (within := _within_effects(diagnosis)) and verdict(within) == "problem":
        return within
    if (serial is None or diagnosis.structure.sorting is not None) and (unsorted := _unsorted_series(diagnosis)):
        return unsorted
    if serial and not timeline.timed:
        # Errors from a few clusters can be large by chance, which so faint a likeness would not explain.
        within = _within_levels(diagnosis, serial) if abs(serial.correlation) >= ALIKE else None
        return within or _row_order(diagnosis, serial)
    series = (lagged_outcome(diagnosis, serial.correlation) or _series(diagnosis, serial)) if serial else None
    if timeline.is_series and (season := seasons(diagnosis)):
        series = min(season, series or season, key=gravity)
    if series is None or verdict(series) != "problem":
        series = _shared_trend(diagnosis) or series
    if series is not None:
        return replace(series, columns=time)
    if diagnosis.clean.df < LEAST_DF:
        return untestable("few_rows")
    if lone := _lone_group(diagnosis):
        return lone
    looked = [Detail("time", time), *(Detail("factor", factor.columns) for factor in [dependence.factor] if factor)]
    return nothing(*looked, *flags(curve=diagnosis.patterns.curves), unused=len(diagnosis.sample.unused))


def cluster_options(diagnosis: Diagnosis, name: str) -> dict[str, Any]:
    """``cluster=``, without any errors that were asked for and do not go with it.

    Groups that cut across the present clusters become a second way of clustering.
    """
    spec, options, present = diagnosis.spec, dict[str, Any](cluster=name), diagnosis.structure.clusters
    named = (g for g in (*diagnosis.structure.groupings, *diagnosis.structure.identifiers) if g.name == name)
    crossed = (g for g in named if present and not present.within(g))
    has_room = diagnosis.sample.count <= MOST_GROUPED and len(spec.clusters) < 2
    if has_room and any(g.size >= MANY_GROUPS for g in crossed):
        options = {"cluster": [spec.cluster, name]} | ({"se": "cr1"} if spec.se else {})
    elif spec.se not in (None, "cr1", "cr2"):
        options["se"] = "cr2" if diagnosis.sample.complete else "cr1"
    return options if spec.lag is None else options | {"lag": None}


def _clustered(diagnosis: Diagnosis, cause: str, grouping: Grouping, correlation: float) -> Evidence:
    sample, name = diagnosis.sample, grouping.name
    if sample.complete or grouping.columns[1:]:
        errors = diagnosis.errors_under(cluster_options(diagnosis, name))
    else:
        errors = pooled_cluster_errors(diagnosis.result, sample, name)
    ratios = diagnosis.error_ratios(errors)
    # A slope that rests on one group has no clustered error, nor have some kinds of model. They suffer all the same.
    is_other = np.array([diagnosis.columns_of(place) != grouping.columns for place in sample.slopes.places])
    lacking = np.isnan(errors) & (is_other | np.isnan(errors).all())
    weights, e = diagnosis.clean.slope_weights, diagnosis.clean.e
    if lacking.any():
        plain = diagnosis.error_ratios(diagnosis.errors_under(_PLAIN)) if diagnosis.spec.se == "hac" else 1
        ratios = np.where(lacking, np.sqrt(diagnosis.dependence.design_effects(weights, e)) * plain, ratios)
    # Errors that are smaller than the present clusters give are no reason to give those up.
    ratios = np.maximum(ratios, 1) if diagnosis.spec.cluster else ratios
    sizes = {"correlation": correlation, "groups": grouping.size if sample.complete else 0}
    if grouping.size < PLENTY_OF_GROUPS:
        # The least of many rough errors is too small by chance, so a gain counts as far as the likeness explains it.
        gains = diagnosis.dependence.inflation(grouping, weights, e).clip(1e-6, 1) ** -0.5
        ratios = np.where(gains < TOO_NARROW, np.maximum(ratios, 1), ratios)
        sizes["gain"] = float(min(gains[ratios.round(9).argmin()], 1 / max(ratios.min(), 1e-6)))
    # Clustered errors also take in any unequal or extra scatter, which must not be put down to the groups.
    spread = flags(spread=ratios.max() >= TOO_WIDE and robust_ratios(diagnosis)[ratios.argmax()] >= TOO_WIDE)
    lone = flags(lone=lacking[ratios.argmax()] and diagnosis.refit(cluster_options(diagnosis, name)))
    return diagnosis.interval_evidence(cause, ratios, sizes, columns=grouping.columns, details=spread + lone)


def _lone_group(diagnosis: Diagnosis) -> Evidence | None:
    """A slope that one of many absorbed groups supplies, as where a single state has a new law."""
    line = diagnosis.clean
    for grouping in (g for g in diagnosis.structure.absorbed if g.size >= MANY_GROUPS and not diagnosis.spec.cluster):
        known = group_sums(line.slope_weights**2, grouping.codes[line.keep])
        for at in np.flatnonzero(known.max(axis=1) > LONE_SHARE * known.sum(axis=1)):
            return Evidence("lone_group", columns=grouping.columns, slope=int(diagnosis.sample.slopes.places[at]))
    return None


def _within_effects(diagnosis: Diagnosis) -> Evidence | None:
    """Effects hide that a group's residuals are related, but its scores still add up to more than chance gives."""
    line, factors = diagnosis.clean, [g for g in diagnosis.structure.absorbed if g.size >= MANY_GROUPS]
    clusters = diagnosis.structure.clusters
    for grouping in sorted((g for g in factors if not (clusters and g.within(clusters))), key=lambda g: -g.size):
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
    for grouping in diagnosis.structure.groupings if diagnosis.structure.sorting is None else ():
        is_unit = grouping.columns[0] in factors and grouping.size >= MANY_GROUPS
        is_unit |= not grouping.used and grouping.is_label and grouping.size >= FEW_GROUPS
        if is_unit and grouping.in_blocks and not diagnosis.dependence.runs_across(grouping):
            evidence = _clustered(diagnosis, "panel", grouping, serial.correlation)
            return evidence if evidence.sizes.get("too_narrow", 1) >= TOO_NARROW else None
    return None


def _row_order(diagnosis: Diagnosis, serial: Serial) -> Evidence:
    sorting = diagnosis.structure.sorting
    details = () if sorting is None else (Detail("sorted", sorting),)
    ratios, answer = _serial_ratios(persistence(diagnosis, serial), 1), Remedy({"order": True}, (Detail("in_time"),))
    sizes = {"correlation": serial.correlation, "likeness": abs(serial.correlation)}
    return diagnosis.interval_evidence("row_order", ratios, sizes, details=details, remedy=answer)


def _unsorted_series(diagnosis: Diagnosis) -> Evidence | None:
    """A series that was sorted by something else. Its dates may as well only describe the rows, so it is a question."""
    line, structure = diagnosis.dependence.adjusted, diagnosis.structure
    for name, pairs in (
        () if structure.clusters else unsorted_times(line.sample, structure.timeline, structure.groupings)
    ):
        serial = serial_correlation(line, kept := pairs.among(line.keep, len(line.sample)))
        ratios = _serial_ratios(persistence(diagnosis, serial, kept), 1)
        if serial.p_value < EVIDENCE and ratios.max() >= TOO_NARROW:
            answer, sizes = Remedy({"order": name}, (Detail("sort", (name,)),)), {"correlation": serial.correlation}
            return diagnosis.interval_evidence("row_order", ratios, sizes, columns=(name,), remedy=answer)
    return None


def persistence(diagnosis: Diagnosis, serial: Serial, pairs: Pairs | None = None) -> Floats:
    """For each slope, the errors' lag-1 correlation times that of the rows' weights in it."""
    smoothness = (pairs or diagnosis.dependence.pairs).correlation(diagnosis.straight.slope_weights)
    return np.clip(serial.correlation * smoothness, -MOST_CORRELATION, MOST_CORRELATION)


def _serial_ratios(persistence: Floats, window: float) -> Floats:
    """How many times too small errors are that allow only for a Bartlett ``window``, under geometric decay."""
    lags = np.arange(1, math.ceil(window))
    allowed = 1 + 2 * persistence[:, None] ** lags @ (1 - lags / window)
    result: Floats = np.sqrt((1 + persistence) / (1 - persistence) / allowed)
    return result


def _series(diagnosis: Diagnosis, serial: Serial) -> Evidence:
    clusters, pairs = diagnosis.structure.clusters, diagnosis.dependence.pairs
    window = (diagnosis.result.covariance.lag or 0) + 1.0
    if clusters is not None:
        codes = clusters.codes[diagnosis.clean.keep]
        window = len(pairs.later) / max(1, int((codes[pairs.later] != codes[pairs.earlier]).sum()))
    ratios = _serial_ratios(persistence(diagnosis, serial), window)
    cause = "wandering" if _wanders(diagnosis, serial) else "serial"
    sizes = {"correlation": serial.correlation, "window": window}
    evidence = diagnosis.interval_evidence(cause, ratios, sizes)
    if verdict(evidence) == "problem":
        return evidence
    # A remote row pulls the fit through itself, which makes Newey-West errors far too small. So only larger ones count.
    ratios = np.maximum(diagnosis.error_ratios(diagnosis.errors_under(newey_west(diagnosis))), 1)
    if long_lag(diagnosis) > 2 * window:
        # Seasons and long swings outlast what neighbours show. A long window is rough, so only a large gap counts.
        longer = diagnosis.error_ratios(diagnosis.errors_under({**newey_west(diagnosis), "lag": long_lag(diagnosis)}))
        is_clear = longer >= SHORT_WINDOW ** math.sqrt(1 + math.log(len(longer)))
        ratios = np.maximum(ratios, np.where(is_clear, longer, 1))
    return diagnosis.interval_evidence(cause, ratios, sizes)


def newey_west(diagnosis: Diagnosis) -> dict[str, Any]:
    """Newey-West errors, which in a panel keep to each unit's own series."""
    return NEWEY_WEST | diagnosis.structure.timeline.within_units


def long_lag(diagnosis: Diagnosis) -> int:
    """A Newey-West lag of a tenth of the rows, which still leaves the errors some fifteen degrees of freedom."""
    return min(diagnosis.sample.count // 10, _LONGEST_LAG)


def _drift(diagnosis: Diagnosis) -> float:
    """The lag-1 correlation of a series' errors if they drift, and else 0."""
    if not (diagnosis.structure.timeline.timed and diagnosis.dependence.drift > DRIFTING**2):
        return 0.0
    # A fitted curve takes up some of any drift, and so do rows that were set aside.
    pairs = diagnosis.structure.timeline.pairs.among(diagnosis.whole.keep, len(diagnosis.sample))
    correlation = max(diagnosis.dependence.drift, serial_correlation(diagnosis.whole, pairs).correlation)
    return correlation if correlation > DRIFTING else 0.0


def drifts_along(diagnosis: Diagnosis, columns: Floats) -> int:
    """How many of these columns over the sample drift, in a series whose residuals do too."""
    pairs, centred = diagnosis.structure.timeline.pairs, columns - columns.mean(axis=1, keepdims=True)
    return int((pairs.correlation(centred) > DRIFTING).sum()) if _drift(diagnosis) else 0


def _wanders(diagnosis: Diagnosis, serial: Serial) -> bool:
    """Whether the residuals may be a random walk beside a predictor that drifts too (Engle and Granger 1987)."""
    sample, timeline = diagnosis.sample, diagnosis.structure.timeline
    columns, units = sample.model_columns(sample.slopes.places.tolist()), timeline.unit
    drift, drifting = _drift(diagnosis), drifts_along(diagnosis, columns)
    if units and (drift := serial.correlation) > DRIFTING:
        drifting = sum(int(timeline.pairs.correlation(x - units.means(x)[units.codes]) > DRIFTING) for x in columns)
    # Each unit's walk seems to return a little, which adds up over a panel.
    statistic = math.sqrt(sample.count * (1 - drift) / (1 + drift)) - (math.sqrt(units.size) - 1 if units else 0)
    returns = statistic > RETURNS + RETURNS_PER_SERIES * (drifting - 1) and drift < MOST_CORRELATION
    return bool(drifting and not returns)


def _shared_trend(diagnosis: Diagnosis) -> Evidence | None:
    """Two series that rise on their own leave no serial residuals, yet the slope is only their common trend."""
    line, timeline = diagnosis.clean, diagnosis.structure.timeline
    is_straight = diagnosis.straight.share_removed(line) < HARMFUL_SHARE
    if not (timeline.is_series and line.traits.has_plain_mean and is_straight):
        return None
    times = elapsed(diagnosis.sample, timeline)
    # The years of a monthly series are too coarse, and there the rows count the time.
    along = times if times is not None and np.diff(times).all() else np.arange(len(diagnosis.sample))
    trend = standardised(along.astype(np.float64), line)[None]
    # The slope of a year is the trend itself.
    others = [set(timeline.calendar).isdisjoint(diagnosis.columns_of(at)) for at in diagnosis.sample.slopes.places]
    move = diagnosis.sample_move(diagnosis.whole.adding(trend), among=np.array(others))
    is_lost = move.shift and abs(move.before) > LARGE_SHIFT * move.error and move.after / move.before < TREND_REMAINDER
    return Evidence("shared_trend", move=move) if is_lost and line.p_value_of(line.adding(trend)) < EVIDENCE else None
