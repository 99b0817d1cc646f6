"""Split a table's rows by the values of one or several columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Array, Ints, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk, concatenate, is_missing
from linewise.design.screen import Screen
from linewise.passes.dataset import Dataset
from linewise.passes.group_sums import GroupSums, group_codes

# Groups that are fitted one at a time are gathered this many cells at a time.
GATHERED_CELLS = 8_000_000


@dataclass(frozen=True)
class Partition:
    """Gives each row a sortable key: its value, or for several columns a number made from their ``values``."""

    names: tuple[str, ...]
    values: tuple[Array, ...] = ()

    def codes(self, chunk: Chunk) -> tuple[Array, Ints]:
        """The keys in a chunk, and each row's index among them."""
        coded = [group_codes(chunk.columns[name]) for name in self.names]
        if not self.values:
            return coded[0]
        places = [
            np.searchsorted(known, own).take(codes) for known, (own, codes) in zip(self.values, coded, strict=True)
        ]
        return group_codes(np.ravel_multi_index(places, [len(known) for known in self.values]))

    def places(self, keys: Array, chunk: Chunk) -> Ints:
        """Each row's index among all the sorted ``keys``."""
        own, codes = self.codes(chunk)
        return np.searchsorted(keys, own).take(codes)

    def columns(self, keys: Array) -> list[Array]:
        """Each grouping column's value for these keys."""
        if not self.values:
            return [keys]
        places = np.unravel_index(keys, [len(known) for known in self.values])
        return [known[own] for known, own in zip(self.values, places, strict=True)]


def make_partition(dataset: Dataset, names: Sequence[str]) -> Partition:
    """Several columns take a pass each, to learn their values."""
    if len(names) == 1:
        return Partition((names[0],))
    values = tuple(group_sizes(dataset, Partition((name,)), names)[0] for name in names)
    if math.prod(map(len, values)) >= 2**62:
        raise DataError("The columns of by have too many combinations of values. Group by fewer of them.")
    return Partition(tuple(names), values)


def group_sizes(dataset: Dataset, partition: Partition, names: Sequence[str] = ()) -> tuple[Array, Ints, Ints]:
    """Every group's key, its rows before any are dropped, and how many of those have a missing value."""
    screen = dataset.reader.screen
    sums: GroupSums = dataset.reduce_chunks(
        partial(_sizes, screen, partition, names or partition.names), GroupSums.merged
    )
    keys, counts = sums.combined()
    return keys, counts[:, 0].astype(np.int64), counts[:, 1].astype(np.int64)


def group_rows(
    dataset: Dataset, partition: Partition, keys: Array, sizes: Ints, wanted: Mask
) -> Iterator[tuple[int, Chunk]]:
    """The index and all the rows of each wanted group, with a bounded number of rows in memory."""
    screen = dataset.reader.screen
    passes = np.cumsum(sizes * wanted) * len(dataset.scan.info) // GATHERED_CELLS
    for number in np.unique(passes[wanted]):
        now = wanted & (passes == number)
        parts: list[Chunk] = dataset.reduce_chunks(partial(_chosen, screen, partition, keys, now), add)
        rows = concatenate(parts)
        places = partition.places(keys, rows)
        order = np.argsort(places, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
            yield int(places[own[0]]), rows.take(own).compacted()


def _members(screen: Screen, names: Sequence[str], chunk: Chunk) -> Chunk:
    return Screen(screen.info, tuple(names), where=screen.where, condition=screen.condition).apply(chunk)[0]


def _sizes(screen: Screen, partition: Partition, names: Sequence[str], chunk: Chunk) -> GroupSums | None:
    chunk = _members(screen, names, chunk)
    if not len(chunk):
        return None
    keys, codes = partition.codes(chunk)
    incomplete = np.any([is_missing(chunk.columns[name]) for name in screen.required], axis=0)
    incomplete &= np.isin(chunk.row_numbers, screen.exclude, invert=True)
    return GroupSums.of(keys, np.column_stack([np.bincount(codes), np.bincount(codes, incomplete)]))


def _chosen(screen: Screen, partition: Partition, keys: Array, wanted: Mask, chunk: Chunk) -> list[Chunk] | None:
    chunk = _members(screen, partition.names, chunk)
    rows = np.flatnonzero(wanted[partition.places(keys, chunk)]) if len(chunk) else ()
    return [chunk.take(np.asarray(rows))] if len(rows) else None
