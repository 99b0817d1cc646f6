"""How much of the inputs' rounding reaches a computed column.

``I(end - start)`` of two timestamps is small, but carries the rounding of the large numbers it came
from. Nudging a few rows' inputs by their own rounding measures that for any transform.
"""

import numpy as np

from linewise.core.arrays import Floats
from linewise.fitting.rows import Reader
from linewise.formula.syntax import Name, columns_in
from linewise.solver.block import Layout
from linewise.solver.wide import rounded
from linewise.sources.chunk import Chunk, Labels
from linewise.sources.sample import lottery

_ROWS = 64


def rounding_sums(reader: Reader, later: Chunk, earlier: Chunk | None) -> Floats:
    """For each head column after the one, the squares of its nudges and of its values; shape (2, head - 1)."""
    design = reader.design
    computed = [v for v in (design.formula.outcome, *design.formula.variables) if not isinstance(v, Name)]
    if earlier is None and not computed:
        return np.zeros((2, design.plan.layout.head - 1))
    fixed = columns_in(*design.levels, *[design.formula.outcome] * bool(design.outcome_labels))
    some = slice(None, None, 1 + len(later) // _ROWS)
    chunks = [None if chunk is None else chunk.take(some) for chunk in (later, earlier)]

    def nudged(chunk: Chunk) -> Chunk:
        columns = dict(chunk.columns)
        for seed, (name, column) in enumerate(chunk.columns.items()):
            if name in design.info and name not in fixed and not isinstance(column, Labels):
                signs = np.sign(lottery(chunk.row_numbers, seed) - 0.5)
                columns[name] = column + column * (signs * design.info[name].rounding)
        return Chunk(chunk.rows, columns)

    def head(first: Chunk | None, second: Chunk | None) -> Floats:
        assert first is not None
        block = reader.rows(first, second).block
        return np.array([rounded(column) for column in (*block.dense, block.target)], dtype=np.float64)

    values = head(*chunks)
    nudges = np.nan_to_num(head(*(chunk and nudged(chunk) for chunk in chunks)) - values, posinf=0, neginf=0)
    return np.stack([np.square(nudges).sum(axis=1), np.square(values).sum(axis=1)])


def measured_rounding(layout: Layout, sums: Floats) -> Floats:
    """The relative rounding of each model column and the outcome: as stored, or as measured if that is more."""
    stored = np.zeros(layout.size)
    stored[1 : layout.head] = np.sqrt(sums[0] / np.where(sums[1] > 0, sums[1], np.inf))
    return np.maximum(layout.rounding, stored[layout.with_outcome])
