"""A run of rows, as NumPy columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Literal

import numpy as np

from linewise.core.arrays import Array, Ints, Mask
from linewise.data.some_levels import SomeLevels

# How far a stored float64 may lie from the value meant, relative to its size. Spreadsheets and R
# export 15 significant digits, so this is wider than the type's own spacing.
DOUBLE_ROUNDING = 4e-15

_FEW_LEVELS = 1_000


@dataclass(frozen=True, slots=True)
class Labels:
    """Text as integer codes into distinct ``levels``; -1 is missing. Each chunk has levels of its own."""

    codes: Ints
    levels: Sequence[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], self.levels)

    def take(self, positions: Ints) -> "Labels":
        """The rows at these positions. As with arrays, this is a third quicker than indexing."""
        return Labels(self.codes.take(positions), self.levels)

    def mapped(self, values: Iterable[object], missing: object, dtype: type) -> Array:
        """Each row's entry of ``values``, which has one per level."""
        table: Array = np.array([*values, missing], dtype=dtype)
        return table.take(self.codes)

    def looked_up(self, values: Mapping[str, object], absent: object, dtype: type) -> Array:
        """Each row's entry of ``values`` under its level; ``absent`` where there is none, or the row is missing."""
        return self.mapped(map(values.get, self.levels, repeat(absent)), absent, dtype)

    def compacted(self, lazily: bool = False) -> "Labels":
        """The same rows, without the levels that none of them has. ``lazily`` keeps a hold on those."""
        if len(self.levels) > 16 * len(self):
            # Sorting a few rows is quicker than a pass over many levels.
            some, codes = np.unique(np.append(self.codes, -1), return_inverse=True)
            few = SomeLevels(self.levels, some[1:])
            return Labels(codes[:-1] - 1, few if lazily else list(few))
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes] = True
        places = np.cumsum(used, dtype=np.int32) - 1
        places[-1] = -1
        levels = SomeLevels(self.levels, np.flatnonzero(used[:-1]))
        return Labels(places.take(self.codes), levels if lazily else list(levels))


# Numbers are an array of any real type, with NaN for missing. Dates are float days since 1970-01-01.
Column = Array | Labels


@dataclass(frozen=True, slots=True)
class ColumnInfo:
    """What a column holds. Numbers and dates arrive as arrays; text and booleans as :class:`Labels`.

    ``levels`` is the order that the column itself lists, if any (for booleans: false, then true).
    ``codes`` gives the number behind each label of a boolean or value-labelled column. ``label`` is a
    variable label, and ``rounding`` the relative precision of the stored numbers.
    """

    kind: Literal["number", "date", "text", "boolean"]
    levels: tuple[str, ...] | None = None
    codes: Mapping[str, float] | None = None
    label: str | None = None
    rounding: float = DOUBLE_ROUNDING
    # False where the listed order is only a sorting of the text, and so no order in time.
    ordered: bool = True
    # Set where reading chose the unit.
    unit: str | None = None
    # Of a lag: the size and the unit of one step in time.
    step: tuple[float, str] | None = None
    # Of dates that are spelled as labels and recur, and so may be meant as categories. Only the fit asks.
    like_levels: bool = field(default=False, compare=False)


NUMBER = ColumnInfo("number")
DATE = ColumnInfo("date", rounding=2.0**-51)
# One unit whatever the values, so that new rows and other files are read alike.
DURATION = ColumnInfo("number", unit="hours")
TEXT = ColumnInfo("text")
BOOLEAN = ColumnInfo("boolean", ("False", "True"), {"False": 0.0, "True": 1.0})


@dataclass(frozen=True, slots=True)
class Chunk:
    """Some rows of a table. ``rows`` holds their 1-based data row numbers in the whole table."""

    rows: range | Ints
    columns: Mapping[str, Column]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def row_numbers(self) -> Ints:
        """``rows`` as an array."""
        rows = self.rows
        return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows

    def take(self, positions: slice | Array) -> "Chunk":
        """The rows at these positions: a slice, an index array or a mask."""
        own = self.rows
        if isinstance(positions, slice):
            return Chunk(own[positions], {name: column[positions] for name, column in self.columns.items()})
        positions = np.flatnonzero(positions) if positions.dtype == bool else positions
        rows = positions + own.start if isinstance(own, range) and own.step == 1 else self.row_numbers[positions]
        return Chunk(rows, {name: column.take(positions) for name, column in self.columns.items()})

    def compacted(self) -> "Chunk":
        """The same rows, without the levels that none of them has."""
        columns = {name: c.compacted() if isinstance(c, Labels) else c for name, c in self.columns.items()}
        return Chunk(self.rows, columns)


def zone_shift(name: str) -> str:
    """The key under which a chunk holds the days by which a column's clocks are ahead of UTC, if a scan is asked to."""
    return f"{name}\0zone"


def as_written(columns: Mapping[str, Column], name: str) -> Array:
    """A date column by its own clocks, where the chunk knows those. They follow a value that is changed."""
    in_utc, shift = np.asarray(columns[name]), columns.get(zone_shift(name))
    return in_utc if shift is None else in_utc + np.nan_to_num(np.asarray(shift))


def is_missing(column: Column) -> Mask:
    """Which rows have no value."""
    missing: Mask = column.codes < 0 if isinstance(column, Labels) else np.isnan(column)
    return missing


def codes_or_values(column: Column) -> Array:
    """Numbers that are equal in just those rows in which the column's values are."""
    return column.codes if isinstance(column, Labels) else column


def concatenate(chunks: Sequence[Chunk]) -> Chunk:
    """One chunk with the rows of several, in order."""
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: joined([chunk.columns[name] for chunk in chunks]) for name in chunks[0].columns}
    return Chunk(np.concatenate([chunk.row_numbers for chunk in chunks]), columns)


def joined(parts: Sequence[Column], narrow: bool = False) -> Column:
    """One column with the rows of several, in order. ``narrow`` gives labels the smallest codes that will do."""
    labels = [part for part in parts if isinstance(part, Labels)]
    if not labels:
        return np.concatenate([part for part in parts if not isinstance(part, Labels)])
    if len(labels) == 1 and narrow:
        return Labels(labels[0].codes.astype(np.min_scalar_type(-1 - len(labels[0].levels))), labels[0].levels)
    # A few rows of an identifier would otherwise spell out all its levels.
    labels = [part.compacted() if len(part.levels) > len(part) + _FEW_LEVELS else part for part in labels]
    levels = list(dict.fromkeys(level for part in labels for level in part.levels))
    places = {level: place for place, level in enumerate(levels)}
    dtype = np.min_scalar_type(-1 - len(levels)).type if narrow else np.int32
    return Labels(np.concatenate([part.looked_up(places, -1, dtype) for part in labels]), levels)
