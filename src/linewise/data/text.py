"""Decide what a frame's text column means, by the rules that read a file's cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.data.chunk import TEXT, Column, ColumnInfo, Labels

if TYPE_CHECKING:
    from linewise.data.cells.problems import CellProblem
    from linewise.data.cells.readings import Reading

# Text without any of these is ordinary words, and the cell parsers need not even be loaded.
_MORE_THAN_WORDS = re.compile(r"\d|^\W*(?:true|inf|infinity|n/?a|nan|null|)\W*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class TextReading:
    """How to read a text column. ``convert`` takes a chunk of it and those rows' numbers."""

    info: ColumnInfo
    convert: Callable[[Labels, range], Column]
    notices: tuple[Notice, ...] = ()


def read_text(name: str, head: Labels, rows: range, meant_as_labels: bool, options: ReadOptions) -> TextReading:
    """Judge a column by its first chunk with any values. Text that is meant as labels stays text."""
    if not options.missing and (meant_as_labels or not _MORE_THAN_WORDS.search("\n".join(head.levels))):
        return TextReading(TEXT, _unchanged)
    from linewise.data.cells.conventions import Habits
    from linewise.data.cells.judging import Census, judge
    from linewise.data.cells.options import checked
    from linewise.data.cells.problems import CellProblem

    tally = np.bincount(head.codes[head.codes >= 0], minlength=len(head.levels)).tolist()
    counts = {level: count for level, count in zip(head.levels, tally, strict=True) if count}
    try:
        reading = judge(Census(name, counts, meant_as_labels, checked(options), Habits()))
    except CellProblem as problem:
        raise _located(problem, name, head, rows) from None
    return TextReading(reading.info, partial(_converted, name, reading), reading.notices)


def _unchanged(column: Labels, rows: range) -> Column:
    return column


def _converted(name: str, reading: "Reading", column: Labels, rows: range) -> Column:
    from linewise.data.cells.problems import CellProblem

    try:
        return reading.convert(column)
    except CellProblem as problem:
        raise _located(problem, name, column, rows) from None


def _located(problem: "CellProblem", name: str, column: Labels, rows: range) -> Exception:
    found = column.mapped((level.strip() == problem.cell.strip() for level in column.levels), False, np.bool_)
    return problem.error(name, f"row {rows[int(found.argmax())]}")
