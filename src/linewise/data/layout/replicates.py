"""Replicates that stand side by side under one heading, read as one column with a row for each value."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.words import listed
from linewise.data.layout.body import Body, TextRow, plain_numbers
from linewise.data.pieces.raw_table import Piece, RawTable, joined_pieces

# What a second row of the header calls the replicates: 1, Y1, A:Y1, Rep 1, #1.
_NUMBERED = re.compile(r"(?:[A-Z]{1,2}:)?(?:Y|R|rep(?:licate)?|#)?[ ._]?(\d{1,2})", re.IGNORECASE)
# Replicates differ within a row by at most this share of the variance of all their values.
_MOST_WITHIN = 0.5


@dataclass(frozen=True, repr=False)
class Replicates(Notice):
    """The notice that names the ``columns`` under a ``heading``. They are ``evident`` where they agree row by row."""

    heading: str = ""
    columns: tuple[str, ...] = ()
    evident: bool = False


def named_replicates(
    file: str, names: list[str], levels: Sequence[Sequence[str]], last: TextRow, body: Body, wanted: Collection[str]
) -> Iterator[Replicates]:
    """Give each replicate a name of its own in ``names``, and tell of each set. ``levels`` are the header's rows."""
    asked, first = set(map(folded, wanted)), 0
    while first < len(names):
        heading, places = _under_one_heading(names, levels, first)
        places[1:] = takewhile(partial(_are_alike, body, last, first), places[1:])
        first += max(1, len(places))
        if len(places) < 2 or any(f"column_{place + 1}" in asked for place in places):
            continue
        evident = _agree_by_row(body, last, places)
        if names[places[0]] == heading:
            # A name that merely stands twice is an error elsewhere, unless its columns are evidently replicates.
            if names[places[1]] and not evident:
                continue
            for number, place in enumerate(places, 1):
                names[place] = f"{heading}_{number}"
        columns = tuple(names[place] for place in places)
        text = f"In {file}, {heading} stands over similar numbers, which may be replicates: {listed(columns)}."
        way = f" To use them all, write {heading}." if evident else ""
        yield Replicates(text + way, heading=heading, columns=columns, evident=evident)


def with_replicates(table: RawTable, wanted: Collection[str]) -> RawTable:
    """The table with a row for each replicate of a heading that is wanted; as it is, where there is none."""
    asked = set(map(folded, wanted)).difference(map(folded, table.columns))
    sets = [notice for notice in table.notices if isinstance(notice, Replicates) and folded(notice.heading) in asked]
    if not sets:
        return table
    found, advice = sets[0], f"Give each value a row of its own, or for one column write {sets[0].columns[0]}."
    if len(sets) > 1:
        raise DataError(
            f"In {table.name}, both {found.heading} and {sets[1].heading} stand over several columns, and nothing says "
            f"which of their values belong together. {advice}"
        )
    if not found.evident:
        first = table.columns.index(found.columns[0])
        others = listed(f"column_{first + number}" for number in range(2, len(found.columns) + 1))
        raise DataError(
            f"In {table.name}, {found.heading} also stands over {others}, whose numbers are similar, but do not vary "
            f"within a row as replicates do. {advice}"
        )
    return _Stacked(table, found)


class _Stacked(RawTable):
    """Each row of a table, once for each replicate. The heading is a further column, after the table's own."""

    def __init__(self, table: RawTable, found: Replicates) -> None:
        self._table, self._found = table, found
        self._places = [table.columns.index(name) for name in found.columns]
        self.name, self.columns, self.streamed = table.name, [*table.columns, found.heading], table.streamed
        self.index_columns = [*table.index_columns, *found.columns]
        self.file, self.dialect, self.line_word = table.file, table.dialect, table.line_word
        self.sheets, self.sheet = table.sheets, table.sheet

    @property
    def notices(self) -> tuple[Notice, ...]:  # type: ignore[override]
        """Those of the table, which a streamed one adds to as it is read."""
        heading, count = self._found.heading, len(self._places)
        own = Notice(
            f"The {count} columns under {heading} were read as replicates, so each row of the file counts as {count} "
            f"rows. To use one column alone, write {self._found.columns[0]}.",
            assumption=True,
        )
        return (*(notice for notice in self._table.notices if not isinstance(notice, Replicates)), own)

    def dtype(self, place: int) -> pl.DataType:
        if place < len(self._table.columns):
            return self._table.dtype(place)
        types = {self._table.dtype(own) for own in self._places} - {pl.Null()}
        if len(types) == 1:
            return types.pop()
        return pl.Float64() if all(kind.is_numeric() for kind in types) else pl.String()

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        width, count = len(self._table.columns), len(self._places)
        read = list(dict.fromkeys([*(place for place in places if place < width), *self._places]))
        marks = {place: mark for place, mark in decimals.items() if place < width and place not in self._places}
        for piece in self._table.pieces(read, marks):
            cells, rows = dict(zip(read, piece.columns, strict=True)), np.repeat(np.arange(len(piece)), count)
            values = pl.concat([self._cast(cells[place]) for place in self._places])
            stacked = values.gather(rows + np.tile(np.arange(count) * len(piece), len(piece)))
            columns = [stacked if place == width else cells[place].gather(rows) for place in places]
            yield Piece(columns, None if piece.lines is None else np.repeat(piece.lines, count), piece.done)

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        if self.streamed:
            return super().head(places)
        return joined_pieces(self.pieces(places, {}))[0]

    def _cast(self, cells: pl.Series) -> pl.Series:
        """A sheet's numbers join a column of text as that writes them."""
        cast = cells.cast(self.dtype(len(self._table.columns)))
        is_rewritten = cells.dtype.is_float() and cast.dtype == pl.String
        return cast.str.replace(".", self.dialect.decimal, literal=True) if is_rewritten else cast


def _under_one_heading(names: Sequence[str], levels: Sequence[Sequence[str]], first: int) -> tuple[str, list[int]]:
    """A heading, and the columns from ``first`` on that have no name, the same name, or only a number below it."""
    later = range(first, len(names))
    if len(levels) == 2 and (heading := levels[0][first]):
        upper, lower = levels
        numbered = list(
            takewhile(lambda at: upper[at] in ("", heading) and _number_in(lower[at]) == at - first + 1, later)
        )
        if len(numbered) > 1:
            return heading, numbered
    heading = names[first]
    return heading, list(takewhile(lambda at: names[at] in ("", heading), later)) if heading else []


def _number_in(cell: str) -> int | None:
    found = _NUMBERED.fullmatch(cell)
    return int(found[1]) if found else None


def _are_alike(body: Body, last: TextRow, first: int, place: int) -> bool:
    """Whether a column of numbers is about as full and as large as the first."""
    own, other = (plain_numbers(body.column(at, last)) for at in (first, place))
    if not own or 2 * len(other) < len(own):
        return False
    sizes = [float(np.median(np.abs(numbers))) for numbers in (own, other)]
    return max(sizes) <= 2 * min(sizes)


def _agree_by_row(body: Body, last: TextRow, places: Sequence[int]) -> bool:
    rows = [plain_numbers([row.cell(place) for place in places]) for row in body.rows if row.line > last.line]
    rows = [row for row in rows if len(row) > 1]
    if len(rows) < 2:
        return False
    within = np.mean([np.var(np.subtract(row, row[0]), ddof=1) for row in rows])
    # Columns that are equal throughout are copies.
    return bool(0 < within <= _MOST_WITHIN * np.var(np.concatenate(rows)))
