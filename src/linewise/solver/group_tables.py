"""What a `GroupSystem` needs of the rows: columns summed by each factor's levels, and the tables between factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from linewise.core.arrays import Array, Floats, Ints
from linewise.solver.binned import BinSums, PairSums
from linewise.solver.group_system import Factors, GroupSystem


@dataclass(frozen=True)
class LevelSums:
    """For each factor, the sums by level of some weighted columns, and last of the weights if ``is_weighted``."""

    factors: Factors
    parts: list[BinSums]
    is_weighted: bool

    @staticmethod
    def of(
        factors: Factors, codes: Sequence[Ints], columns: Sequence[Array], shift: Floats, weights: Floats | None
    ) -> "LevelSums":
        """The sums of some rows' columns, each less its ``shift``."""
        values = np.empty((len(codes[0]), len(shift) + (weights is not None)))
        for place, (column, amount) in enumerate(zip(columns, shift, strict=True)):
            if weights is None:
                np.subtract(column, amount, out=values[:, place])
            else:
                np.multiply(column - amount, weights, out=values[:, place])
        if weights is not None:
            values[:, -1] = weights
        parts = [BinSums.of(len(sizes), own, values) for sizes, own in zip(factors.sizes, codes, strict=True)]
        return LevelSums(factors, parts, weights is not None)

    def merged(self, other: "LevelSums") -> "LevelSums":
        """The sums of both sets of rows."""
        return LevelSums(self.factors, list(map(BinSums.merged, self.parts, other.parts)), self.is_weighted)

    def totals(self) -> tuple[list[Floats], list[Floats]]:
        """Each factor's sums (levels, k), and its levels' weights."""
        totals = [part.total() for part in self.parts]
        if not self.is_weighted:
            return totals, [sizes.astype(np.float64) for sizes in self.factors.sizes]
        return [total[:, :-1] for total in totals], [total[:, -1].copy() for total in totals]


@dataclass(frozen=True)
class CrossTables:
    """The weights that levels of different factors share: the system's C, and Z off its diagonal; None where empty."""

    factors: Factors
    shared: Any = None
    among_minor: PairSums | None = None

    @staticmethod
    def of(factors: Factors, codes: Sequence[Ints], weights: Floats | None) -> "CrossTables":
        """The tables of some rows."""
        (count, width), (major, minor) = factors.shape, factors.split(codes)
        shared = [
            BinSums.of_weights(count * width, major * width + own, weights, factors.most_rows)
            if factors.is_dense
            else PairSums.of(factors.shape, major, own, weights)
            for own in minor
        ]
        among = [PairSums.of((width, width), first, second, weights) for first, second in combinations(minor, 2)]
        return CrossTables(factors, _joined(*shared), _joined(*among))

    def merged(self, other: "CrossTables") -> "CrossTables":
        """The tables of both sets of rows."""
        return CrossTables(
            self.factors, _joined(self.shared, other.shared), _joined(self.among_minor, other.among_minor)
        )

    def system(self, weights: Sequence[Floats]) -> GroupSystem:
        """The system of all the rows, whose levels have these weights."""
        shape, diagonal = self.factors.shape, self.factors.stacked(weights)[1]
        shared = np.zeros(shape) if self.shared is None else self.shared.total().reshape(shape)
        minor = sparse.csr_array((diagonal, np.arange(shape[1]), np.arange(shape[1] + 1)), (shape[1], shape[1]))
        if self.among_minor is not None:
            half = self.among_minor.total()
            minor = minor + half + half.T
        return GroupSystem(self.factors, weights, shared, minor)


def without_effects(codes: Sequence[Ints], columns: Floats, weights: Floats | None) -> Floats:
    """Columns (k, rows) that are in memory, less what the rows' levels explain of them, their means included."""
    codes = [np.unique(own, return_inverse=True)[1] for own in codes]
    factors, centred = Factors(list(map(np.bincount, codes))), columns - columns.mean(axis=1, keepdims=True)
    sums, level_weights = LevelSums.of(factors, codes, list(centred), np.zeros(len(centred)), weights).totals()
    squares = np.square(centred) @ (np.ones(len(codes[0])) if weights is None else weights)
    effects = CrossTables.of(factors, codes, weights).system(level_weights).solve(sums, squares)[0]
    for table, own in zip(effects, codes, strict=True):
        centred -= table[own].T
    return np.asarray(centred)


def _joined(*parts: Any) -> Any:
    """Parts of one table as one; None if there are none."""
    present = [part for part in parts if part is not None]
    return reduce(type(present[0]).merged, present) if present else None
