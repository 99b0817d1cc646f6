"""The cross-products of each part of the rows, such as each fold, and of all the parts but one."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np

from linewise.core.arrays import Ints
from linewise.solver.block import Block
from linewise.solver.double_double import rounded
from linewise.solver.moments import MEAN_ROWS, PADDING, Moments
from linewise.solver.products import Operand, cross

# One for each part; None where it has no rows.
PartMoments = list[Moments | None]


@np.errstate(invalid="ignore", over="ignore")
def moments_by_part(block: Block, parts: Ints, count: int, centred: bool, with_ends: bool = False) -> PartMoments:
    """The moments of the rows in each of ``count`` parts, about the block's rough means if ``centred``.

    Any ``ends`` are the whole block's.
    """
    layout, order = block.layout, np.argsort(parts.astype(np.min_scalar_type(count)), kind="stable")
    head, shift = np.empty((layout.head, len(order) + PADDING))[:, : len(order)], np.zeros(layout.head)
    roots = None if block.weights is None else np.sqrt(block.weights[order])
    spaced = slice(None, None, 1 + len(order) // MEAN_ROWS)
    shares = np.ones(len(order[spaced])) if roots is None else np.square(roots[spaced])
    shares /= shares.sum()
    head[0] = 1
    for at, column in enumerate((*block.dense, block.target), start=1):
        row = np.asarray(rounded(column), dtype=np.float64).take(order, out=head[at], mode="clip")
        if centred:
            shift[at] = row[spaced] @ shares
            row -= shift[at]
    ends = np.array([head[1:].min(axis=1), head[1:].max(axis=1)]) + shift[1:] if with_ends else None
    codes = [group.codes[order] for group in block.coded]
    multipliers = [None if group.multiplier is None else rounded(group.multiplier)[order] for group in block.coded]
    if roots is not None:
        head *= roots
        multipliers = [roots if multiplier is None else multiplier * roots for multiplier in multipliers]

    def moments(rows: slice) -> Moments:
        operand = Operand(head[:, rows], [None if values is None else values[rows] for values in multipliers])
        packed = cross(layout, [own[rows] for own in codes], operand, operand)
        return Moments(layout, rows.stop - rows.start, shift, packed, ends)

    starts = [0, *np.cumsum(np.bincount(parts, minlength=count)).tolist()]
    return [moments(slice(start, stop)) if stop > start else None for start, stop in pairwise(starts)]


def merged_parts(first: PartMoments, second: PartMoments) -> PartMoments:
    """Each part's moments over both sets of rows."""
    return list(map(either_or_both, first, second))


def whole_moments(parts: PartMoments) -> Moments:
    """The moments of all the parts, of which some have rows."""
    whole = reduce(either_or_both, parts)
    assert whole is not None
    return whole


def training_moments(parts: Sequence[Moments | None], forward: bool) -> PartMoments:
    """For each part, the moments of all the others, or of the earlier ones. Nothing is subtracted, so none cancel."""
    before = [None, *accumulate(parts[:-1], either_or_both)]
    if forward:
        return before
    return merged_parts(before, [None, *accumulate(parts[:0:-1], either_or_both)][::-1])


@np.errstate(invalid="ignore", over="ignore")
def either_or_both(first: Moments | None, second: Moments | None) -> Moments | None:
    """The moments of two sets of rows, either of which may be empty."""
    if first is None or second is None:
        return first or second
    return first.merged(second)
