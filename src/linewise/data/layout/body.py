"""Rows of text cells, and what tells the rows of a table from the words around them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from linewise.data.cells.dates import is_date
from linewise.data.cells.missing import is_missing_mark
from linewise.data.cells.numerals import is_censored, is_number

# Rows are judged by this many first cells.
FIRST_CELLS = 60

_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_DIGIT = re.compile(r"\d")
_LETTER_OR_UNIT = re.compile(r"[^\W\d_]|[%‰°$€£¥#]")
_FIGURE_FIRST = re.compile(r"[-+~:]? ?[.,]?\d|: ")
_YEAR = re.compile(r"(?:FY|[QH][1-4])?[ -]?(?:18|19|20)\d\d(?:[-/–]\d\d(?:\d\d)?|[ -]?[QHM]\d\d?)?")
# A spreadsheet's errors, and the #### that it shows, and may save, for a value that is too wide.
_SHEET_MARK = re.compile(r"#(?:#{3,}|N/A|NV|[A-Z/0]+[!?])")


class TextRow(NamedTuple):
    """A row that is not empty, with the 1-based line on which it starts."""

    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        """Its cells that hold something, stripped."""
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def next_line(self) -> int:
        """The line after its last."""
        return self.line + 1 + "".join(self.cells).count("\n")

    @property
    def is_commented(self) -> bool:
        """Whether it starts with # or //, other than with a cell such as #N/A."""
        if not self.cells[0].startswith(("#", "// ")):
            return False
        return not (_SHEET_MARK.fullmatch(self.cell(0)) and (self.has_values or "##" not in self.cells[0]))

    @property
    def has_values(self) -> bool:
        """Whether it holds a number or a date."""
        return any(is_value(cell.strip()) for cell in self.cells[:FIRST_CELLS])

    def cell(self, place: int) -> str:
        """A stripped cell; empty beyond the row's end."""
        return self.cells[place].strip() if place < len(self.cells) else ""


def is_value(cell: str) -> bool:
    """Whether a stripped cell is a number or a date, which names and notes are not."""
    if _PLAIN_NUMBER.fullmatch(cell):
        return True
    return _DIGIT.search(cell) is not None and (is_number(cell) or is_date(cell))


def is_word(cell: str) -> bool:
    """Whether a stripped cell could be a name or a unit: no value, flagged or censored, and no mark for missing."""
    if not _LETTER_OR_UNIT.search(cell) or _FIGURE_FIRST.match(cell):
        return False
    return not (is_missing_mark(cell) or is_censored(cell) or is_value(cell))


def is_year(cell: str) -> bool:
    """Whether a stripped cell is a year or a period such as 2021/22 or 2022 Q1."""
    return _YEAR.fullmatch(cell) is not None


def is_period(cell: str) -> bool:
    """Whether a stripped cell says when: a value that may also stand in a header."""
    return is_year(cell) or is_date(cell)


def plain_numbers(cells: Iterable[str]) -> list[float]:
    """Those of the stripped cells that are digits with at most a sign and one mark, which is taken as decimal."""
    return [float(cell.replace(",", ".")) for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]


