"""Errors that allow for unequal variance: HC0 to HC3."""

from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.words import listed
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.covariance.covariance import Covariance
from linewise.solver.leverage import FULL_LEVERAGE, sums_by_group, works_from_codes
from linewise.solver.moments import accumulate
from linewise.solver.products import inner_products, unpacked

# The number and the orthonormal direction of each row of leverage 1.
LoneRows = list[tuple[int, Floats]]
# A row that a slope rests on has at least this leverage beside that of absorbed effects.
_LEAST_OWN_LEVERAGE = 0.01


def robust_covariance(fit: Fit, kind: str) -> Covariance:
    """The sandwich of White (1980), with MacKinnon and White's (1985) corrections."""
    if kind in ("hc2", "hc3") and not fit.has_exact_leverage:
        raise DataError(
            f"{kind.upper()} errors need each row's leverage, which cannot be computed among so many effects of "
            f"{listed(map('^'.join, fit.groupings))}.",
            [Change("get robust errors that count the effects instead", {"se": "hc1"})],
        )
    projection = fit.estimator.projection()
    solution = fit.solution if projection is None else projection.solution
    layout = (fit.design if projection is None else projection.reader.design).plan.layout
    from_codes = works_from_codes(solution, layout)
    step = 2**16 if from_codes else None
    matrix, lone = fit.reduce(partial(_sums, kind, from_codes), lambda a, b: (a[0] + b[0], a[1] + b[1]), step)
    if from_codes:
        matrix = solution.basis.T @ unpacked(layout, matrix, layout.places) @ solution.basis
    if kind == "hc1":
        observations = fit.observations if fit.predictor.counted else fit.row_count
        matrix *= observations / (observations - fit.parameters)
    return blind_to(lone, Covariance(kind, fit.dispersion, fit.df_tests, matrix), kind.upper())


def scores_by_group(view: FittedRows, groups: Ints, count: int) -> Floats:
    """Each group's sum of residuals times orthonormal columns; shape (count, r)."""
    values = view.scaled if view.weights is None else view.scaled * np.sqrt(view.weights)
    columns = view.projected
    return sums_by_group(columns.predictor.solution, columns.rows.block, columns.shifted, values, groups, count)


def lone_rows(view: FittedRows) -> LoneRows:
    """The rows of leverage 1, which the fit passes through whatever their outcome."""
    leverage = view.leverage
    if view.rows.absorption is not None and leverage.max() > _LEAST_OWN_LEVERAGE:
        # A row that the effects alone fit exactly has no bearing on the slopes.
        leverage = np.where(np.square(view.q[1:]).sum(axis=0) > 1e-12, leverage + view.effects_leverage, 0)
    at = np.flatnonzero(leverage > FULL_LEVERAGE)
    if not len(at):
        return []
    directions = view.projected.predictor.solution.coordinates(view.projected.rows.block.take(at)).T
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return list(zip(view.rows.chunk.row_numbers[at].tolist(), directions, strict=True))


def blind_to(lone: LoneRows, covariance: Covariance, name: str) -> Covariance:
    """The covariance with no variance along the lone rows, whose residuals are zero whatever their scatter."""
    if not lone:
        return covariance
    numbers = listed(sorted(row for row, _ in lone))
    rows = f"Row {numbers} has" if len(lone) == 1 else f"Rows {numbers} have"
    notice = Notice(
        f"{rows} a leverage of 1: the fit passes through such a row, whatever its outcome. What rests on it has no "
        f"{name} error."
    )
    return replace(covariance, blind=np.array([direction for _, direction in lone]), notices=(notice,))


def _sums(kind: str, from_codes: bool, view: FittedRows) -> tuple[Floats, LoneRows]:
    """A piece's part of the meat: of shape (r, r), or ``from_codes`` as packed products of the stored columns."""
    solution, block = view.projected.predictor.solution, view.projected.rows.block
    q = None if from_codes else view.q
    sizes, lone = view.per_unit(view.scaled), lone_rows(view)
    if kind in ("hc2", "hc3"):
        remainder = 1 - view.unit_leverage
        remainder[remainder < 1 - FULL_LEVERAGE] = np.inf
        sizes = sizes / (remainder if kind == "hc3" else np.sqrt(remainder))
    if q is not None:
        scores = q * sizes
        return inner_products(scores, scores), lone
    weights = sizes**2 if view.weights is None else sizes**2 * view.weights
    shift = block.layout.stored(solution.shift)[: block.layout.head]
    return accumulate(replace(block, weights=weights), shift).packed, lone
