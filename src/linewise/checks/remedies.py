"""For each cause, the changes worth trying: the cause itself first, and a patch of the standard errors last.

For an open question they are its answers. A new kind of model joins the list of the cause that it mends.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import ndtri

from linewise.checks.assumptions.counts import is_contingency_table
from linewise.checks.assumptions.independence import NEWEY_WEST, cluster_options, long_lag, newey_west, persistence
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy
from linewise.checks.formulas import (
    adjusted,
    all_interactions,
    as_remedy,
    bends,
    logged_outcomes,
    other_shapes,
    within_groups,
)
from linewise.checks.patterns.groups import Grouping, grouping_of, less_group_means
from linewise.checks.patterns.shapes import bendable_variables
from linewise.checks.patterns.suspects import remoteness
from linewise.checks.patterns.timeline import elapsed
from linewise.checks.thresholds import HINT, MANY_GROUPS, PLENTY_OF_GROUPS, REMOTE, TAIL_RANGE, TOO_WIDE, verdict
from linewise.estimators.glm.separation import penalised_ways
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Call, Name, Node, columns_in
from linewise.formula.terms import RandomTerm, Term
from linewise.inference.diagnostics.sample import MOST_REFITTED
from linewise.inference.distributions import chi_square_p_value

# No longer list of rows than this is fit to be pasted.
_MOST_LISTED = 100
# Bounds the work: the predictors that are tried as random slopes.
_MOST_SLOPES = 2
_MOST_LAGS = 4


def _curve(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    found = dict[str, Remedy]()
    for remedy in (*other_shapes(diagnosis), *(all_interactions(diagnosis) if is_contingency_table(diagnosis) else ())):
        found.setdefault(remedy.options["formula"], remedy)
    return iter(found.values())


def _groups(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    name, grouping = ":".join(evidence.columns), diagnosis.dependence.grouping
    clustered = Remedy(cluster_options(diagnosis, name), (Detail("cluster", evidence.columns),))
    present, timeline = diagnosis.structure.clusters, diagnosis.structure.timeline
    is_long = timeline.has_long_series and evidence.cause == "panel"
    if is_long or (evidence.detail("lone") and timeline.unit and timeline.unit.size < MANY_GROUPS):
        # A few long series can still be compared with each other.
        yield from _newey_west(diagnosis, newey_west(diagnosis))
    if grouping and name in diagnosis.sample.unused and diagnosis.design.formula.terms:
        # Errors from a few clusters are rough, so there a mean for each comes first. It also keeps other clusters.
        holds_present = present and present.within(grouping)
        displaces = diagnosis.spec.cluster and clustered.options["cluster"] == name and not holds_present
        most = MOST_REFITTED if displaces else MANY_GROUPS
        yield from [adjusted(diagnosis, name)] if grouping.size < most else []
        if displaces and grouping.size < MANY_GROUPS and present:
            return
    yield clustered
    if timeline.is_series and not present:
        # Stretches of one series may be related across their borders too.
        yield from _newey_west(diagnosis, NEWEY_WEST)


def _newey_west(diagnosis: Diagnosis, options: Mapping[str, object]) -> Iterator[Remedy]:
    yield Remedy(options, (Detail("newey_west"),))
    most = float(np.abs(persistence(diagnosis, diagnosis.dependence.neighbours)).max())
    # The lag at which the Bartlett window misses about a tenth of the variance, or a quarter of the rows.
    lag = min(math.ceil(18 * most / (1 - most**2)), diagnosis.sample.count // 4)
    for length in sorted({lag, max(lag, long_lag(diagnosis))}):
        yield Remedy({**options, "lag": length}, (Detail("long_newey_west"),))


def _series(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    spec, timeline = diagnosis.spec, diagnosis.structure.timeline
    errors = {**NEWEY_WEST, "cluster": None} if spec.cluster and not timeline.unit else newey_west(diagnosis)
    yield from _newey_west(diagnosis, errors) if evidence.cause == "serial" else ()
    time = None if elapsed(diagnosis.sample, timeline) is None else timeline.column
    if evidence.cause != "wandering" and time and time not in diagnosis.design.predictors and not spec.difference:
        # About a trend that the series keep to, their changes would throw away most of what is known.
        trend, steps = adjusted(diagnosis, time, as_factor=False).options, (Detail("trend", (time,)),)
        yield Remedy(trend, steps)
        yield from (Remedy({**trend, **r.options}, steps + r.steps) for r in _newey_west(diagnosis, errors))
    if not spec.difference:
        changes, formula = dict[str, object](difference=True, **timeline.within_units), diagnosis.design.formula
        if timeline.unit and timeline.unit.name in (*formula.group_columns, *diagnosis.design.predictors):
            # Changes within a unit are free of its level.
            terms = tuple(term for term in formula.terms if tuple(columns_in(*term)) != timeline.unit.columns)
            absorbed = tuple(columns for columns in formula.absorbed if columns != timeline.unit.columns)
            changes["formula"] = str(formula := replace(formula, terms=terms, absorbed=absorbed))
        rises = (np.diff(diagnosis.sample.values(v)) for v in bendable_variables(diagnosis.sample))
        if (Name(time or ""),) in formula.terms or any(np.ptp(rise) <= 1e-9 * abs(rise[0]) for rise in rises):
            # The changes in time are constant, so its slope takes the place of their intercept.
            changes["formula"] = str(replace(formula, intercept=False))
        yield Remedy(changes, (Detail("difference"),))
        yield Remedy(changes | errors, (Detail("difference"),))


def _more_lags(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    """Earlier outcomes; and earlier predictors too, since errors that are related pass on what those did."""
    formula, timeline = diagnosis.design.formula, diagnosis.structure.timeline
    order = timeline.column or True
    lagged, outcomes, predictors = diagnosis.columns_of(evidence.slope or 0), list[Term](), list[Term]()
    others = [v for v in bendable_variables(diagnosis.sample) if set(columns_in(v)).isdisjoint((*lagged, order))]
    for steps in range(1, _MOST_LAGS):
        outcomes.append((_earlier(formula.outcome, steps + 1),))
        predictors += [(_earlier(variable, steps),) for variable in others]
        for added in (outcomes, outcomes + predictors):
            options = {"formula": str(replace(formula, terms=(*formula.terms, *added))), **timeline.within_units}
            yield Remedy(options | ({} if diagnosis.spec.order else {"order": order}), (Detail("lags"),))


def _earlier(variable: Node, steps: int) -> Node:
    if isinstance(variable, Call):
        return replace(variable, inner=_earlier(variable.inner, steps))
    return Call("lag", variable, (("k", float(steps)),))


def _seasons(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    """A factor for the place in the cycle, where the times count the rows or the cycles."""
    formula, timeline, period = diagnosis.design.formula, diagnosis.structure.timeline, int(evidence.sizes["period"])
    if (times := elapsed(diagnosis.sample, timeline)) is None:
        return
    time, step = Name(timeline.column or ""), abs(np.median(np.diff(times)))
    # A time can stand for the middle of its month.
    whole = "floor" if abs(period * times[0] % 1 - 0.5) < 0.25 else "round"
    for count, own in ((f"{time}", 1), (f"{whole}({period} * {time})", 1 / period)):
        if abs(step / own - 1) < 0.1:
            terms = (*formula.terms, (Call("factor", parse_variable(f"I({count} %% {period})")),))
            yield as_remedy(replace(formula, terms=terms), Detail("seasons"))


def _spread(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    if diagnosis.spread.statistics[0] > ndtri(1 - HINT / 2):
        yield from logged_outcomes(diagnosis)
    yield Remedy(diagnosis.robust, (Detail("robust"),))


def _dispersion(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    """A family whose variance describes the data, which its own check then shows; or errors that assume none."""
    families = ["quasibinomial"] if diagnosis.traits.is_yes_no else []
    # An outcome of 0 and 1 under a log link gives risk ratios, and no count's variance fits it.
    families += ["negative_binomial", "quasipoisson"] if diagnosis.sample.y.max() > 1 else []
    yield from (Remedy({"family": family}, (Detail(family),)) for family in families)
    yield Remedy(diagnosis.robust, (Detail("robust_counts"),))


def _few_events(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    return (Remedy(dict(way.options), (Detail("firth"),)) for way in penalised_ways(diagnosis.result.fit.data()))


def _rows(diagnosis: Diagnosis, evidence: Evidence) -> Iterator[Remedy]:
    """Leaving out a few strays or one remote group; else another scale, or a fit that resists far rows."""
    sample, without = diagnosis.sample, diagnosis.leaving_out(evidence.rows)
    tail, shared, few = evidence.detail("tail"), evidence.detail("shared"), diagnosis.are_few(len(evidence.rows))
    # A group that a column names is a kind of row, and no mistake.
    is_stray = few or (evidence.detail("remote") and not shared)
    # A row of grouped counts holds many cases, so its weight in the fit is no sign of a mistake.
    is_grouped = diagnosis.traits.has_trials or (diagnosis.traits.is_count and diagnosis.design.formula.offsets)
    is_kept = tail or diagnosis.structure.is_table or (is_grouped and evidence.cause != "strays")
    # Where the spread grows, rows that steer the fit are more likely on the wrong scale than wrong.
    logs_first = evidence.cause == "influential" and evidence.detail("spread")
    yield from islice(logged_outcomes(diagnosis), 1) if logs_first else ()
    if is_stray and len(without["exclude"]) <= _MOST_LISTED and not is_kept:
        yield Remedy(without, (Detail("exclude" if evidence.rows[1:] else "exclude_one"),))
    if shared and (name := shared.names[0]) in sample.unused and grouping_of(sample, name).size <= MOST_REFITTED:
        yield adjusted(diagnosis, name)
    places = np.flatnonzero(np.isin(sample.numbers, evidence.rows))
    is_above = 1 < np.sum(sample.residuals[places] > 0) == len(places) and sample.y.max() > TAIL_RANGE * sample.y.min()
    if tail.names == ("outcome",) or is_above if tail else verdict(evidence) == "problem":
        yield from logged_outcomes(diagnosis)
    # Huber's fit does not resist rows that are remote in the predictors.
    is_remote = len(places) and np.median(remoteness(diagnosis.straight, places)) > REMOTE
    is_needed = evidence.cause not in ("influential", "resting") and verdict(evidence) != "minor"
    # Nor has it a scale where half of the rows share one outcome.
    if diagnosis.traits.may_resist and is_needed and not (is_remote or np.mean(sample.y == np.median(sample.y)) >= 0.5):
        yield Remedy({"method": "huber"}, (Detail("resist"),))


def _mixed_model(diagnosis: Diagnosis, grouping: Grouping) -> Iterator[Remedy]:
    """A random level for each group, and for the blocks that hold them; and a random slope if that fits better."""
    formula, sample = diagnosis.design.formula, diagnosis.sample
    outer = [RandomTerm((), True, part.columns) for part in grouping.parts[:1] if part.in_blocks]

    def with_slopes(*slopes: Term) -> tuple[dict[str, str], float]:
        options = {"formula": str(replace(formula, random=(*outer, RandomTerm(slopes, True, grouping.columns))))}
        result = diagnosis.refit(options)
        return options, -math.inf if result is None else result.fit.log_likelihood or -math.inf

    options, likelihood = with_slopes()
    if likelihood == -math.inf:
        return
    values = {v: sample.values(v) for v in bendable_variables(sample)}
    varying = [v for v, x in values.items() if less_group_means(x, grouping.codes).std() > x.std() / 2]
    varying = varying[:_MOST_SLOPES] if sample.complete else []
    sloped, richer = max((with_slopes((v,)) for v in varying), key=lambda pair: pair[1], default=(options, likelihood))
    # A slope adds a variance and a covariance.
    options = sloped if chi_square_p_value(max(0.0, 2 * (richer - likelihood)), 2) < HINT else options
    kind = "mixed_too" if grouping.size >= PLENTY_OF_GROUPS else "mixed"
    yield Remedy(options, (Detail(kind, (grouping.name,)),))


def alternatives(diagnosis: Diagnosis, evidence: Evidence, remedy: Remedy | None) -> Iterator[Remedy]:
    """What takes the place of a remedy where the user knows something that the data cannot show."""
    if evidence.cause == "spread" and remedy and remedy.options != diagnosis.robust:
        yield Remedy(diagnosis.robust, (Detail("robust_here"),))
    is_poisson = diagnosis.traits.is_count and not diagnosis.traits.fits_variance
    if is_poisson and remedy and remedy.options == diagnosis.robust and evidence.sizes.get("dispersion", 0) > TOO_WIDE:
        yield Remedy({"family": "negative_binomial", **diagnosis.robust}, (Detail("negative_binomial_too"),))
    if evidence.cause == "table_misfit":
        yield Remedy(diagnosis.robust, (Detail("measured_counts"),))
    grouping = diagnosis.dependence.grouping if evidence.cause == "groups" else None
    if grouping and grouping.parts and not grouping.parts[0].in_blocks:
        yield Remedy(cluster_options(diagnosis, grouping.columns[0]), (Detail("one_label", grouping.columns[:1]),))
    unit = diagnosis.structure.timeline.unit
    if evidence.cause in ("groups", "panel") and unit and evidence.columns == unit.columns:
        yield from within_groups(diagnosis, unit)
    if grouping and (verdict(evidence) == "problem" or grouping.size < PLENTY_OF_GROUPS):
        yield from _mixed_model(diagnosis, grouping)
    if (curve := diagnosis.patterns.false_curve) and curve.shape.kind == "curve" and evidence.detail("false_curve"):
        bent = bends(diagnosis, diagnosis.design.formula, [curve.shape.variables[0]], [])
        yield from (other for other in bent if other.steps[0].kind == "bend")
    # An interaction with blocks is the error of the whole plots in a split-plot design.
    for curve in diagnosis.patterns.curves[:1] if evidence.cause == "curve" and diagnosis.traits.is_linear else ():
        if math.prod(len(diagnosis.design.levels.get(v, ())) for v in curve.shape.variables) >= MANY_GROUPS:
            columns = tuple(columns_in(*curve.shape.variables))
            yield Remedy(cluster_options(diagnosis, ":".join(columns)), (Detail("whole_plots", columns),))


REMEDIES: dict[str, Callable[[Diagnosis, Evidence], Iterator[Remedy]]] = {
    "curve": _curve,
    **dict.fromkeys(("groups", "possible_groups", "panel", "within_effects"), _groups),
    **dict.fromkeys(("serial", "wandering", "shared_trend"), _series),
    "dynamic": _more_lags,
    "seasons": _seasons,
    "table_misfit": lambda diagnosis, _: all_interactions(diagnosis),
    "spread": _spread,
    **dict.fromkeys(("dispersion", "possible_dispersion", "variance_trend"), _dispersion),
    **dict.fromkeys(("few_events", "certain_level"), _few_events),
    **dict.fromkeys(("strays", "far_rows", "scattered_rows", "tail"), _rows),
    **dict.fromkeys(("influential", "resting", "far_treatment", "remote"), _rows),
}
