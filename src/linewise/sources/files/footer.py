"""Set aside what stands below a table and is no data: footnotes and rows of totals."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.spec import ReadOptions
from linewise.core.words import counted
from linewise.sources.cells.numbers import written_number
from linewise.sources.cells.problems import CellProblem, as_missing, as_real, quoted
from linewise.sources.cells.readings import Numbers
from linewise.sources.files.header import Row, is_value
from linewise.sources.tables.converting import converted
from linewise.sources.tables.table import Piece

# Notes and totals are sought among this many last rows.
LAST_ROWS = 40

_TOTAL = r"(?:grand |overall |sub-? ?)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt|итого|всего|合计|合計|总计|σ)"
_SURE_LABEL = re.compile(rf"{_TOTAL}(?: \(.*\))?:?")
_LABEL = re.compile(
    rf"(?:{_TOTAL}\b.*|.* total|mean|average|avg\.?|median|sd|std\.?(?: ?dev\w*)?|min|max|count|all|overall"
    r"|mittelwert|durchschnitt|gesamt\w+|moyenne):?"
)


@dataclass(frozen=True)
class Footer:
    """The rules for one table. ``word`` is what its lines are called."""

    name: str
    word: str
    width: int
    decimal: str
    options: ReadOptions

    def split(
        self, rows: Sequence[Row], columns: Callable[[list[int], int], Iterable[Piece]]
    ) -> tuple[int, tuple[Notice, ...]]:
        """How many of the last rows are data. ``columns`` reads some columns above the first n of those, and them."""
        end = len(rows)
        while end > 1 and self._is_note(rows, end - 1):
            end -= 1
        notices = []
        if notes := rows[end:]:
            text = f"Below the table in {self.name}, {counted(len(notes), 'row')} of notes not read"
            notices.append(
                Notice(f"{text}, from {self.word} {notes[0].line}: {quoted(' '.join(notes[0].filled))}.")
            )
        start = end
        while start > 1 and self._label(rows, start - 1):
            start -= 1
        labelled = {rows[at].line: (self._label(rows, at), rows[at]) for at in range(start, end)}
        pieces = [(label, row) for label, row in labelled.values()]
        if pieces and not any(
            label in self.options.missing or self._sums_up(row, lambda p: columns(p, start))
            for label, row in pieces
        ):
            for at, (label, row) in enumerate(pieces, start):
                if _SURE_LABEL.fullmatch(label.casefold()) or _displaces_numbers(
                    rows[:start], rows[at], label
                ):
                    raise self.doubt(label, row.line, "but its values are not the sums of the rows above")
            return end, tuple(notices)
        for label, row in pieces:
            text = f"The {quoted(label)} row on {self.word} {row.line} of {self.name} sums up the others, and was left out."
            notices.append(
                Notice(
                    text,
                    ()
                    if label in self.options.missing
                    else (as_real(self.options, label, purpose="keep it as data"),),
                )
            )
        return start, tuple(notices)

    def doubt(self, label: str, line: int, why: str) -> DataError:
        """The error for a row of totals that cannot be set aside with certainty."""
        return DataError(
            f"In {self.name}, {self.word} {line} is marked {quoted(label)} like a row of totals, {why}.",
            [
                as_missing(self.options, label, purpose="leave it out"),
                as_real(self.options, label, purpose="keep it as data"),
            ],
        )

    def numbers(self, cells: pl.Series, unit: str = "") -> Floats | None:
        """A column as numbers, if it holds nothing else."""
        try:
            column = converted(cells, Numbers(ReadOptions(), decimal=self.decimal, unit=unit))
        except CellProblem:
            return None
        return column if isinstance(column, np.ndarray) else None

    def _is_note(self, rows: Sequence[Row], at: int) -> bool:
        """Words alone that do not fill a row as the table's rows do, or anything short below a gap."""
        row = rows[at]
        filled = row.filled
        if self.width == 1 or is_value(filled[0]) or filled[0] in self.options.keep:
            return False
        apart = any(rows[i].line > rows[i - 1].line + 1 for i in range(max(1, at - 3), at + 1))
        if any(map(is_value, filled)):
            return apart and filled[0].endswith(":") and not _LABEL.fullmatch(filled[0].casefold())
        place = [cell.strip() for cell in row.cells].index(filled[0])
        above = [r.cells[place].strip() for r in rows[:at] if len(r.cells) > place and len(r.filled) > 1]
        prose = re.search(
            r"[:*†©#]|\S+ \S+ \S+", " ".join(filled) if len(row.cells) != self.width else filled[0]
        )
        if filled[0] in above or not (prose or apart or (above and all(map(is_value, above[:5])))):
            return False
        return len(filled) == 1 or len(row.cells) != self.width or (apart and 2 * len(filled) <= self.width)

    def _label(self, rows: Sequence[Row], at: int) -> str:
        """The word that marks a row as a summary. One that rows further up have too is a category."""
        for cell in rows[at].filled:
            if _LABEL.fullmatch(cell.casefold()) and cell not in self.options.keep:
                return "" if any(cell in row.filled for row in rows[:at]) else cell
        return ""

    def _sums_up(self, row: Row, columns: Callable[[list[int]], Iterable[Piece]]) -> bool:
        """Whether every number in the row is its column's sum, mean or count, to the digits written."""
        cells = {place: written_number(cell.strip()) for place, cell in enumerate(row.cells[: self.width])}
        stated = {
            place: number
            for place, number in cells.items()
            if number and number.value(self.decimal) is not None
        }
        sums, counts = dict.fromkeys(stated, 0.0), dict.fromkeys(stated, 0)
        for piece in columns(list(stated)) if stated else ():
            for (place, number), series in zip(stated.items(), piece.columns, strict=True):
                if (values := self.numbers(series, number.unit)) is None:
                    return False
                with np.errstate(all="ignore"):
                    sums[place] += float(np.nansum(values))
                counts[place] += int(np.count_nonzero(~np.isnan(values)))
        certain = not stated and bool(any(_SURE_LABEL.fullmatch(cell.casefold()) for cell in row.filled))
        for place, number in stated.items():
            value, count = number.value(self.decimal) or 0.0, max(1, counts[place])
            step = 10.0 ** -len(number.digits.partition(self.decimal)[2])
            is_sum = math.isclose(
                value, sums[place], rel_tol=1e-9, abs_tol=step * math.sqrt(count) if step < 1 else 0.5
            )
            is_mean = math.isclose(value, sums[place] / count, rel_tol=1e-9, abs_tol=step * 0.501)
            if not (is_sum or is_mean or value == count):
                return False
            # A short number is too easily its column's mean by chance.
            certain |= count > 1 and value != 0 and (is_sum or (is_mean and abs(value) >= 100 * step))
        return certain


def _displaces_numbers(above: Sequence[Row], row: Row, label: str) -> bool:
    place = [cell.strip() for cell in row.cells].index(label)
    return all(len(other.cells) > place and is_value(other.cells[place].strip()) for other in above[-5:])
