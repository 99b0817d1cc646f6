"""Decide how a column is read, in a file or a frame: from its stored type, or from its distinct cells."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from linewise.core.advice import Notice
from linewise.core.names import folded
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.categories import word_reading
from linewise.data.cells.conventions import Dialect, date_reading, in_hours, number_reading, time_reading
from linewise.data.cells.dates import are_year_spans, is_date, may_be_label
from linewise.data.cells.identifiers import odd_levels
from linewise.data.cells.missing import OBVIOUS, is_missing_mark, is_missing_value, read_as_missing
from linewise.data.cells.numerals import is_censored, is_number, without_flag
from linewise.data.cells.periods import period_length, period_start
from linewise.data.cells.problems import DROP_FLAGS, CellProblem, as_missing, as_real, quoted
from linewise.data.cells.readings import Dates, Numbers, Periods, Reading, Words
from linewise.data.cells.times import written_time
from linewise.data.chunk import DURATION, ColumnInfo

# A column is read by its first distinct cells, up to this many, and its kind is judged by some of those, evenly spaced.
MOST_DISTINCT = 20_000
JUDGED_CELLS = 500
# More distinct figures than this, such as "72 kg", are measurements and not categories.
MOST_FIGURE_LEVELS = 15
# Timestamps are counted as their dates. Otherwise the count would fill up before a day past the 12th shows their order.
TIMESTAMP = r"^(\s*\d{1,4}[-/.]\d\d?[-/.]\d{2,4})(?:,? +|T)\d\d?:\d\d.*"

_FIGURE = re.compile(r"(?:[-+~']|=\")?\d[\d.,:/' ]*(?:[^\W\d_]|[°µ/²³\"]){0,6}")
_FIGURE_WITH_UNIT = re.compile(r"[\d.]+ ?[^\W\d]+")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)", re.IGNORECASE)
_FLAG = re.compile(r"[*†‡]+|[(\[]\w+[)\]]|[bcefnpruz]+")
# Digits that a float would change: leading zeros, or more of them than it holds.
_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")

Counts = dict[str, int]


@dataclass(frozen=True)
class DistinctCells:
    """A column's distinct cells with their counts, in order of appearance; the first ones, if very many."""

    name: str
    counts: Mapping[str, int]
    as_labels: bool
    options: ReadOptions
    dialect: Dialect


def add_counts(counts: Counts, more: Iterable[tuple[str, int]]) -> Counts:
    """Add to the counts of a column's cells, in place, until they are full."""
    for cell, count in more:
        if len(counts) >= MOST_DISTINCT:
            break
        counts[cell] = counts.get(cell, 0) + count
    return counts


def are_full(counts: Counts) -> bool:
    """Whether no more rows need to be counted."""
    return len(counts) >= MOST_DISTINCT


def stored_reading(name: str, info: ColumnInfo, options: ReadOptions) -> Reading:
    """The reading of a column that is stored with a type: numbers, dates, durations, booleans or listed categories."""
    if info.kind == "date":
        return Dates(options)
    if info.kind == "number":
        return Numbers(options, info, (in_hours(name),) if info == DURATION else (), guessed=True)
    words = word_reading(name, dict.fromkeys(info.levels or (), 1), options)
    levels = dict.fromkeys(words.levels_of(info.levels or ()))
    return replace(words, info=replace(info, levels=tuple(level for level in levels if level is not None)))


