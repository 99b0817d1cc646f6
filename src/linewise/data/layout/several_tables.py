"""Several tables, one below another, in one text file or sheet."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted, listed
from linewise.data.cells.problems import as_missing
from linewise.data.layout.body import TextRow, find_body, is_value, is_word, is_year
from linewise.data.layout.header import Header, find_header

# Whether a table starts at a row is judged from this many rows on either side of it.
CONTEXT_ROWS = 30
# Unless one is asked for, no more tables than this are looked at.
_MOST_TABLES = 30

_NUMBER_BUT_NO_YEAR = re.compile(r"-?(?:\d*[.,]\d+|\d{1,3}|\d{5,})")
_SUMMARY_TITLE = re.compile(r"(?i)\b(?:annual|yearly|quarterly|monthly|averages?|means?|totals?|summary)\b")


class TableSpan(NamedTuple):
    """One of the tables, from line ``first`` to before line ``end``, which is None for the last.

    ``matches`` counts the wanted names that it has, and ``size`` its values, roughly.
    """

    first: int
    end: int | None
    header: TextRow | None
    matches: int
    size: int
    titled: bool

    @classmethod
    def of(cls, first: int, end: int | None, rows: Sequence[TextRow], header: Header, length: int) -> "TableSpan":
        """The table of ``length`` rows that has this header among its first ``rows``."""
        names = rows[header.place] if header.named else None
        return cls(first, end, names, header.matches, length * len(header.body.measured), header.place > 0)


def first_table(
    rows: list[TextRow], wanted: Collection[str], options: ReadOptions
) -> tuple[list[TextRow], Header | None, int | None]:
    """Those of the rows that lie before a second table, their header, and the line where they end, if they do."""
    end = next_table([row for row in rows if row.line >= (options.header_row or 0)], None, options)
    if end is not None:
        rows = [row for row in rows if row.line < end]
    return rows, find_header(rows, wanted, options.header_row), end


def next_table(rows: Sequence[TextRow], header: TextRow | None, options: ReadOptions) -> int | None:
    """The line after the last row of a table, if another table starts among these rows.

    That takes the table's own ``header`` again, or headings that a gap or a title sets off from its data.
    """
    pooled = header is not None and pools_repeats(header, options)
    for place in range(1, len(rows) - 1):
        row, above = rows[place], rows[place - 1]
        # Nearly every row is ruled out here, at little cost.
        if _NUMBER_BUT_NO_YEAR.fullmatch(row.cells[0]) and not (header and row.cells[0] == header.cells[0]):
            continue
        if header is not None and repeats(row, header) and row.line > header.next_line + 1:
            if not pooled:
                return _end_above(rows, place) or row.line
            continue
        set_off = above.next_line < row.line or len(above.filled) == 1 or row.is_commented or above.is_commented
        headed = (set_off or _shares_names(row, header)) and _heads_table(rows, place)
        if (headed or _titles_summaries(rows, place)) and (end := _end_above(rows, place)):
            return end
    return None


def for_later_tables(options: ReadOptions) -> ReadOptions:
    """The options without a ``header_row`` that counts lines, which only the first table can be meant by."""
    return replace(options, header_row=None) if options.header_row else options


def repeats(row: TextRow, header: TextRow) -> bool:
    """Whether a row is the header again, however it is spaced."""
    return "".join(row.cells).replace(" ", "") == "".join(header.cells).replace(" ", "")


def pools_repeats(header: TextRow, options: ReadOptions) -> bool:
    """Whether ``missing`` holds one of the names, which asks for the header's repeats to be left out."""
    return any(cell in options.missing for cell in header.filled if is_word(cell))


def choose(
    name: str,
    word: str,
    parts: Iterable[TableSpan],
    number: int | None,
    option: Callable[[int], int | str],
    options: ReadOptions,
) -> tuple[TableSpan, tuple[Notice, ...]]:
    """The table with this ``number``, or else the only one that can be meant, and a notice if there are others.

    ``option`` gives the value of ``sheet`` that picks a table by its number.
    """
    found = list(islice(parts, _MOST_TABLES + (number or 0)))
    complete = found[-1].end is None
    count = counted(len(found), "table") if complete else f"more than {len(found)} tables"
    if number is not None and not 1 <= number <= len(found):
        raise DataError(f"{name} holds {count}, so sheet cannot be {option(number)}. Count them from 1.")
    if len(found) == 1:
        return found[0], ()
    likely = [number] if number else _likeliest(found)
    if len(likely) > 1 or not (complete or number):
        starts = listed((_start(found[other - 1]) for other in likely), most=5)
        ways = [
            Change(f"read the table on {word} {_start(found[other - 1])}", {"sheet": option(other)})
            for other in likely[:4]
        ]
        raise DataError(
            f"{name} holds {count}, one below another, and it is unclear which is meant ({word}s {starts}).",
            [*ways, *_pooling(found, options)],
        )
    part = found[likely[0] - 1]
    lines = f"from {word} {_start(part)} on" if part.end is None else f"on {word}s {_start(part)} to {part.end - 1}"
    return part, (Notice(f"{name} holds {count}; only the one {lines} was read.", assumption=not number),)


