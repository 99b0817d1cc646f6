"""Number the groups of one or several columns alike in every chunk, however many millions there are."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Ints
from linewise.core.dates import date_text
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.data.chunk import NUMBER, Chunk, ColumnInfo, Labels
from linewise.data.some_levels import SomeLevels
from linewise.design.levels import as_labels
from linewise.design.screen import Tally
from linewise.passes.accounting import no_rows_left, require_rows
from linewise.passes.dataset import Dataset, rows_located
from linewise.passes.group_sums import GroupSums, drawn_from, sortable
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
    def name(self) -> str:
        """The columns, as a formula writes an absorbed factor."""
        return "^".join(self.columns)

    @property
    def parts(self) -> list["GroupCoding"]:
        """The coding of each column alone."""
        return [self]

    @property
    def is_measurement(self) -> bool:
        """Whether the values are fractions, most of which stand in one row only."""
        return False

    @property
    def names(self) -> Collection[str]:
        """The groups' labels, for looking one up."""
        return self._places

    @lazy
    def _places(self) -> dict[str, int]:
        return dict(zip(self.labels(), range(self.count), strict=True))

    def recognised(self, column: Labels) -> Labels | None:
        """A column with its groups' numbers as codes, if each row that has a label has a known one."""
        return None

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
    # Whether the keys are fractions in single precision, which read back from fewer digits.
    is_single: bool = False

    @property
    def is_measurement(self) -> bool:
        return self.keys.dtype.kind == "f" and not self.is_date and 2 * int((self.sizes == 1).sum()) > self.count

    def codes(self, chunk: Chunk) -> Ints:
        column = chunk.columns[self.columns[0]]
        if isinstance(column, Labels):
            return _by_label(column, self._places)
        with np.errstate(over="ignore"):
            return self.find(column.astype(np.float32, copy=False) if self.is_single else column)

    def labels(self) -> list[str]:
        write = date_text if self.is_date else exact if self.keys.dtype.kind == "f" else str
        keys = self.keys.astype(np.float32).astype(str).astype(np.float64) if self.is_single else self.keys
        return list(map(write, keys.tolist()))

    def narrowed(self, sizes: Ints) -> "_NumberCoding":
        return replace(self, sizes=sizes[sizes > 0], keys=self.keys[sizes > 0])

    def saved(self) -> dict[str, Any]:
        return {
            "column": self.columns[0],
            "sizes": self.sizes.tolist(),
            "keys": self.keys.tolist(),
            "date": self.is_date,
            **({"single": True} if self.is_single else {}),
        }

    def find(self, values: Array) -> Ints:
        """Each value's place among the keys, or -1."""
        with np.errstate(invalid="ignore"):
            cast = values.astype(self.keys.dtype, copy=False)
        span = self.keys[-1].item() - self.keys[0].item()
        is_compact = self.keys.dtype == np.int64 and span < _MOST_SPARSITY * self.count + 2**12
        places = self._by_position(cast) if is_compact else self._hashed(cast)
        return places if cast is values else np.where(cast == values, places, -1)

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
        if column.levels is self.levels:
            return column.codes
        shared, places = drawn_from(column.levels)
        if shared is not self._shared and not isinstance(column.levels, SomeLevels):
            return _by_label(column, self._places)
        return np.append(self._table_of(shared)[places], -1).take(column.codes)

    def recognised(self, column: Labels) -> Labels | None:
        codes = self.codes(Chunk(range(len(column)), {self.columns[0]: column}))
        return Labels(codes, self.levels) if np.array_equal(codes < 0, column.codes < 0) else None

    def _table_of(self, shared: Sequence[str]) -> Ints:
        """The group of each level of a list that many chunks draw on. A streamed file's grows as it is read."""
        last, table = (shared, self._table) if shared is self._shared else vars(self).get("_other", (None, None))
        if last is not shared or table is None:
            table = np.empty(0, np.intp)
        if new := shared[len(table) :]:
            table = np.append(table, np.fromiter(map(self._places.get, new, repeat(-1)), np.intp, len(new)))
            vars(self)["_other"] = shared, table
        return np.asarray(table)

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
        return self.pairs.find(pair_keys(self.first, self.second, chunk))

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
    return _NumberCoding(columns, sizes, keys, bool(saved["date"]), bool(saved.get("single")))


class Groups(NamedTuple):
    """The codings that were asked for, the count of the rows, and the first few fitted ones."""

    codings: list[GroupCoding]
    tally: Tally
    first_rows: Chunk


