"""Columns aligned with spaces, where a cell may be empty or hold a space: cut at the gaps."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from linewise.data.cells.dates import is_date
from linewise.data.layout.body import TextRow, find_body, is_value, is_year
from linewise.data.layout.header import first_data

_HEADER_LINES = 5
_WORD = re.compile(r"\S+")
_PHRASE = re.compile(r"\S+(?: \S+)*")
# What leads a line of names without being one: a comment's mark, a label such as "Columns:", or both.
_MARK = re.compile(r"\s*(?:(?:#+|[%!;*]+\s|//)\s*(?:\w+:\s)?|\w+:\s)")
_TIMESTAMP = re.compile(r"(?<!\S)(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}) (\d\d?:\d\d\S*)(?: ([AP]M)\b)?")


def find_cuts(lines: Sequence[str]) -> list[int]:
    """A place between each two columns that is blank in every line. The first line has the names."""
    lines = [line.rstrip() for line in lines if line.strip()]
    width = max(map(len, lines))
    ink = "".join(" " if set(column) == {" "} else "x" for column in zip(*(t.ljust(width) for t in lines), strict=True))
    runs = [run for run in re.finditer("x+", ink) if lines[0][run.start() : run.end()].strip()]
    # Names only one space apart, with nothing under the second, are one name.
    filled = [run for run in runs if any(line[run.start() : run.end()].strip() for line in lines[1:])]
    if not filled:
        return []
    cuts = [run.start() - 1 for run in filled[1:]]
    labels_end = max(0, filled[0].start() - 1)
    if all(_is_set_right(run, lines) for run in filled):
        # What stands in a gap then starts the cell to its right. So does what follows a row's number.
        cuts = [run.end() for run in filled[:-1]]
        first_gap = ink.find("x ") + 1
        if all(line[:first_gap].strip().isdecimal() for line in lines[1:]):
            labels_end = min(labels_end, first_gap)
    has_row_names = _are_row_names([line[:labels_end].strip() for line in lines[1:]])
    return [labels_end, *cuts] if has_row_names else cuts


def _is_set_right(run: re.Match[str], lines: Sequence[str]) -> bool:
    cells = [line.ljust(run.end())[run.start() : run.end()] for line in lines]
    return all(cell.isspace() or not cell.endswith(" ") for cell in cells)


def _are_row_names(cells: Sequence[str]) -> bool:
    """Whether what stands left of the first name labels the rows, as R and pandas print them."""
    # A name that is set right stands over the clock of a timestamp.
    return all(cells) and len(set(cells)) == len(cells) and not is_date(cells[0])


def with_tabs(cuts: Sequence[int], lines: Sequence[str]) -> list[str]:
    """The lines with a tab at each cut. One that is written across a cut gains a field, and is refused."""
    spans = list(pairwise([0, *cuts, None]))

    def tabbed(line: str) -> str:
        text = "\t".join(line[start:end].strip() for start, end in spans)
        return text + "\t" if any(line[cut : cut + 1].strip() for cut in cuts) else text

    return list(map(tabbed, lines))


def with_whole_timestamps(lines: Sequence[str]) -> list[str]:
    """The lines with each date joined to the clock after it, so that spaces do not part them.

    >>> with_whole_timestamps(["5/1/2024 3:15 PM 7.5"])
    ['5/1/2024T3:15PM 7.5']
    """
    return [_TIMESTAMP.sub(r"\1T\2\3", line) for line in lines]


def with_aligned_names(rows: list[TextRow], lines: Sequence[str], first_line: int) -> list[TextRow]:
    """The rows, with those just above the data split into one cell for each column where that can be done."""
    body = find_body(rows)
    start = first_data(rows, body)
    data = [list(_WORD.finditer(lines[row.line - first_line])) for row in rows[start:] if body.is_data(row)]
    columns = zip(*(words for words in data if len(words) == body.width), strict=True)
    spans = [(min(word.start() for word in words), max(word.end() for word in words)) for words in columns]
    if any(left[1] >= right[0] for left, right in pairwise(spans)):
        spans = []
    top = max(0, start - _HEADER_LINES)
    names = [_resplit(row, lines[row.line - first_line], body.width, spans) for row in rows[top:start]]
    return [*rows[:top], *names, *rows[start:]]


def _resplit(row: TextRow, line: str, width: int, spans: Sequence[tuple[int, int]]) -> TextRow:
    """A row of words by their places over the columns, or else by their count. A comment's mark is no name."""
    if mark := _MARK.match(line):
        line = line.replace(", ", "  ")
    if mark is None and any(is_value(cell) and not is_year(cell) for cell in row.cells):
        return row
    if (mark is None and len(row.cells) == width) or '"' in line or "\t" in line.strip():
        by_place = None
    else:
        text = " " * mark.end() + line[mark.end() :] if mark else line
        by_place = _placed(_PHRASE.finditer(text), spans) or _placed(_WORD.finditer(text), spans)
    by_count = line[mark.end() :].split() if mark and '"' not in line else list(row.cells[bool(mark) :])
    cells = by_count if by_place is None or (len(by_count) == width and not by_place[-1]) else by_place
    if not any(cells):
        return row
    return TextRow(row.line, [f"# {cells[0]}", *cells[1:]] if mark and not row.cell(0)[:1].isalnum() else cells)


def _placed(names: Iterable[re.Match[str]], spans: Sequence[tuple[int, int]]) -> list[str] | None:
    """Each column's name, if there are several and each stands over one column of its own."""
    cells = [""] * len(spans)
    for name in names:
        under = [place for place, (start, end) in enumerate(spans) if name.start() < end and start < name.end()]
        if len(under) != 1 or cells[under[0]]:
            return None
        cells[under[0]] = name[0]
    return cells if sum(map(bool, cells)) > 1 else None
