"""Number the groups of one or several columns alike in every chunk, however many millions there are."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from linewise.core.arrays import Array, Ints, Mask
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.data.chunk import NUMBER, Chunk, Column, ColumnInfo, Labels
from linewise.data.some_levels import SomeLevels
from linewise.design.levels import as_labels, date_text
from linewise.design.screen import Tally
from linewise.passes.accounting import require_rows
from linewise.passes.dataset import Dataset, either_or_merged, rows_located
from linewise.passes.group_sums import sortable
from linewise.passes.rows import Reader

# Whole numbers that span no more than this many times their count are looked up by position.
_MOST_SPARSITY = 8
# Knuth's multiplicative hash: 2**64 over the golden ratio.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_ROWS = 64


@dataclass(frozen=True, eq=False)
class GroupCoding(ABC):
    """The groups of some ``columns``, numbered from 0 in the order of their levels. ``sizes`` counts their rows."""

    columns: tuple[str, ...]
    sizes: Ints

    @property
    def count(self) -> int:
        """How many groups there are."""
        return len(self.sizes)

    @property
    def parts(self) -> list["GroupCoding"]:
        """The coding of each column alone."""
        return [self]

    @property
    def is_measurement(self) -> bool:
        """Whether the values are fractions, most of which stand in one row only."""
        return False

    @abstractmethod
    def codes(self, chunk: Chunk) -> Ints:
        """Each row's group; -1 where it is missing or unknown."""

    @abstractmethod
    def labels(self) -> list[str]:
        """Each group's name. Those of crossed columns are joined by colons."""

    @abstractmethod
    def narrowed(self, sizes: Ints) -> "GroupCoding":
        """Only the groups that still have rows, by these new sizes."""

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """Plain values, for :func:`restored_coding`."""


@dataclass(frozen=True, eq=False)
class _NumberCoding(GroupCoding):
    keys: Array
    is_date: bool = False

    @property
    def is_measurement(self) -> bool:
        return self.keys.dtype.kind == "f" and not self.is_date and 2 * int((self.sizes == 1).sum()) > self.count

    def codes(self, chunk: Chunk) -> Ints:
        column = chunk.columns[self.columns[0]]
        return _by_label(column, self._places) if isinstance(column, Labels) else self.find(column)

    def labels(self) -> list[str]:
        write = date_text if self.is_date else exact if self.keys.dtype.kind == "f" else str
        return list(map(write, self.keys.tolist()))

    def narrowed(self, sizes: Ints) -> "_NumberCoding":
        return _NumberCoding(self.columns, sizes[sizes > 0], self.keys[sizes > 0], self.is_date)

    def saved(self) -> dict[str, Any]:
        return {
            "column": self.columns[0],
            "sizes": self.sizes.tolist(),
            "keys": self.keys.tolist(),
            "date": self.is_date,
        }

    def find(self, values: Array) -> Ints:
        """Each value's place among the keys, or -1."""
        with np.errstate(invalid="ignore"):
            cast = values.astype(self.keys.dtype, copy=False)
        places = self._by_position(cast) if _is_compact(self.keys[0], self.keys[-1], self.count) else self._hashed(cast)
        return places if cast is values else np.where(cast == values, places, -1)

    @lazy
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.labels())}

    def _by_position(self, values: Array) -> Ints:
        low, high = self.keys[0], self.keys[-1]
        if high - low + 1 == self.count and low <= values.min(initial=low) and values.max(initial=high) <= high:
            return values - low if low else values
        places: Ints = self._positions.take(values - (low - 1), mode="clip")
        return places

    @lazy
    def _positions(self) -> Ints:
        """The place of each number from one below the least key to one above the greatest."""
        table = np.full(self.keys[-1] - self.keys[0] + 3, -1)
        table[self.keys - (self.keys[0] - 1)] = np.arange(self.count)
        return table

    def _hashed(self, values: Array) -> Ints:
        """Open addressing with linear probing, for all values at once. A binary search is ten times slower."""
        slots = self._home(values)
        places = self._slots.take(slots).astype(np.intp)
        searching = np.flatnonzero((self.keys.take(places) != values) & (places >= 0))
        while len(searching):
            slots[searching] += 1
            found = places[searching] = self._slots.take(slots[searching], mode="wrap")
            searching = searching[(self.keys.take(found) != values[searching]) & (found >= 0)]
        return places

    def _home(self, values: Array) -> Ints:
        # Adding zero makes -0.0 the same key as 0.0.
        bits = (values + 0).view(np.uint64)
        for shift in (32, 29):
            bits ^= bits >> np.uint64(shift)
            bits *= _GOLDEN
        return (bits >> np.uint64(62 - self.count.bit_length())).view(np.int64)

    @lazy
    def _slots(self) -> Ints:
        table = np.full(4 << self.count.bit_length(), -1, dtype=np.int32)
        waiting, slots = np.arange(self.count), self._home(self.keys)
        while len(waiting):
            free = table[slots] < 0
            table[slots[free]] = waiting[free]
            displaced = table[slots] != waiting
            waiting, slots = waiting[displaced], (slots[displaced] + 1) % len(table)
        return table


