"""A step or a sharp bend along a sorted predictor, which leaves runs of like residuals as a series does."""

from collections.abc import Iterator

import numpy as np

from linewise.checks.line import Line
from linewise.checks.shapes import Shape, bendable_variables
from linewise.core.arrays import Floats, Ints

# With fewer rows than this on one side, a break cannot be told from outliers.
LEAST_SIDE = 5


def break_shapes(line: Line) -> Iterator[Shape]:
    """For each predictor that the rows are sorted by, the step and the bend that fit best."""
    for variable in bendable_variables(line.sample):
        values = line.sample.values(variable)
        x = values[line.keep]
        steps = np.diff(x)
        if steps.min() < 0 < steps.max() or not steps.any():
            continue
        order = np.argsort(x, kind="stable")
        x, unit = x[order], x.std()
        cuts = np.flatnonzero(np.diff(x) > 0) + 1
        cuts = cuts[(cuts >= LEAST_SIDE) & (cuts <= len(x) - LEAST_SIDE)]
        if not len(cuts):
            continue
        places = (x[cuts - 1] + x[cuts]) / 2
        z, knots, roots = (x - x.mean()) / unit, (places - x.mean()) / unit, line.roots[order]
        # Every place is tried at once, from sums over the rows beyond it.
        terms = np.vstack([line.e, line.q])[:, order] * roots
        level, slope = _beyond(terms, cuts), _beyond(terms * z, cuts)
        w0, w1, w2 = _beyond(roots**2 * np.stack([np.ones(len(z)), z, z * z]), cuts)
        step = float(places[_best(level, w0)])
        bend = float(places[_best(slope - knots * level, w2 - 2 * knots * w1 + knots**2 * w0)])
        yield Shape("step", (variable,), (values > step)[None].astype(np.float64), (1,), step)
        yield Shape("curve", (variable,), np.maximum(values - bend, 0)[None] / unit, (1,))


def _beyond(values: Floats, cuts: Ints) -> Floats:
    result: Floats = np.cumsum(values[:, ::-1], axis=1)[:, ::-1][:, cuts]
    return result


def _best(products: Floats, lengths: Floats) -> int:
    """The column that explains most, from its products with the residuals and the line's own, and its square."""
    free = lengths - np.square(products[1:]).sum(axis=0)
    return int((products[0] ** 2 / np.where(free > 1e-9 * lengths, free, np.inf)).argmax())
