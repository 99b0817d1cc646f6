"""The exact fit of any number of rows, with few of them in memory (Portnoy and Koenker 1997).

A sample gives a first fit. A row far from it will stay on its side, where its loss is linear, so all such rows act as
one sum. Only those in a band around the first fit are held and solved. A last pass proves the answer: it is the exact
minimum if no summed row has changed sides, and those that have join the band. Every pass merges.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.data.sample import row_hash
from linewise.estimators.quantile.held_rows import (
    HeldRows,
    SimplexColumns,
    concatenated_rows,
    jitter_of,
    leverage_sample,
)
from linewise.estimators.quantile.interior_point import started_simplex
from linewise.estimators.quantile.simplex import Points, Simplex, Unbounded, Vertex, sides
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows

# Up to this many rows, solving them all at once is quickest.
DIRECT_ROWS = 15_000
# The band reaches this many of the first fit's standard errors to each side.
_REACH = 3.0
# Rows times columns that a band may hold of a table that is too large for memory.
MOST_CELLS = 30_000_000
# The numbers that are held for a row besides its columns.
_VECTORS_HELD = 6


class LeastLoss(NamedTuple):
    """The fit is ``centre`` plus the columns times ``vertex``. ``spread`` is a resistant scale of the residuals.

    ``lost_digits`` counts how many times the tolerance for ties was widened tenfold.
    """

    centre: float
    vertex: Vertex
    unique: bool
    spread: float
    lost_digits: int


class _Split(NamedTuple):
    """Rows to hold, or None where they are more than ``most``; and the summed rows' score, shape (r,)."""

    parts: list[HeldRows] | None
    rows: int
    outside_score: Floats
    most: float

    def merged(self, other: "_Split") -> "_Split":
        rows = self.rows + other.rows
        parts = None if self.parts is None or other.parts is None or rows > self.most else self.parts + other.parts
        return _Split(parts, rows, self.outside_score + other.outside_score, self.most)


@dataclass(frozen=True)
class _FirstFit:
    """The sample's fit, which decides each row's side."""

    columns: SimplexColumns
    quantile: float
    centre: float
    vertex: Vertex

    def residuals(self, vertex: Vertex, rows: Rows, shifted: Floats) -> Floats:
        block, columns = rows.block, self.columns
        fitted = block.times(columns.solution.shift, columns.basis @ vertex.coefficients, shifted)
        return vertex.residuals(block.y_less_offset - self.centre, fitted)

    def sides(self, rows: Rows, shifted: Floats) -> Floats:
        residuals, columns = self.residuals(self.vertex, rows, shifted), self.columns
        if residuals.all():
            return residuals
        fitted = rows.block.times(columns.solution.shift, columns.basis @ self.vertex.jitter, shifted)
        return sides(residuals, jitter_of(rows.chunk.row_numbers) - fitted)

    def band(self, width: float, most: float, rows: Rows) -> _Split:
        """The rows within ``width`` of the fit, in units of the root of their leverage, and the others' score."""
        block, columns = rows.block, self.columns
        shifted = block.shifted(columns.solution.shift)
        distances, remoteness = self.sides(rows, shifted), columns.remoteness(block, shifted)
        near = np.flatnonzero(_relative(distances, remoteness) <= width)
        scores = np.where(distances < 0, self.quantile - 1, self.quantile)
        scores[near] = 0
        outside_score = columns.total(block, shifted, scores if block.weights is None else scores * block.weights)
        return _Split([columns.hold(rows, near, remoteness[near])], len(near), outside_score, most)

    def crossed(self, vertex: Vertex, held: Ints, rows: Rows) -> _Split:
        """The summed rows that lie on the other side of ``vertex``, and their score. ``held`` is sorted."""
        shifted = rows.block.shifted(self.columns.solution.shift)
        before, after = self.sides(rows, shifted), self.residuals(vertex, rows, shifted)
        changed = np.flatnonzero(((before < 0) != (after < 0)) & (after != 0))
        numbers = rows.chunk.row_numbers[changed]
        changed = changed[held.take(held.searchsorted(numbers), mode="clip") != numbers]
        part = self.columns.hold(rows, changed, np.zeros(len(changed)))
        outside_score = ((self.quantile - (before[changed] < 0)) * part.points.weights) @ part.points.x
        return _Split([part], len(part), outside_score, len(held))


