"""Predictors that tell the outcome with certainty, and so have no finite coefficient."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.words import counted, listed
from linewise.design.arithmetic import column_count
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.glm.exposure import unlogged_exposure
from linewise.estimators.links import LOG
from linewise.formula.syntax import Node, label
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.solution import Solution

T = TypeVar("T")

# Each coefficient of Firth's fit takes three profiles, so the work grows as the cube of their number.
MOST_FIRTH_COEFFICIENTS = 100
# Past this many levels of a factor with no events, or with only events, one notice lists them all.
_MOST_SEPARATE = 5


class Diverged(DataError):
    """The likelihood has no maximum, or Newton's method did not reach it.

    Where the likelihood had stopped rising, ``supremum`` is the sum of its kernel there.
    """

    supremum: float | None = None


def finite_maximum(
    dataset: Dataset, family: DiscreteFamily, maximise: Callable[[Dataset], T]
) -> tuple[T, Dataset, list[Notice]]:
    """Maximise, with the outcome fixed wherever a predictor tells it with certainty; and say what was found."""
    exposure = unlogged_exposure(dataset) if family.link is LOG else []
    dataset, notices = _without_certain_levels(dataset, family.outcome == "yes_no")
    try:
        return maximise(dataset), dataset, [*notices, *exposure]
    except Diverged:
        if exposure:
            raise Diverged(f"The fit did not converge. {exposure[0].text}", exposure[0].ways) from None
        dataset, more = _without_certain_values(dataset, family.outcome == "yes_no")
        if not more:
            raise
        return maximise(dataset), dataset, [*notices, *more]


def _without_certain_levels(dataset: Dataset, binomial: bool) -> tuple[Dataset, list[Notice]]:
    """Fix the outcome in levels that have no events, or only events.

    That is the limit which the likelihood approaches. Those rows then carry no weight, so the levels'
    coefficients come out as null and the others are right.
    """
    design = dataset.reader.design
    factors = [term[0] for term in design.formula.terms if len(term) == 1 and term[0] in design.levels]
    if not factors:
        return dataset, []
    counts = dataset.reduce(partial(_counts, design, factors), lambda a, b: [x + y for x, y in zip(a, b, strict=True)])
    levels, certain, notices = dict(design.levels), {}, []
    for factor, (rows, with_events, without) in zip(factors, counts, strict=True):
        fixed = (with_events == 0) | (binomial & (without == 0))
        if not fixed.any() or fixed.all():
            continue
        names, name = design.levels[factor], label(factor_inner(factor))
        certain[factor] = {names[at]: int(with_events[at] > 0) for at in np.flatnonzero(fixed)}
        for events in (False, True):
            sizes = {names[at]: int(rows[at]) for at in np.flatnonzero(fixed & ((with_events > 0) == events))}
            notices += _certain_notices(dataset, name, sizes, events)
        baseline = names[int(fixed.argmin())]
        if fixed[0]:
            levels[factor] = (baseline, *(level for level in names if level != baseline))
            notices.append(Notice(f"The baseline of {name} is therefore {baseline}."))
    design = replace(design, levels=levels, certain=certain) if certain else design
    return dataset.with_design(design), notices


def _without_certain_values(dataset: Dataset, binomial: bool) -> tuple[Dataset, list[Notice]]:
    """The same for numeric predictors of two values, such as 0 and 1. Worth its pass only once a fit has run away."""
    design = dataset.reader.design
    alone = [term[0] for term in design.formula.terms if len(term) == 1]
    numerics = [node for node in alone if node not in design.levels and column_count(node) == 1]
    found = dataset.reduce(partial(_value_counts, design, numerics), lambda a, b: list(map(_few_merged, a, b)))
    certain, notices = dict(design.certain), []
    for node, counts in zip(numerics, found, strict=True):
        fixed = [
            value
            for value, (_, with_events, without) in counts.items()
            if not with_events or (binomial and not without)
        ]
        if len(counts) != 2 or len(fixed) != 1:
            continue
        (value,), (other,) = fixed, counts.keys() - fixed
        # Without a constant among the columns, a slope cannot move one value's rows and leave the other's.
        if other and not (design.formula.intercept or any(own in design.levels for own in alone)):
            continue
        rows, with_events, _ = counts[value]
        certain[node] = {exact(value): int(with_events > 0)}
        notices += _certain_notices(dataset, label(node), {exact(value): int(rows)}, bool(with_events))
        if other:
            notices.append(Notice(f"The intercept is therefore that of {label(node)} = {exact(other)}."))
    return dataset.with_design(replace(design, certain=certain)), notices


def penalised_ways(dataset: Dataset) -> tuple[Change, ...]:
    """The way to Firth's fit, where it takes the model and keeps the meaning of the errors that were asked for."""
    spec, design = dataset.spec, dataset.reader.design
    classical = spec.cluster is None and spec.se in (None, "classical")
    if (spec.family, spec.method) != ("binomial", "ols") or not classical or design.weight_kind == "sampling":
        return ()
    if len(design.plan.names) > MOST_FIRTH_COEFFICIENTS:
        return ()
    options = {"method": "firth"} if spec.link is None else {"method": "firth", "link": None}
    return (Change("get finite odds ratios by Firth's penalised fit", options),)


