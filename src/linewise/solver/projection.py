"""The solver for a few dense columns that are already in memory, and may depend on each other."""

import math
from functools import cache, partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.solver.block import Block, dense_layout
from linewise.solver.moments import accumulate
from linewise.solver.precise import accumulate_precisely
from linewise.solver.solution import Solution
from linewise.solver.solve import Tolerance, solve

# Such columns are computed ones, so one that differs from the others by less than this is aliased.
_ROUNDING = 1e-11
# They serve tests, which need few digits.
_TOLERANCE = Tolerance(1e-4, math.inf)
_layout = cache(partial(dense_layout, intercept=False, rounding=_ROUNDING))


def dense_block(columns: Floats, outcome: Floats, weights: Floats | None = None, offset: Floats | None = None) -> Block:
    """``columns`` (k, rows) as a block with no intercept."""
    return Block(_layout(len(columns)), list(columns), (), outcome, offset, weights)


def solve_dense(block: Block) -> Solution:
    """Least squares on one block."""
    with np.errstate(all="ignore"):
        return solve(accumulate(block), partial(accumulate_precisely, block), lambda *_: math.inf, _TOLERANCE)
