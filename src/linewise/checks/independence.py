"""Independence: does each row bring its own information?"""

import math
from collections.abc import Iterator

import numpy as np

from linewise.checks.case import Case
from linewise.checks.clustering import cluster_change, clustered_ratios
from linewise.checks.finding import EVIDENCE, TOO_NARROW, TOO_WIDE, Finding
from linewise.checks.groups import LEAST_CLUSTERS, GroupEffect, design_effects, indicators
from linewise.checks.line import Line
from linewise.checks.phrases import outcome_name, slope_move, slope_name, worst_ratio, wrong_interval
from linewise.checks.reshaping import adjusted_for
from linewise.checks.serial import (
    Serial,
    error_ratios,
    lag_correlation,
    serial_correlation,
    sorted_within,
    sorting_explains,
)
from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.numbers import number, percent
from linewise.core.words import counted
from linewise.design.levels import factor_inner
from linewise.formula.syntax import Name
from linewise.inference.distributions import t_p_value

NAME = "independence"
_SPARES_SLOPES = "That hardly affects the slopes' intervals, but those of the intercept and of fitted means may be too"
LEAST_ROWS = 10
# Engle and Granger's 1% point for one predictor: past it, the residuals are known to return to the line.
_RETURNS = 3.9


def judge(case: Case) -> Finding:
    """Related rows are a problem if they make a slope's interval wrong."""
    dependence = case.dependence
    if case.no_scatter:
        return Finding(NAME, "unknown", case.no_scatter)
    if dependence.identifier is not None:
        return _grouped(case, dependence.identifier)
    serial = None if dependence.serial is None else _serial(case, dependence.serial)
    if serial is not None and serial.verdict != "minor":
        return serial
    if (trend := _shared_trend(case)) is not None:
        return trend
    if case.omitted is not None:
        return _omitted(case, case.omitted)
    # Clustered errors allow for any pattern within a cluster, whatever made it.
    if dependence.sorting not in (None, case.spec.cluster):
        within = f" within each {dependence.sorting}" if dependence.sorting else ""
        message = (
            f"The rows are sorted by the outcome{within}, which by itself makes neighbouring residuals alike. "
            "If they have an order in time, name its column as order."
        )
        return Finding(NAME, "unknown", message, columns=(dependence.sorting,) if dependence.sorting else ())
    if serial is not None:
        return serial
    if len(case.clean.keep) < LEAST_ROWS:
        return Finding(NAME, "unknown", "There are too few rows to show whether they are related.")
    if case.spec.cluster:
        message = f"The errors allow for related rows within each {case.spec.cluster}, and no other pattern was found."
        return Finding(NAME, "ok", message)
    others = f", or by {counted(len(case.sample.unused), 'unused column')}" * bool(case.sample.unused)
    return Finding(NAME, "ok", f"No pattern was found in the residuals {_order(case)}{others}.")


def _order(case: Case) -> str:
    return f"in the order of {case.spec.time_column or 'the rows'}"


def _grouped(case: Case, effect: GroupEffect) -> Finding:
    grouping, line = effect.grouping, case.straight
    seen = clustered_ratios(case, grouping.name)
    # A sandwich from few groups is noisy, so a moderate ratio must also follow from the correlation.
    implied = np.sqrt(design_effects(line.pulls, grouping.codes[line.keep], effect.correlation))
    if not case.sample.complete or case.spec.cluster or case.spec.se == "hac":
        implied = seen if grouping.size > 100 else np.sqrt(seen)
    narrow = (seen > 1.4) | ((seen > TOO_NARROW) & (implied > 1.05))
    ratios = np.where(narrow | ((seen < TOO_WIDE) & (implied < 0.85)), seen, np.where(implied > 1.3, implied, 1))
    count = f" ({grouping.size:,} groups)" if case.sample.complete else ""
    correlation = number(effect.correlation, 2)
    found = f"Rows with the same {grouping.name}{count} are alike: their residuals correlate at {correlation}"
    if (slope := worst_ratio(ratios)) is not None:
        message = f"{found}, so {wrong_interval(case, slope, float(ratios[slope]))}."
        return Finding(NAME, "problem", message, columns=(grouping.name,))
    message = f"{found}. {_SPARES_SLOPES} narrow."
    return Finding(NAME, "minor", message, columns=(grouping.name,), gist=f"rows of one {grouping.name} are alike")


