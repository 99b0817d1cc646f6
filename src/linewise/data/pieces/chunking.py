"""One pass over a stack: chunks under the planned readings, and what the audit needs of them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from linewise.core.errors import DataError
from linewise.data.audit import Seen, look_at
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, Reading
from linewise.data.chunk import Chunk, Column, Labels, as_written
from linewise.data.frames.from_polars import unzoned
from linewise.data.pieces.converting import converted
from linewise.data.pieces.stack import Stack, position_of


@dataclass(frozen=True)
class Pass:
    """``written`` is as for ``Source.scan``. ``checksummed`` is for data that has no file to show a change."""

    readings: Mapping[str, Reading]
    labels: Collection[str]
    written: Collection[str]
    chunk_rows: int | None
    audited: Collection[str]
    checksummed: Collection[str]

    def chunks(self, stack: Stack, seen: Seen) -> Iterator[Chunk]:
        """At least one chunk. What the audit needs of them is added to ``seen``."""
        decimals = {
            name: reading.decimal
            for name, reading in self.readings.items()
            if isinstance(reading, Numbers) and not reading.unit and name not in self.labels
        }
        zoned = {n: replace(r, in_utc=False) for n in self.written if isinstance(r := self.readings[n], Dates)}
        empty = True
        for row, piece in stack.pieces(list(self.readings), decimals):
            cells = dict(zip(self.readings, piece.columns, strict=False))
            columns = {name: self._column(name, series, row, stack) for name, series in cells.items()}
            columns |= {as_written(name): converted(unzoned(cells[name]), reading) for name, reading in zoned.items()}
            chunk, empty = Chunk(range(row, row + len(piece)), columns), False
            seen.add(look_at(self.audited, self.checksummed, chunk, seen))
            step = self.chunk_rows or len(chunk)
            yield from (chunk.take(slice(start, start + step)) for start in range(0, len(chunk), step))
        if empty:
            nothing = Labels(np.empty(0, np.int32), [])
            yield Chunk(range(stack.start, stack.start), {n: r.convert(nothing) for n, r in self.readings.items()})

    def _column(self, name: str, cells: pl.Series, row: int, stack: Stack) -> Column:
        try:
            column = converted(cells, self.readings[name])
        except CellProblem as problem:
            raise problem.error(name, stack.locate(row + (position_of(problem.cell, cells) or 0))) from None
        if name in self.labels and not isinstance(column, Labels) and column.dtype.kind == "f":
            long = np.isfinite(column) & (np.abs(column) >= 2**53)
            if long.any() and not cells.dtype.is_float():
                raise DataError(
                    f"In the column {name}, {stack.locate(row + int(long.argmax()))} holds an identifier "
                    "too long for a number, after many short ones. Start each identifier with a letter."
                )
        return column
