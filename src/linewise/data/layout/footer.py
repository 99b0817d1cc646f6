"""Set aside what stands below a table and is no data: footnotes and rows of totals."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Array
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.cells.numerals import written_number
from linewise.data.cells.problems import CellProblem, as_missing, as_real, quoted
from linewise.data.cells.readings import Numbers
from linewise.data.layout.body import TextRow, is_value
from linewise.data.pieces.converting import converted
from linewise.data.pieces.raw_table import Piece

# Notes and totals are sought among this many last rows, not counting so many with a single cell below them.
LAST_ROWS = 40
_MOST_NOTES = 1000
_MOST_SUMMARIES = 8

_TOTAL = re.compile(
    r"(?:grand |overall |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt"
    r"|итого|всего|合计|合計|总计)(?: \(.*\))?:?"
)
# These words are common as data too.
_SUMMARY = re.compile(
    r"(?:(?:total|sum|summe) .*|.* total|gesamt\w+|mean|average|avg\.?|mittelwert|durchschnitt|moyenne"
    r"|median|sd|std\.?(?: ?dev\w*)?|min|max|count|n|sem?|var|variance|all|overall):?"
)
# The marks of a footnote, three words, or a line that closes the table.
_PROSE = re.compile(r"[:*†©#]|\S \S+ \S|^[-=_~`+]{3,}$")

# Given n and some places, reads those columns of the whole table, down to the first n of its last rows.
RowsAbove = Callable[[int, list[int]], Iterable[Piece]]


def last_rows(single: Iterable[bool]) -> int:
    """How many last rows may hold notes or totals, given whether each has a single cell, from the last upwards."""
    count = fuller = 0
    for is_single in islice(single, _MOST_NOTES):
        count += 1
        fuller += not is_single
        if fuller == LAST_ROWS:
            break
    return count


@dataclass(frozen=True)
class Footer:
    """Finds the notes and totals below one table. ``word`` is what its lines are called."""

    name: str
    word: str
    width: int
    decimal: str
    options: ReadOptions

    def split(self, rows: Sequence[TextRow], above: RowsAbove) -> tuple[int, tuple[Notice, ...]]:
        """How many of a table's last rows are data, and notices about the others."""
        end = len(rows)
        while end > 1 and self._is_note(rows, end - 1):
            end -= 1
        start = end
        while start > 1 and self._label(rows, start - 1):
            start -= 1
        marked = [(self._label(rows, at), rows[at]) for at in range(start, end)]
        if not any(self._is_summary(label, row, partial(above, start)) for label, row in marked):
            for label, row in marked:
                if _TOTAL.fullmatch(label.casefold()) or _stands_among_values(label, row, rows[:start]):
                    why = "but its values are not the sums, means or counts of the rows above"
                    raise self.doubt(label, row.line, why)
            start, marked = end, []
        notices = [self._summary_notice(label, row) for label, row in marked]
        if (apart := self._summaries_apart(rows, start, above)) < start:
            where = f"{self.word} {rows[apart].line} of {self.name}"
            text = f"The rows below the gap, from {where}, hold sums or means of the table, and were left out."
            way = as_real(self.options, rows[apart].filled[-1], purpose="keep them as data")
            notices.append(Notice(text, (way,), discreet=text))
            start = apart
        if end < len(rows):
            where = f"{self.word} {rows[end].line} of {self.name}"
            notices.append(Notice(f"The notes below the table, from {where}, were not read."))
        return start, tuple(notices)

    def doubt(self, label: str, line: int, why: str) -> DataError:
        """The error for a row of totals that cannot be set aside with certainty."""
        return DataError(
            f"In {self.name}, {self.word} {line} is marked {quoted(label)} like a summary or a row of totals, {why}.",
            [
                as_missing(self.options, label, purpose="leave it out"),
                as_real(self.options, label, purpose="keep it as data"),
            ],
        )

    def _summaries_apart(self, rows: Sequence[TextRow], end: int, above: RowsAbove) -> int:
        """Where a few last rows start that follow an empty one and include the sums or means; else ``end``."""
        gaps = _after_gaps(rows[:end])
        if not gaps or end - gaps[-1] > _MOST_SUMMARIES or len(gaps) > 3:
            return end
        block = rows[gaps[-1] : end]
        kept = any(cell in self.options.keep for row in block for cell in row.filled)
        several = (row for row in block if sum(map(is_value, row.filled)) > 1)
        found = not kept and any(
            _sums_up(row.cells[: self.width], partial(above, gaps[-1]), self.decimal) for row in several
        )
        return gaps[-1] if found else end

    def _is_note(self, rows: Sequence[TextRow], at: int) -> bool:
        """Words that do not fill a row as the table's rows do, and read as prose or stand apart."""
        row, filled = rows[at], rows[at].filled
        if self.width == 1 or is_value(filled[0]) or filled[0] in self.options.keep:
            return False
        gaps = _after_gaps(rows[: at + 1])
        apart = bool(gaps) and gaps[0] > max(1, at - 12)
        if any(map(is_value, filled)):
            # Results worked out below the table, such as "slope, 0.8". Totals are judged by their sums.
            named = filled[0].endswith(":") or _stands_among_values(filled[0], row, rows[: min([5, *gaps])])
            return apart and named and not self._label(rows, at)
        table = [other for other in rows[:at] if len(other.filled) > 1]
        place = [cell.strip() for cell in row.cells].index(filled[0])
        if any(other.cell(place) == filled[0] for other in table):
            return False
        sparse = len(filled) == 1 or len(row.cells) != self.width or (apart and 2 * len(filled) <= self.width)
        prose = _PROSE.search(" ".join(filled)) is not None
        return sparse and (prose or apart or _stands_among_values(filled[0], row, table[:5]))

    def _label(self, rows: Sequence[TextRow], at: int) -> str:
        """The word that marks a row as a summary. One that rows further up have too is a category."""
        for cell in rows[at].filled:
            word = cell.casefold()
            if (_TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word)) and cell not in self.options.keep:
                return "" if any(cell in row.filled for row in rows[:at]) else cell
        return ""

    def _is_summary(self, label: str, row: TextRow, above: Callable[[list[int]], Iterable[Piece]]) -> bool:
        # A workbook's formulas have no values until a spreadsheet program has saved it.
        bare = _TOTAL.fullmatch(label.casefold()) and not any(map(is_value, row.filled))
        return bool(bare) or label in self.options.missing or _sums_up(row.cells[: self.width], above, self.decimal)

    def _summary_notice(self, label: str, row: TextRow) -> Notice:
        text = f"The {quoted(label)} row on {self.word} {row.line} of {self.name} is a summary, and was left out."
        declared = label in self.options.missing
        return Notice(text, () if declared else (as_real(self.options, label, purpose="keep it as data"),))


