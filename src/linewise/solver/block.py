"""Some rows of a regression as numbers, without the design matrix ever being built."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.solver.double_double import Value, rounded


@dataclass(frozen=True)
class Layout:
    """Where a model's columns are stored: a one, the dense columns, the outcome, then the coded groups.

    ``places`` has the stored index of each model column. ``groups`` has each coded group's width, and
    a key that is the same for groups with the same codes. ``rounding`` is the relative precision of
    each model column and then the outcome. Those that are ``inexact`` are rounded once more, by a function.
    """

    places: Ints
    dense_count: int
    groups: tuple[tuple[int, int], ...]
    rounding: Floats
    inexact: Mask

    @lazy
    def intercept(self) -> bool:
        """Whether the first model column is the one."""
        return bool(len(self.places) and self.places[0] == 0)

    @property
    def head(self) -> int:
        """How many stored columns precede the coded ones."""
        return self.dense_count + 2

    @lazy
    def size(self) -> int:
        """How many columns are stored."""
        return self.head + sum(width for width, _ in self.groups)

    @lazy
    def with_outcome(self) -> Ints:
        """``places``, and then the outcome's."""
        return np.concatenate([self.places, [self.dense_count + 1]])

    def stored(self, values: Floats) -> Floats:
        """Values with a first axis over the model columns, moved to the stored order."""
        result = np.zeros((self.size, *values.shape[1:]))
        result[self.places] = values
        return result


def dense_layout(columns: int, intercept: bool = True, rounding: float = 2.0**-52) -> Layout:
    """The layout of plain numeric columns."""
    places = np.arange(0 if intercept else 1, columns + 1)
    roundings = np.append(np.where(places, rounding, 0), rounding)
    return Layout(places, columns, (), roundings, inexact=np.zeros(len(places) + 1, dtype=bool))


@dataclass(frozen=True, slots=True)
class Coded:
    """Indicator columns as one code per row, times ``multiplier``. A code equal to the width means none."""

    codes: Ints
    multiplier: Value | None = None


@dataclass(frozen=True, slots=True)
class Block:
    """Rows of a model's columns, outcome, offset and weights. Values are ``DoubleDouble`` only in the precise pass."""

    layout: Layout
    dense: Sequence[Value]
    coded: Sequence[Coded]
    outcome: Value
    offset: Floats | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(rounded(self.outcome))

    @property
    def y(self) -> Floats:
        """The outcome, as floats."""
        return np.asarray(rounded(self.outcome), dtype=np.float64)

    @property
    def target(self) -> Value:
        """The outcome less the offset: what the columns must explain."""
        return self.outcome if self.offset is None else self.outcome - self.offset

    @property
    def y_less_offset(self) -> Floats:
        """:attr:`target`, as floats."""
        return self.y if self.offset is None else self.y - self.offset

    def shifted(self, shift: Floats) -> Floats:
        """The one and the dense columns, less a ``shift`` per model column; shape (dense_count + 1, rows)."""
        result = np.empty((len(self.dense) + 1, len(self)))
        result[0] = 1
        for row, column, amount in zip(result[1:], self.dense, self.layout.stored(shift)[1:], strict=False):
            np.subtract(rounded(column), amount, out=row)
        return result

    def times(self, shift: Floats, values: Floats, shifted: Floats | None = None) -> Floats:
        """The shifted columns times a vector (p,) or matrix (p, k); shape (rows,) or (k, rows)."""
        stored = self.layout.stored(values)
        start = self.layout.head
        result: Floats = stored[: start - 1].T @ (self.shifted(shift) if shifted is None else shifted)
        for group, (width, _) in zip(self.coded, self.layout.groups, strict=True):
            table = np.concatenate([stored[start : start + width], np.zeros((1, *values.shape[1:]))])
            part = table.take(group.codes, axis=0).T
            result += part if group.multiplier is None else part * rounded(group.multiplier)
            start += width
        return result

    def matrix(self) -> Floats:
        """The design matrix of these rows, shape (rows, p). For small blocks only."""
        stored = np.zeros((self.layout.size + 1, len(self)))
        start = self.layout.head
        stored[: start - 1] = self.shifted(np.zeros(len(self.layout.places)))
        for group, (width, _) in zip(self.coded, self.layout.groups, strict=True):
            places = np.where(group.codes < width, group.codes + start, -1)
            stored[places, np.arange(len(self))] = 1 if group.multiplier is None else rounded(group.multiplier)
            start += width
        return stored[self.layout.places].T

    def sparse(self, shift: Floats) -> Any:
        """The shifted columns as a sparse array by rows, shape (rows, p)."""
        count = len(self)
        parts = [scipy.sparse.csr_array(np.vstack([self.shifted(shift), np.zeros(count)]).T)]
        for group, (width, _) in zip(self.coded, self.layout.groups, strict=True):
            values = np.ones(count) if group.multiplier is None else rounded(group.multiplier)
            indicators = scipy.sparse.csr_array((values, group.codes, np.arange(count + 1)), (count, width + 1))
            parts.append(indicators[:, :width])
        return scipy.sparse.hstack(parts, format="csr", dtype=np.float64)[:, self.layout.places]

    def take(self, rows: slice | Array) -> "Block":
        """The rows at these positions, as ordinary floats."""

        def part(values: Value | None) -> Array | None:
            return None if values is None else rounded(values)[rows]

        return Block(
            self.layout,
            [rounded(column)[rows] for column in self.dense],
            [Coded(group.codes[rows], part(group.multiplier)) for group in self.coded],
            rounded(self.outcome)[rows],
            part(self.offset),
            part(self.weights),
        )