@dataclass(frozen=True)
class Body:
    """What the rows of a table look like.

    ``width`` is their usual number of cells, ``used`` the number of columns that most of them fill, and
    ``measured`` the places of the columns that hold numbers or dates.
    """

    rows: Sequence[TextRow]
    width: int
    used: int
    measured: Sequence[int]

    def values(self, row: TextRow) -> list[str]:
        """A row's numbers and dates in the measured columns."""
        return [cell for place in self.measured if is_value(cell := row.cell(place))]

    def words(self, row: TextRow) -> list[str]:
        """A row's words in the measured columns."""
        return [cell for place in self.measured if is_word(cell := row.cell(place))]

    def column(self, place: int, below: TextRow) -> list[str]:
        """A column's filled cells below a row."""
        rows = (row for row in self.rows if row.line > below.line and len(row.cells) == self.width)
        return [cell for row in rows if (cell := row.cell(place))]

    def is_data(self, row: TextRow) -> bool:
        """Whether a row is plainly one of the table's."""
        return len(row.cells) == self.width and not row.is_commented and len(self.values(row)) > len(self.words(row))

    def is_heading(self, row: TextRow) -> bool:
        """Whether a row names the measured columns: with words, or with years or other rising numbers."""
        words, values = self.words(row), self.values(row)
        if not values:
            return bool(words) and (len(set(words)) == len(words) or not self._are_levels(row))
        numbers = plain_numbers(values)
        rising = len(numbers) == len(values) and all(a < b for a, b in pairwise(numbers))
        if words:
            like_names = len(words) > len(values) or (rising and (len(values) > 1 or is_year(values[0])))
            return like_names and not self._are_levels(row)
        if all(map(is_period, values)):
            return (rising or not numbers) and self._stands_out(row, len(values) > 1)
        # pandas counts unnamed columns from 0.
        counted = numbers == list(range(len(numbers)))
        is_long_enough = len(numbers) > 1 and (counted or len(numbers) + is_word(row.cell(0)) > 2)
        return rising and is_long_enough and self._stands_out(row, counted and len(numbers) > 2)

    def _are_levels(self, row: TextRow) -> bool:
        """Whether a row's words are such as "control" or "absent": each stands in other rows of its column too."""
        others = [other for other in self.rows if other is not row]
        places = [place for place in self.measured if is_word(row.cell(place))]
        return all(any(other.cell(place) == row.cell(place) for other in others) for place in places)

    def _stands_out(self, row: TextRow, by_one: bool) -> bool:
        """Whether the row's values are unlike those below: in any column (``by_one``), or in most."""
        unlike = [is_unlike(row.cell(place), self.column(place, row)) for place in self.measured]
        unlabelled = not row.cell(0) and len(self.column(0, row)) > 1
        return unlabelled or (any(unlike) if by_one else 2 * sum(unlike) > len(unlike))


def is_unlike(cell: str, below: Sequence[str]) -> bool:
    """Whether a value cannot be one of a column: of another kind, whole among fractions, or far outside."""
    numbers = plain_numbers(below)
    if not numbers or not cell:
        return False
    if not (own := plain_numbers([cell])):
        return is_period(cell)
    if len(numbers) > 4 and cell.isdecimal() and not any(other.lstrip("-").isdecimal() for other in below):
        return True
    low, high = min(numbers), max(numbers)
    if is_year(cell) and all(map(is_year, below)):
        return False
    if len(numbers) < 3 and not is_year(cell):
        return False
    reach = 2 * (high - low)
    return not max(low - reach, low / 10 if low > 0 else -math.inf) <= own[0] <= high + reach


def find_body(rows: Sequence[TextRow]) -> Body:
    """Judge a table by rows of its usual width, well below any titles."""
    plain = [row for row in rows if not row.is_commented] or rows
    later = plain[max(len(plain) // 3, len(plain) > 1) :]
    # Notes below a short table may outnumber its rows.
    later = [row for row in later if sum(map(bool, row.cells[:FIRST_CELLS])) > 1] or later
    counts = Counter(len(row.cells) for row in later[-60:])
    # Settings above a table come in pairs, and may outnumber its first rows too.
    width = max(counts, key=lambda cells: (counts[cells] - 1) * cells)
    sample = [row for row in later if len(row.cells) == width][-24:]
    columns = [
        [cell for cell in map(str.strip, cells) if cell] for cells in zip(*(r.cells for r in sample), strict=True)
    ]
    used = sum(2 * len(cells) >= len(sample) for cells in columns)
    return Body(rows, width, used, [place for place, cells in enumerate(columns[:FIRST_CELLS]) if _are_values(cells)])


def _are_values(cells: Sequence[str]) -> bool:
    others = [cell for cell in cells if not is_value(cell)]
    return len(cells) - len(others) > sum(map(is_word, others))
