"""Predictors that tell the outcome with certainty, and so have no finite coefficient."""

from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.formula.syntax import Node, label
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.solution import Solution


class Diverged(DataError):
    """The likelihood has no maximum, or Newton's method did not reach it."""


def without_certain_levels(dataset: Dataset, binomial: bool) -> tuple[Dataset, list[Notice]]:
    """Fix the outcome in levels that have no events, or only events, where such rows are a minority.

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
        if not fixed.any() or 2 * rows[fixed].sum() >= rows.sum():
            continue
        names, name = design.levels[factor], label(factor_inner(factor))
        certain[factor] = {names[at]: int(with_events[at] > 0) for at in np.flatnonzero(fixed)}
        for at in np.flatnonzero(fixed):
            kind = "only events" if with_events[at] else "no events"
            notices.append(
                Notice(
                    f"{name} = {names[at]} has {kind} in its {counted(int(rows[at]), 'row')}, so it has no finite "
                    "coefficient and none is given. The other coefficients are not affected."
                )
            )
        baseline = names[int(fixed.argmin())]
        if fixed[0]:
            levels[factor] = (baseline, *(level for level in names if level != baseline))
            notices.append(Notice(f"The baseline of {name} is therefore {baseline}."))
    design = replace(design, levels=levels, certain=certain) if certain else design
    return replace(dataset, reader=replace(dataset.reader, design=design)), notices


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
        "finite coefficient. Leave out such a predictor, merge its sparse levels, or gather more data."
    )


def _counts(design: Design, factors: list[Node], rows: Rows) -> list[Floats]:
    y, evaluator = rows.block.y, design.evaluator(rows.chunk)
    kinds = (None, y > 0, y < 1)
    coded = [(design.codes(factor, evaluator), len(design.levels[factor])) for factor in factors]
    return [np.array([np.bincount(codes, kind, count) for kind in kinds]) for codes, count in coded]
