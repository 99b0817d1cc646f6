"""Find a text file's separator, by splitting its first lines with each and scoring the result."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from linewise.core.lazy import lazy
from linewise.core.read_options import ReadOptions
from linewise.data.layout.body import FIRST_CELLS, TextRow, is_value
from linewise.data.layout.header import Header, find_header, no_header_row
from linewise.data.layout.several_tables import first_table
from linewise.data.readers.delimited.aligned import with_aligned_names
from linewise.data.readers.delimited.splitting import is_comment, split_rows

# In order of preference: a comma or a space is the likeliest to stand inside a cell.
SEPARATORS = "\t;|, "
WORD = "line"

_NAMES = re.compile(r"[\t;|]|,\S|,.*,")


@dataclass(frozen=True)
class FirstLines:
    """Some ``lines`` of the file ``name``, the first of which is line ``first``, and what is sought in them."""

    name: str
    lines: Sequence[str]
    first: int
    options: ReadOptions
    wanted: Collection[str]


@dataclass(frozen=True)
class Trial:
    """The first table as one separator splits it. ``end`` is the line on which another starts."""

    separator: str
    rows: list[TextRow]
    header: Header
    end: int | None

    @property
    def top(self) -> TextRow:
        """The row of names, or the first of the data."""
        return self.rows[self.header.place]

    @lazy
    def body(self) -> list[TextRow]:
        """The rows below the names, without comments."""
        below = self.rows[self.header.place + self.header.named :]
        return [row for row in below if not is_comment(row, len(self.top.cells))]

    @lazy
    def merit(self) -> tuple[int, bool, float]:
        """The wanted names that it finds, whether the rows have a field for each name, and how regular they are."""
        body, names = self.body, self.top.filled
        usual, count = (Counter(len(row.cells) for row in body).most_common(1) or [(len(names), 0)])[0]
        if len(names) > 1:
            agrees = usual >= len(names)
        else:
            agrees = all(is_value(row.cell(0)) and len(row.cells) == 1 for row in body)
        alike = count + (self.header.named and usual == len(self.top.cells))
        # A preamble counts against a separator half as much as ragged rows do.
        regular = (alike / len(self.rows) + alike / max(1, len(body) + self.header.named)) / 2
        # A wrong separator leaves values joined together.
        parted = len(self.header.body.measured) / min(self.header.body.width, FIRST_CELLS)
        # Text with spaces in it splits evenly by chance more often than text with any other mark.
        doubt = 0.3 if self.separator == " " else 0
        # A bare 58 115 is two numbers, and no column of thousands.
        if not self.header.named and self.header.body.width == 1:
            doubt = 0.4
        return self.header.matches, agrees, regular + parted / 2 - doubt

    @property
    def hides_names(self) -> bool:
        """Whether it takes a list of names such as a,b,c for one name."""
        single = self.header.named and len(self.top.cells) == 1 and not self.header.matches
        return single and _NAMES.search(self.top.cells[0]) is not None


def best_trial(top: FirstLines) -> Trial:
    """The trial of the separator that was given, or else of the one with most merit."""
    text = "".join(top.lines)
    # A file of one column is read with a separator that it does not hold.
    absent = [mark for mark in SEPARATORS[:-1] if mark not in text][:1]
    trials = []
    for separator in top.options.separator or [*(mark for mark in SEPARATORS if mark in text), *absent]:
        rows = list(split_rows(top.lines, separator, top.first))
        rows, header, end = first_table(rows, top.wanted, top.options)
        if header is None:
            continue
        if separator == " ":
            rows = with_aligned_names(rows, top.lines, top.first)
            header = find_header(rows, top.wanted, top.options.header_row) or header
        trials.append(trial := Trial(separator, rows, header, end))
        if header.named and trial.merit > (len(set(top.wanted)), True, 1.0):
            break
    if not trials:
        raise no_header_row(top.name, top.options.header_row, WORD)
    return max(trials, key=lambda trial: (not trial.hides_names, trial.merit))