def _persistence(case: Case, serial: Serial) -> Floats:
    line = case.straight
    return np.clip(serial.correlation * lag_correlation(line.pulls, line.pairs), -0.99, 0.99)


def _wanders(case: Case, serial: Serial) -> bool:
    """Whether the residuals may be a random walk beside a predictor that drifts too."""
    drifting = int((_persistence(case, serial) > 0.7 * serial.correlation).sum())
    # A fitted curve takes up some of any drift, and so do rows that were set aside.
    correlation = max(
        serial.correlation, *(serial_correlation(line).correlation for line in (case.straight, case.whole))
    )
    statistic = math.sqrt(case.fit.solution.count * (1 - correlation) / (1 + correlation))
    returns = statistic > _RETURNS + 0.35 * (min(drifting, 6) - 1) and correlation < 0.98
    return serial.correlation > 0.6 and correlation > 0.7 and drifting > 0 and not returns


def _serial(case: Case, serial: Serial) -> Finding:
    clusters, window, allowed = case.dependence.clusters, 1.0, ""
    if clusters is not None:
        codes, pairs = clusters.codes[case.clean.keep], case.clean.pairs
        window = len(pairs) / max(1, int((codes[pairs] != codes[pairs - 1]).sum()))
        allowed = f", even across the borders of {clusters.name}"
    elif case.spec.se == "hac":
        window, allowed = (case.result.covariance.lag or 0) + 1, ", more than these Newey-West errors allow for"
    ratios = error_ratios(_persistence(case, serial), window)
    found = f"Neighbouring residuals correlate at {number(serial.correlation, 2)} {_order(case)}"
    columns = (case.spec.time_column,) if case.spec.time_column else ()
    slope = worst_ratio(ratios)
    if _wanders(case, serial):
        size = "" if slope is None or window > 1 else f" At best, {wrong_interval(case, slope, float(ratios[slope]))}."
        message = (
            f"{found}, and drift with no clear return to the line. Series that trend or wander seem related even when "
            f"they are not, and robust errors do not mend that.{size}"
        )
        return Finding(NAME, "problem", message, columns=columns)
    if slope is not None:
        message = f"{found}{allowed}, so {wrong_interval(case, slope, float(ratios[slope]))}."
        return Finding(NAME, "problem", message, columns=columns)
    if window > 1:
        message = f"{found}. The standard errors allow for that; a forecast could use it to do better than this model."
        return Finding(NAME, "minor", message, columns=columns, gist="serial correlation, which the errors allow for")
    wrong = "narrow" if serial.correlation > 0 else "wide"
    message = f"{found}. {_SPARES_SLOPES} {wrong}."
    return Finding(NAME, "minor", message, columns=columns, gist="serial correlation, which spares the slopes")


def _change_with(line: Line, added: Line) -> tuple[Floats, Floats]:
    """How each slope changes from a line to one with more columns, and its standard error."""
    errors = np.linalg.norm(line.pulls, axis=1) * math.sqrt(line.variance)
    return line.sample.slopes.map @ (added.step[: len(line.step)] - line.step), np.maximum(errors, 1e-300)


