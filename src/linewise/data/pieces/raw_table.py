"""One table as its format gives it: columns of raw cells, a piece at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Ints
from linewise.core.errors import DataError
from linewise.core.names import find_columns
from linewise.data.cells.conventions import Dialect
from linewise.data.data_file import DataFile

if TYPE_CHECKING:
    from linewise.data.pieces.labelled import Codebook

MOST_COLUMNS = 20_000
# A piece's temporaries must stay small, and its fixed costs must stay small beside its arithmetic.
PIECE_CELLS = 2**19


@dataclass(frozen=True)
class Piece:
    """Some rows of some columns. ``lines`` says where each row stands in its file, if it has lines.

    ``done`` is the share of the table that has been read with this piece.
    """

    columns: Sequence[pl.Series]
    lines: range | Ints | None = None
    done: float = 0.0

    def __len__(self) -> int:
        return len(self.columns[0])


class RawTable(ABC):
    """Columns are named by their place, since a name may stand twice."""

    name: str
    columns: Sequence[str]
    index_columns: Sequence[str] = ()
    streamed: bool = True
    # About how many rows a streamed table has, where its file tells.
    rough_length: float = math.inf
    file: DataFile | None = None
    dialect: Dialect = Dialect()
    # What was set aside. Notes below a streamed table are known after its first pass.
    notices: tuple[Notice, ...] = ()
    codebooks: Mapping[int, "Codebook"] = {}
    # What the table's lines are called; None where it has none. Only a table with lines has totals rows.
    line_word: str | None = None
    # The names of all the tables in its file, and its own among them.
    sheets: Sequence[str] = ()
    sheet: str | None = None

    def place(self, name: str) -> int:
        """Where a column stands. Its name may be spelled as in another table."""
        if self.columns.count(name) != 1:
            name = find_columns([name], self.columns, self.name)[name]
        return self.columns.index(name)

    def dtype(self, place: int) -> pl.DataType:
        """A column's stored type."""
        return pl.String()

    @abstractmethod
    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """The rows of at least one column, in order.

        ``decimals`` gives the decimal mark of text columns that hold numbers, which may then arrive parsed.
        """

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        """The first rows of some columns: all of them, where that is cheap."""
        first = next(self.pieces(places, {}), None)
        return first.columns if first else [pl.Series(dtype=self.dtype(place)) for place in places]

    def length(self) -> int:
        """The number of rows."""
        return sum(map(len, self.pieces([0], {})))


class HeldTable(RawTable):
    """A table that was parsed once and is kept."""

    streamed = False

    def __init__(
        self, name: str, columns: Sequence[str], cells: Sequence[pl.Series], lines: Ints | None = None
    ) -> None:
        check_width(name, len(columns))
        self.name = name
        self.columns = columns
        self.cells = list(cells)
        self.lines = lines
        # Why a column cannot be read. It is refused only when it is used, so that the others stay readable.
        self.faults: dict[int, str] = {}

    def dtype(self, place: int) -> pl.DataType:
        """A column's stored type."""
        if place in self.faults:
            raise DataError(self.faults[place])
        return self.cells[place].dtype

    def pieces(self, places: Sequence[int], decimals: Mapping[int, str]) -> Iterator[Piece]:
        """Slices of the columns."""
        length, step = len(self.cells[0]), piece_rows(len(places))
        for start in range(0, length, step):
            span = slice(start, start + step)
            lines = None if self.lines is None else self.lines[span]
            yield Piece([self.cells[place].slice(start, step) for place in places], lines, span.stop / length)

    def head(self, places: Sequence[int]) -> Sequence[pl.Series]:
        """The whole columns."""
        return [self.cells[place] for place in places]


def joined_pieces(pieces: Iterable[Piece]) -> tuple[list[pl.Series], Ints | None]:
    """The columns and the lines of at least one piece."""
    pieces = list(pieces)
    cells = [pl.concat(parts) for parts in zip(*(piece.columns for piece in pieces), strict=True)]
    runs = [piece.lines for piece in pieces if piece.lines is not None]
    lines = [np.arange(run.start, run.stop) if isinstance(run, range) else run for run in runs]
    return cells, np.concatenate(lines) if lines else None


def piece_rows(width: int) -> int:
    """How many rows of this many columns make a piece."""
    return min(2**18, max(2**12, PIECE_CELLS // width))


def check_width(name: str, width: int) -> None:
    """Refuse a table with no columns, or with too many."""
    if width == 0:
        raise DataError(f"{name} is empty: it has no columns. Check that the data was saved.")
    if width > MOST_COLUMNS:
        raise DataError(
            f"{name} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Save only those that you need."
        )
