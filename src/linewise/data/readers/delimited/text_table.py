"""A delimited text file as a table."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice, pairwise, takewhile, zip_longest

import numpy as np
import polars as pl

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.words import counted
from linewise.data.cells.problems import quoted
from linewise.data.data_file import DataFile
from linewise.data.layout.averages import without_averages
from linewise.data.layout.body import TextRow, is_word
from linewise.data.layout.column_names import without_blank_columns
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
from linewise.data.pieces.raw_table import HeldTable, Piece, RawTable, joined_pieces
from linewise.data.readers.delimited.regular import parse_regular
from linewise.data.readers.delimited.separators import WORD
from linewise.data.readers.delimited.splitting import is_comment, split_rows
from linewise.data.readers.delimited.text_blocks import FIRST_BLOCK_BYTES, TextBlock, blocks, small_blocks
from linewise.data.readers.delimited.text_layout import TextLayout
from linewise.data.readers.encoding import decoding_errors
from linewise.data.threads import map_in_order


class AnotherTable(DataError):
    """A pass has met a second table. ``end`` is the line after the first."""

    end: int


class DelimitedTable(RawTable):
    """Blocks are parsed by polars on threads. Only an irregular block, and the last rows, go line by line.

    The first pass also looks for totals and for another table. Later ones only parse.
    """

    line_word = WORD

    def __init__(self, file: DataFile, recode_from: str | None, layout: TextLayout) -> None:
        self.name = file.name
        self.dialect = layout.dialect
        self.notices = layout.notices
        self._fields = [place for place in range(len(layout.names)) if place not in layout.blank]
        names = column_names(layout.names)
        self.columns = [names[field] for field in self._fields]
        self.index_columns = row_labels(layout.names)
        self.rough_length = file.unpacked_size / (layout.cell_bytes * len(names))
        self._file = file
        self._recode_from = recode_from
        self._layout = layout
        self._header = layout.rows[layout.header.place] if layout.header.named else None
        self._drops_totals = totals_are_declared(layout.footer.options)
        self._drops_repeats = self._header is not None and pools_repeats(self._header, layout.footer.options)
        # What passes have shown: the numbers of the regular blocks, a word for a total, how many last rows are data.
        self._regular: set[int] = set()
        self._has_total_word = False
        self._last_rows: int | None = None
        self._is_read_through = False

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
            for block, _, start in self._split(self._blocks(), self._first_fields, {}):
                line = start + block.data.count(b"\n")
        except AnotherTable as found:
            return found.end, found.end - first
        return self._layout.end, line - first

    def held(self) -> HeldTable:
        """The whole table as text."""
        cells, lines = joined_pieces(self._whole(range(len(self._layout.names)), {}))
        table = HeldTable(self.name, self._layout.names, cells, lines)
        table.dialect, table.notices = self.dialect, self.notices
        return without_blank_columns(without_averages(table, self._layout.footer), WORD)

    @property
    def _first_fields(self) -> range:
        return range(min(len(self._layout.names), FIRST_COLUMNS))

    def _whole(self, fields: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """A whole pass. Only where the first meets a word for a total is another made for the sums."""
        yield from self._pieces(self._blocks(), fields, decimals)
        if self._has_total_word and not (self._is_read_through or self._drops_totals):
            refuse_subtotals(self._pieces(self._blocks(), self._first_fields, {}), self._layout.footer)
        self._is_read_through = True

    def _blocks(self) -> Iterator[TextBlock]:
        layout = self._layout
        for block in blocks(self._file, self._recode_from, layout.line, layout.end, layout.cell_bytes):
            if layout.rewrite is None:
                yield block
            else:
                yield block._replace(data="\n".join(["", *layout.rewrite(self._lines(block)), ""]).encode())

    def _lines(self, block: TextBlock) -> list[str]:
        with decoding_errors(self.name, "utf-8"):
            return block.data[1:-1].decode().split("\n")

    def _pieces(
        self, source: Iterable[TextBlock], fields: Sequence[int], decimals: Mapping[int, str]
    ) -> Iterator[Piece]:
        for block, piece, line in self._split(source, fields, decimals):
            if isinstance(piece, list):
                rows = self._data_rows(piece)
                kept = self._without_footer(rows, block) if block.last else rows
                if self._layout.footer.options.keeps_empty_rows:
                    kept = self._with_empty_rows(kept, len(kept) < len(rows), block, line)
                yield self._piece(kept, fields, block)
            elif isinstance(piece.lines, range):
                yield Piece(piece.columns, range(line, line + len(piece)), block.done)
            else:
                yield Piece(piece.columns, line + np.asarray(piece.lines), block.done)

    def _split(
        self, source: Iterable[TextBlock], fields: Sequence[int], decimals: Mapping[int, str]
    ) -> Iterator[tuple[TextBlock, Piece | list[TextRow], int]]:
        """Each block, its rows as polars or else the csv module has split them, and its first line."""
        # Starting threads would cost more than they save on a small file.
        run = map if self._file.size < 2**20 else map_in_order
        parts = chain.from_iterable(run(partial(self._parts, fields, decimals), enumerate(source)))
        line, before = self._layout.line, b"\n"
        for (block, piece), (following, _) in pairwise(chain(parts, [(TextBlock(b"\n", 1.0), None)])):
            if piece is None:
                rows = list(split_rows(self._lines(block), self._layout.separator, line, self.name))
                self._refuse_another(before, rows, following.data, line, block)
                yield block, rows, line
            else:
                yield block, piece, line
            line += len(piece) if piece and isinstance(piece.lines, range) else block.data.count(b"\n") - 1
            before = block.data

    def _parts(
        self, fields: Sequence[int], decimals: Mapping[int, str], numbered: tuple[int, TextBlock]
    ) -> list[tuple[TextBlock, Piece | None]]:
        """A block with its rows. An irregular one comes in parts, so that one odd line sends little the slow way."""
        number, block = numbered
        piece = self._attempt(block, fields, decimals, checked=number in self._regular)
        if piece and isinstance(piece.lines, range):
            self._regular.add(number)
        if piece or block.last or len(block.data) <= 2 * FIRST_BLOCK_BYTES:
            return [(block, piece)]
        return [(part, self._attempt(part, fields, decimals, False)) for part in small_blocks(block, self.name)]

    def _attempt(
        self, block: TextBlock, fields: Sequence[int], decimals: Mapping[int, str], checked: bool
    ) -> Piece | None:
        """A block's rows, unless they need a closer look: ragged, or perhaps a header, a total or a note."""
        piece = None if block.last else parse_regular(block.data, self._layout, fields, decimals, checked)
        numbers = sum(column.dtype == pl.Float64 for column in piece.columns) if piece else 0
        if checked or numbers == len(self._layout.names):
            return piece
        if may_hold_totals(block.data):
            self._has_total_word = True
            if self._drops_totals:
                return None
        seeks_header = self._drops_repeats or not self._is_read_through
        return None if piece and seeks_header and self._may_hold_header(piece, fields) else piece

    def _may_hold_header(self, piece: Piece, fields: Sequence[int]) -> bool:
        """Whether a regular block has one of the names in it, or a word among numbers below an empty cell."""
        texts = [(field, cells) for field, cells in zip(fields, piece.columns, strict=True) if cells.dtype == pl.String]
        measured = [(field, cells) for field, cells in texts if field and field in self._layout.header.body.measured]
        if not texts:
            return False
        cells = (measured or texts)[0][1]
        names = [] if self._header is None else self._header.filled[:FIRST_COLUMNS]
        if names and cells.str.contains(rf"^\s*(?:{'|'.join(map(pl.escape_regex, names))})\s*$").any():
            return True
        below_gaps = cells.filter(cells.is_null().shift(1)) if measured and cells.null_count() else cells.clear()
        return any(map(is_word, below_gaps.drop_nulls().head(200).str.strip_chars()))

    def _refuse_another(self, before: bytes, rows: list[TextRow], after: bytes, line: int, block: TextBlock) -> None:
        """Stop if another table starts among the rows of a block, which starts on ``line``, or close to them."""
        if self._is_read_through:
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
                text = f"The lines of {layout.footer.name} that start with # are comments, and were not read."
                self._note(Notice(text))
            elif self._drops_totals and is_total(row, layout.footer.options):
                self._note(totals_notice(layout.footer.name))
            elif not (self._header and self._drops_repeats and repeats(row, self._header)):
                rows.append(row)
        return rows

    def _with_empty_rows(self, rows: list[TextRow], has_footer: bool, block: TextBlock, line: int) -> list[TextRow]:
        """Add the rows of empty cells. A blank line is one only inside a table of one column."""
        width = len(self._layout.names)
        end = (rows[-1].line if rows else line) if block.last else math.inf
        # Such line ends, which Python's csv module can write on Windows, put a blank line after every row.
        is_spaced = b"\r\r\n" in self._file.start
        empty = [
            TextRow(row.line, [""] * width)
            for row in split_rows(self._lines(block), self._layout.separator, line, empty=True)
            if (len(row.cells) > 1 or (width == 1 and (row.cells or not is_spaced)))
            and (row.line < end or (row.cells and not has_footer))
        ]
        return sorted([*rows, *empty])

    def _note(self, *notices: Notice) -> None:
        self.notices += tuple(notice for notice in notices if notice not in self.notices)

    def _without_footer(self, rows: list[TextRow], last: TextBlock) -> list[TextRow]:
        def above(end: int, fields: list[int]) -> Iterator[Piece]:
            earlier = self._pieces(takewhile(lambda block: not block.last, self._blocks()), fields, {})
            return chain(earlier, [self._piece(rows[:end], fields, last)])

        if self._last_rows is None:
            self._last_rows, notices = self._layout.footer.split(rows, above)
            self._note(*notices)
        return rows[: self._last_rows]

    def _piece(self, rows: list[TextRow], fields: Sequence[int], block: TextBlock) -> Piece:
        names = self._layout.names
        named = max((place for place, name in enumerate(names, 1) if name), default=0)
        for row in rows:
            # Separators after the last name are often left off.
            if not named <= len(row.cells) <= len(names):
                raise self._ragged(row)
        # The names, as a last row, give every field a column.
        cells = list(zip_longest(*(row.cells for row in rows), names))
        absent = ("", "NA") if self._layout.has_bare_na(block.data) else ("",)
        texts = {field: [None if cell in absent else cell for cell in cells[field][:-1]] for field in fields}
        columns = [pl.Series(str(field), texts[field], pl.String) for field in fields]
        unbroken = rows and rows[-1].line - rows[0].line == len(rows) - 1
        lines = range(rows[0].line, rows[-1].line + 1) if unbroken else np.array([row.line for row in rows], int)
        return Piece(columns, lines, block.done)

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
