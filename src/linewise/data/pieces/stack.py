"""One or more tables, one below another, with their rows numbered through."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.names import folded
from linewise.data import progress
from linewise.data.cells.conventions import Dialect
from linewise.data.cells.judging import MOST_DISTINCT, TIMESTAMP, Counts, add_counts, are_full
from linewise.data.pieces.raw_table import Piece, RawTable

_COUNTED_ROWS = 2**17


class Stack:
    """``start`` is the number of its first row. ``several`` says that messages must name the table."""

    def __init__(self, tables: Sequence[RawTable], start: int = 1, several: bool = False) -> None:
        self.tables = tables
        self.start = start
        self.several = several
        self.streamed = any(table.streamed for table in tables)
        marks = frozenset(mark for table in tables for mark in table.dialect.marks)
        self.dialect: Dialect = replace(tables[0].dialect, marks=marks, typed=tables[0].line_word is None)
        self._counts: dict[str, Counts] = {}
        # The pieces seen so far: their rows, table, that table's first row, and their lines if in one run.
        self._seen: dict[range, tuple[int, int, range | None]] = {}

    @lazy
    def columns(self) -> list[str]:
        """The first table's columns, then any that only later ones have."""
        known = set(map(folded, self.tables[0].columns))
        later = {folded(name): name for table in self.tables[1:] for name in table.columns}
        return [*self.tables[0].columns, *(name for key, name in later.items() if key not in known)]

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was set aside in the tables; of many notices, only the first few."""
        notices = [notice for table in self.tables for notice in table.notices]
        if len(notices) > 8:
            notices[6:] = [Notice(f"{len(notices) - 6:,} more notices about reading the data are not shown.")]
        return tuple(notices)

    def pieces(self, names: Sequence[str], decimals: Mapping[str, str]) -> Iterator[tuple[int, Piece]]:
        """One pass: each piece that has rows, with the number of its first."""
        row = self.start
        progress.report(0.0)
        for index, table in enumerate(self.tables):
            first = row
            places = [table.place(name) for name in names]
            marks = {place: decimals[name] for name, place in zip(names, places, strict=True) if name in decimals}
            for piece in table.pieces(places or [0], marks):
                if len(piece):
                    lines = piece.lines if isinstance(piece.lines, range) else None
                    self._seen[range(row, row + len(piece))] = index, first, lines
                    yield row, piece
                    row += len(piece)
                progress.report((index + min(piece.done, 1.0)) / len(self.tables))
        progress.report(1.0)

    def heads(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The first rows of some columns. Several held tables give none, and so are judged whole."""
        table = self.tables[0]
        if not names or (len(self.tables) > 1 and not self.streamed):
            return {}
        return dict(zip(names, table.head([table.place(name) for name in names]), strict=True))

    def counts(self, names: Sequence[str]) -> list[Counts]:
        """The distinct cells of some columns. A pass is made once for each."""
        if new := [name for name in names if name not in self._counts]:
            self._counts.update(zip(new, self.count(new), strict=True))
        return [self._counts[name] for name in names]

    def count(self, names: Sequence[str]) -> list[Counts]:
        """Count the distinct cells of some columns, and stop reading once all the counts are full."""
        counts: list[Counts] = [{} for _ in names]
        for _, piece in self.pieces(names, {}):
            for known, series in zip(counts, piece.columns, strict=True):
                add_cells(known, series)
            if all(map(are_full, counts)):
                break
        return counts

    def find(self, name: str, cell: str) -> int:
        """The first row in which a column holds this cell."""
        for row, piece in self.pieces([name], {}):
            if (position := position_of(cell, piece.columns[0])) is not None:
                return row + position
        raise DataError(f"The column {name} changed while it was read. Try again once nothing writes to it.")

    def locate(self, row: int) -> str:
        """Where a row stands. Only one among skipped or broken lines is looked up by reading again."""
        if not self.several and self.tables[0].line_word is None:
            return f"row {row}"
        if not any(row in rows for rows in self._seen):
            # Reading as far as the row records its piece.
            for first, piece in self.pieces([], {}):
                if first + len(piece) > row:
                    break
        for rows, (index, first, lines) in list(self._seen.items()):
            if row in rows:
                table = self.tables[index]
                line = lines[row - rows.start] if lines else _line_of(table, row - first)
                return self.place_in(table, row - first + 1, line, row)
        return f"row {row}"

    def place_in(self, table: RawTable, own_row: int, line: int | None, row: int | None = None) -> str:
        """A row of one table, for a message. ``row`` is its number in the whole stack."""
        spot = f"row {own_row}" if line is None else f"{table.line_word} {line}"
        spot += f" of {table.name}" if self.several else ""
        return spot if row is None or spot == f"row {row}" else f"row {row} ({spot})"


def add_cells(counts: Counts, series: pl.Series) -> Counts:
    """Count a column of text, in place and in bounded memory."""
    for start in range(0, len(series), _COUNTED_ROWS):
        if are_full(counts):
            break
        cells = _without_clocks(series.slice(start, _COUNTED_ROWS).cast(pl.String).drop_nulls())
        found = cells.to_frame("cell").group_by("cell", maintain_order=True).len()
        add_counts(counts, found.head(MOST_DISTINCT).iter_rows())
    return counts


def _without_clocks(cells: pl.Series) -> pl.Series:
    """Timestamps as their dates."""
    if not any(re.search(TIMESTAMP, cell) for cell in cells.drop_nulls().head(20)):
        return cells
    return cells.str.replace(TIMESTAMP, "${1}")


def position_of(cell: str, cells: pl.Series) -> int | None:
    """Where a cell first stands in a column, as it is or as the count of cells has it."""
    texts = cells.cast(pl.String)
    for form in (texts, _without_clocks(texts)):
        if same := [text for text in form.drop_nulls().unique().to_list() if text.strip() == cell.strip()]:
            return int(form.is_in(same).arg_true()[0])
    return None


def _line_of(table: RawTable, position: int) -> int | None:
    if table.line_word is not None:
        for piece in table.pieces([0], {}):
            if position < len(piece):
                return None if piece.lines is None else int(piece.lines[position])
            position -= len(piece)
    return None
