"""How many of the fitted rows have each level, and how many have the event."""

from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.design.design import Design
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node
from linewise.passes.rows import Rows


def level_counts(fit: Fit) -> tuple[dict[Node, Floats], tuple[float, float]]:
    """Each factor's rows per level; and the weighted sum of the outcome with the sum of the weights."""
    *counts, events = fit.data("Counting levels").reduce(
        partial(_counts, fit.design), lambda first, second: [a + b for a, b in zip(first, second, strict=True)]
    )
    return dict(zip(fit.design.levels, counts, strict=True)), (float(events[0]), float(events[1]))


def _counts(design: Design, rows: Rows) -> list[Floats]:
    evaluator, y = design.evaluator(rows.chunk), rows.block.y
    weights = np.ones(len(y)) if rows.block.weights is None else rows.block.weights
    counted = weights if design.weight_kind == "frequency" else None
    counts = [
        1.0 * np.bincount(design.codes(f, evaluator), counted, len(levels)) for f, levels in design.levels.items()
    ]
    return [*counts, np.array([y @ weights, weights.sum()])]
