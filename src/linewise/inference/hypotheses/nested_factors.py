"""Average over a nested factor's own levels only: a school's mean is over its rooms, and not over every room."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.design.design import Design
from linewise.formula.syntax import Node
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.result import Result

_MOST_CELLS = 20_000_000


def nested_rows(result: Result, factors: Sequence[Node], numerics: Mapping[Node, Floats]) -> Floats | None:
    """A design row per combination of the ``factors``' levels, the last varying fastest; None if nothing is nested.

    As in R's emmeans, a factor is nested in another where the formula says so, as ``a/b`` does, or where each of its
    levels occurs with only one of the other's. A combination that cannot occur has a row of NaN.
    """
    design = result.fit.design
    order = [*factors, *(factor for factor in design.levels if factor not in factors)]
    shape = [len(design.levels[factor]) for factor in order]
    cells = math.prod(shape)
    # Where a coefficient is infinite, a cell can be undetermined although it occurs.
    if len(order) < 2 or result.fit.kept.all() or design.certain or cells * len(design.plan.names) > _MOST_CELLS:
        return None
    codes = np.indices(shape).reshape(len(shape), -1)
    settings = {factor: np.eye(size)[own] for factor, size, own in zip(order, shape, codes, strict=True)}
    rows = design_rows(design, {**numerics, **settings}, cells)
    occurs = ~np.isnan(result.estimates.combine(rows).values).reshape(shape)
    shares, nested = np.ones(shape), False
    for inner in range(len(order)):
        outers = [
            outer for outer in range(len(order)) if outer != inner and _is_nested(design, order, occurs, inner, outer)
        ]
        if outers:
            possible, nested = _margin(occurs, [inner, *outers]), True
            shares *= possible / np.maximum(possible.sum(axis=inner, keepdims=True), 1)
    if not nested:
        return None
    shares = shares.reshape(math.prod(shape[: len(factors)]), -1)
    totals = shares.sum(axis=1, keepdims=True)
    averaged: Floats = np.einsum(
        "gc,gcp->gp", shares / np.where(totals > 0, totals, np.nan), rows.reshape(*shares.shape, -1)
    )
    return averaged


def _is_nested(design: Design, order: Sequence[Node], occurs: Mask, inner: int, outer: int) -> bool:
    terms = design.formula.terms
    never_alone = all(order[outer] in term for term in terms if order[inner] in term)
    outer_alone = any(order[outer] in term and order[inner] not in term for term in terms)
    one_outer_level_each = bool((_margin(occurs, [inner, outer]).sum(axis=outer) == 1).all())
    return (never_alone and outer_alone) or one_outer_level_each


def _margin(occurs: Mask, axes: Sequence[int]) -> Mask:
    """Which combinations of the factors on these axes occur at all."""
    return np.asarray(occurs.any(axis=tuple(axis for axis in range(occurs.ndim) if axis not in axes), keepdims=True))
