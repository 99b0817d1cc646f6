"""The ways to read a column's cells, once it is settled what the column holds."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Array, Floats
from linewise.core.dates import date_text
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.core.read_options import DATE_ORDERS, ReadOptions
from linewise.data.cells.dates import written_date
from linewise.data.cells.missing import is_missing_value
from linewise.data.cells.numerals import OTHER_MARK, WrittenNumber, is_censored, without_flag, written_number
from linewise.data.cells.periods import written_period
from linewise.data.cells.problems import (
    DATE_WAYS,
    DECIMAL_WAYS,
    DROP_FLAGS,
    TIME_WAYS,
    CellProblem,
    as_missing,
    doubtful_mark,
    doubtful_order,
)
from linewise.data.cells.times import written_time
from linewise.data.chunk import DATE, DURATION, NUMBER, TEXT, Column, ColumnInfo, Labels

_MOST_REMEMBERED = 2**15
# The codes with which a program colours its output in a terminal.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True)
class Reading(ABC):
    """How to read one column, and what was assumed in deciding so."""

    options: ReadOptions
    info: ColumnInfo
    notices: tuple[Notice, ...] = ()

    def with_notice(self, notice: Notice) -> Self:
        """The same reading, with one more notice."""
        return replace(self, notices=(*self.notices, notice))

    @abstractmethod
    def convert(self, cells: Column) -> Column:
        """Read text, or values that are stored with a type. Raises :class:`CellProblem` for the first that fails."""

    @property
    def settled(self) -> dict[str, str]:
        """The options that would make other cells be read alike, as far as these showed them."""
        return {}


@dataclass(frozen=True)
class NumericReading(Reading):
    """A reading that gives a number for each cell."""

    def convert(self, cells: Column) -> Array:
        """The values, without those declared missing."""
        values = self._parsed(cells) if isinstance(cells, Labels) else cells
        if not (declared := self.options.missing and self.values_among(self.options.missing)):
            return values
        # In the column's own type, since a float32 999.9 is not the float64 one.
        with np.errstate(over="ignore"):
            marks = np.array(declared, dtype=values.dtype if values.dtype.kind == "f" else np.float64)
        hit = np.isin(values, marks)
        return np.where(hit, np.nan, values) if hit.any() else values

    def values_among(self, cells: Iterable[str]) -> list[float]:
        """The values that the cells of an option name, however the column spells them: -999 is also -999.0."""
        return numbers_among(cells)

    def text(self, value: float) -> str:
        """A value as ``missing`` and ``keep`` take it."""
        return exact(value)

    def _parsed(self, cells: Labels) -> Floats:
        """Each distinct cell is parsed once. Dates come again in chunk after chunk, so the first are remembered."""
        known = self._known
        values = [known[cell] if cell in known else self._value_or_nan(cell.strip()) for cell in cells.levels]
        if len(known) < _MOST_REMEMBERED:
            known.update(zip(cells.levels, values[:_MOST_REMEMBERED], strict=False))
        if None in values:
            bad = cells.mapped((value is None for value in values), False, np.bool_)
            if bad.any():
                raise self.problem(cells.levels[cells.codes[bad.argmax()]])
        return cells.mapped(values, math.nan, np.float64)

    @lazy
    def _known(self) -> dict[str, float | None]:
        return {}

    def _value_or_nan(self, cell: str) -> float | None:
        return math.nan if is_missing_value(cell, self.options) else self.value(cell)

    @abstractmethod
    def value(self, cell: str) -> float | None:
        """A stripped cell's value, or None if it has none under this reading."""

    @abstractmethod
    def problem(self, cell: str) -> CellProblem:
        """Why a cell has no value."""