def _start(part: TableSpan) -> int:
    return part.first if part.header is None else part.header.line


def _may_continue(part: TableSpan, above: TableSpan) -> bool:
    """Whether what was taken for a header may be a remark, or a row of words, in the table above."""
    if part.header is None or above.header is None:
        return part.header is None
    return (part.header.is_commented or not part.titled) and len(part.header.filled) == len(above.header.filled)


def _likeliest(parts: Sequence[TableSpan]) -> list[int]:
    """The numbers of the tables with most of the wanted names. Without those, a small one of its own kind is a note."""
    matches = max(part.matches for part in parts)
    least = 0 if matches else max(part.size for part in parts) / 4
    best = [part for part in parts if part.matches == matches and part.size >= least]
    likely = [
        number
        for number, part in enumerate(parts, 1)
        if any(part is other or (part.header and other.header and repeats(part.header, other.header)) for other in best)
    ]
    last = likely[-1]
    if last < len(parts) and _may_continue(parts[last], parts[last - 1]):
        likely.append(last + 1)
    return likely


def _pooling(parts: Sequence[TableSpan], options: ReadOptions) -> list[Change]:
    """Files joined end to end, and the pages of a listing, repeat their header and may be meant as one table."""
    header = parts[0].header
    if header is None or any(part.titled or not (part.header and repeats(part.header, header)) for part in parts[1:]):
        return []
    if len(parts) == 2 and _start(parts[1]) > parts[1].first:
        return []
    names = list(filter(is_word, header.filled))[:1]
    return [as_missing(options, name, purpose="read them as one table") for name in names]


def _shares_names(row: TextRow, header: TextRow | None) -> bool:
    """Whether a row has most of the header's names, as in a file that was joined on with other columns."""
    return header is not None and 2 * len(set(row.cells).intersection(header.cells) - {""}) > len(header.cells)


def _heads_table(rows: Sequence[TextRow], place: int) -> bool:
    """Whether a row has different words or years, none of them a cell nearby, and two rows of data below it."""
    row = rows[place]
    names = row.filled
    if any(is_value(name) and not is_year(name) for name in names) or len(set(names)) < 2:
        return False
    below = list(takewhile(lambda other: len(other.filled) > 1, rows[place + 1 : place + 7]))
    if len(below) < 2 or not below[-1].has_values:
        return False
    body = find_body([row, *below])
    data = list(filter(body.is_data, below))
    if len(data) < 2 or len(names) + 1 < body.used or not body.is_heading(row):
        return False
    # A comment is a header only if it has a name for each column, and no phrase.
    is_remark = any(name.count(" ") > 1 for name in names)
    if row.is_commented and (is_remark or len(names) - (names[0] == "#") != body.width):
        return False
    if not body.words(row) and len(body.values(row)) < 2:
        return False
    return set(names).isdisjoint(cell for other in data for cell in other.filled)


def _titles_summaries(rows: Sequence[TextRow], place: int) -> bool:
    """Whether a title such as "Annual averages" follows a gap, over rows that have no header of their own."""
    row, below = rows[place], rows[place + 1 : place + 4]
    if rows[place - 1].next_line == row.line or len(row.filled) != 1 or not _SUMMARY_TITLE.search(row.filled[0]):
        return False
    return len(below) == 3 and all(is_value(other.cell(0)) and len(other.filled) > 1 for other in below)


def _end_above(rows: Sequence[TextRow], place: int) -> int | None:
    """Where the table above a header ends, if there is one: three rows of one width with values in one column."""
    end = place
    while end and (rows[end - 1].is_commented or not rows[end - 1].has_values or len(rows[end - 1].filled) == 1):
        end -= 1
    last = [row for row in rows[max(0, end - 8) : end] if not row.is_commented]
    if len(last) < 3 or sum(map(find_body(last).is_data, last)) < 3:
        return None
    # Rows with no values that follow without a gap are still its own, unless they are titles.
    while end < place and rows[end - 1].next_line == rows[end].line and len(rows[end].filled) > 1:
        if rows[end].is_commented or len(rows[end].cells) != len(rows[end - 1].cells):
            break
        end += 1
    return rows[end - 1].next_line
