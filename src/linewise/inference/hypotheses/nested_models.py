"""Whether one model is a special case of another, judged by their columns and not by their formulas."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.selection import estimator_for
from linewise.formula.syntax import columns_in
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.absorbed_models import absorbed_test
from linewise.inference.result import Result
from linewise.passes.rows import Reader


def nested_test(small: Fit, large: Result) -> JointTest | None:
    """The test of what ``large`` adds to ``small``, under its own errors; None if it does not contain it."""
    if small.absorbed or large.fit.absorbed:
        return absorbed_test(small, large)
    fit = large.fit
    # A straight line is a smaller case of one that bends.
    criterion = fit.estimator.baseline() if fit.estimator.structure == "bent" else estimator_for(fit.spec)
    if estimator_for(small.spec) != criterion or small.parameters == fit.parameters or not _alike(small, fit):
        return None
    if fit.design.formula.instrumented:
        return _test_by_names(small, large)
    directions = added_columns(small, fit)
    return None if directions is None else large.orthonormal.test_directions(directions)


def added_columns(small: Fit, large: Fit) -> Floats | None:
    """Orthonormal directions (q, r) of what the larger model's columns add; None if they do not span the smaller's."""
    inner, dataset = small.design.formula, large.data("A comparison")
    needed = [*columns_in(*inner.predicting_variables), *inner.group_columns]
    if not _alike(small, large) or not set(needed) <= set(dataset.source.columns):
        return None
    large = replace(large, dataset=dataset.with_columns(needed, small.data().labels))
    overlap = partial(_overlap, replace(small, dataset=None), small.data().reader)
    try:
        shared, total, squares = large.reduce(overlap, lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
    except DataError:
        return None
    # Columns of one name may hold other values in the two models' tables.
    own_squares = small.reduce(lambda view: float(view.scaled @ view.scaled), add)
    same = np.isclose(squares, own_squares, rtol=1e-6, atol=0) or small.exact
    if not (same and abs(total - np.square(shared).sum()) <= 1e-10 * total):
        return None
    directions: Floats = np.linalg.qr(shared, mode="complete")[0][:, small.solution.rank :].T
    if inner.intercept and large.has_intercept:
        # What is added has no part of the intercept; a large mean must not leak in by rounding.
        directions[:, 0] = 0
    return directions


def _alike(small: Fit, large: Fit) -> bool:
    inner, outer = small.design.formula, large.design.formula
    return inner.outcome == outer.outcome and set(inner.offsets) == set(outer.offsets)


def _test_by_names(small: Fit, large: Result) -> JointTest | None:
    """Under instruments a model's columns are not what it is fitted to, so the terms themselves must be nested."""
    inner, outer, names = small.design.formula, large.fit.design.formula, large.fit.coefficient_names
    same_roles = set(inner.instrumented) == set(outer.instrumented) & set(inner.terms)
    same_rest = set(inner.instruments) == set(outer.instruments) and set(inner.absorbed) == set(outer.absorbed)
    if not (same_roles and same_rest and set(small.coefficient_names) < set(names)):
        return None
    added = large.fit.kept & ~np.isin(names, small.coefficient_names)
    return large.estimates.test(np.eye(len(names))[added], reduced=True)


def _overlap(small: Fit, reader: Reader, view: FittedRows) -> tuple[Floats, float, float]:
    """The small model's columns in the large one's orthonormal columns, their squared length, and its residuals'."""
    with np.errstate(all="ignore"):
        own = FittedRows(small.predictor, reader.rows(view.rows.chunk, view.rows.earlier))
        columns = small.solution.coordinates(own.rows.block)
        columns = columns if view.weights is None else columns * np.sqrt(view.weights)
        return view.q @ columns.T, float(np.square(columns).sum()), float(own.scaled @ own.scaled)
