"""Errors that allow for unequal variance: HC0 to HC3."""

from dataclasses import replace
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.words import listed
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.covariance import FULL_LEVERAGE, Covariance
from linewise.solver.leverage import works_from_codes
from linewise.solver.moments import accumulate
from linewise.solver.products import inner_products, unpacked

# The sum of the rows' contributions, and the number and direction of each row of leverage 1.
_Sums = tuple[Floats, list[tuple[int, Floats]]]


def robust_covariance(fit: Fit, kind: str, df: float) -> Covariance:
    """The sandwich of White (1980), with MacKinnon and White's (1985) corrections."""
    solution, layout = fit.solution, fit.design.plan.layout
    from_codes = works_from_codes(solution, layout)
    step = 2**16 if from_codes else None
    matrix, lone = fit.reduce(partial(_sums, kind, from_codes), lambda a, b: (a[0] + b[0], a[1] + b[1]), step)
    if from_codes:
        matrix = solution.basis.T @ unpacked(layout, matrix, layout.places) @ solution.basis
    if kind == "hc1":
        matrix *= solution.count / fit.df_residual
    covariance = Covariance(kind, fit.dispersion, df, matrix)
    if not lone:
        return covariance
    rows = f"{'Row' if len(lone) == 1 else 'Rows'} {listed(sorted(row for row, _ in lone))}"
    lead = (
        f"{rows} {'has' if len(lone) == 1 else 'have'} a leverage of 1: the fit passes through such a row, "
        "whatever its outcome."
    )
    if kind in ("hc0", "hc1"):
        return replace(
            covariance, notices=(Notice(f"{lead} {kind.upper()} errors are too small for what rests on it."),)
        )
    notice = Notice(f"{lead} What rests on it has no {kind.upper()} error.")
    return replace(covariance, blind=np.array([direction for _, direction in lone]), notices=(notice,))


def _sums(kind: str, from_codes: bool, view: FittedRows) -> _Sums:
    solution, block = view.predictor.solution, view.rows.block
    q = None if from_codes else view.q
    remainder = 1 - view.leverage
    lone = []
    if remainder.min() < 1 - FULL_LEVERAGE:
        at = np.flatnonzero(remainder < 1 - FULL_LEVERAGE)
        directions = solution.coordinates(block.take(at)).T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        lone = list(zip(view.rows.chunk.row_numbers[at].tolist(), directions, strict=True))
        remainder[at] = np.inf
    sizes = view.scaled
    if kind in ("hc2", "hc3"):
        sizes = sizes / (remainder if kind == "hc3" else np.sqrt(remainder))
    if q is not None:
        scores = q * sizes
        return inner_products(scores, scores), lone
    weights = sizes**2 if view.weights is None else sizes**2 * view.weights
    shift = block.layout.stored(solution.shift)[: block.layout.head]
    return accumulate(replace(block, weights=weights), shift).packed, lone