@dataclass(frozen=True, eq=False)
class _TextCoding(GroupCoding):
    """``_shared`` is a list of levels that all the fitted chunks draw on, and ``_table`` has the group of each."""

    levels: list[str]
    _shared: Sequence[str] | None = None
    _table: Ints | None = None

    def codes(self, chunk: Chunk) -> Ints:
        column = as_labels(chunk.columns[self.columns[0]], NUMBER)
        shared, places = _drawn_from(column.levels)
        if shared is not self._shared or self._table is None:
            return _by_label(column, self._places)
        return np.append(self._table[places], -1).take(column.codes)

    def labels(self) -> list[str]:
        return self.levels

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def narrowed(self, sizes: Ints) -> "_TextCoding":
        kept = sizes > 0
        table = None if self._table is None else np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self._table]
        return _TextCoding(self.columns, sizes[kept], list(compress(self.levels, kept.tolist())), self._shared, table)

    def saved(self) -> dict[str, Any]:
        return {"column": self.columns[0], "sizes": self.sizes.tolist(), "levels": self.levels}

    @lazy
    def _places(self) -> dict[str, int]:
        return dict(zip(self.levels, range(self.count), strict=True))


@dataclass(frozen=True, eq=False)
class _CrossedCoding(GroupCoding):
    """The pairs that occur of the groups of all columns but the last, and those of the last."""

    first: GroupCoding
    second: GroupCoding
    pairs: _NumberCoding

    @property
    def parts(self) -> list[GroupCoding]:
        return [*self.first.parts, self.second]

    def codes(self, chunk: Chunk) -> Ints:
        return self.pairs.find(_pair_keys(self.first, self.second, chunk))

    def labels(self) -> list[str]:
        first, second = self.first.labels(), self.second.labels()
        return [f"{first[key // len(second)]}:{second[key % len(second)]}" for key in self.pairs.keys.tolist()]

    def narrowed(self, sizes: Ints) -> "_CrossedCoding":
        return _crossed(self.first, self.second, self.pairs.narrowed(sizes))

    def saved(self) -> dict[str, Any]:
        return {"first": self.first.saved(), "second": self.second.saved(), "pairs": self.pairs.saved()}


def restored_coding(saved: Mapping[str, Any]) -> GroupCoding:
    """The coding that gave these values. Raises ``ValueError``, ``TypeError`` or ``KeyError`` if none can have."""
    if "pairs" in saved:
        first, second, pairs = (restored_coding(saved[part]) for part in ("first", "second", "pairs"))
        if not isinstance(pairs, _NumberCoding) or pairs.keys.dtype.kind != "i":
            raise ValueError("the pairs of groups are not whole numbers")
        if pairs.keys[0] < 0 or pairs.keys[-1] >= first.count * second.count:
            raise ValueError("a pair names a group that is not there")
        return _crossed(first, second, pairs)
    columns, sizes = (str(saved["column"]),), np.array(saved["sizes"], dtype=np.int64)
    if sizes.shape != (len(set(saved.get("levels") or saved["keys"])),) or not len(sizes):
        raise ValueError("the groups and their sizes differ in number")
    if "levels" in saved:
        return _TextCoding(columns, sizes, list(map(str, saved["levels"])))
    keys = np.array(saved["keys"])
    if keys.dtype.kind not in "iuf" or not (keys[1:] > keys[:-1]).all():
        raise ValueError("the groups are not rising numbers")
    return _NumberCoding(columns, sizes, keys, bool(saved["date"]))


