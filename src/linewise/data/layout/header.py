"""Find the row of column names among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.data.cells.dates import is_date
from linewise.data.cells.missing import AMONG_WORDS
from linewise.data.cells.numbers import is_number
from linewise.data.cells.problems import quoted
from linewise.data.cells.readings import tidied

# The header is sought among this many rows, not counting empty ones.
FIRST_ROWS = 200


class Row(NamedTuple):
    """A row that is not empty, with the 1-based line on which it starts."""

    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        """Its cells that hold something, stripped."""
        return [text for cell in self.cells if (text := cell.strip())]


class Header(NamedTuple):
    """The best row's place among the rows, how many wanted names it has, and whether it reads as names."""

    place: int
    matches: int
    plausible: bool


def find_header(rows: Sequence[Row], wanted: Collection[str], line: int | None) -> Header | None:
    """The row at ``line``; or else the one with the wanted names; or else the first as wide as the table."""
    names = set(map(folded, wanted))

    def matches(row: Row) -> int:
        return len(names.intersection(map(folded, header_names(row, wanted)))) if names else 0

    if line is not None:
        place = next((place for place, row in enumerate(rows) if row.line == line), None)
        return None if place is None else Header(place, matches(rows[place]), True)
    if not rows:
        return None
    place = _by_shape(rows)
    best = matches(rows[place])
    if best < len(names):
        # One name alone may be a word in a title or a value, unless the shape gives no header at all.
        counts = [matches(row) for row in rows]
        if max(counts) > max(best, 1 if _reads_as_names(rows[place]) and len(names) > 1 else 0):
            place, best = counts.index(max(counts)), max(counts)
    return Header(place, best, best > 0 or _reads_as_names(rows[place]))


def header_names(row: Row, wanted: Collection[str]) -> list[str]:
    """A row's cells as column names. NumPy and gnuplot write the header as a comment."""
    names = [tidied(cell) for cell in row.cells]
    if names[0].startswith("#") and folded(names[0]) not in map(folded, wanted):
        names[0] = names[0].lstrip("# ") or names[0]
    return names


def column_names(names: Sequence[str]) -> list[str]:
    """The names, with ``column_3`` for an unnamed third column."""
    return [name or f"column_{place}" for place, name in enumerate(names, 1)]


def is_value(cell: str) -> bool:
    """Whether a stripped cell is a number or a date, which names and notes are not."""
    return any(map(str.isdigit, cell)) and (is_number(cell) or is_date(cell))


def header_notices(name: str, rows: Sequence[Row], header: Header, word: str) -> tuple[Notice, ...]:
    """Refuse a table without names, and say what was passed over above them."""
    row = rows[header.place]
    if not header.plausible:
        raise DataError(
            f"{name} seems to have no header: {word} {row.line} holds values where the column names should "
            f"be, {quoted(' '.join(row.filled))}. Add a row of names.",
            [Change("take that row as the names", {"header_row": row.line})],
        )
    if header.place == 0:
        return ()
    above = f"{header.place} rows above them were" if header.place > 1 else "row above them was"
    return (Notice(f"The column names of {name} are on {word} {row.line}; the {above} not read."),)


def no_header_row(name: str, line: int | None, word: str) -> DataError:
    """The error where there is no row to take the names from."""
    if line is None:
        return DataError(f"{name} is empty: it has only blank rows. Check that the data was saved to it.")
    return DataError(f"There are no column names on {word} {line} of {name}. Count header_row from 1, with empty rows.")


def _by_shape(rows: Sequence[Row]) -> int:
    """The first row of words that is as wide as the table. Titles are narrower, or stand apart from it."""
    width = _columns_in_use(rows)

    def is_full(row: Row) -> bool:
        # The first column often has no name.
        return len(row.filled) + (not row.cells[0].strip()) >= width

    def merit(place: int) -> tuple[bool, bool]:
        row = rows[place]
        # One field short is how R writes a header over row names.
        complete = is_full(row) or len(row.cells) < width
        attached = place + 1 in wide and rows[place + 1].line == row.line + 1
        return complete and not row.cells[0].startswith("#"), attached

    least = max(2, width - 1)
    wide = list(islice((at for at, row in enumerate(rows) if is_full(row) or len(row.filled) >= least), 20))
    onward = dropwhile(lambda place: not _reads_as_names(rows[place]), wide)
    if words := list(islice(takewhile(lambda place: _reads_as_names(rows[place]), onward), 4)):
        return max(words, key=merit)
    first = wide[0] if wide else 0
    return first - 1 if first and len(rows[first - 1].filled) > 1 and _reads_as_names(rows[first - 1]) else first


def _columns_in_use(rows: Sequence[Row]) -> int:
    """How many columns are filled in most rows, well below any titles."""
    later = [row for row in rows if not row.cells[0].startswith("#")] or rows
    later = later[len(later) // 3 :][:30]
    uses = Counter(place for row in later for place, cell in enumerate(row.cells) if cell.strip())
    return sum(2 * count >= len(later) for count in uses.values())


def _reads_as_names(row: Row) -> bool:
    """Names are words, though some may be years or other rising numbers."""
    cells = row.filled[:50]
    values = list(filter(is_value, cells))
    if not values:
        return not AMONG_WORDS.issuperset(cells)
    rising = all(map(str.isdecimal, values)) and sorted(set(values), key=int) == values
    return rising and len(values) > 1 and not is_value(row.cells[0].strip())
