"""What a sheet says about its cells beside their values, which are all that calamine reads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from struct import pack, unpack
from typing import Literal

from linewise.core.errors import DataError

# Rows and columns count from 0. A span is its top left and its bottom right cell.
Cell = tuple[int, int]
Span = tuple[Cell, Cell]
# What an Excel style shows its number as. A clock has no day, month or year.
Shown = Literal["percent", "clock", "date"]

# With fewer formulas than this on a sheet, all of them may well come to 0.
FEWEST_PLACEHOLDERS = 5

# Excel stores no code for these formats. Each stands here under one of its kind.
_BUILT_IN_CODES = {
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((14, 15, 16, 17, 22), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), "h:mm:ss"),
}
_DAY_ZERO = datetime(1899, 12, 30)
# Quoted text, brackets, and a character that is escaped, used as padding or repeated.
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')


@dataclass
class Markup:
    """One sheet's markup. ``percent`` maps a row to its columns that are shown as percentages."""

    hidden: set[int] = field(default_factory=set)
    percent: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    # By row, the columns and values of times that calamine would misread.
    times: defaultdict[int, list[tuple[int, datetime | timedelta]]] = field(default_factory=lambda: defaultdict(list))
    merged: list[Span] = field(default_factory=list)
    # Formulas with no stored result, those whose result is 0 or "", and the columns that have any other result.
    without_result: list[Cell] = field(default_factory=list)
    blank_results: list[Cell] = field(default_factory=list)
    calculated_columns: set[int] = field(default_factory=set)
    asks_for_calculation: bool = False

    def add_number(self, row: int, column: int, shown: Shown, value: float) -> None:
        """Record an Excel number with such a style.

        calamine wraps a negative time round to the evening, makes a date of 25:00, and a time of a date before 1900.
        """
        if shown == "percent":
            self.percent[row].append(column)
        elif shown == "clock" and abs(value) < 366 and not 0 <= value < 1:
            self.times[row].append((column, timedelta(milliseconds=round(value * 86_400_000))))
        elif (datetime.min - _DAY_ZERO).days < value < 0:
            self.times[row].append((column, _DAY_ZERO + timedelta(seconds=round(value * 86_400))))

    def add_formula(self, row: int, column: int, blank: bool) -> None:
        """Record a formula that has a stored result. ``blank`` says that the result is 0 or empty text."""
        if blank:
            self.blank_results.append((row, column))
        else:
            self.calculated_columns.add(column)

    def uncalculated(self) -> dict[int, list[int]]:
        """By row, the columns whose formulas were never calculated.

        A program that writes formulas without calculating them stores nothing, or a placeholder of 0 or "".
        Those are told from true zeros by filling all of a column's formulas in a workbook that asks to be
        calculated on opening, or all of a sheet's.
        """
        cells = list(self.without_result)
        all_blank = not self.calculated_columns and len(self.blank_results) >= FEWEST_PLACEHOLDERS
        if self.asks_for_calculation or all_blank:
            cells += [(row, column) for row, column in self.blank_results if column not in self.calculated_columns]
        by_row = defaultdict(list)
        for row, column in cells:
            by_row[row].append(column)
        return by_row


def shown_styles(style_formats: Iterable[int], codes: Mapping[int, str]) -> dict[int, Shown]:
    """What Excel's styles show, by place, from each one's format number and the codes of the workbook's own formats.

    >>> shown_styles([0, 9, 164, 165, 20], {164: "0.0%", 165: '0.0"%"'})
    {1: 'percent', 2: 'percent', 4: 'clock'}
    """
    formats: dict[int, Shown] = {}
    for number, code in {**_BUILT_IN_CODES, **codes}.items():
        signs = set(_LITERAL.sub("", code).lower())
        if "%" in signs:
            formats[number] = "percent"
        elif signs & {"d", "y"}:
            formats[number] = "date"
        elif signs & {"h", "s"}:
            formats[number] = "clock"
    return {place: formats[number] for place, number in enumerate(style_formats) if number in formats}


def rk_number(packed: int) -> float:
    """The value of a signed RkNumber, as xls and xlsb pack short numbers (MS-XLS, section 2.5.217).

    >>> rk_number(-25 << 2 | 3), rk_number(0x3FF80000)
    (-0.25, 1.5)
    """
    value: float = packed >> 2 if packed & 2 else unpack("<d", pack("<4xi", packed & ~3))[0]
    return value / 100 if packed & 1 else value


def password_error(name: str) -> DataError:
    """The error for an encrypted workbook."""
    return DataError(f"{name} is protected by a password. Save a copy without one.")