def judge(column: DistinctCells) -> Reading:
    """The reading of a column of text. Raises :class:`CellProblem` where there are two and nothing decides."""
    name, options = column.name, column.options
    if column.as_labels and folded(name) in options.known_levels:
        return word_reading(name, column.counts, options)
    counts: Counts = {}
    for cell, count in column.counts.items():
        if not is_missing_value(text := cell.strip(), options):
            counts[text] = counts.get(text, 0) + count
    if not counts:
        return Numbers(options, decimal=options.decimal or column.dialect.decimal, guessed=True)
    if column.as_labels:
        return _label_reading(column, list(counts))
    odd = [] if options.flags else odd_levels(counts)
    if odd and _most(counts, list(filter(str.isdecimal, counts))):
        return _identifier_reading(column, odd)
    stride = 1 + len(counts) // JUDGED_CELLS
    judged = dict(islice(counts.items(), 0, None, stride))
    reading = _as_numbers(column, counts, judged) or _as_dates_or_times(column, counts, judged)
    if reading is None:
        return _figure_or_word_reading(column, len(counts), judged)
    if column.dialect.typed:
        notice = Notice(f"The column {name} holds text, which was read as {reading.info.kind}s.")
        reading = replace(reading, notices=(notice, *reading.notices))
    return _with_marks(reading, column)


def _as_numbers(column: DistinctCells, counts: Counts, judged: Mapping[str, int]) -> Reading | None:
    """The reading of a column that is mostly numbers, some of which may be flagged or censored."""
    name, options, cells = column.name, column.options, list(counts)
    are_many = len(cells) > MOST_FIGURE_LEVELS
    seldom_repeat = 2 * len(cells) > sum(counts.values())
    measured = are_many and (seldom_repeat or bool(options.flags))
    numbers = list(filter(is_number, judged))
    # Beside a few numbers that repeat, a cell such as "3 a" is a level.
    may_be_flagged = (are_many or seldom_repeat) if numbers else bool(options.flags)
    flagged = [cell for cell in judged if may_be_flagged and without_flag(cell, attached=measured)]
    if not (numbers or flagged) or not _most(judged, [*numbers, *flagged, *filter(is_censored, judged)]):
        return None
    figures = [without_flag(cell) or cell for cell in cells] if flagged else cells
    reading = replace(number_reading(name, figures, options, column.dialect), measured=measured)
    if not (flagged and options.flags):
        return reading
    text = f"In {name}, figures such as {quoted(flagged[0])} were read without their flags."
    return reading.with_notice(Notice(text, discreet=f"In {name}, figures were read without their flags."))


def _as_dates_or_times(column: DistinctCells, counts: Counts, judged: Mapping[str, int]) -> Reading | None:
    """The reading of a column that is mostly dates, or mostly times."""
    name, options, cells = column.name, column.options, list(counts)
    recur = sum(counts.values()) > len(cells)
    if _most(judged, list(filter(is_date, judged))) and not are_year_spans(cells):
        dates = date_reading(name, cells, options)
        like_levels = recur and all(map(may_be_label, judged))
        return replace(dates, info=replace(dates.info, like_levels=True)) if like_levels else dates
    # Periods that recur are categories, as in y ~ x + quarter. With one row each they would leave nothing to fit.
    months = None if recur else period_length(cells)
    if months is not None and 2 < len(cells) == len(set(map(period_start, cells))):
        text = (
            f"No period in {name} recurs, so they were read as dates, each as its first day. For categories, write "
            "factor() around the name."
        )
        return Periods(options, notices=(Notice(text, assumption=True),), months=months)
    times = list(filter(written_time, judged))
    are_many = len(cells) > MOST_FIGURE_LEVELS
    may_be_dilutions = len(cells) > 1 and not (are_many or options.times or options.usual)
    if may_be_dilutions and all(map(_is_dilution, cells)):
        return None
    # 2h, 4h and 8h alone are figures with a unit, like any others.
    if all(map(_FIGURE_WITH_UNIT.fullmatch, times)):
        return None
    are_times = len(times) == len(judged) or (are_many and _most(judged, times))
    return time_reading(name, cells, options) if are_times else None


def _identifier_reading(column: DistinctCells, odd: list[str]) -> Words:
    reading = word_reading(column.name, column.counts, column.options)
    text = (
        f"The column {column.name} was read as categories: it has {listed(map(quoted, odd), most=3)} among its "
        "numbers, and all recur as levels do."
    )
    ways = (as_missing(column.options, *odd),) if len(odd) <= 3 else ()
    discreet = f"The column {column.name} was read as categories: it has codes among its numbers."
    return reading.with_notice(Notice(text, ways, assumption=True, discreet=discreet))


