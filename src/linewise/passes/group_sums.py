"""Sums per group, mergeable across chunks that each see only some of the groups."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from linewise.core.arrays import Array, Floats, Ints
from linewise.data.chunk import Column, Labels
from linewise.design.levels import coded_numbers

_MOST_WIDTH = 40


def group_codes(column: Column) -> tuple[Array, Ints]:
    """The values that a complete column takes, and each row's index among them."""
    if isinstance(column, Labels):
        present, codes = _renumbered(column.codes)
        return sortable([column.levels[code] for code in present.tolist()]), codes
    values, codes = coded_numbers(column, 4 * len(column))
    present, codes = _renumbered(codes)
    return values[present], codes


def sortable(texts: list[str]) -> Array:
    """Texts as an array to sort and search. In a StringDType, NumPy 2.4's searchsorted misplaces those over 15 bytes.

    A fixed width is the quickest, but pads all texts to the longest, and takes NUL for padding.
    """
    is_narrow = max(map(len, texts)) <= _MOST_WIDTH and "\0" not in "".join(texts)
    return np.array(texts, dtype=str if is_narrow else object)


def _renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The codes that occur, and each row's index among them."""
    used = np.zeros(codes.max() + 1, dtype=bool)
    used[codes] = True
    indices = codes.astype(np.intp, copy=False) if used.all() else (np.cumsum(used) - 1).take(codes)
    return np.flatnonzero(used), indices


@dataclass(frozen=True)
class GroupSums:
    """Parts of keys with a row of values each. A key may stand in several parts until they are combined."""

    parts: tuple[tuple[Array, Floats], ...]

    @staticmethod
    def of(keys: Array, values: Floats) -> "GroupSums":
        """One part; the first axis of ``values`` runs over ``keys``."""
        return GroupSums(((keys, values),))

    def merged(self, other: "GroupSums") -> "GroupSums":
        """The sums of both. Combining only when the parts have doubled keeps the total work linear."""
        both = GroupSums(self.parts + other.parts)
        doubled = sum(len(keys) for keys, _ in both.parts) >= 2 * len(both.parts[0][0])
        return GroupSums((both.combined(),)) if doubled else both

    def combined(self) -> tuple[Array, Floats]:
        """The sorted keys, and the sum of values for each."""
        first = self.parts[0][0]
        if all(np.array_equal(keys, first) for keys, _ in self.parts) and (first[1:] > first[:-1]).all():
            return first, reduce(np.add, (values for _, values in self.parts))
        keys, places = np.unique(np.concatenate([keys for keys, _ in self.parts]), return_inverse=True)
        totals = np.zeros((len(keys), *self.parts[0][1].shape[1:]))
        start = 0
        for part_keys, values in self.parts:
            totals[places[start : start + len(part_keys)]] += values
            start += len(part_keys)
        return keys, totals
