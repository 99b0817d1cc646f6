"""Find a text file's separator and header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.data.cells.conventions import Habits
from linewise.data.cells.numbers import shown_marks
from linewise.data.layout.footer import Footer
from linewise.data.layout.header import (
    FIRST_ROWS,
    Header,
    Row,
    find_header,
    header_names,
    header_notices,
    is_value,
    no_header_row,
)
from linewise.data.layout.tidying import is_units_row, units_notice
from linewise.data.readers.delimited.aligned import find_cuts, with_tabs
from linewise.data.readers.delimited.rows import is_comment, split_rows
from linewise.data.tables.table import check_width

# In order of preference: a comma or a space is the likeliest to stand inside a cell.
SEPARATORS = "\t;|, "
WORD = "line"


@dataclass(frozen=True)
class Layout:
    """``names`` has an entry for each field of a row, empty where it has no name. Rows start on ``line``."""

    separator: str
    names: Sequence[str]
    line: int
    habits: Habits
    footer: Footer
    notices: tuple[Notice, ...]
    # The unnamed columns that are empty in the first rows.
    blank: Collection[int]
    # Whether rows start with a number or a date, so that any that starts with # is a comment.
    numbered: bool
    # The usual size of a cell with its separator.
    cell_bytes: float
    # Where aligned columns are cut, if spaces alone do not part them.
    cuts: Sequence[int] = ()


@dataclass(frozen=True)
class _Trial:
    separator: str
    rows: list[Row]
    header: Header

    @property
    def body(self) -> list[Row]:
        width = len(self.rows[self.header.place].cells)
        return [row for row in self.rows[self.header.place + 1 :] if not is_comment(row, width)]

    @property
    def merit(self) -> tuple[int, bool, bool, float]:
        top, body = self.rows[self.header.place], self.body
        names = [name for name in top.filled if (name, self.separator) != ("#", " ")]
        widths = Counter(len(row.cells) for row in body).most_common(1)
        usual = widths[0][0] if widths else len(names)
        agrees = (
            usual >= len(names)
            if len(names) > 1
            else all(is_value(row.cells[0].strip()) and len(row.cells) == 1 for row in body)
        )
        share = (widths[0][1] if widths else 0) + (usual == len(top.cells))
        # Text with spaces in it splits evenly by chance more often than text with any other mark.
        doubt = 0.3 * (self.separator == " ")
        return self.header.matches, agrees, self.header.plausible, share / len(self.rows) - doubt


def find_layout(name: str, lines: Sequence[str], options: ReadOptions, wanted: Collection[str]) -> Layout:
    """The layout of a file that starts with these lines."""
    trial = _best_trial(name, lines, options, wanted)
    layout = _layout(name, lines, trial, options, wanted)
    if trial.separator != " " or all(len(row.cells) == len(layout.names) for row in trial.body):
        return layout
    top = trial.rows[trial.header.place].line - 1
    if cuts := find_cuts(lines[top:]):
        cut = [*lines[:top], *with_tabs(lines[top:], cuts)]
        aligned = _best_trial(name, cut, replace(options, separator="\t"), wanted)
        padded = "  " in "".join(lines[top:])
        if padded and aligned.header.matches >= trial.header.matches and not any("\t" in t for t in lines):
            return replace(_layout(name, cut, aligned, options, wanted), cuts=cuts)
    return layout


def _layout(name: str, lines: Sequence[str], trial: _Trial, options: ReadOptions, wanted: Collection[str]) -> Layout:
    notices = header_notices(name, trial.rows, trial.header, WORD)
    top, body = trial.rows[trial.header.place], trial.body
    names = header_names(top, wanted)
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0] if body else len(names)
    if trial.separator == " " and names[0] == "#" and len(names) == width + 1:
        del names[0]
    elif len(names) == width - 1 and _has_row_names(trial, body, lines):
        names.insert(0, "")
        notices += (Notice(f"The header of {name} is one name short, so each row's first field is its name."),)
    elif len(names) < width and not any(cell.strip() for row in body for cell in row.cells[len(names) :]):
        names += [""] * (width - len(names))
    elif not any(names[width:]):
        del names[width:]
    check_width(name, len(names))
    columns = list(zip(*(row.cells for row in body if len(row.cells) == len(names)), strict=True))
    habits = Habits(True, shown_marks(columns), trial.separator)
    footer = Footer(name, WORD, len(names), options.decimal or habits.decimal, options)
    if is_units_row(body[:4], footer):
        top = body[0]
        notices += (units_notice(top, footer),)
    blank = [place for place, cells in enumerate(columns) if not names[place] and not "".join(cells).strip()]
    numbered = 2 * sum(is_value(row.cells[0].strip()) for row in body[:20]) > len(body[:20])
    cell_bytes = 1 + sum(len("".join(row.cells)) for row in body) / max(1, len(body) * len(names))
    line = top.line + 1 + sum(cell.count("\n") for cell in top.cells)
    return Layout(trial.separator, names, line, habits, footer, notices, blank, numbered, cell_bytes)


def _best_trial(name: str, lines: Sequence[str], options: ReadOptions, wanted: Collection[str]) -> _Trial:
    most = FIRST_ROWS + (options.header_row or 0)
    text = "".join(lines[:most])
    # A file of one column is read with a separator that it does not hold.
    absent = [mark for mark in SEPARATORS[:-1] if mark not in text][:1]
    trials = []
    for separator in options.separator or [*(mark for mark in SEPARATORS if mark in text), *absent]:
        rows = list(islice(split_rows(lines, separator, 1), most))
        if header := find_header(rows, wanted, options.header_row):
            trials.append(trial := _Trial(separator, rows, header))
            if trial.merit >= (len(wanted), True, True, 1.0):
                break
    if not trials:
        raise no_header_row(name, options.header_row, WORD)
    return max(trials, key=lambda trial: trial.merit)


def _has_row_names(trial: _Trial, body: list[Row], lines: Sequence[str]) -> bool:
    """R leaves row names without a header. Among commas, only its quotes tell them from a slip."""
    quoted = all(re.match(r'\s*"', lines[row.line - 1]) for row in body)
    distinct = len({row.cells[0] for row in body}) == len(body)
    return distinct and any(row.cells[-1].strip() for row in body) and (quoted or trial.separator in " \t")
