"""Each group's own line under a mixed model, along one predictor."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.data.sample import row_hash
from linewise.describe.effects.covariates import Quantity
from linewise.describe.figures.conditional_plots import ConditionalFit, Conditioner
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node, columns_in
from linewise.inference.mixed.variances import require_random

MOST_GROUPS = 60
_MOST_POINTS = 2000


class GroupLines(NamedTuple):
    """The average ``cut``, and for some rows of ``shown`` groups their x, their height, and that of their group's line.

    Rows with the same ``keys`` lie on one line. All other predictors, and other factors' effects, are held.
    """

    cut: ConditionalFit
    factor: int
    shown: int
    x: Floats
    y: Floats
    heights: Floats
    keys: Ints


def chosen_factor(fit: Fit) -> int:
    """The first with slopes, or else the outermost."""
    random = require_random(fit)
    return next((term.part.factor for term in random.terms if term.term.terms), random.outermost(2))


def varying_quantities(conditioner: Conditioner) -> list[Quantity]:
    """The predictors that vary within the groups: first those with a random slope, and numbers before factors."""
    fit, at = conditioner.result.fit, chosen_factor(conditioner.result.fit)
    random, chunk = require_random(fit), conditioner.shown.view.rows.chunk
    _, firsts, places = np.unique(random.groups().codings[at].codes(chunk), return_index=True, return_inverse=True)
    sloped = {variable for term in random.factors[at].factor.terms for slope in term.terms for variable in slope}
    values: Mapping[Node, Floats] = conditioner.values
    varying = [q for node, q in conditioner.quantities.items() if (values[node] != values[node][firsts][places]).any()]
    return sorted(varying, key=lambda q: (sloped.isdisjoint(q.variables), q.shape == "factor"))


def group_lines(conditioner: Conditioner, quantity: Quantity) -> GroupLines:
    """The lines of all groups, or of some that are drawn at random."""
    fit, view, cut = conditioner.result.fit, conditioner.shown.view, conditioner.along(quantity)
    random, at = require_random(fit), chosen_factor(fit)
    fitted, codes = random.factors[at], random.groups().codings[at].codes(view.rows.chunk)
    columns, moving = fitted.factor.columns(view.rows.chunk), set(columns_in(*quantity.variables))
    for design, span in zip(fitted.factor.designs, fitted.factor.spans, strict=True):
        for plan in (plan for plan in design.plan.terms if not moving >= set(columns_in(*plan.term))):
            held = columns[span][plan.columns.start : plan.columns.stop]
            held[:] = held.mean(axis=1, keepdims=True)
    heights = np.einsum("an,an->n", columns, (fitted.to_written @ random.effects[at]).take(codes, axis=1))
    # The average line at each row: its point, less what the coefficients leave of its outcome.
    heights += cut.y - (view.rows.block.y - view.linear)
    present = np.unique(codes)
    groups = present[np.argsort(row_hash(present), kind="stable")[:MOST_GROUPS]]
    rows = np.flatnonzero(np.isin(codes, groups))
    rows = rows[np.argsort(row_hash(rows), kind="stable")[:_MOST_POINTS]]
    rows = rows[np.argsort(cut.x[rows], kind="stable")]
    keys = codes[rows] * len(cut.lines) + cut.line_of[rows]
    return GroupLines(cut, at, len(groups), cut.x[rows], (heights + view.residuals)[rows], heights[rows], keys)