class Groups(NamedTuple):
    """The codings that were asked for, the count of the rows, and the first few fitted ones."""

    codings: list[GroupCoding]
    tally: Tally
    first_rows: Chunk


def learn_groups(dataset: Dataset, groups: Sequence[tuple[str, ...]]) -> Groups:
    """Find the fitted rows' groups under each tuple of crossed columns, in as many passes as the longest has."""
    names, reader = list(dict.fromkeys(name for group in groups for name in group)), dataset.reader
    with rows_located(dataset.source):
        tally, found = dataset.scan.reduce(
            partial(_first_look, reader, names),
            lambda a, b: (a[0].merged(b[0]), either_or_merged(lambda c, d: (c[0], _merged(c[1], d[1])), a[1], b[1])),
        )
    require_rows(tally, dataset.spec, dataset.scan, dataset.source)
    if found is None:
        raise DataError("No row is left to fit. Give more data, or leave out fewer rows.")
    first_rows, counts = found
    known: dict[tuple[str, ...], GroupCoding] = {
        (name,): seen.coding(name, dataset.scan.info[name]) for name, seen in zip(names, counts, strict=True)
    }
    for length in range(2, 1 + max(map(len, groups))):
        wanted = list(dict.fromkeys(group[:length] for group in groups if len(group) >= length))
        parts = [(known[group[:-1]], known[group[-1:]]) for group in wanted]
        counts = dataset.reduce_chunks(partial(_pair_counts, reader, parts), _merged)
        for group, (first, second), seen in zip(wanted, parts, counts, strict=True):
            keys, sizes = seen.combined()
            known[group] = _crossed(first, second, _NumberCoding(("",), sizes, keys))
    return Groups([known[group] for group in groups], tally, first_rows)


@dataclass(frozen=True)
class _Counts:
    """Parts of distinct keys with their counts. Combining only when the parts have doubled keeps the work linear.

    The keys of text are places in ``levels``, for as long as all parts draw on the same list.
    """

    parts: tuple[tuple[Array, Ints], ...]
    levels: Sequence[str] | None = None

    @staticmethod
    def of(column: Column) -> "_Counts":
        if not isinstance(column, Labels):
            return _Counts((_counted(column),))
        sizes = np.bincount(column.codes, minlength=len(column.levels))
        shared, places = _drawn_from(column.levels)
        return _Counts(((places[sizes > 0], sizes[sizes > 0]),), shared)

    def merged(self, other: "_Counts") -> "_Counts":
        if self.levels is other.levels:
            both = replace(self, parts=self.parts + other.parts)
        else:
            both = _Counts(self._spelled() + other._spelled())
        doubled = sum(len(keys) for keys, _ in both.parts) >= 2 * len(both.parts[0][0]) + 2**21
        return replace(both, parts=(both.combined(),)) if doubled else both

    def _spelled(self) -> tuple[tuple[Array, Ints], ...]:
        if self.levels is None:
            return self.parts
        texts = np.array(self.levels, dtype=object)
        return tuple((texts[keys], sizes) for keys, sizes in self.parts)

    def combined(self) -> tuple[Array, Ints]:
        if len(self.parts) == 1:
            return self.parts[0]
        keys, sizes = (np.concatenate(values) for values in zip(*self.parts, strict=True))
        if keys.dtype != object:
            return _counted(keys, sizes)
        # Each key's code is the position at which it first stands.
        firsts: dict[str, int] = {}
        codes = np.fromiter(map(firsts.setdefault, keys.tolist(), range(len(keys))), np.intp, len(keys))
        places, sizes = _counted(codes, sizes)
        return keys[places], sizes

    def coding(self, name: str, info: ColumnInfo) -> GroupCoding:
        keys, sizes = self.combined()
        if self.levels is None and keys.dtype != object:
            return _NumberCoding((name,), sizes, keys, info.kind == "date")
        texts = keys if self.levels is None else np.array(self.levels, dtype=object)[keys]
        order = np.argsort(sortable(texts.tolist()))
        if listed := {level: place for place, level in enumerate(info.levels or ())}:
            order = order[np.argsort([listed.get(text, len(listed)) for text in texts[order]], kind="stable")]
        table = None
        if self.levels is not None:
            table = np.full(len(self.levels), -1)
            table[keys[order]] = np.arange(len(order))
        return _TextCoding((name,), sizes[order], texts[order].tolist(), self.levels, table)