@dataclass(frozen=True)
class Numbers(NumericReading):
    """Numbers with one decimal mark, and at most one currency or percent sign, which is dropped."""

    info: ColumnInfo = NUMBER
    decimal: str = "."
    unit: str = ""
    trailing_minus: bool = False
    # Whether nothing has shown the decimal mark, so that a later 1,234 could be read two ways.
    guessed: bool = False
    # Whether the values are many and seldom repeat, so that 592p is a figure with a flag, and not a category as 3a is.
    measured: bool = False

    @property
    def settled(self) -> dict[str, str]:
        """The decimal mark."""
        return {} if self.guessed else {"decimal": self.decimal}

    def values_among(self, cells: Iterable[str]) -> list[float]:
        """The numbers among the cells of an option."""
        return numbers_among(cells, self.decimal)

    def text(self, value: float) -> str:
        """A number with the column's decimal mark."""
        return exact(value).replace(".", self.decimal)

    def value(self, cell: str) -> float | None:
        """A currency sign may be left off; a percent sign may not, since 0.12 beside 15% could be either."""
        written = written_number((self.options.flags and without_flag(cell)) or cell)
        if written is None or (written.like_grade and not self.trailing_minus):
            return None
        value = None if self.guessed and _has_doubtful_comma(written) else written.value(self.decimal)
        agrees = written.unit == self.unit or (not written.unit and (self.unit != "%" or value == 0))
        return value if agrees else None

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no number."""
        text = cell.strip()
        written, other = written_number(text), OTHER_MARK[self.decimal]
        # Only among numbers is 90+ a limit. Elsewhere it is a band, or a grade.
        if is_censored(text) or (text.endswith("+") and written_number(text[:-1].strip())):
            reason = (
                "which is censored: a limit, not a measurement. Calling such values missing biases the fit. "
                "Replace them by a rule that you can report, or use a model for censored data."
            )
            return CellProblem(cell, reason, mixed=True)
        if figure := without_flag(text, attached=self.measured):
            if self.options.flags:
                cause = self.problem(figure)
                return CellProblem(cell, cause.reason, cause.ways, cause.mixed)
            reason = "a figure with a flag or a unit. Where units differ, write all figures in one."
            return CellProblem(cell, reason, [DROP_FLAGS])
        if written and self.guessed and _has_doubtful_comma(written):
            return doubtful_mark(cell)
        if written and written.like_grade:
            written = None
        if written and written.value(self.decimal) is not None:
            usual = f"are in {self.unit}" if self.unit else "have no such sign"
            return CellProblem(cell, f"but its other numbers {usual}. Write them all in one unit.")
        if written and written.marks:
            mark = "point" if self.decimal == "." else "comma"
            reason = f"which is no number with the decimal {mark} that the column is read with. Correct the cell."
            return CellProblem(cell, reason, [DECIMAL_WAYS[other], as_missing(self.options, text)])
        reason = "which is not a number, as the column's other values are. Correct the cell."
        return CellProblem(cell, reason, [as_missing(self.options, text)], mixed=True)


@dataclass(frozen=True)
class Dates(NumericReading):
    """Dates. ``order`` is None where no date seen so far depends on it."""

    info: ColumnInfo = DATE
    order: str | None = None
    in_utc: bool = True

    @property
    def settled(self) -> dict[str, str]:
        """The order of day, month and year."""
        return {"dates": self.order} if self.order else {}

    def values_among(self, cells: Iterable[str]) -> list[float]:
        """The days of those cells of an option that are dates, with the year first."""
        days = (date.value("ymd") for cell in cells if (date := written_date(cell)) and date.order == "ymd")
        return [day for day in days if day is not None]

    def text(self, value: float) -> str:
        """An ISO date, as one word for the command line."""
        return date_text(value).replace(" ", "T")

    def value(self, cell: str) -> float | None:
        """Days since 1970."""
        written = written_date(cell)
        if written is None:
            return None
        order = written.order or self.order
        if order is None and written.value("dmy") != written.value("mdy"):
            return None
        return written.value(order or "dmy", self.in_utc)

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no date."""
        written = written_date(cell.strip())
        orders = [order for order in DATE_ORDERS if written and written.value(order) is not None]
        if orders and self.order is None:
            return doubtful_order(cell, orders)
        ways = [DATE_WAYS[order] for order in orders]
        fault = "does not give day and month in the order of" if ways else "is not a date, unlike"
        reason = f"which {fault} the column's other values. Correct the cell."
        return CellProblem(cell, reason, [*ways, as_missing(self.options, cell.strip())], mixed=not ways)