def minimise(dataset: Dataset, columns: SimplexColumns, quantile: float) -> LeastLoss:
    """The vertex with the least check loss. Of several, it is the one whose fitted values are lowest on average."""
    count, rank = columns.solution.count, columns.solution.rank
    # This size balances the sample against the band that its fit needs.
    size = max(0.7 * (count * rank) ** (2 / 3), 100 * rank / min(quantile, 1 - quantile) ** 0.5)
    solved_whole = count <= max(DIRECT_ROWS, 3 * size)
    sample = leverage_sample(dataset, columns, math.inf if solved_whole else size)
    # Outcomes are taken about their middle, so that neither a large offset nor a wild row costs digits.
    middle = len(sample) // 2
    centre = float(np.partition(sample.points.y, middle)[middle]) if dataset.reader.design.formula.intercept else 0.0
    points = _prepared(sample.points, centre).reweighted(1 / sample.chances)
    simplex = started_simplex(points, quantile, tie_breaker(columns))
    vertex = simplex.solve()
    residuals = vertex.residuals(points.y, points.x @ vertex.coefficients)
    spread = float(np.median(np.abs(residuals[residuals != 0]))) if residuals.any() else 0.0
    if not solved_whole:
        distances = sides(residuals, points.jitter - points.x @ vertex.jitter)
        share = 2 * _REACH * math.sqrt(quantile * (1 - quantile) * rank / size)
        # The band needs the room.
        del points, simplex, residuals
        simplex = _widening(dataset, _FirstFit(columns, quantile, centre, vertex), sample, distances, share)
    return LeastLoss(centre, simplex.vertex, simplex.is_unique(), spread, simplex.widenings)


def tie_breaker(columns: SimplexColumns) -> Floats:
    """What chooses among equally good fits: the first orthonormal effect, and then a fixed mix of the others."""
    tie_break = 1e-3 * row_hash(np.arange(1, columns.solution.rank + 1))
    tie_break[0] = 1
    return tie_break @ columns.factor


def _widening(dataset: Dataset, first: _FirstFit, sample: HeldRows, distances: Floats, share: float) -> Simplex:
    """Try bands with ever larger shares of the rows, up to all of them."""
    relative = _relative(distances, sample.remoteness)
    order = relative.argsort()
    shares = np.cumsum(1 / sample.chances[order]) / np.sum(1 / sample.chances)
    cells_per_row = _VECTORS_HELD + sample.points.x.size / len(sample)
    most = MOST_CELLS / cells_per_row if dataset.source.streamed else math.inf
    while True:
        width = float(relative[order[shares.searchsorted(share)]]) if share < 0.7 else math.inf
        band = dataset.reduce(partial(first.band, width, most), _Split.merged)
        if band.parts is None:
            raise DataError(
                f"{band.rows:,} rows lie too near this quantile to be told apart without holding them, and at most "
                f"{int(most):,} are held of a table that is read in parts. Load the table into memory, and fit that."
            )
        held, outside_score = concatenated_rows(band.parts), band.outside_score
        del band
        with suppress(Unbounded):
            if simplex := _proven(dataset, first, held, outside_score):
                return simplex
        if width == math.inf:
            raise Unbounded
        share *= 2


def _proven(dataset: Dataset, first: _FirstFit, held: HeldRows, outside_score: Floats) -> Simplex | None:
    """Solve the band, and add the rows that cross until none does. None if they outnumber the band."""
    vertex, tie_break = first.vertex, tie_breaker(first.columns)
    while True:
        points = _prepared(held.points, first.centre)
        if vertex is first.vertex:
            simplex = started_simplex(points, first.quantile, tie_break, vertex, outside_score)
        else:
            simplex = Simplex(points, first.quantile, tie_break, vertex, outside_score, warm=True)
        vertex = simplex.solve()
        crossed = dataset.reduce(partial(first.crossed, vertex, np.sort(held.numbers)), _Split.merged)
        if crossed.parts is None:
            return None
        if not crossed.rows:
            return simplex
        held, outside_score = concatenated_rows([held, *crossed.parts]), outside_score - crossed.outside_score


def _relative(distances: Floats, remoteness: Floats) -> Floats:
    """Distances from the fit, in proportion to the standard errors of the rows' fitted values."""
    return np.abs(distances) / np.sqrt(np.maximum(remoteness, 1e-200))


def _prepared(points: Points, centre: float) -> Points:
    # A resample repeats rows under one number. Copies with one jitter would stay tied, and the steps could cycle.
    apart = 1e-5 * row_hash(np.arange(1, len(points) + 1))
    return replace(points, y=points.y - centre, jitter=points.jitter + apart)
