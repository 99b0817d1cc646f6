"""The fast pass: cross-products about a nearby shift, block by block, merged by addition."""

import math
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.solver.block import Block, Layout
from linewise.solver.double_double import rounded
from linewise.solver.products import SHORT_ROWS, Operand, against_head, cross, packed_size

# The buffer stays in cache, but is long enough that threads seldom wait for each other to start a call.
BUFFER_CELLS = 2**19
LEAST_BUFFER_ROWS = 2**13
# Rows of a buffer whose length is a power of two would compete for the same cache lines.
PADDING = 24
# The shift is the mean of about this many rows, spread over the block.
MEAN_ROWS = 32


@dataclass(frozen=True, slots=True)
class Moments:
    """Weighted cross-products of the stored columns, each less its ``shift`` (one per head column).

    ``ends``, where they were asked for, are the least and the greatest value of each dense column and of the outcome;
    shape (2, head - 1).
    """

    layout: Layout
    count: int
    shift: Floats
    packed: Floats
    ends: Floats | None = None

    @property
    def finite(self) -> bool:
        """False where a value was missing, infinite or too large to square."""
        return bool(np.isfinite(self.packed).all())

    @property
    def weight(self) -> float:
        """The sum of the weights."""
        return float(self.packed[0])

    @property
    def means(self) -> Floats:
        """The best shift: the head columns' weighted means, or zeros in a model with no intercept."""
        if not self.layout.intercept or not self.weight:
            return self.shift
        means = self.shift + self.packed[: self.layout.head] / self.weight
        means[0] = 0
        return means

    def about(self, shift: Floats) -> "Moments":
        """The same rows' moments about another shift."""
        packed = self.packed.copy()
        tall = against_head(self.layout, packed)
        step = self.shift - shift
        tall += tall[:, :1] * step
        tall[: len(step)] += step[:, None] * tall[0]
        return Moments(self.layout, self.count, shift, packed, self.ends)

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, about a shift between theirs."""
        share = other.weight / (self.weight + other.weight or 1)
        shift = self.shift + share * (other.shift - self.shift)
        packed = self.about(shift).packed + other.about(shift).packed
        return Moments(self.layout, self.count + other.count, shift, packed, _widest(self.ends, other.ends))


def _widest(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return None
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


def accumulate(block: Block, shift: Floats | None = None, with_ends: bool = False) -> Moments:
    """A block's moments, by default about its own rough means. Stops early at a value that is not finite."""
    layout, count = block.layout, len(block)
    columns = [rounded(column) for column in (*block.dense, block.target)]
    step = _buffer_rows(layout, count)
    buffer = np.empty((layout.head, step + PADDING))
    if block.weights is None:
        buffer[0] = 1
    total = None
    lows, highs = [], []
    with np.errstate(invalid="ignore", over="ignore"):
        shift = _rough_means(columns, block) if shift is None else shift
        for start in range(0, count, step):
            rows = slice(start, start + step)
            head = buffer[:, : min(step, count - start)]
            for row, column, amount in zip(head[1:], columns, shift[1:], strict=True):
                np.subtract(column[rows], amount, out=row)
            if with_ends:
                lows.append(np.minimum.reduce(head[1:], axis=1))
                highs.append(np.maximum.reduce(head[1:], axis=1))
            packed = _weighted_products(block, rows, head)
            total = packed if total is None else total + packed
            if not math.isfinite(packed[layout.head * (layout.head - 1) : layout.head**2].sum()):
                break
    assert total is not None
    ends = np.array([np.min(lows, axis=0), np.max(highs, axis=0)]) + shift[1:] if with_ends else None
    return Moments(layout, count, shift, total, ends)


def _buffer_rows(layout: Layout, count: int) -> int:
    """The length of equal steps through a block. Each call may wait for another thread, so none is spent on a stub."""
    if count <= LEAST_BUFFER_ROWS:
        return count
    usual = max(max(BUFFER_CELLS, packed_size(layout)) // (layout.head - 1), LEAST_BUFFER_ROWS)
    steps = max(1, round(count / usual))
    return min(count, math.ceil(count / steps / SHORT_ROWS) * SHORT_ROWS)


def _rough_means(columns: list[Array], block: Block) -> Floats:
    shift = np.zeros(len(columns) + 1)
    if block.layout.intercept:
        spaced = slice(None, None, 1 + len(block) // MEAN_ROWS)
        some = np.array([column[spaced] for column in columns], dtype=np.float64)
        weights = None if block.weights is None else block.weights[spaced]
        if weights is None or not weights.any():
            shift[1:] = np.add.reduce(some, axis=1) / some.shape[1]
        else:
            shift[1:] = some @ weights / weights.sum()
    return shift


def _weighted_products(block: Block, rows: slice, head: Floats) -> Floats:
    multipliers = [None if g.multiplier is None else rounded(g.multiplier)[rows] for g in block.coded]
    if block.weights is not None:
        roots = np.sqrt(block.weights[rows], out=head[0])
        head[1:] *= roots
        multipliers = [roots if multiplier is None else multiplier * roots for multiplier in multipliers]
    operand = Operand(head, multipliers, unweighted=block.weights is None)
    return cross(block.layout, [group.codes[rows] for group in block.coded], operand, operand)