def _is_dilution(cell: str) -> bool:
    return cell.startswith("1:") and cell[2:].isdecimal() and cell[2] != "0"


def _figure_or_word_reading(column: DistinctCells, distinct: int, judged: Mapping[str, int]) -> Words:
    """Words, unless they are too many figures to be categories."""
    if period_length(judged) is not None:
        return word_reading(column.name, column.counts, column.options)
    figures = [cell for cell in judged if _FIGURE.fullmatch(cell) or without_flag(cell)]
    example = next((cell for cell in figures if not is_number(cell)), "")
    ways = (DROP_FLAGS,) if _differ_in_flags_alone(figures) and not column.options.flags else ()
    if len(figures) > max(MOST_FIGURE_LEVELS, len(judged) / 2):
        reason = (
            f"one of {distinct:,} different figures that are neither numbers nor dates. "
            "Write them as plain numbers, with any unit in the column's name and no flags."
        )
        raise CellProblem(example, reason, ways, mixed=True)
    reading = word_reading(column.name, column.counts, column.options)
    if len(figures) <= max(2, len(judged) / 2) or all(map(_ORDINAL.fullmatch, figures)):
        return reading
    text = f"The column {column.name} holds figures such as {example}, which were read as categories."
    discreet = f"The column {column.name} holds figures that were read as categories."
    notice = Notice(f"{text} For a slope, write plain numbers.", ways, assumption=True, discreet=discreet)
    return reading.with_notice(notice)


def _differ_in_flags_alone(cells: list[str]) -> bool:
    """Whether the cells are figures with one unit, or with flags: marks, or the letters of statistical offices."""
    ends = {cell.removeprefix(without_flag(cell) or "").strip() for cell in cells}
    return len(ends) == 1 or all(_FLAG.fullmatch(end) for end in ends)


def _with_marks(reading: Reading, column: DistinctCells) -> Reading:
    """Name the marks that were taken for missing, since a dash may also mean zero."""
    found = dict.fromkeys(filter(is_missing_mark, map(str.strip, column.counts)))
    marks = [mark for mark in found if mark.casefold() not in OBVIOUS]
    return reading.with_notice(read_as_missing(column.name, marks)) if marks else reading


def _most(counts: Mapping[str, int], some: list[str]) -> bool:
    """Whether these cells are most of the distinct ones, or fill most of the rows."""
    return 2 * len(some) > len(counts) or 2 * sum(counts[cell] for cell in some) > sum(counts.values())


def _label_reading(column: DistinctCells, cells: list[str]) -> Reading:
    """Categories that are all numbers or all dates keep their values, by which they are sorted."""
    reading: Numbers | Dates | None = None
    with suppress(CellProblem):
        if all(map(is_number, cells)) and not any(map(_IDENTIFIER.fullmatch, cells)):
            reading = number_reading(column.name, cells, column.options, column.dialect)
        elif all(map(is_date, cells)) and not are_year_spans(cells):
            reading = date_reading(column.name, cells, column.options)
    if reading is None or None in (values := list(map(reading.value, cells))):
        return word_reading(column.name, column.counts, column.options)
    # Section 1.10 is not section 1.1, though a dose of 1.10 is one of 1.1.
    spellings: dict[float | None, list[str]] = {}
    for value, cell in zip(values, cells, strict=True):
        spellings.setdefault(value, []).append(cell)
    alike = [same for same in spellings.values() if len(same) > 1]
    if not alike or isinstance(reading, Dates):
        return reading
    if any(cell in column.options.keep for same in alike for cell in same):
        return word_reading(column.name, column.counts, column.options)
    text = f"In {column.name}, {listed(map(quoted, alike[0]))} are the same number, and count as one level."
    way = as_real(column.options, alike[0][1], purpose="keep such spellings apart")
    discreet = f"In {column.name}, spellings of the same number count as one level."
    return reading.with_notice(Notice(text, (way,), assumption=True, discreet=discreet))
