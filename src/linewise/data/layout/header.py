"""Find the rows that head a table among the first rows of a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.data.cells.readings import tidied
from linewise.data.layout.body import (
    FIRST_CELLS,
    Body,
    TextRow,
    find_body,
    is_period,
    is_value,
    is_word,
    is_year,
)

# The header is sought among this many rows, not counting empty ones.
FIRST_ROWS = 200
# A header has at most this many rows below its first.
MOST_LEVELS = 12

_RULE = re.compile(r":?[-=_+]+:?")


class Header(NamedTuple):
    """The place of the row of names, and how many wanted names it has.

    In a table that is not ``named``, the place is that of the first row of data.
    """

    place: int
    matches: int
    named: bool
    body: Body


def find_header(rows: Sequence[TextRow], wanted: Collection[str], line: int | None) -> Header | None:
    """The row at ``line``; or else the one with the wanted names; or else the words above the first values."""
    if not rows:
        return None
    names = set(map(folded, wanted))

    def matches(row: TextRow) -> int:
        return len(names.intersection(map(folded, header_names(row, wanted)))) if names else 0

    if line:
        place = next((place for place, row in enumerate(rows) if row.line == line), None)
        return None if place is None else Header(place, matches(rows[place]), True, find_body(rows[place:]))
    body = find_body(rows)
    start = first_data(rows, body)
    place = _by_shape(rows, body, start) if line is None else None
    best = 0 if place is None else matches(rows[place])
    if line is None and best < len(names):
        # One name alone may be a word in a title or a value, unless the shape gives no header at all.
        counts = [matches(row) for row in rows]
        if max(counts) > max(best, 1 if place is not None and len(names) > 1 else 0):
            place, best = counts.index(max(counts)), max(counts)
            body = find_body(rows[place:])
    by_position = len(names.intersection(column_names([""] * body.width)))
    # Prose that happens to have a word for each column gives way to a formula that counts them.
    in_prose = start > 0 and (rows[start - 1].is_commented or len(rows[start - 1].cells) > body.width)
    if place is None or (in_prose and by_position > best == 0):
        return Header(_first_unheaded(rows, body, start), by_position, False, body)
    return Header(place, best, True, body)


def header_names(row: TextRow, wanted: Collection[str]) -> list[str]:
    """A row's cells as column names. NumPy and gnuplot write the header as a comment."""
    names = [tidied(cell) for cell in row.cells]
    if row.is_commented and folded(names[0]) not in map(folded, wanted):
        names[0] = "#" if row.cells[0] == "#" else names[0].lstrip("#/ ")
    return names


def column_names(names: Sequence[str]) -> list[str]:
    """The names, with ``column_3`` for an unnamed third column."""
    return [name or f"column_{place}" for place, name in enumerate(names, 1)]


def row_labels(names: Sequence[str]) -> list[str]:
    """The first column, if it has no name where others do: R and pandas write their row names so."""
    return column_names(names)[:1] if any(names) and not names[0] else []


def is_rule(row: TextRow) -> bool:
    """Whether a row is a line drawn with dashes. Below a short name, it is as short."""
    return all(map(_RULE.fullmatch, row.filled)) and any(len(cell) > 2 for cell in row.filled)


def no_header_row(name: str, line: int | None, word: str) -> DataError:
    """The error where there is no row to take the names from."""
    if not line:
        return DataError(f"{name} is empty: it has only blank rows. Check that the data was saved to it.")
    return DataError(f"There are no column names on {word} {line} of {name}. Count header_row from 1, with empty rows.")


def first_data(rows: Sequence[TextRow], body: Body) -> int:
    """The place of the first of three successive rows of data. Titles and settings may hold a stray value."""
    run = first = 0
    for place, row in enumerate(rows if body.measured else ()):
        if body.is_data(row) and (run or _may_start_data(row, body)):
            first = first if run else place
            run += 1
            if run == 3:
                break
        elif body.words(row) and not row.is_commented:
            run = 0
    return first


def _may_start_data(row: TextRow, body: Body) -> bool:
    has_word_for_key = 0 in body.measured and is_word(row.cell(0))
    return not (body.is_heading(row) or has_word_for_key)


