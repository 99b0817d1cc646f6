"""A delimited text file as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, takewhile, zip_longest

import numpy as np
import polars as pl

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.words import counted
from linewise.data.cells.problems import quoted
from linewise.data.data_file import DataFile
from linewise.data.layout.body import TextRow, is_word
from linewise.data.layout.column_names import tidy
from linewise.data.layout.header import column_names, row_labels
from linewise.data.layout.several_tables import CONTEXT_ROWS, next_table, pools_repeats, repeats
from linewise.data.layout.subtotals import (
    FIRST_COLUMNS,
    is_total,
    may_hold_totals,
    refuse_subtotals,
    totals_are_declared,
    totals_notice,
)
from linewise.data.pieces.raw_table import HeldTable, Piece, RawTable
from linewise.data.readers.delimited.aligned import with_tabs
from linewise.data.readers.delimited.quick import parse_quickly
from linewise.data.readers.delimited.splitting import is_comment, split_rows
from linewise.data.readers.delimited.text_blocks import FIRST_BLOCK_BYTES, TextBlock, blocks, small_blocks
from linewise.data.readers.delimited.text_layout import WORD, TextLayout
from linewise.data.readers.encoding import decoding_errors
from linewise.data.threads import map_in_order


class AnotherTable(DataError):
    """A pass has met a second table. ``end`` is the line after the first."""

    end: int


class DelimitedTable(RawTable):
    """Blocks are parsed by polars on threads. Only an irregular block, and the last rows, go line by line."""

    line_word = WORD

    def __init__(self, file: DataFile, recode_from: str | None, layout: TextLayout) -> None:
        self.name = file.name
        self.habits = layout.habits
        self.notices = layout.notices
        self._fields = [place for place in range(len(layout.names)) if place not in layout.blank]
        names = column_names(layout.names)
        self.columns = [names[field] for field in self._fields]
        self.index_columns = row_labels(layout.names)
        self._file = file
        self._recode_from = recode_from
        self._layout = layout
        # How many of the last rows are data, once that is known.
        self._last_rows: int | None = None
        self._drops_totals = totals_are_declared(layout.footer.options)
        # Whether it is known that no totals stand among the rows.
        self._cleared = self._drops_totals
        self._header = layout.rows[layout.header.place] if layout.header.named else None
        self._drops_repeats = self._header is not None and pools_repeats(self._header, layout.footer.options)
        # Whether it is known that no other table starts among the rows.
        self._alone = False

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The rows of some columns. Every row's fields are counted, whichever are converted."""
        marks = {self._fields[place]: decimal for place, decimal in decimals.items()}
        return self._whole([self._fields[place] for place in places], marks)

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        """The first block."""
        return next(self._pieces(islice(self._blocks(), 2), [self._fields[place] for place in places], {})).columns

    def find_end(self) -> tuple[int | None, int]:
        """The line on which another table starts, if one does, and this table's number of lines."""
        line = first = self._layout.line
        try:
            for block, _, start in self._attempts(self._blocks(), range(len(self._layout.names))[:FIRST_COLUMNS], {}):
                line = start + block.data.count(b"\n")
        except AnotherTable as found:
            return found.end, found.end - first
        return self._layout.end, line - first

    def held(self) -> HeldTable:
        """The whole table as text."""
        pieces = list(self._whole(range(len(self._layout.names)), {}))
        cells = [pl.concat(parts) for parts in zip(*(piece.columns for piece in pieces), strict=True)]
        runs = [piece.lines for piece in pieces if piece.lines is not None]
        lines = np.concatenate([np.arange(r.start, r.stop) if isinstance(r, range) else r for r in runs])
        table = HeldTable(self.name, self._layout.names, cells, lines)
        table.habits, table.notices = self.habits, self.notices
        return tidy(table, WORD)

    def _whole(self, fields: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """A whole pass. The first looks out for the word total, and only then is another made for the sums."""
        totals: list[bool] = []
        yield from self._pieces(self._blocks(), fields, decimals, None if self._cleared else totals)
        if any(totals):
            first = range(min(len(self._layout.names), FIRST_COLUMNS))
            refuse_subtotals(self._pieces(self._blocks(), first, {}), self._layout.footer)
        self._cleared = self._alone = True

    def _blocks(self) -> Iterator[TextBlock]:
        layout = self._layout
        found = blocks(self._file, self._recode_from, layout.line, layout.end, layout.cell_bytes)
        return map(self._aligned, found) if layout.cuts else found

    def _aligned(self, block: TextBlock) -> TextBlock:
        lines = with_tabs(self._lines(block), self._layout.cuts)
        return block._replace(data="\n".join(["", *lines, ""]).encode())

    def _lines(self, block: TextBlock) -> list[str]:
        with decoding_errors(self.name, "utf-8"):
            return block.data[1:-1].decode().split("\n")

    def _pieces(
        self,
        source: Iterable[TextBlock],
        fields: Sequence[int],
        decimals: Mapping[int, str],
        totals: list[bool] | None = None,
    ) -> Iterator[Piece]:
        for block, piece, line in self._attempts(source, fields, decimals, totals):
            if isinstance(piece, list):
                rows = self._data_rows(piece)
                yield self._piece(self._without_footer(rows) if block.last else rows, fields, block.done)
            elif isinstance(piece.lines, range):
                yield Piece(piece.columns, range(line, line + len(piece)), block.done)
            else:
                yield Piece(piece.columns, line + np.asarray(piece.lines), block.done)

    def _attempts(
        self,
        source: Iterable[TextBlock],
        fields: Sequence[int],
        decimals: Mapping[int, str],
        totals: list[bool] | None = None,
    ) -> Iterator[tuple[TextBlock, Piece | list[TextRow], int]]:
        """Each block, its rows as polars or else the csv module has split them, and its first line.

        ``totals`` is told whether each block that holds any words has the word total.
        """
        layout = self._layout

        def attempt(block: TextBlock) -> tuple[TextBlock, Piece | None]:
            piece = None
            if not (block.last or (self._drops_totals and may_hold_totals(block.data))):
                piece = parse_quickly(block.data, layout.separator, len(layout.names), fields, decimals)
            wordless = piece and sum(column.dtype == pl.Float64 for column in piece.columns) == len(layout.names)
            if totals is not None and not wordless:
                totals.append(may_hold_totals(block.data))
            if piece and (self._drops_repeats or not self._alone) and self._may_hold_header(piece, fields):
                piece = None
            return block, piece

        def attempts() -> Iterator[tuple[TextBlock, Piece | None]]:
            # Starting threads would cost more than they save on a small file.
            for block, piece in (map if self._file.size < 2**20 else map_in_order)(attempt, source):
                # One odd line should not send a whole large block the slow way.
                retry = piece is None and not block.last and len(block.data) > 2 * FIRST_BLOCK_BYTES
                yield from map(attempt, small_blocks(block, self.name)) if retry else [(block, piece)]

        line, before, ahead = layout.line, b"\n", attempts()
        current = next(ahead, None)
        while current is not None:
            block, piece = current
            following = None
            if piece is None:
                following = next(ahead, None)
                rows = list(split_rows(self._lines(block), layout.separator, line, self.name))
                self._refuse_another(before, rows, following[0].data if following else b"\n", line, block)
            yield block, rows if piece is None else piece, line
            line += len(piece) if piece and isinstance(piece.lines, range) else block.data.count(b"\n") - 1
            before, current = block.data, following or next(ahead, None)

    def _may_hold_header(self, piece: Piece, fields: Sequence[int]) -> bool:
        """Whether a regular block has one of the names in it, or a word among numbers below an empty cell."""
        texts = [(field, cells) for field, cells in zip(fields, piece.columns, strict=True) if cells.dtype == pl.String]
        measured = [(field, cells) for field, cells in texts if field and field in self._layout.header.body.measured]
        if not texts:
            return False
        cells = (measured or texts)[0][1]
        names = [] if self._header is None else self._header.filled[:FIRST_COLUMNS]
        if names and cells.filter(cells.str.contains_any(names)).str.strip_chars().is_in(names).any():
            return True
        below_gaps = cells.filter(cells.is_null().shift(1)) if measured and cells.null_count() else cells.clear()
        return any(map(is_word, below_gaps.drop_nulls().head(200).str.strip_chars()))

    def _refuse_another(self, before: bytes, rows: list[TextRow], after: bytes, line: int, block: TextBlock) -> None:
        """Stop if another table starts among the rows of a block, which starts on ``line``, or close to them."""
        if self._alone:
            return
        separator, reach = self._layout.separator, FIRST_BLOCK_BYTES
        above = before[-reach:].decode(errors="replace").split("\n")[1:-1][-CONTEXT_ROWS:]
        below = after[:reach].decode(errors="replace").split("\n")[1:-1][:CONTEXT_ROWS]
        rows = [
            *split_rows(above, separator, line - len(above)),
            *rows,
            *split_rows(below, separator, line + block.data.count(b"\n") - 1),
        ]
        if end := next_table(rows, self._header, self._layout.footer.options):
            error = AnotherTable(
                f"{self.name} holds several tables, one below another; a second starts on line {end}.",
                [Change("read the first", {"sheet": 1}), Change("read the second", {"sheet": 2})],
            )
            error.end = end
            raise error

    def _data_rows(self, found: list[TextRow]) -> list[TextRow]:
        layout, rows = self._layout, []
        for row in found:
            if is_comment(row, len(layout.names), layout.numbered):
                self._note(
                    Notice(f"The lines of {layout.footer.name} that start with # are comments, and were not read.")
                )
            elif self._drops_totals and is_total(row, layout.footer.options):
                self._note(totals_notice(layout.footer.name))
            elif not (self._header and self._drops_repeats and repeats(row, self._header)):
                rows.append(row)
        return rows

    def _note(self, *notices: Notice) -> None:
        self.notices += tuple(notice for notice in notices if notice not in self.notices)

    def _without_footer(self, rows: list[TextRow]) -> list[TextRow]:
        def above(end: int, fields: list[int]) -> Iterator[Piece]:
            earlier = self._pieces(takewhile(lambda block: not block.last, self._blocks()), fields, {})
            return chain(earlier, [self._piece(rows[:end], fields, 1.0)])

        if self._last_rows is None:
            self._last_rows, notices = self._layout.footer.split(rows, above)
            self._note(*notices)
        return rows[: self._last_rows]

    def _piece(self, rows: list[TextRow], fields: Sequence[int], done: float) -> Piece:
        names = self._layout.names
        named = max((place for place, name in enumerate(names, 1) if name), default=0)
        for row in rows:
            # Separators after the last name are often left off.
            if not named <= len(row.cells) <= len(names):
                raise self._ragged(row)
        # The names, as a last row, give every field a column.
        cells = list(zip_longest(*(row.cells for row in rows), names))
        columns = [pl.Series(str(field), [cell or None for cell in cells[field][:-1]], pl.String) for field in fields]
        unbroken = rows and rows[-1].line - rows[0].line == len(rows) - 1
        lines = range(rows[0].line, rows[-1].line + 1) if unbroken else np.array([row.line for row in rows], int)
        return Piece(columns, lines, done)

    def _ragged(self, row: TextRow) -> DataError:
        separator, width = self._layout.separator, len(self._layout.names)
        if len(row.cells) > width:
            step = "Put quotation marks around any cell that holds the separator, or remove the extra field."
        else:
            step = "Give it a field for every column, with NA for a missing value."
        return DataError(
            f"In {self.name}, line {row.line} has {counted(len(row.cells), 'field')} where the header has "
            f"{width}: {quoted(separator.join(row.cells))}. {step}"
        )