@dataclass(frozen=True)
class Periods(Dates):
    """Periods of so many ``months``, such as 2020Q1, as their first days."""

    months: int = 1

    def value(self, cell: str) -> float | None:
        """Days since 1970."""
        period = written_period(cell)
        return period.start if period and period.months == self.months else None

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no such period."""
        reason = "which is not a period like the column's other values. Correct the cell."
        return CellProblem(cell, reason, [as_missing(self.options, cell.strip())], mixed=True)


@dataclass(frozen=True)
class Times(NumericReading):
    """Durations and times of day, in hours. ``parts`` says what 8:30 is; it is None where no such cell was seen."""

    info: ColumnInfo = DURATION
    parts: str | None = None

    @property
    def settled(self) -> dict[str, str]:
        """What a time with two parts is."""
        return {"times": self.parts} if self.parts else {}

    def value(self, cell: str) -> float | None:
        """Hours."""
        written = written_time(cell)
        if written is None or (written.short and self.parts is None):
            return None
        return written.hours(self.parts or "hm")

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no time."""
        if written_time(cell.strip()):
            reason = "which beside the column's other times could be hours and minutes, or minutes and seconds."
            return CellProblem(cell, reason, TIME_WAYS.values())
        reason = "which is not a time such as 1:23:45, as the column's other values are. Correct the cell."
        return CellProblem(cell, reason, [as_missing(self.options, cell.strip())], mixed=True)


@dataclass(frozen=True)
class Words(Reading):
    """Categories. ``renamed`` maps a cell to the level that it counts as, or to None for missing."""

    info: ColumnInfo = TEXT
    renamed: Mapping[str, str | None] = field(default_factory=dict)
    tidy: bool = False

    def levels_of(self, cells: Sequence[str]) -> list[str | None]:
        """The level that each cell counts as."""
        if self.tidy and not are_tidy(cells):
            cells = [cell if cell in self.renamed else tidied(cell) for cell in cells]
        return list(map(self.renamed.get, cells, cells))

    def convert(self, cells: Column) -> Labels:
        """The cells under their levels' names."""
        if not isinstance(cells, Labels):
            values, codes = np.unique(cells, return_inverse=True)
            codes[np.isnan(cells)] = -1
            cells = Labels(codes, [exact(float(str(value))) for value in values if value == value])
        levels = self.levels_of(cells.levels)
        if levels == cells.levels and self.info.levels is None:
            return cells
        listed = self.info.levels or [level for level in dict.fromkeys(levels) if level is not None]
        places: dict[str | None, int] = {level: place for place, level in enumerate(listed)}
        places[None] = -1
        codes = cells.mapped((places.get(level, -2) for level in levels), -1, np.int32)
        if codes.min(initial=0) == -2:
            cell = cells.levels[cells.codes[codes.argmin()]]
            reason = "which is neither true nor false, as the column's other values are."
            raise CellProblem(cell, reason, [as_missing(self.options, cell.strip())], mixed=True)
        return Labels(codes, listed)


def _has_doubtful_comma(written: WrittenNumber) -> bool:
    return "," in written.digits and len(written.marks) == 2


def tidied(cell: str) -> str:
    """A cell without the differences that nobody sees: stray spaces, marks and colours, and how accents are encoded."""
    visible = cell if cell.isprintable() else _COLOUR.sub("", cell).translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def are_tidy(cells: Iterable[str]) -> bool:
    """Whether :func:`tidied` would change none of the cells. One look at them all is many times faster."""
    text = "|".join(("", *cells, ""))
    return " |" not in text and "| " not in text and tidied(text) == text


def settled_by(readings: Iterable[Reading]) -> dict[str, str]:
    """The options on which all columns that show them agree."""
    shown = {pair for reading in readings for pair in reading.settled.items()}
    return {name: value for name, value in sorted(shown) if sum(name == other for other, _ in shown) == 1}


def numbers_among(cells: Iterable[str], decimal: str = ".") -> list[float]:
    """The values of those cells of an option that are numbers: as the file writes them, or as Python does."""
    numbers = [number for cell in cells if (number := written_number(cell.strip()))]
    values = [number.value(decimal if decimal in number.marks else OTHER_MARK[decimal]) for number in numbers]
    return [value for value in values if value is not None]
