"""How much of the inputs' rounding reaches computed columns, measured by nudging some rows' inputs by it.

``I(end - start)`` of two timestamps is small, but carries the rounding of the large numbers that it came
from. The powers of one timestamp each carry much, yet it cancels in the curve that they make together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk, Labels
from linewise.data.sample import row_hash
from linewise.design.design import Design
from linewise.formula.syntax import Name, columns_in
from linewise.formula.uses import stepped_columns
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Reader, Rows
from linewise.solver.block import Block, Coded, Layout
from linewise.solver.double_double import Value, as_double_double, rounded

_CHUNK_ROWS, _SAMPLE_ROWS = 32, 2_000


def computes(reader: Reader) -> bool:
    """Whether any number of the model is more than a stored column."""
    design = reader.design
    variables = (design.formula.outcome, *design.formula.variables)
    return reader.differences is not None or not all(isinstance(v, Name) or v in design.levels for v in variables)


def rounding_sums(reader: Reader, later: Chunk, earlier: Chunk | None) -> Floats:
    """For each head column after the one, the squares of its nudges and of its values; shape (2, head - 1)."""
    some = slice(None, None, 1 + len(later) // _CHUNK_ROWS)
    later, earlier = later.take(some), earlier and earlier.take(some)
    with np.errstate(all="ignore"):
        values, moved = (
            np.array([*block.dense, block.target], dtype=np.float64)
            for block in (reader.rows(later, earlier).block, _nudged(reader, later, earlier, False))
        )
        nudges = np.where(np.isfinite(moved), moved - values, 0)
        return np.array([np.square(nudges).sum(axis=1), np.square(values).sum(axis=1)])


def measured_rounding(layout: Layout, sums: Floats) -> Floats:
    """The relative rounding of each model column and the outcome: as stored, or as measured if that is more."""
    stored = np.zeros(layout.size)
    with np.errstate(all="ignore"):
        stored[1 : layout.head] = np.sqrt(sums[0] / np.where(sums[1] > 0, sums[1], np.inf))
    return np.fmax(layout.rounding, stored[layout.with_outcome])


@dataclass(frozen=True)
class CombinationRounding:
    """The squared rounding of a combination of the columns and the outcome, over all ``count`` rows.

    It takes a pass, so it is measured only when a term is about to be dropped.
    """

    dataset: Dataset
    count: int
    restate: Callable[[Rows], Block]

    def __call__(self, column: int, combination: Floats) -> float:
        """Infinite where nothing can cancel, where effects add rounding, or where no nudge reaches the column."""
        design = self.dataset.reader.design
        term = next((plan.term for plan in design.plan.terms if column in plan.columns), ())
        inputs = columns_in(*(variable for variable in term if variable not in design.levels))
        if self.dataset.reader.absorption is not None or set(inputs) & set(_held_columns(design)):
            return np.inf
        if not computes(self.dataset.reader) and all(len(term) == 1 for term in design.formula.terms):
            return np.inf
        block, nudges = self._blocks
        slopes, origin = combination[:-1].copy(), np.zeros(len(combination) - 1)
        if column < len(slopes) and not block.times(origin, np.arange(len(slopes)) == column).any():
            return np.inf
        slopes[: design.formula.intercept] = 0
        moved = np.nan_to_num(nudges.times(origin, slopes) + combination[-1] * nudges.y, posinf=0, neginf=0)
        return float(moved @ (moved if block.weights is None else moved * block.weights)) * self.count / len(moved)

    @lazy
    def _blocks(self) -> tuple[Block, Block]:
        reader, rows = self.dataset.reader, self.dataset.sample(_SAMPLE_ROWS / self.count)
        before = reader.rows(rows.chunk, rows.earlier, precise=True).block
        after = _nudged(reader, rows.chunk, rows.earlier, True)

        def change(new: Value | None, old: Value | None) -> Floats:
            return np.zeros(len(before)) if new is None else rounded(as_double_double(new) - old)

        dense = list(map(change, after.dense, before.dense))
        coded = [
            Coded(a.codes, change(a.multiplier, b.multiplier)) for a, b in zip(after.coded, before.coded, strict=True)
        ]
        return self.restate(rows), replace(
            before, dense=dense, coded=coded, outcome=change(after.target, before.target)
        )


def _held_columns(design: Design) -> list[str]:
    """The inputs that are not nudged, since that could move a row to another level or over a step."""
    formula = design.formula
    labelled = columns_in(*design.levels, *([formula.outcome] if design.outcome_labels else []))
    return labelled + stepped_columns(formula.outcome, *formula.variables, *formula.offsets)


def _nudged(reader: Reader, later: Chunk, earlier: Chunk | None, precise: bool) -> Block:
    design = reader.design
    held = _held_columns(design)

    def moved(chunk: Chunk) -> Chunk:
        columns = dict(chunk.columns)
        for seed, (name, column) in enumerate(chunk.columns.items()):
            if name in design.info and name not in held and not isinstance(column, Labels):
                shares = (row_hash(chunk.row_numbers, seed) - 0.5) * 12**0.5
                columns[name] = column + column * (shares * design.info[name].rounding)
        return Chunk(chunk.rows, columns)

    return reader.rows(moved(later), earlier and moved(earlier), precise).block
