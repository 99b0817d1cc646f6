"""What can be said of a predictor at some of whose values the outcome is always the same."""

import math
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Floats
from linewise.describe.effects.covariates import Quantity
from linewise.design.design import Design
from linewise.formula.syntax import Node
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.anova import likelihood_ratio_test
from linewise.inference.result import Result
from linewise.passes.rows import Rows


@dataclass(frozen=True)
class EventCount:
    """The events among the trials, or in the rows, at one level or value."""

    level: str
    events: float
    trials: float


@dataclass(frozen=True)
class Separation:
    """``certain`` has the levels with no finite coefficient, and ``others`` the rest taken together.

    The counts need the rows, and the ``test`` also needs errors that take the model's variance for granted.
    """

    certain: tuple[EventCount, ...]
    others: EventCount
    test: JointTest | None


def separation_of(result: Result, quantity: Quantity) -> Separation | None:
    """None for a quantity with no such value, and for a model with no rows."""
    fit = result.fit
    if quantity.node not in fit.design.certain or fit.dataset is None:
        return None
    levels = list(fit.design.certain[quantity.node])
    *certain, others = fit.dataset.reduce(partial(_counts, fit.design, quantity.node, levels), add).T.tolist()
    counts = tuple(EventCount(level, *pair) for level, pair in zip(levels, certain, strict=True))
    test = likelihood_ratio_test(fit, quantity.plans) if result.model_based else None
    return Separation(counts, EventCount("", *others), test)


def largest_share(trials: float, level: float) -> float:
    """Clopper and Pearson's upper limit for a probability, where none of so many trials was an event."""
    return -math.expm1(math.log((1 - level) / 2) / trials)


def _counts(design: Design, node: Node, levels: list[str], rows: Rows) -> Floats:
    """Events and trials at each of the levels, and then at all others; shape (2, levels + 1)."""
    evaluator, y = design.evaluator(rows.chunk), rows.block.y
    if node in design.levels:
        places = [levels.index(level) if level in levels else len(levels) for level in design.levels[node]]
        codes = np.take(places, design.codes(node, evaluator))
    else:
        codes = np.where(evaluator.floats(node) == float(levels[0]), 0, 1)
    given = rows.block.weights
    trials = given if given is not None and design.weight_kind in ("frequency", "trials") else np.ones(len(y))
    return np.array(
        [np.bincount(codes, weights, len(levels) + 1) for weights in (y * trials, trials)], dtype=np.float64
    )
