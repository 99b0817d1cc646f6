"""The further rows of a header: groups above its names, and questions, years or units below them."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import Literal

from linewise.core.read_options import ReadOptions
from linewise.data.cells.dates import is_date
from linewise.data.layout.body import FIRST_CELLS, Body, TextRow, is_period, is_unlike, is_value, is_word, is_year
from linewise.data.layout.header import MOST_LEVELS, Header, is_rule

# A word of the header may come again within this many rows; one further down is data.
_NEAR = 6

Likeness = Literal["familiar", "possible", "new level", "own period", "foreign"]


def header_span(rows: Sequence[TextRow], header: Header, options: ReadOptions) -> range:
    """The places of all the header's rows."""
    first = last = header.place
    if not header.named:
        return range(first, first)
    body = header.body
    while first and not options.header_row and header.place - first < 2 and _heads(rows[first - 1], rows[first], body):
        first -= 1
    for place, row in enumerate(rows[header.place + 1 : -1][:MOST_LEVELS], header.place + 1):
        if any(cell in options.keep for cell in row.filled):
            break
        # Time series come with rows such as "Unit" and "No. Obs", labelled in the column of dates.
        keys = body.column(0, row) if 0 in body.measured and is_word(row.cell(0)) else []
        labelled = _are_periods(keys) and row.cell(0) not in [*keys, rows[place - 1].cell(0)]
        if (labelled and place > header.place + 1) or _continues_header(row, rows[header.place], body):
            last = place
        elif not (labelled or all(map(is_year, body.values(row)))):
            break
    return range(first, last + 1)


def _heads(row: TextRow, below: TextRow, body: Body) -> bool:
    """Whether a row is an upper level of the header. A title has one cell, and that is the first."""
    attached = row.next_line == below.line and len(row.cells) == len(below.cells)
    places = [place for place, cell in enumerate(row.cells) if cell.strip()]
    within = below.cell(places[-1]) or body.column(places[-1], below)
    return attached and places[-1] > 0 and bool(within) and (len(places) > 1 or body.used > 2)


def _continues_header(row: TextRow, names: TextRow, body: Body) -> bool:
    """Whether a row below the names has cells that their columns cannot hold, and hardly any that they can."""
    if is_rule(row) or _numbers_the_columns(row, body) or _gives_widths(row):
        return True
    values = body.values(row)
    if len(row.cells) > max(body.width, len(names.cells)):
        return False
    # A unit may be 1.
    if not all(map(is_period, values)) and len(set(body.words(row))) < 3 * len(values):
        return False
    columns = {place: body.column(place, row) for place in range(min(body.width, FIRST_CELLS))}
    cells = {place: cell for place in columns if (cell := row.cell(place))}
    # The same year over several columns is no chance, unless it is a round amount or they often agree.
    same = len(values) > 1 and len(set(values)) == 1 and not values[0].endswith("00")
    stands_out = _lacks_key(row, columns, body) or (same and all(len(set(body.values(r))) > 1 for r in body.rows[-10:]))
    fits = {place: _likeness(cell, columns[place], place in body.measured, stands_out) for place, cell in cells.items()}
    fits = {place: fit for place, fit in fits.items() if cells[place] != names.cell(place) or fit == "foreign"}
    # A level that never comes again tells only in a row that lacks all the table's values.
    odd = ("foreign", "new level") if body.measured and not values else ("foreign",)
    foreign = [place for place, fit in fits.items() if fit in odd]
    if len({cells[place] for place in foreign}) <= 3 * list(fits.values()).count("familiar"):
        return False
    if "own period" in fits.values():
        return (len(foreign) > 1 or same) and all(map(is_year, values))
    if len(foreign) > 1 or len(values) > 1:
        return True
    # One word among numbers may be a remark such as "absent", unless the rest of its row is no data either.
    return (
        cells[foreign[0]].startswith(("(", "["))
        or any(map(is_date, columns[foreign[0]][-5:]))
        or (body.used > 1 and all(cells[place].count(" ") > 1 for place in cells))
        or (body.used > 1 and all(place in body.measured or cells[place].startswith(("(", "[")) for place in fits))
    )


def _lacks_key(row: TextRow, columns: dict[int, list[str]], body: Body) -> bool:
    """Whether a row is empty in all the columns of labels, or has several values but none of the dates."""
    labels = [place for place, cells in columns.items() if place not in body.measured and len(cells) > 1]
    if labels and not any(map(row.cell, labels)):
        return True
    periods = [place for place, cells in columns.items() if place in body.measured and _are_periods(cells)]
    return bool(periods) and not any(map(row.cell, periods)) and len(body.values(row)) > 1


def _likeness(cell: str, below: list[str], measured: bool, stands_out: bool) -> Likeness:
    """How a cell fits the column below it, whose first few cells may belong to the header too.

    In a row that ``stands_out`` by itself, a year is foreign even among numbers of its size.
    """
    data = below[_NEAR:]
    if not measured:
        if cell in below and len(set(below)) > 1:
            return "familiar"
        if not data or 3 * len(set(below)) > len(below) or cell in below or not is_word(cell):
            return "possible"
        return "foreign" if len(cell) > 2 * max(map(len, data)) else "new level"
    if is_word(cell) or (cell[0].isdigit() and not is_value(cell) and any(map(is_date, below[-5:]))):
        return "familiar" if cell in data else "foreign"
    if not is_period(cell):
        return "possible"
    if _are_periods(below):
        return "own period"
    return "foreign" if stands_out or is_unlike(cell, data or below) else "possible"


def _are_periods(cells: list[str]) -> bool:
    """Whether a column holds dates or years, going by its last cells, of which one or two may be notes."""
    return 2 * sum(map(is_period, cells[-7:])) > len(cells[-7:])


def _gives_widths(row: TextRow) -> bool:
    """Whether every cell is a width and a type, such as 5s or 14n, as below the names of an RDB file."""
    return len(row.cells) > 1 and all(re.fullmatch(r"\d+[sdn]", cell, re.IGNORECASE) for cell in row.cells)


def _has_only_words(cells: list[str]) -> bool:
    return bool(cells) and all(map(is_word, cells))


def _numbers_the_columns(row: TextRow, body: Body) -> bool:
    """Whether a row is 1, 2, 3 or A, 1, 2 and so on, as official tables have it, and could not be data."""
    cells = [cell.strip("()") for cell in row.filled]
    numbers = list(dropwhile(lambda cell: len(cell) == 1 and cell.isalpha(), cells))
    if len(cells) < 3 or len(numbers) < 2 or numbers != [str(number) for number in range(1, len(numbers) + 1)]:
        return False
    if numbers != cells:
        return 0 not in body.measured and all(len(label) > 1 for label in body.column(0, row))
    over_words = (
        row.cell(place) and place not in body.measured and _has_only_words(body.column(place, row))
        for place in range(body.width)
    )
    return row.filled[0] == "(1)" or body.is_heading(row) or any(over_words)
