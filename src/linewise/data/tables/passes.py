"""One pass over a stack: chunks under the planned readings, and what the audit needs of them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from linewise.core.errors import DataError
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, Reading, dates_among
from linewise.data.chunk import Chunk, Column, Labels
from linewise.data.tables.audit import Tally, checksum, tally
from linewise.data.tables.converting import converted
from linewise.data.tables.stack import Stack, position_of


@dataclass
class Seen:
    """What a pass has seen so far, by column."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    checksums: dict[str, int] = field(default_factory=dict)

    def add(self, later: "Seen") -> "Seen":
        """Take in the rows that follow."""
        for name, more in later.tallies.items():
            self.tallies[name] = self.tallies[name].merged(more) if name in self.tallies else more
        for name, bits in later.checksums.items():
            self.checksums[name] = (self.checksums.get(name, 0) + bits) % 2**64
        return self


@dataclass(frozen=True)
class Pass:
    """``audited`` columns are tallied. ``checksummed`` is for data that has no file to show a change."""

    readings: Mapping[str, Reading]
    labels: Collection[str]
    chunk_rows: int | None
    audited: Collection[str] = ()
    checksummed: bool = False

    @property
    def dates(self) -> set[str]:
        """The columns that hold dates."""
        return {name for name, reading in self.readings.items() if reading.info.kind == "date"}

    def chunks(self, stack: Stack, seen: Seen) -> Iterator[Chunk]:
        """At least one chunk. The audit sees whole pieces, so that ``chunk_rows`` cannot change it."""
        numbers = {name: r for name, r in self.readings.items() if isinstance(r, Numbers)}
        decimals = {name: r.decimal for name, r in numbers.items() if not r.unit and name not in self.labels}
        summed = stack.tables[-1].line_word is not None
        empty = True
        for row, piece in stack.pieces(list(self.readings), decimals):
            cells = zip(self.readings, piece.columns, strict=False)
            columns = {name: self._column(name, series, row, stack) for name, series in cells}
            arrays = {name: c for name, c in columns.items() if name in self.audited and not isinstance(c, Labels)}
            sums = {name: checksum(column, row) for name, column in columns.items() if self.checksummed}
            seen.add(
                Seen({name: tally(values, row, summed and name in numbers) for name, values in arrays.items()}, sums)
            )
            chunk, empty = Chunk(range(row, row + len(piece)), columns), False
            step = self.chunk_rows or len(chunk)
            yield from (chunk.take(slice(start, start + step)) for start in range(0, len(chunk), step))
        if empty:
            nothing = Labels(np.empty(0, np.int32), [])
            yield Chunk(range(stack.start, stack.start), {n: r.convert(nothing) for n, r in self.readings.items()})

    def _column(self, name: str, cells: pl.Series, row: int, stack: Stack) -> Column:
        try:
            column = converted(cells, reading := self.readings[name])
        except CellProblem as problem:
            raise problem.error(name, stack.locate(row + (position_of(problem.cell, cells) or 0))) from None
        if isinstance(reading, Dates) and reading.options.missing and not isinstance(column, Labels):
            column = np.where(np.isin(column, dates_among(reading.options.missing)), np.nan, column)
        if name in self.labels and not isinstance(column, Labels) and column.dtype.kind == "f":
            long = np.isfinite(column) & (np.abs(column) >= 2**53)
            if long.any() and not cells.dtype.is_float():
                raise DataError(
                    f"In the column {name}, {stack.locate(row + int(long.argmax()))} holds an identifier "
                    "too long for a number, after many short ones. Start each identifier with a letter."
                )
        return column
