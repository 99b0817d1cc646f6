"""Find the row of column names among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.words import counted
from linewise.sources.cells.dates import is_date
from linewise.sources.cells.numbers import is_number
from linewise.sources.cells.problems import quoted
from linewise.sources.cells.readings import tidied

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
        return len(names.intersection(map(folded, header_names(row)))) if names else 0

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


def header_names(row: Row) -> list[str]:
    """A row's cells as column names. NumPy and gnuplot write the header as a comment."""
    names = [tidied(cell.replace("\ufeff", "")) for cell in row.cells]
    first = names[0].lstrip("# ") if names[0].startswith("#") else ""
    return [first or names[0], *names[1:]]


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
            f"{name} seems to have no header: {word} {row.line} holds values, such as "
            f"{quoted(next(filter(is_value, row.filled)))}, where the column names should be. Add a row of names.",
            [Change("take that row as the names", {"header_row": row.line})],
        )
    if header.place == 0:
        return ()
    above = counted(header.place, "row")
    return (Notice(f"The column names of {name} are on {word} {row.line}; {above} above them not read."),)


def no_header_row(name: str, line: int | None, word: str) -> DataError:
    """The error where there is no row to take the names from."""
    if line is None:
        return DataError(f"{name} is empty: it has only blank rows. Check that the data was saved to it.")
    return DataError(
        f"There are no column names on {word} {line} of {name}. Count header_row from 1, with empty rows."
    )


def _by_shape(rows: Sequence[Row]) -> int:
    """The first row that has a name over every column in use, bar the first, which often has none."""
    later = [row for row in rows if not row.cells[0].startswith("#")] or rows
    later = later[len(later) // 3 :][:30]
    uses = Counter(place for row in later for place, cell in enumerate(row.cells) if cell.strip())
    used = sorted(place for place, count in uses.items() if 2 * count >= len(later))
    # One name short is also how R writes a header over row names.
    need = max(len(used) - 1, min(len(used), 2))
    wide: list[int] = []
    for place, row in enumerate(rows):
        if len(row.filled) >= need or (len(used) == 2 and len(row.cells) == 2 and not row.cells[0].strip()):
            wide.append(place)
            if len(wide) > 20 or (len(wide) > 2 and not any(_reads_as_names(rows[p]) for p in wide[-3:])):
                break
    named = [place for place in wide if _reads_as_names(rows[place])]
    if not named:
        return (
            next(
                (
                    place
                    for place in range(wide[0] - 1, -1, -1)
                    if len(rows[place].filled) > 1 and _reads_as_names(rows[place])
                ),
                wide[0],
            )
            if wide
            else 0
        )

    def merit(place: int) -> tuple[bool, bool, int]:
        row = rows[place]
        attached = place + 1 in wide and (rows[place + 1].line == row.line + 1)
        full = len(row.filled) >= len(used) or not row.cells[0].strip() or len(row.cells) < len(used)
        return not row.cells[0].startswith("#") and full, attached, -place

    # Below the first row of values, a row of words is data.
    return max(
        [
            place
            for place in named
            if place - named[0] < 4 and all(p in named for p in wide if named[0] < p < place)
        ],
        key=merit,
    )


def _reads_as_names(row: Row) -> bool:
    """Names are words, though some may be years or other rising numbers."""
    values = list(filter(is_value, row.filled[:50]))
    if len(values) < 2 or len(values) == len(row.filled[:50]) or not all(map(str.isdecimal, values)):
        return not values
    return sorted(set(values), key=int) == values and not is_value(row.cells[0].strip())
