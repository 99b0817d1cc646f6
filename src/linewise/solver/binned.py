"""Sums by numbered bin and by pair of bins, merged across pieces in time that grows with the rows and not the bins."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from linewise.core.arrays import Array, Floats, Ints

# Parts wait to be combined until they have twice the size of their total, and at least this many bytes.
_LEAST_WAITING = 2**24


@dataclass(frozen=True)
class BinSums:
    """Sums of k values in each of ``size`` bins. A part has the sums of a range of bins, or values with their bins."""

    size: int
    parts: tuple[tuple[slice | Ints, Array], ...]
    dtype: DTypeLike = np.float64

    @staticmethod
    def of(size: int, bins: Ints, values: Floats) -> "BinSums":
        """The sums of ``values``, of shape (rows, k)."""
        low, span = _range_of(bins)
        if span > 2 * len(bins):
            return BinSums(size, ((bins, values),))
        return BinSums(size, ((slice(low, low + span), _summed(bins - low if low else bins, span, values)),))

    @staticmethod
    def of_weights(size: int, bins: Ints, weights: Floats | None, most: int) -> "BinSums":
        """The sums of weights, with k = 1. Without any, the counts, in the smallest type that holds ``most``."""
        dtype = np.min_scalar_type(most) if weights is None else weights.dtype
        low, span = _range_of(bins)
        if span > 2 * len(bins):
            return BinSums(size, ((bins, (np.ones(len(bins), dtype) if weights is None else weights)[:, None]),), dtype)
        sums = np.bincount(bins - low, weights).astype(dtype, copy=False)
        return BinSums(size, ((slice(low, low + span), sums[:, None]),), dtype)

    def merged(self, other: "BinSums") -> "BinSums":
        """The sums of both."""
        both = replace(self, parts=self.parts + other.parts)
        held = sum(values.nbytes + getattr(bins, "nbytes", 0) for bins, values in both.parts)
        if held < 2 * self.size * self.parts[0][1][0].nbytes + _LEAST_WAITING:
            return both
        return replace(self, parts=((slice(None), both.total()),))

    def total(self) -> Array:
        """Shape (size, k)."""
        total = np.zeros((self.size, self.parts[0][1].shape[1]), self.dtype)
        for bins, values in self.parts:
            if isinstance(bins, slice):
                total[bins] += values
            else:
                for column, own in zip(total.T, values.T, strict=True):
                    np.add.at(column, bins, own)
        return total


@dataclass(frozen=True)
class PairSums:
    """Sums of weights by pair of bins, where few of the pairs occur. A part has rows, columns and weights."""

    shape: tuple[int, int]
    parts: tuple[tuple[Ints, Ints, Floats], ...]

    @staticmethod
    def of(shape: tuple[int, int], rows: Ints, columns: Ints, weights: Floats | None) -> "PairSums":
        """The sums of one piece, in which neighbours with the same pair are added up at once."""
        changes = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
        if 2 * np.count_nonzero(changes) < len(rows):
            starts = np.append(0, np.flatnonzero(changes) + 1)
            weights = np.diff(starts, append=len(rows)) * 1.0 if weights is None else np.add.reduceat(weights, starts)
            rows, columns = rows[starts], columns[starts]
        weights = np.ones(len(rows)) if weights is None else weights
        return PairSums(shape, ((rows.astype(np.int32), columns.astype(np.int32), weights),))

    def merged(self, other: "PairSums") -> "PairSums":
        """The sums of both."""
        both = replace(self, parts=self.parts + other.parts)
        if sum(len(rows) for rows, _, _ in both.parts) < 2 * len(both.parts[0][0]) + _LEAST_WAITING // 4:
            return both
        table = both.total().tocoo()
        return replace(self, parts=((table.row, table.col, table.data),))

    def total(self) -> sparse.csr_array:
        """The table of the sums."""
        rows, columns, weights = (np.concatenate(values) for values in zip(*self.parts, strict=True))
        return sparse.csr_array((weights, (rows, columns)), self.shape)


def _range_of(bins: Ints) -> tuple[int, int]:
    low = int(bins.min())
    return low, int(bins.max()) - low + 1


def _summed(bins: Ints, size: int, values: Floats) -> Floats:
    """One sparse product visits each row's bin once for all its values, where ``bincount`` would for each."""
    indicators = sparse.csc_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), (size, len(bins)))
    sums: Floats = indicators @ values
    return sums
