"""Turn a chunk of the source into pieces of fitted rows. All of this can be sent to a worker."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.design.faults import require_finite
from linewise.design.screen import Screen, Tally
from linewise.passes.differences import Differences
from linewise.solver.block import Block
from linewise.solver.double_double import as_double_double

if TYPE_CHECKING:
    from linewise.passes.absorption import Absorption


@dataclass(frozen=True, slots=True)
class Rows:
    """Fitted rows, as they stand in the data and as numbers. In a differenced fit, ``chunk`` has the later rows.

    ``absorption`` is what has taken the effects of groups out of ``block``, which before that was ``before``.
    """

    chunk: Chunk
    block: Block
    earlier: Chunk | None = None
    absorption: "Absorption | None" = None
    before: Block | None = None

    @property
    def unswept(self) -> Block:
        """The rows as numbers, with any effects of groups still in them."""
        return self.block if self.before is None else self.before


class InGroups(NamedTuple):
    """Rows with their groups' effects in the offset, and the variance that those add to each linear predictor.

    Either is NaN where it is unknown.
    """

    block: Block
    variance: Floats | float = 0.0


@dataclass(frozen=True)
class Reader:
    """Screens a chunk and applies the design. ``keep`` narrows the fitted rows further, as for one fold."""

    design: Design
    screen: Screen
    differences: Differences | None = None
    keep: Callable[[Chunk], Mask] | None = None
    absorption: "Absorption | None" = None

    def usable(self, chunk: Chunk) -> tuple[Chunk, Chunk | None, Tally]:
        """The fitted rows of a chunk, the rows that are subtracted from them, and the tally."""
        earlier = None
        if self.differences is None:
            chunk, tally = self.screen.apply(chunk)
        else:
            tally = self.screen.usable(chunk)[1]
            chunk, earlier = self.differences.pairs(chunk, self.screen)
        if self.keep is not None:
            kept = np.flatnonzero(self.keep(chunk))
            chunk, earlier = chunk.take(kept), None if earlier is None else earlier.take(kept)
        if self.absorption is not None:
            chunk = self.absorption.coded(chunk)
        return chunk, earlier, tally

    def pieces(self, chunk: Chunk, earlier: Chunk | None, step: int, precise: bool = False) -> Iterator[Rows]:
        """Usable rows as numbers, at most ``step`` at a time."""
        if 0 < len(chunk) <= step:
            yield self.rows(chunk, earlier, precise)
            return
        for start in range(0, len(chunk), step):
            span = slice(start, start + step)
            yield self.rows(chunk.take(span), None if earlier is None else earlier.take(span), precise)

    def rows(self, chunk: Chunk, earlier: Chunk | None, precise: bool = False) -> Rows:
        """Usable rows as numbers."""
        block = self.design.block(chunk, precise)
        if earlier is not None:
            block = _subtracted(block, self.design.block(earlier, precise), precise)
        if self.absorption is None:
            return Rows(chunk, block, earlier)
        swept = self.absorption.swept(block, self.design.plan.names, self.absorption.codes(chunk))
        return Rows(chunk, swept, earlier, self.absorption, block)

    def require_finite(self, chunk: Chunk, earlier: Chunk | None) -> None:
        """Raise for the first of some usable rows in which a variable is infinite or undefined."""
        formula = self.design.formula
        for part in (chunk,) if earlier is None else (chunk, earlier):
            require_finite([formula.outcome, *formula.variables, *formula.offsets], self.design.evaluator(part), part)


def _subtracted(later: Block, earlier: Block, precise: bool) -> Block:
    with np.errstate(all="ignore"):
        outcome, *dense = (
            (as_double_double(a) if precise else np.asarray(a, dtype=np.float64)) - b
            for a, b in zip([later.outcome, *later.dense], [earlier.outcome, *earlier.dense], strict=True)
        )
        offset = None if later.offset is None or earlier.offset is None else later.offset - earlier.offset
    return replace(later, dense=dense, outcome=outcome, offset=offset)