def _certain_notices(dataset: Dataset, name: str, sizes: dict[str, int], events: bool) -> list[Notice]:
    """Name the values of a predictor that have only events, or none. ``sizes`` has the number of rows of each."""
    kind = "only events" if events else "no events"
    if len(sizes) > _MOST_SEPARATE:
        texts = [
            f"{len(sizes):,} levels of {name} ({listed(sizes)}) have {kind} in their {sum(sizes.values()):,} rows, so "
            "they have no finite coefficients and none are given."
        ]
    else:
        texts = [
            f"{name} = {value} has {kind} in its {counted(rows, 'row')}, so it has no finite coefficient and none is "
            "given."
            for value, rows in sizes.items()
        ]
    return [Notice(f"{text} The other coefficients are not affected.", penalised_ways(dataset)) for text in texts]


def divergence_error(dataset: Dataset, start: Solution, step: Floats, separated: bool) -> Diverged:
    """The error that names the terms along which the coefficients are running away."""
    design = dataset.reader.design
    spread = start.factor[design.formula.intercept :]
    sizes = {p.label: float(np.linalg.norm(spread[:, p.columns] @ step[p.columns])) for p in design.plan.terms}
    largest = max(sizes.values(), default=0.0)
    names = [name for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] >= 0.1 * largest]
    culprits, outcome = listed(names) or "the intercept", label(design.formula.outcome)
    if not separated:
        return Diverged(
            f"The fit did not converge: the coefficients of {culprits} were still moving. Look for extreme "
            "values there, or simplify the model."
        )
    verb = "predicts" if len(names) < 2 else "together predict"
    return Diverged(
        f"Perfect separation: {culprits} {verb} {outcome} without error in some or all of the rows, so there is no "
        "finite coefficient. Leave out such a predictor, merge its sparse levels, or gather more data.",
        penalised_ways(dataset),
    )


def _counts(design: Design, factors: list[Node], rows: Rows) -> list[Floats]:
    evaluator = design.evaluator(rows.chunk)
    return [_tallied(design.codes(factor, evaluator), len(design.levels[factor]), rows) for factor in factors]


def _tallied(codes: Ints, count: int, rows: Rows) -> Floats:
    """Per code: its rows, those with an event, and those short of only events; shape (3, count)."""
    return np.array([np.bincount(codes, kind, count) for kind in (None, rows.block.y > 0, rows.block.y < 1)])


def _value_counts(design: Design, numerics: list[Node], rows: Rows) -> list[dict[float, Floats]]:
    evaluator, found = design.evaluator(rows.chunk), []
    for node in numerics:
        values, codes = np.unique(evaluator.floats(node), return_inverse=True)
        found.append(dict(zip(values[:3].tolist(), _tallied(codes, len(values), rows).T, strict=False)))
    return found


def _few_merged(first: dict[float, Floats], second: dict[float, Floats]) -> dict[float, Floats]:
    """Three values are enough to show that a column has more than two."""
    values = sorted(first.keys() | second.keys())[:3]
    return {value: first.get(value, np.zeros(3)) + second.get(value, np.zeros(3)) for value in values}
