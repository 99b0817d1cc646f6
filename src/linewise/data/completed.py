"""A table whose gaps were filled in several times."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Ints, Mask
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk, Column, Labels, joined
from linewise.data.derived import DerivedScan
from linewise.data.source import Scan, Source

T = TypeVar("T")

COMPLETE_ROWS = Change("use the complete rows alone", {"impute": None})


class Filling(NamedTuple):
    """The data ``rows`` in which a column has gaps, and their ``values`` in each completed table."""

    rows: Ints
    values: Sequence[Column]


@dataclass(frozen=True)
class Completions:
    """The fillings by column, and the ``auxiliaries``: the columns outside the model that helped to draw them."""

    fillings: Mapping[str, Filling]
    auxiliaries: tuple[str, ...] = ()

    @lazy
    def rows(self) -> Ints:
        """The data rows that have an imputed value."""
        return np.unique(np.concatenate([rows for rows, _ in self.fillings.values()]))

    def filled(self, chunk: Chunk, table: int = 0) -> Chunk:
        """Some rows as they stand in one of the completed tables."""
        columns = dict(chunk.columns)
        for name in self.fillings.keys() & columns:
            rows, values = self.fillings[name]
            _, own, places = np.intersect1d(chunk.row_numbers, rows, assume_unique=True, return_indices=True)
            columns[name] = with_values(columns[name], own, values[table][places])
        return Chunk(chunk.rows, columns)

    def emptied(self, chunk: Chunk) -> Chunk:
        """Some rows with their gaps again."""
        columns = dict(chunk.columns)
        for name in self.fillings.keys() & columns:
            column, gaps = columns[name], np.isin(chunk.row_numbers, self.fillings[name].rows)
            if isinstance(column, Labels):
                columns[name] = Labels(np.where(gaps, -1, column.codes), column.levels)
            else:
                columns[name] = np.where(gaps, np.nan, column)
        return Chunk(chunk.rows, columns)

    def is_observed(self, chunk: Chunk) -> Mask:
        """Which rows have no imputed value."""
        return np.isin(chunk.row_numbers, self.rows, invert=True)


def with_values(column: Column, positions: Ints, values: Column) -> Column:
    """A copy of a column, with other values at some positions."""
    order = np.arange(len(column))
    order[positions] = len(column) + np.arange(len(positions))
    # A single-precision number that is widened would become another level.
    same_type = values if isinstance(column, Labels) or isinstance(values, Labels) else values.astype(column.dtype)
    return joined([column, same_type])[order]


class CompletedSource(Source):
    """The first completed table. The others differ from it only in the ``completions``."""

    def __init__(self, origin: Source, completions: Completions) -> None:
        self.origin, self.completions = origin, completions
        self.name, self.columns, self.index_columns = origin.name, origin.columns, origin.index_columns
        self.flavour, self.paths = origin.flavour, origin.paths
        self.streamed, self.whole = origin.streamed, origin.whole

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        return DerivedScan(self.origin.scan(names, labels, written), self.completions.filled)

    def seal(self, read_again: bool = True) -> None:
        self.origin.seal(read_again)

    def is_as_read(self) -> bool:
        return self.origin.is_as_read()

    def locate(self, row: int) -> str:
        return self.origin.locate(row)


def as_observed(source: T) -> T | Source:
    """The table with its gaps, where this is a completed one."""
    return source.origin if isinstance(source, CompletedSource) else source