def _shared_trend(case: Case) -> Finding | None:
    """Two series that rise on their own leave no serial residuals, yet the slope is only their common trend."""
    line, sample = case.clean, case.sample
    time = np.linspace(-1, 1, len(sample.rows))
    trend = line.prepared(time[None])[0]
    known = float(np.square(line.q @ trend).sum() / (trend @ trend))
    if case.curves or not 0.5 < known < 0.999 or line.df < LEAST_ROWS or not sample.complete:
        return None
    added = Line(sample, line.keep, time[None] / np.linalg.norm(line.roots))
    gain = max(0.0, line.misfit - added.misfit) / added.variance
    changes, errors = _change_with(line, added)
    estimates = case.fit.solution.estimates[sample.slopes.places]
    lost = (np.abs(estimates) > 3 * errors) & ((estimates + changes) * estimates < 0.4 * estimates**2)
    if not lost.any() or t_p_value(math.sqrt(gain), added.df) > EVIDENCE / 5 or case.dependence.omitted:
        return None
    if (found := sorted_within(line, case.groupings)) is not None and sorting_explains(line, found[1]):
        return None
    slope = int((lost * np.abs(changes) / errors).argmax())
    message = (
        f"Both {outcome_name(case)} and {sample.slopes.names[slope]} follow a trend {_order(case)}. Allowing for it "
        f"moves {slope_name(case, slope)} {slope_move(case, slope, changes[slope], errors[slope])}, so the "
        "relationship is mostly that shared trend."
    )
    return Finding(NAME, "problem", message)


def _omitted(case: Case, effect: GroupEffect) -> Finding:
    # On the model as it was given, so that the change is the one that a refit shows.
    name, adjusted = effect.grouping.name, Line(case.sample, case.whole.keep, indicators(effect.grouping, case.whole))
    before, added = (case.whole, adjusted) if case.mixed else (case.clean, case.dependence.with_omitted)
    share = max(0.0, 1 - added.misfit / before.misfit)
    measure = "deviance" if case.fit.family else "variance"
    message = (
        f"The unused column {name} accounts for {percent(share, int(share < 0.1))} of the residual {measure}, "
        "so it may be an omitted predictor."
    )
    gist = f"{name} may be an omitted predictor"
    changes, errors = _change_with(case.whole, adjusted)
    slope = int(np.abs(changes / errors).round(9).argmax())
    # Where some of its levels follow from the model's terms, the slopes would no longer be the same ones.
    if len(adjusted.q) == len(case.whole.q) + effect.grouping.size - 1 and case.fit.design.formula.terms:
        if abs(changes[slope]) < 0.2 * errors[slope]:
            message += " Adding it would hardly move the slopes."
        else:
            move = slope_move(case, slope, changes[slope], errors[slope])
            message += f" Adding it would move {slope_name(case, slope)} {move}."
            estimate = float(case.fit.solution.estimates[case.sample.slopes.places[slope]])
            after = estimate + changes[slope]
            if estimate * after < 0 and abs(after) > 3 * errors[slope]:
                message += f" So the trend within each {name} runs against the trend over all rows."
                gist = f"adjusting for {name} reverses {slope_name(case, slope)}"
    message += " Whether it belongs in the model depends on your question."
    return Finding(NAME, "minor", message, columns=(name,), gist=gist)


def remedies(case: Case) -> Iterator[Change]:
    """Clusters for groups; for a series, errors that allow for it, or else its changes."""
    dependence, spec, design = case.dependence, case.spec, case.fit.design
    if dependence.identifier is not None:
        yield cluster_change(case, dependence.identifier.grouping.name)
        return
    if judge(case).verdict == "minor":
        if case.omitted is not None:
            yield adjusted_for(case, case.omitted.grouping.name)
        return
    for factor, levels in design.levels.items():
        if isinstance(inner := factor_inner(factor), Name) and len(levels) >= LEAST_CLUSTERS and not spec.cluster:
            yield cluster_change(case, inner.name)
    serial, unclustered = dependence.serial, {"cluster": None} if spec.cluster else {}
    if serial is not None and not _wanders(case, serial):
        yield Change("allow for serial correlation", {"se": "hac", **unclustered})
        persistence = float(np.abs(_persistence(case, serial)).max())
        # The lag at which the Bartlett window misses about a tenth of the variance, or a quarter of the rows.
        lag = min(math.ceil(18 * persistence / (1 - persistence**2)), case.fit.solution.count // 4)
        yield Change("allow for long-lasting serial correlation", {"se": "hac", "lag": lag, **unclustered})
    if case.fit.family is None and not spec.difference:
        yield Change("fit the changes from row to row", {"difference": True})
        yield Change("fit the changes from row to row", {"difference": True, "se": "hac", **unclustered})