def _counted(values: Array, sizes: Ints | None = None) -> tuple[Array, Ints]:
    """The distinct values in order, as integers if all are whole, and how often each occurs."""
    low, high = values.min(), values.max()
    if max(-float(low), float(high)) < 2**62:
        whole = values.astype(np.int64, copy=False)
        values = whole if values.dtype.kind != "f" or (whole == values).all() else values.astype(np.float64)
    elif values.dtype.kind == "f":
        values = values.astype(np.float64)
    if _is_compact(values.dtype.type(low), values.dtype.type(high), len(values)):
        counts = np.bincount(values - int(low) if low else values, sizes)
        present: Mask = counts > 0
        return np.flatnonzero(present) + int(low), counts[present].astype(np.int64, copy=False)
    if sizes is None:
        return np.unique(values, return_counts=True)
    keys, places = np.unique(values, return_inverse=True)
    return keys, np.bincount(places, sizes).astype(np.int64)


def _is_compact(low: np.generic, high: np.generic, count: int) -> bool:
    return isinstance(low, np.int64) and int(high.item()) - int(low) < _MOST_SPARSITY * count + 2**12


def _drawn_from(levels: Sequence[str]) -> tuple[Sequence[str], Ints]:
    """The whole column's list that a chunk's levels are taken from, and their places in it."""
    return (levels.whole, levels.places) if isinstance(levels, SomeLevels) else (levels, np.arange(len(levels)))


def _by_label(column: Labels, places: Mapping[str, int]) -> Ints:
    column = column.compacted() if len(column.levels) > 4 * len(column) else column
    return column.mapped(map(places.get, column.levels, repeat(-1)), -1, np.intp)


def _crossed(first: GroupCoding, second: GroupCoding, pairs: _NumberCoding) -> _CrossedCoding:
    return _CrossedCoding(first.columns + second.columns, pairs.sizes, first, second, pairs)


def _pair_keys(first: GroupCoding, second: GroupCoding, chunk: Chunk) -> Ints:
    major, minor = first.codes(chunk), second.codes(chunk)
    return np.where((major < 0) | (minor < 0), -1, major * second.count + minor)


def _first_look(reader: Reader, names: Sequence[str], chunk: Chunk) -> tuple[Tally, tuple[Chunk, list[_Counts]] | None]:
    rows, _, tally = reader.usable(chunk)
    if not len(rows):
        return tally, None
    first_rows = rows.take(np.arange(min(len(rows), _FIRST_ROWS)))
    return tally, (first_rows, [_Counts.of(rows.columns[name]) for name in names])


def _pair_counts(
    reader: Reader, parts: Sequence[tuple[GroupCoding, GroupCoding]], chunk: Chunk
) -> list[_Counts] | None:
    rows = reader.usable(chunk)[0]
    return [_Counts.of(_pair_keys(first, second, rows)) for first, second in parts] if len(rows) else None


def _merged(first: list[_Counts], second: list[_Counts]) -> list[_Counts]:
    return list(map(_Counts.merged, first, second))
