"""Take the effects of groups out of rows, which leaves the slopes of a model with an indicator for each group.

That is the theorem of Frisch, Waugh and Lovell. Each column keeps its mean, and so the model its intercept. The
outcome's effects join the offset, so that fitted values and residuals are those of the whole model.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import iadd

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.passes.group_coding import GroupCoding
from linewise.solver.block import Block
from linewise.solver.double_double import Value, rounded

# Stands for the outcome less the offset among the names of columns.
TARGET = "\0target"


@dataclass(frozen=True, eq=False)
class Absorption:
    """The groups of each absorbed factor, and what they explain of each column. It can be sent to a worker.

    Attributes
    ----------
    narrows : whether some usable rows are in none of the groups, and so are left out
    names : the k model columns that have effects, and last ``TARGET``. In a loaded model, the others are not swept
    effects : for each factor, shape (k + 1, groups). A column's effects have a weighted mean of zero over the rows
    constants : the value that is left of each column which the effects explain wholly
    rounding : the relative precision of what is left of each column
    remoteness : from the rows' codes, their leverage among the effects at a weight of one, less the intercept's
    """

    codings: tuple[GroupCoding, ...]
    narrows: bool = False
    names: tuple[str, ...] = ()
    effects: tuple[Floats, ...] = ()
    constants: Mapping[str, float] = field(default_factory=dict)
    rounding: Mapping[str, float] = field(default_factory=dict)
    remoteness: Callable[[Sequence[Ints]], Floats] | None = None

    def coded(self, chunk: Chunk) -> Chunk:
        """The rows that are in the groups, with their codes as further columns."""
        codes = {_code_column(coding): coding.codes(chunk) for coding in self.codings}
        chunk = Chunk(chunk.rows, {**chunk.columns, **codes})
        if self.narrows and not (known := reduce(np.minimum, codes.values()) >= 0).all():
            return chunk.take(known)
        return chunk

    def with_codes(self, chunk: Chunk, codes: Sequence[Ints]) -> Chunk:
        """The rows with these codes, whatever their labels."""
        return Chunk(chunk.rows, {**chunk.columns, **dict(zip(map(_code_column, self.codings), codes, strict=True))})

    def codes(self, chunk: Chunk) -> list[Ints]:
        """Each factor's code for each fitted row."""
        return [np.asarray(chunk.columns[_code_column(coding)]) for coding in self.codings]

    def swept(self, block: Block, names: Sequence[str], codes: Sequence[Ints]) -> Block:
        """The block of rows with these codes, without the effects. ``names`` are its columns', the intercept first."""
        if not self.effects:
            return block
        dense: list[Value] = list(block.dense)
        for name, place in zip(names[1:], block.layout.places[1:] - 1, strict=True):
            if name in self.constants:
                dense[place] = np.full(len(block), self.constants[name])
            elif name in self._places or self.remoteness is not None:
                # A fitted absorption knows every column, and a miss must not pass for one with no effects.
                dense[place] = dense[place] - self._explained(name, codes)
        offset = self._explained(TARGET, codes)
        return replace(block, dense=dense, offset=offset if block.offset is None else offset + block.offset)

    def agrees(self, block: Block, names: Sequence[str], codes: Sequence[Ints]) -> Mask:
        """Which new rows have, in each column that the effects explain wholly, the value that their groups imply."""
        agrees = np.ones(len(block), dtype=bool)
        for name, place in zip(names[1:], block.layout.places[1:] - 1, strict=True):
            if name in self.constants:
                size = abs(self.constants[name]) + sum(np.abs(own[self._places[name]]).max() for own in self.effects)
                left = rounded(block.dense[place]) - self._explained(name, codes) - self.constants[name]
                agrees &= np.abs(left) <= 1e-6 * size
        return agrees

    def _explained(self, name: str, codes: Sequence[Ints]) -> Floats:
        parts = (table[self._places[name]].take(own) for table, own in zip(self.effects, codes, strict=True))
        total: Floats = reduce(iadd, parts)
        return total

    def followed_by(self, correction: "Absorption") -> "Absorption":
        """The absorption that does the work of this one and then of another, for the same columns."""
        if not self.effects:
            return correction
        effects = tuple(map(np.add, self.effects, correction.effects))
        return replace(correction, effects=effects, constants={**self.constants, **correction.constants})

    def net_effects(self, names: Sequence[str], slopes: Floats) -> list[Floats]:
        """Each group's effect on the outcome beside the named columns, with these slopes; the intercept is first."""
        weights = np.zeros(len(self.names))
        for name, slope in zip((*names[1:], TARGET), (*slopes[1:], -1), strict=True):
            if name in self._places:
                weights[self._places[name]] = -slope
        return [weights @ table for table in self.effects]

    def with_rounding(self, design: Design) -> Design:
        """The design, knowing how precise its columns are once they are swept."""
        names = (*design.plan.names, TARGET)
        own = np.array([self.rounding.get(name, 0.0) for name in names])
        return replace(design, rounding=np.fmax(design.plan.layout.rounding, own))

    @lazy
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


def mean_absorption(parts: Sequence[tuple[Absorption, Floats]], names: Sequence[str]) -> Absorption:
    """Of absorptions of the same groups, each with its slopes: one with their mean net effects at the mean slopes."""
    absorptions, slopes = [own for own, _ in parts], np.mean([own for _, own in parts], axis=0)
    mean = replace(
        absorptions[0],
        effects=tuple(np.mean(own, axis=0) for own in zip(*(a.effects for a in absorptions), strict=True)),
    )
    wanted = zip(*(own.net_effects(names, own_slopes) for own, own_slopes in parts), strict=True)
    for table, net, each in zip(mean.effects, mean.net_effects(names, slopes), wanted, strict=True):
        table[-1] += np.mean(each, axis=0) - net
    return mean


def _code_column(coding: GroupCoding) -> str:
    return "\0" + coding.name