def learn_groups(dataset: Dataset, groups: Sequence[tuple[str, ...]]) -> Groups:
    """Find the fitted rows' groups under each tuple of crossed columns, in as many passes as the longest has."""
    names, reader = list(dict.fromkeys(name for group in groups for name in group)), dataset.reader
    with rows_located(dataset.source):
        tally, first_rows, sizes = dataset.scan.reduce(partial(_first_look, reader, names), _Look.merged)
    require_rows(tally, dataset.spec, dataset.scan, dataset.source)
    if not sizes:
        raise no_rows_left()
    known: dict[tuple[str, ...], GroupCoding] = {
        (name,): column_coding(name, dataset.scan.info[name], own)[0] for name, own in zip(names, sizes, strict=True)
    }
    for length in range(2, 1 + max(map(len, groups))):
        wanted = list(dict.fromkeys(group[:length] for group in groups if len(group) >= length))
        parts = [(known[group[:-1]], known[group[-1:]]) for group in wanted]
        sizes = dataset.reduce_chunks(partial(_pair_sizes, reader, parts), _merged)
        for group, (first, second), own in zip(wanted, parts, sizes, strict=True):
            known[group] = crossed_coding(first, second, own)[0]
    return Groups([known[group] for group in groups], tally, first_rows)


def column_coding(name: str, info: ColumnInfo, sums: GroupSums) -> tuple[GroupCoding, Floats]:
    """From sums by a column's values, of which the first counts the rows: its coding, and the others in that order."""
    keys, values = sums.combined()
    sizes, others = values[:, 0].astype(np.int64), values[:, 1:]
    if sums.levels is None and keys.dtype != object:
        wide = _widened(keys)
        is_single = keys.dtype == np.float32 and wide.dtype.kind == "f"
        return _NumberCoding((name,), sizes, wide, info.kind == "date", is_single), others
    texts = keys if sums.levels is None else np.array(sums.levels, dtype=object)[keys]
    order = np.argsort(sortable(texts.tolist()), kind="stable")
    if listed := {level: place for place, level in enumerate(info.levels or ())}:
        order = order[np.argsort([listed.get(text, len(listed)) for text in texts[order]], kind="stable")]
    table = None
    if sums.levels is not None:
        table = np.full(len(sums.levels), -1)
        table[keys[order]] = np.arange(len(order))
    return _TextCoding((name,), sizes[order], texts[order].tolist(), sums.levels, table), others[order]


def crossed_coding(first: GroupCoding, second: GroupCoding, sums: GroupSums) -> tuple[GroupCoding, Floats]:
    """As :func:`column_coding`, from sums by :func:`pair_keys`."""
    keys, values = sums.combined()
    return _crossed(first, second, _NumberCoding(("",), values[:, 0].astype(np.int64), keys)), values[:, 1:]


def pair_keys(first: GroupCoding, second: GroupCoding, chunk: Chunk) -> Ints:
    """A number for each row's pair of groups; -1 where either is missing or unknown."""
    major, minor = first.codes(chunk), second.codes(chunk)
    return np.where((major < 0) | (minor < 0), -1, major * second.count + minor)


def _widened(keys: Array) -> Array:
    """Sorted keys in 64 bits, and as integers if all are whole."""
    if max(-float(keys[0]), float(keys[-1])) < 2**62 and (keys.astype(np.int64) == keys).all():
        return keys.astype(np.int64)
    return keys.astype(np.float64) if keys.dtype.kind == "f" else keys


def _by_label(column: Labels, places: Mapping[str, int]) -> Ints:
    column = column.compacted() if len(column.levels) > 4 * len(column) else column
    return column.looked_up(places, -1, np.intp)


def _crossed(first: GroupCoding, second: GroupCoding, pairs: _NumberCoding) -> _CrossedCoding:
    return _CrossedCoding(first.columns + second.columns, pairs.sizes, first, second, pairs)


class _Look(NamedTuple):
    """What the first pass finds. ``sizes`` has an entry for each column, or none where no row is fitted."""

    tally: Tally
    first_rows: Chunk
    sizes: list[GroupSums]

    def merged(self, later: "_Look") -> "_Look":
        tally = self.tally.merged(later.tally)
        if self.sizes and later.sizes:
            return _Look(tally, self.first_rows, _merged(self.sizes, later.sizes))
        return (self if self.sizes else later)._replace(tally=tally)


def _first_look(reader: Reader, names: Sequence[str], chunk: Chunk) -> _Look:
    rows, _, tally = reader.usable(chunk)
    first_rows = rows.take(np.arange(min(len(rows), _FIRST_ROWS)))
    return _Look(tally, first_rows, [GroupSums.sizes(rows.columns[name]) for name in names] if len(rows) else [])


def _pair_sizes(
    reader: Reader, parts: Sequence[tuple[GroupCoding, GroupCoding]], chunk: Chunk
) -> list[GroupSums] | None:
    rows = reader.usable(chunk)[0]
    return [GroupSums.sizes(pair_keys(first, second, rows)) for first, second in parts] if len(rows) else None


def _merged(first: list[GroupSums], second: list[GroupSums]) -> list[GroupSums]:
    return list(map(GroupSums.merged, first, second))
