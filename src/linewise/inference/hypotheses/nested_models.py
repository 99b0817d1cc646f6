"""Whether one model is a special case of another, judged by their columns and not by their formulas."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import columns_in
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result
from linewise.inference.summary import deviance_test
from linewise.passes.rows import Reader


def nested_test(small: Fit, large: Result) -> JointTest | None:
    """The test of what ``large`` adds to ``small``, under its own errors; None if it does not contain it."""
    fit = large.fit
    if not (small.parameters < fit.parameters and _alike(small, fit) and fit.estimator.nests(fit, small)):
        return None
    if not (fit.has_one_level and fit.has_exogenous_predictors):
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
    """Where effects or instruments change the columns that are fitted, the terms themselves must be nested.

    Added effects of groups are tested with them under classical errors, and have no robust test.
    """
    fit, df = large.fit, large.fit.parameters - small.parameters
    if not set(small.coefficient_names) <= set(fit.coefficient_names):
        return None
    inner, outer = (own.deviance or own.sums_of_squares for own in (small, fit))
    if large.model_based and inner and outer:
        return deviance_test(fit, inner.residual - outer.residual, df)
    added = fit.kept & ~np.isin(fit.coefficient_names, small.coefficient_names)
    if len(small.groupings) < len(fit.groupings) or added.sum() != df:
        return None
    return large.estimates.test(np.eye(len(added))[added], reduced=True)


def _overlap(small: Fit, reader: Reader, view: FittedRows) -> tuple[Floats, float, float]:
    """The small model's columns in the large one's orthonormal columns, their squared length, and its residuals'."""
    with np.errstate(all="ignore"):
        own = FittedRows(small.predictor, reader.rows(view.rows.chunk, view.rows.earlier))
        columns = small.solution.coordinates(own.rows.block)
        columns = columns if view.weights is None else columns * np.sqrt(view.weights)
        return view.q @ columns.T, float(np.square(columns).sum()), float(own.scaled @ own.scaled)
