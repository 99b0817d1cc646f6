"""Set aside what stands below a table and is no data: footnotes and rows of totals."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.cells.problems import as_missing, as_real, quoted
from linewise.data.layout.body import FIRST_CELLS, TextRow, is_value, is_word
from linewise.data.layout.summaries import STATISTIC_LABEL, are_summaries, matcher, sums_up
from linewise.data.pieces.raw_table import Piece

# Notes and totals are sought among this many last rows, not counting so many with a single cell below them.
LAST_ROWS = 40
_MOST_NOTES = 1000
_MOST_SUMMARIES = 8
# Other statistics than sums and means are sought in tables of up to so many lines, which are held for it.
LONGEST_SHEET = 10_000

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

# What a formula gives where its inputs are empty.
_NOTHING = re.compile(r"0(?:[.,]0+)?|#[A-Z/0]+[!?]|#N/A")

# Given n and some places, reads those columns of the whole table, down to the first n of its last rows.
RowsAbove = Callable[[int, list[int]], Iterable[Piece]]


def last_rows(single: Iterable[bool]) -> int:
    """How many last rows may hold notes or totals, given from the last upwards whether each has one cell or zeros."""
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
        if (filler := self._filler_start(rows[:end])) < end:
            text = (
                f"From {self.word} {rows[filler].line} on, {self.name} has only zeros and empty cells, as formulas "
                "give beyond the data. Those rows were left out."
            )
            return filler, (Notice(text, (as_real(self.options, "0", purpose="keep them as data"),), True, text),)
        start = end
        while start > 1 and self._label(rows, start - 1):
            start -= 1
        marked = [(self._label(rows, at), rows[at]) for at in range(start, end)]
        is_total = any(self._is_summary(label, row, partial(above, start)) for label, row in marked)
        computed = self._statistics_below(rows, start if is_total else end, above)
        if not is_total:
            for label, row in marked if computed is None else ():
                if _TOTAL.fullmatch(label.casefold()) or _stands_among_values(label, row, rows[:start]):
                    why = "but its values are not the sums, means or counts of the rows above"
                    raise self.doubt(label, row.line, why)
            start, marked = end, []
        notices = [self._summary_notice(label, row) for label, row in marked]
        if (apart := self._summaries_apart(rows, start, above)) < start:
            where = f"{self.word} {rows[apart].line} of {self.name}"
            text = f"The rows below the gap, from {where}, hold sums or means of the table, and were left out."
            way = self._keeping(rows[apart:start])
            notices.append(Notice(text, (way,), discreet=text))
            start = apart
        if computed is not None and computed < start:
            where = f"{self.word} {rows[computed].line} of {self.name}"
            text = f"The last rows, from {where}, hold statistics of the table, such as means, and were left out."
            way = self._keeping(rows[computed:start])
            notices.append(Notice(text, (way,), discreet=text))
            start = computed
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

    def _keeping(self, block: Sequence[TextRow]) -> Change:
        """The way to keep some summaries. It names a label if it can, since labelled rows are sought again later."""
        labels = (cell for row in block for cell in row.filled if re.search(STATISTIC_LABEL, cell))
        return as_real(self.options, next(labels, block[0].filled[-1]), purpose="keep them as data")

    def _filler_start(self, rows: Sequence[TextRow]) -> int:
        """Where the last rows start that hold only zeros, and lack the first column, which is filled above."""
        start = len(rows)
        while start and all(map(_NOTHING.fullmatch, rows[start - 1].filled)):
            start -= 1
        if start < 3 or len(rows) - start < 2 or "0" in self.options.keep:
            return len(rows)
        for place in range(min(self.width, FIRST_CELLS)):
            cells = [row.cell(place) for row in rows[:start]]
            is_lacking = all(cells) and not any(row.cell(place) for row in rows[start:])
            if is_lacking and place == 0:
                return start
            # A control may be called 0, and true zeros have no ratio and no answer to the next question.
            if is_lacking or all(map(is_word, cells)):
                raise DataError(
                    f"From {self.word} {rows[start].line} on, {self.name} has only zeros and empty cells, unlike the "
                    "rows above. If formulas gave them beyond the data, remove those rows.",
                    [as_real(self.options, "0", purpose="keep them as data")],
                )
        return len(rows)

    def _summaries_apart(self, rows: Sequence[TextRow], end: int, above: RowsAbove) -> int:
        """Where a few last rows start that follow an empty one and include the sums or means; else ``end``."""
        gaps = _after_gaps(rows[:end])
        if not gaps or end - gaps[-1] > _MOST_SUMMARIES or len(gaps) > 3:
            return end
        block = rows[gaps[-1] : end]
        kept = any(cell in self.options.keep for row in block for cell in row.filled)
        several = (row for row in block if sum(map(is_value, row.filled)) > 1)
        found = not kept and any(
            sums_up(row.cells[: self.width], partial(above, gaps[-1]), self.decimal) for row in several
        )
        return gaps[-1] if found else end

    def _statistics_below(self, rows: Sequence[TextRow], end: int, above: RowsAbove) -> int | None:
        """Where the last rows start that a spreadsheet's user worked out from the others, if there are any."""
        places = range(max(3, end - _MOST_SUMMARIES), end)
        if not places or rows[end - 1].line > LONGEST_SHEET:
            return None
        gaps = _after_gaps(rows[:end])
        gaps = gaps if len(gaps) <= 3 else []
        odd = next((at for at in places if at in gaps or _looks_computed(rows[at], rows[:at], self.decimal)), None)
        # A row of sums or counts has no more decimals than the data, and may stand first.
        for start in () if odd is None else range(odd, max(odd - 3, 2), -1):
            block = rows[start:end]
            found = list(map(matcher(partial(above, start), self.decimal), (row.cells[: self.width] for row in block)))
            if any(cell in self.options.keep for row in block for cell in row.filled):
                return None
            if not (are_summaries(found) and (found[0] or start in gaps)):
                continue
            # Below a later gap, another group may follow.
            if start in gaps[-1:] or all(found):
                # One bare row of sums or means is asked about, by the columns that the model uses.
                is_bare = len(block) == 1 and start not in gaps and not any(map(is_word, block[0].filled))
                return None if is_bare and found[0] and found[0].statistic in ("sum", "mean") else start
            if not found[-1] and any(re.search(STATISTIC_LABEL, cell) for cell in block[-1].filled):
                # Each group has its own, which are sought in the whole table.
                return None
            (match, row), unknown = next(p for p in zip(found, block, strict=True) if p[0]), block[found.index(None)]
            raise DataError(
                f"In {self.name}, {self.word} {row.line} holds the {match and match.statistic} of the rows above, and "
                f"it is unclear whether {self.word} {unknown.line} is data. Remove the summaries, or put them last, "
                "together below an empty row.",
                [self._keeping(block)],
            )
        return None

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
        return bool(bare) or label in self.options.missing or sums_up(row.cells[: self.width], above, self.decimal)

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


def _looks_computed(row: TextRow, earlier: Sequence[TextRow], decimal: str) -> bool:
    """Whether a row has one word, which is new to a column of few words, or more decimals than the rows above."""
    cells = {place: text for place, cell in enumerate(row.cells[:FIRST_CELLS]) if (text := cell.strip())}
    decimals = {place: len(cell.partition(decimal)[2]) for place, cell in cells.items() if is_value(cell)}
    labels = [place for place, cell in cells.items() if place not in decimals and is_word(cell)]
    if len(labels) > 1 or not decimals:
        return False
    for place in labels:
        above = {other.cell(place) for other in earlier}
        is_label = re.search(STATISTIC_LABEL, cells[place]) or 2 * sum(map(is_word, above)) <= len(earlier)
        if is_label and cells[place] not in above:
            return True
    finer = (
        all(len(other.cell(place).partition(decimal)[2]) < count for other in earlier)
        for place, count in decimals.items()
    )
    return 2 * sum(finer) >= len(decimals)
