"""Sums per group, mergeable across chunks that each see only some of the groups."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from linewise.core.arrays import Array, Floats, Ints
from linewise.data.chunk import Column, Labels, codes_or_values
from linewise.data.some_levels import SomeLevels
from linewise.design.levels import coded_numbers
from linewise.solver.leverage import group_totals

_MOST_WIDTH = 40
_SHORT_ROW = 32
# Parts wait to be combined until they have twice the bytes of the first, and this many more.
_LEAST_WAITING = 2**24


def group_codes(column: Column) -> tuple[Array, Ints]:
    """The values that a complete column takes, and each row's index among them."""
    values, codes = _candidates(column)
    used = np.zeros(len(values), dtype=bool)
    used[codes] = True
    if not used.all():
        values, codes = values[used], (np.cumsum(used) - 1).take(codes)
    if isinstance(column, Labels):
        values = sortable([column.levels[code] for code in values.tolist()])
    return values, codes


def sortable(texts: list[str]) -> Array:
    """Texts as an array to sort and search. In a StringDType, NumPy 2.4's searchsorted misplaces those over 15 bytes.

    A fixed width is the quickest, but pads all texts to the longest, and takes NUL for padding.
    """
    is_narrow = max(map(len, texts)) <= _MOST_WIDTH and "\0" not in "".join(texts)
    return np.array(texts, dtype=str if is_narrow else object)


def sums_of_rows(rows: Iterable[Floats | None], groups: Ints, count: int) -> Floats:
    """Each group's sum of each of k rows of values, where None stands for ones; shape (count, k)."""
    return np.array(list(map(group_totals(groups, count), rows))).T


def drawn_from(levels: Sequence[str]) -> tuple[Sequence[str], Ints]:
    """The whole column's list that a chunk's levels are taken from, and their places in it."""
    return (levels.whole, levels.places) if isinstance(levels, SomeLevels) else (levels, np.arange(len(levels)))


@dataclass(frozen=True)
class GroupSums:
    """Parts of distinct keys with a row of values each. A key may stand in several parts until they are combined.

    The keys of a text column are places in ``levels``, for as long as all parts draw on the same list.
    """

    parts: tuple[tuple[Array, Array], ...]
    levels: Sequence[str] | None = None

    @staticmethod
    def of(keys: Array, values: Floats) -> "GroupSums":
        """One part; the first axis of ``values`` runs over ``keys``."""
        return GroupSums(((keys, values),))

    @staticmethod
    def by(column: Column, summed: Callable[[Ints, int], Floats]) -> "GroupSums":
        """The sums for each value of a complete column. ``summed`` gets the rows' groups, and how many there are."""
        keys, codes = group_codes(codes_or_values(column))
        return _keyed(column, keys, summed(codes, len(keys)))

    @staticmethod
    def sizes(column: Column) -> "GroupSums":
        """How many rows have each value of a complete column; shape (groups, 1)."""
        keys, codes = _candidates(column)
        sizes = np.bincount(codes, minlength=len(keys))
        return _keyed(column, keys[sizes > 0], sizes[sizes > 0, None])

    def merged(self, other: "GroupSums") -> "GroupSums":
        """The sums of both. Combining only when the parts have doubled keeps the total work linear."""
        if self.levels is other.levels:
            both = replace(self, parts=self.parts + other.parts)
        else:
            both = GroupSums(self._spelled() + other._spelled())
        held = [keys.nbytes + values.nbytes for keys, values in both.parts]
        return replace(both, parts=(both.combined(),)) if sum(held) >= 2 * held[0] + _LEAST_WAITING else both

    def combined(self) -> tuple[Array, Floats]:
        """The sorted keys, and the sum of values for each."""
        first, like = self.parts[0]
        if all(np.array_equal(keys, first) for keys, _ in self.parts) and (first[1:] > first[:-1]).all():
            return first, reduce(np.add, (values for _, values in self.parts))
        keys, places = _distinct(np.concatenate([keys for keys, _ in self.parts]))
        # NumPy gathers and scatters short rows several times slower than it does columns.
        by_column = like.ndim == 2 and like.shape[1] <= _SHORT_ROW
        totals, start = np.zeros((len(keys), *like.shape[1:]), order="F" if by_column else "C"), 0
        for _, values in self.parts:
            own = places[start : start + len(values)]
            if by_column:
                for total, column in zip(totals.T, values.T, strict=True):
                    np.add.at(total, own, column.astype(np.float64, copy=False))
            else:
                totals[own] += values
            start += len(values)
        return keys, totals

    def _spelled(self) -> tuple[tuple[Array, Array], ...]:
        if self.levels is None:
            return self.parts
        texts = np.array(self.levels, dtype=object)
        return tuple((texts[keys], values) for keys, values in self.parts)


def _candidates(column: Column) -> tuple[Array, Ints]:
    """Sorted numbers or codes of text, of which some may have no row, and each row's index among them."""
    numbers = codes_or_values(column)
    values, codes = coded_numbers(numbers, 4 * len(numbers))
    # Joined with another chunk's signed integers, these would become floats, and lose digits.
    return values.astype(np.uint64) if numbers.dtype == np.uint64 else values, codes


def _keyed(column: Column, keys: Array, values: Array) -> GroupSums:
    if not isinstance(column, Labels):
        return GroupSums(((keys, values),))
    levels, places = drawn_from(column.levels)
    return GroupSums(((places[keys], values),), levels)


def _distinct(keys: Array) -> tuple[Array, Ints]:
    """As ``np.unique`` with the inverse, which is slow for whole numbers and for Python's own texts."""
    if keys.dtype.kind in "iuf":
        values, codes = group_codes(keys)
        return values.astype(keys.dtype, copy=False), codes
    if keys.dtype != object:
        return np.unique(keys, return_inverse=True)
    firsts: dict[str, int] = {}
    positions = np.fromiter(map(firsts.setdefault, keys.tolist(), range(len(keys))), np.intp, len(keys))
    positions, codes = group_codes(positions)
    order = np.argsort(sortable(list(firsts)))
    return keys[positions[order]], np.argsort(order).take(codes)