def _by_shape(rows: Sequence[TextRow], body: Body, start: int) -> int | None:
    """The fullest row of the block of headings nearest above the data; the first of them if several are full."""
    if not body.measured:
        return _among_words(rows, body)
    # Where only the row numbers are figures, as R and pandas write them, the header is the row that has none.
    if body.measured == [0] and start and not rows[start - 1].cell(0) and _is_full(rows[start - 1], body):
        return start - 1

    def is_wide(place: int) -> bool:
        least = 2 if place + 1 == start else max(2, body.used - 1)
        return len(rows[place].filled) >= min(least, body.used) or _is_full(rows[place], body)

    def merit(place: int) -> tuple[bool, bool, bool, bool]:
        row = rows[place]
        # Settings and numbered remarks mix words with numbers.
        pure = place + 1 == start or all(is_period(cell) for cell in row.filled[:FIRST_CELLS] if is_value(cell))
        # One field short is how R writes a header over row names.
        short = len(row.cells) == body.width - 1 and not row.is_commented
        fits = short or body.width in (len(row.cells), len(row.filled))
        return pure, fits and not row.cell(0).endswith(":"), not row.is_commented, short or _is_full(row, body)

    block: list[int] = []
    for place in reversed(range(start)):
        row = rows[place]
        is_heading = is_wide(place) and body.is_heading(row)
        # A title ends the block, unless all below it are rows of units, which repeat themselves.
        is_title = not is_heading and len(row.filled) < 2 and any(_is_distinct(rows[at]) for at in block)
        detached = is_title or row.next_line < rows[place + 1].line
        if block and all(max(map(merit, block))[:2]) and (detached or len(block) > MOST_LEVELS):
            break
        if is_heading:
            block.insert(0, place)
        elif block and _is_setting(row):
            break
    if not block and _has_years_as_names(rows[start], body):
        return start
    if not block and start and is_wide(start - 1) and _has_unlike_figures(rows[start - 1], body):
        return start - 1
    return max(block, key=merit, default=None)


def _has_years_as_names(row: TextRow, body: Body) -> bool:
    """Whether a first row is rising years over columns that mostly hold other numbers, even of their size."""
    years = body.values(row)
    if len(years) < 2 or not all(map(is_year, years)) or years != sorted(set(years)):
        return False
    below = [cell for other in body.rows[-20:] if other.line > row.line for cell in body.values(other)]
    return 2 * sum(map(is_year, below)) < len(below)


def _has_unlike_figures(row: TextRow, body: Body) -> bool:
    """Whether names such as 1st or 10mg stand over all the measured columns."""
    return not body.values(row) and all(re.match(r"\d+[^\W\d]", row.cell(place)) for place in body.measured)


def _is_setting(row: TextRow) -> bool:
    """Whether a row is a word and a value, as instruments write them above their readings."""
    filled = row.filled
    return len(filled) == 2 and is_word(filled[0]) and is_value(filled[1]) and not is_year(filled[1])


def _is_distinct(row: TextRow) -> bool:
    return len(set(row.filled)) == len(row.filled)


def _is_full(row: TextRow, body: Body) -> bool:
    # The first column often has no name.
    return len(row.filled) + (not row.cell(0)) >= body.used


def _among_words(rows: Sequence[TextRow], body: Body) -> int | None:
    """In a table of words alone, the first full row, unless most of its cells come again below."""
    full = [place for place, row in enumerate(rows) if _is_full(row, body)]
    attached = (at for at in full[:4] if at + 1 in full and rows[at].next_line == rows[at + 1].line)
    place = next((at for at in attached if not rows[at].is_commented), full[0] if full else 0)
    # A gap may part the names from their rows.
    places = [place, *[at for at in full[:4] if at < place and not rows[at].is_commented][-1:]]
    return next((at for at in places if not _comes_again(rows[at], rows[at + 1 :])), None)


def _comes_again(row: TextRow, below: Sequence[TextRow]) -> bool:
    others = [other for other in below if other.cells != row.cells]
    # A header may be repeated, but not this often.
    if 6 * len(others) < 5 * (len(below) - 1):
        return True
    again = [any(other.cell(at) == row.cell(at) for other in others) for at in range(len(row.cells[:FIRST_CELLS]))]
    return 2 * sum(again) > len(again) > 1


def _first_unheaded(rows: Sequence[TextRow], body: Body, start: int) -> int:
    """Where a table with no header starts. Its first rows may hold no values, or words among them."""
    if not body.measured:
        return next((place for place, row in enumerate(rows) if len(row.cells) == body.width), 0)
    while start and not (row := rows[start - 1]).is_commented:
        if not body.values(row) and (len(row.cells) != body.width or body.words(row) or is_rule(row)):
            break
        if len(row.cells) != body.width and (body.words(row) or len(row.cells) == 1):
            break
        start -= 1
    return start
