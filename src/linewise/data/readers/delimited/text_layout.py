"""A text file's layout: its columns, their names, and how its cells are written."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted
from linewise.data.cells.conventions import Dialect
from linewise.data.cells.dates import is_date
from linewise.data.cells.missing import is_missing_value
from linewise.data.cells.numerals import shown_marks
from linewise.data.layout.body import FIRST_CELLS, TextRow, is_value
from linewise.data.layout.column_names import name_columns
from linewise.data.layout.footer import Footer
from linewise.data.layout.header import Header, find_header
from linewise.data.pieces.raw_table import check_width
from linewise.data.readers.delimited.aligned import find_cuts, with_tabs, with_whole_timestamps
from linewise.data.readers.delimited.separators import WORD, FirstLines, Trial, best_trial
from linewise.data.readers.delimited.splitting import is_comment

# Quoted cells, and the only letters that R writes without quotation marks.
_QUOTED_OR_VALUE = r'"[^"]*"|NA|NaN|Inf|TRUE|FALSE|\de[-+]'


@dataclass(frozen=True)
class TextLayout:
    """``names`` has an entry for each field of a row, empty where it has no name. Rows start on ``line``."""

    separator: str
    names: Sequence[str]
    line: int
    # The line on which another table starts, if that is known.
    end: int | None
    # The first rows, and the header among them.
    rows: Sequence[TextRow]
    header: Header
    dialect: Dialect
    footer: Footer
    notices: tuple[Notice, ...]
    # The unnamed columns that are empty in the first rows.
    blank: Collection[int]
    # Whether rows start with a number or a date, so that any that starts with # is a comment.
    numbered: bool
    # The usual size of a cell with its separator.
    cell_bytes: float
    # The usual mark for a missing number.
    missing_mark: str
    # Whether all words stand in quotation marks, as R writes them.
    quotes_words: bool
    # Prepares lines for splitting, where spaces alone do not part their columns.
    rewrite: Callable[[Sequence[str]], list[str]] | None = None

    def has_bare_na(self, data: bytes) -> bool:
        """Whether every NA in a block is missing beyond doubt: it has no quotation marks, where words have."""
        return self.quotes_words and b"N" in data and b'"NA"' not in data


def find_layout(top: FirstLines) -> TextLayout:
    """The layout of the first table in these lines."""
    trial = best_trial(top)
    if trial.separator != " ":
        return _layout(top, trial)
    return _cut_at_gaps(top, trial) or _with_timestamps_joined(top, trial) or _layout(top, trial)


def _cut_at_gaps(top: FirstLines, trial: Trial) -> TextLayout | None:
    """The layout of aligned columns in which some cells are empty or hold a space."""
    header = trial.header
    if all(len(row.cells) == header.body.width for row in trial.body):
        # Where every cell of a column holds a space, only the count of names shows it.
        lacks_names = header.matches and len(trial.top.cells) < header.body.width - 1
        layout = _cut_from(trial.top, top, trial) if lacks_names else None
        return None if layout is None or _joins_numbers(layout.rows) else layout
    # Split at every space, a row of names looks too short for its rows, and may have been passed over.
    wordy = [row for row in trial.rows[: header.place] if not (header.named or row.has_values)]
    layout = _cut_from(wordy[-1], top, trial) if wordy else None
    if layout and layout.header.named and not _joins_numbers(layout.rows):
        return layout
    return _cut_from(trial.top, top, trial)


def _cut_from(first: TextRow, top: FirstLines, trial: Trial) -> TextLayout | None:
    """The layout with cuts between the words of the row ``first``, unless it loses a wanted name."""
    above = first.line - top.first
    lines = top.lines[above : None if trial.end is None else trial.end - top.first]
    text = "".join(lines)
    if "  " not in text or "\t" in text or not (cuts := find_cuts(lines)):
        return None
    cut = replace(top, lines=[*top.lines[:above], *with_tabs(cuts, lines)])
    aligned = best_trial(replace(cut, options=replace(top.options, separator="\t")))
    if aligned.header.matches < trial.header.matches:
        return None
    return replace(_layout(cut, replace(aligned, end=trial.end)), rewrite=partial(with_tabs, cuts))


def _joins_numbers(rows: Sequence[TextRow]) -> bool:
    return any(re.fullmatch(r"[-+\d.,]+(?: +[-+\d.,]+)+", cell) for row in rows for cell in row.filled)


def _with_timestamps_joined(top: FirstLines, trial: Trial) -> TextLayout | None:
    """The layout where a date and its clock have one name between them."""
    if not (trial.header.named and trial.body):
        return None
    is_indented = top.lines[trial.top.line - top.first].startswith(" ")
    has_row_names = is_indented and not is_date(trial.body[0].cell(0))
    if len(trial.top.filled) + has_row_names >= trial.header.body.width:
        return None
    joined = replace(top, lines=with_whole_timestamps(top.lines))
    if joined.lines == top.lines:
        return None
    return replace(_layout(joined, best_trial(joined)), rewrite=with_whole_timestamps)


def _layout(top: FirstLines, trial: Trial) -> TextLayout:
    name, options, body = top.name, top.options, trial.body
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0] if body else len(trial.top.cells)
    in_prose = any(len(row.cells) == 1 and not row.has_values for row in body[:1]) and not trial.header.matches
    notices: tuple[Notice, ...] = ()
    if trial.header.named and len(trial.top.cells) == width - 1 and _has_row_names(top, trial):
        rows = [TextRow(row.line, ["", *row.cells]) if row is trial.top else row for row in trial.rows]
        trial = replace(trial, rows=rows)
        notices = (Notice(f"The header of {name} is one name short, so each row's first field is its name."),)
    elif len(trial.top.cells) != width and (trial.separator == " " or trial.top.is_commented or in_prose):
        trial = _without_header(top, trial, width)
    names, start, passed_over = name_columns(name, WORD, trial.rows, trial.header, options, top.wanted)
    body = [row for row in trial.rows[start:] if not is_comment(row, len(names))]
    if len(names) < width and not any(cell.strip() for row in body for cell in row.cells[len(names) :]):
        names += [""] * (width - len(names))
    elif not any(names[width:]):
        del names[width:]
    check_width(name, len(names))
    columns = list(zip(*(row.cells for row in body if len(row.cells) == len(names)), strict=True))
    dialect = Dialect(shown_marks(columns), trial.separator)
    return TextLayout(
        separator=trial.separator,
        names=names,
        line=trial.rows[start - 1].next_line if trial.header.named else trial.top.line,
        end=trial.end,
        rows=trial.rows,
        header=trial.header,
        dialect=dialect,
        footer=Footer(name, WORD, len(names), options.decimal or dialect.decimal, options),
        notices=passed_over + notices,
        blank=[place for place, cells in enumerate(columns) if not names[place] and not "".join(cells).strip()],
        numbered=2 * sum(is_value(row.cell(0)) for row in body[:20]) > len(body[:20]),
        cell_bytes=1 + sum(len("".join(row.cells)) for row in body) / max(1, len(body) * len(names)),
        missing_mark=_missing_mark(columns[:FIRST_CELLS], options),
        quotes_words=trial.header.named and _quotes_words(top.lines[trial.top.line - top.first :]),
    )


def _missing_mark(columns: Sequence[Sequence[str]], options: ReadOptions) -> str:
    """The commonest of the usual marks for a missing value, or NA where there is none."""
    short = Counter(cell for cells in columns for cell in cells if 0 < len(cell) < 5 and not cell[-1].isdigit())
    marks = (cell for cell, _ in short.most_common() if is_missing_value(cell, options) and cell not in options.missing)
    return next(marks, "NA")


def _quotes_words(lines: Sequence[str]) -> bool:
    """Whether a header and its rows have no word outside quotation marks."""
    return lines[0].startswith('"') and not re.search(r"[^\W\d]", re.sub(_QUOTED_OR_VALUE, "", "\n".join(lines)))


def _without_header(top: FirstLines, trial: Trial, width: int) -> Trial:
    """Words that do not come to one for each column are a title, unless they were asked for as names."""
    if not trial.header.named or not trial.header.body.measured or top.options.header_row:
        return trial
    if trial.header.matches:
        raise DataError(
            f"In {top.name}, line {trial.top.line} has {counted(len(trial.top.cells), 'name')} over "
            f"{counted(width, 'column')}, so it is unclear which column each one means. Write one name for "
            "each column, with quotation marks around any that holds a space; or count the columns, as in "
            "column_2 ~ column_1."
        )
    return replace(trial, header=find_header(trial.rows, top.wanted, 0) or trial.header)


def _has_row_names(top: FirstLines, trial: Trial) -> bool:
    """R leaves row names without a header. Among commas, only its quotes tell them from a slip."""
    body = trial.body
    quoted = all(re.match(r'\s*"', top.lines[row.line - top.first]) for row in body)
    distinct = len({row.cells[0] for row in body}) == len(body)
    # Measurements are all different too, but name no rows.
    labels = not any(is_value(row.cell(0)) and not row.cell(0).isdecimal() and "." in row.cell(0) for row in body)
    if trial.top.is_commented or not (distinct and any(row.cells[-1].strip() for row in body)):
        return False
    return quoted or trial.separator == "\t" or (trial.separator == " " and labels)