def _after_gaps(rows: Sequence[TextRow]) -> list[int]:
    return [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]


def _stands_among_values(word: str, row: TextRow, others: Sequence[TextRow]) -> bool:
    """Whether the column in which a row has this word holds numbers or dates in the other rows."""
    place = [cell.strip() for cell in row.cells].index(word)
    return bool(others) and all(is_value(other.cell(place)) for other in others[-5:])


@np.errstate(all="ignore")
def _sums_up(cells: Sequence[str], above: Callable[[list[int]], Iterable[Piece]], decimal: str) -> bool:
    """Whether every number in a row is its column's sum, mean or count, to the digits written."""
    written = {place: written_number(cell.strip()) for place, cell in enumerate(cells)}
    stated = {place: number for place, number in written.items() if number and decimal in number.marks}
    sums, counts = dict.fromkeys(stated, 0.0), dict.fromkeys(stated, 0)
    for piece in above(list(stated)) if stated else ():
        for (place, number), series in zip(stated.items(), piece.columns, strict=True):
            if (values := column_numbers(series, decimal, number.unit)) is None:
                return False
            sums[place] += float(np.nansum(values))
            counts[place] += int(np.count_nonzero(~np.isnan(values)))
    certain = False
    for place, number in stated.items():
        value, count = number.value(decimal) or 0.0, max(1, counts[place])
        step = number.last_place(decimal)
        # The cells may have been rounded after their sum was taken.
        slack = step * math.sqrt(count) if step < 1 else step / 2
        is_sum = math.isclose(value, sums[place], rel_tol=1e-9, abs_tol=slack)
        is_mean = math.isclose(value, sums[place] / count, rel_tol=1e-9, abs_tol=step * 0.501)
        if not (is_sum or is_mean or value == count):
            return False
        # A short number is too easily its column's mean by chance.
        certain |= count > 1 and value != 0 and (is_sum or (is_mean and abs(value) >= 100 * step))
    return certain


def column_numbers(cells: pl.Series, decimal: str, unit: str) -> Array | None:
    """A column as numbers, if it holds nothing else."""
    try:
        column = converted(cells, Numbers(ReadOptions(), decimal=decimal, unit=unit))
    except CellProblem:
        return None
    return column if isinstance(column, np.ndarray) else None
