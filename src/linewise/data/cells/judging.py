"""Decide from a column's distinct cells whether it holds numbers, dates or words."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.data.cells.conventions import Habits, date_reading, number_reading
from linewise.data.cells.dates import are_year_spans, is_date
from linewise.data.cells.missing import OBVIOUS, is_missing_value, read_as_missing
from linewise.data.cells.numbers import is_censored, is_number
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, Reading, Words
from linewise.data.cells.words import word_reading

# The kind of a column is judged by this many of its distinct cells, evenly spaced.
JUDGED_CELLS = 500
# More distinct figures than this, such as "72 kg" or "1:05", are measurements and not categories.
MOST_FIGURE_LEVELS = 15

_FIGURE = re.compile(r"(?:[-+~']|=\")?\d[\d.,:/' ]*(?:[^\W\d_]|[°µ/²³\"]){0,6}")
# Digits that a float would change: leading zeros, or more of them than it holds.
_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")


@dataclass(frozen=True)
class Census:
    """A column's distinct cells with their counts, in order of appearance; the first ones, if very many."""

    name: str
    counts: Mapping[str, int]
    as_labels: bool
    options: ReadOptions
    habits: Habits


def judge(census: Census) -> Reading:
    """The reading of a column. Raises :class:`CellProblem` where there are two and nothing decides."""
    if census.habits.in_file:
        return _reading(census)
    if census.as_labels:
        return Words(census.options, renamed=dict.fromkeys(census.options.missing))
    reading = _reading(census)
    if isinstance(reading, Words):
        return reading
    notice = Notice(f"The column {census.name} holds text, which was read as {reading.info.kind}s.")
    return replace(reading, notices=(notice, *reading.notices))


def _reading(census: Census) -> Reading:
    name, options = census.name, census.options
    counts: Counter[str] = Counter()
    for cell, count in census.counts.items():
        if not is_missing_value(text := cell.strip(), options):
            counts[text] += count
    cells = list(counts)
    if not cells:
        return Numbers(options, decimal=options.decimal or census.habits.decimal)
    if census.as_labels:
        return _label_reading(census, cells)
    judged = {cell: counts[cell] for cell in cells[:: 1 + len(cells) // JUDGED_CELLS]}
    numbers = list(filter(is_number, judged))
    if numbers and _most(judged, [*numbers, *filter(is_censored, judged)]):
        return _with_marks(number_reading(name, cells, options, census.habits), census)
    if _most(judged, list(filter(is_date, judged))) and not are_year_spans(cells):
        return _with_marks(date_reading(name, cells, options), census)
    figures = list(filter(_FIGURE.fullmatch, judged))
    if len(figures) > max(MOST_FIGURE_LEVELS, len(judged) / 2):
        reason = (
            f"one of {len(cells):,} different figures that are neither numbers nor dates. "
            "Write them as plain numbers, with any unit in the column's name."
        )
        raise CellProblem(next(cell for cell in figures if not is_number(cell)), reason, mixed=True)
    reading = _words(census)
    if len(figures) > max(2, len(judged) / 2):
        example = next(cell for cell in figures if not is_number(cell))
        text = (
            f"The column {name} holds figures such as {example}, which were read as categories. For a slope, "
            "write plain numbers."
        )
        return replace(reading, notices=(*reading.notices, Notice(text)))
    return reading


def _with_marks(reading: Reading, census: Census) -> Reading:
    """Name the marks that were taken for missing, since a dash may also mean zero."""
    cells = dict.fromkeys(cell.strip() for cell in census.counts if len(cell) < 12)
    marks = [c for c in cells if is_missing_value(c, ReadOptions()) and c.casefold() not in OBVIOUS]
    if not marks:
        return reading
    return replace(reading, notices=(*reading.notices, read_as_missing(census.name, marks)))


def _most(counts: Mapping[str, int], some: list[str]) -> bool:
    """Whether these cells are most of the distinct ones, or fill most of the rows."""
    return 2 * len(some) > len(counts) or 2 * sum(counts[cell] for cell in some) > sum(counts.values())


def _label_reading(census: Census, cells: list[str]) -> Reading:
    """Categories that are all numbers or all dates keep their values, by which they are sorted."""
    reading: Numbers | Dates | None = None
    try:
        if all(map(is_number, cells)) and not any(map(_IDENTIFIER.fullmatch, cells)):
            reading = number_reading(census.name, cells, census.options, census.habits)
        elif all(map(is_date, cells)) and not are_year_spans(cells):
            reading = date_reading(census.name, cells, census.options)
    except CellProblem:
        return _words(census)
    return reading if reading and None not in map(reading.value, cells) else _words(census)


def _words(census: Census) -> Reading:
    return word_reading(census.name, census.counts, census.options, census.habits.in_file)
