"""The ways to read a column's cells, once it is settled what the column holds."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.read_options import ReadOptions
from linewise.data.cells.dates import ORDERS, written_date
from linewise.data.cells.missing import is_missing_value
from linewise.data.cells.numbers import OTHER_MARK, Written, is_censored, written_number
from linewise.data.cells.problems import (
    DATE_WAYS,
    DECIMAL_WAYS,
    CellProblem,
    as_missing,
    doubtful_mark,
    doubtful_order,
)
from linewise.data.chunk import DATE, NUMBER, TEXT, Column, ColumnInfo, Labels

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))


@dataclass(frozen=True)
class Reading(ABC):
    """How to read one column, and what was assumed in deciding so."""

    options: ReadOptions
    info: ColumnInfo
    notices: tuple[Notice, ...] = ()

    @abstractmethod
    def convert(self, cells: Labels) -> Column:
        """Read some cells. Raises :class:`CellProblem` for the first that cannot be read."""


@dataclass(frozen=True)
class _Values(Reading):
    def convert(self, cells: Labels) -> Floats:
        """Each distinct cell is parsed once."""
        stripped = [cell.strip() for cell in cells.levels]
        values = [math.nan if is_missing_value(c, self.options) else self.value(c) for c in stripped]
        if None in values:
            bad = cells.mapped((value is None for value in values), False, np.bool_)
            if bad.any():
                raise self.problem(cells.levels[cells.codes[bad.argmax()]])
        return cells.mapped(values, math.nan, np.float64)

    @abstractmethod
    def value(self, cell: str) -> float | None:
        """A stripped cell's value, or None if it has none under this reading."""

    @abstractmethod
    def problem(self, cell: str) -> CellProblem:
        """Why a cell has no value."""


@dataclass(frozen=True)
class Numbers(_Values):
    """Numbers with one decimal mark, and at most one currency or percent sign, which is dropped."""

    info: ColumnInfo = NUMBER
    decimal: str = "."
    unit: str = ""
    trailing_minus: bool = False
    # Whether nothing has shown the decimal mark, so that a later 1,234 could be read two ways.
    guessed: bool = False

    def value(self, cell: str) -> float | None:
        """A currency sign may be left off; a percent sign may not, since 0.12 beside 15% could be either."""
        written = written_number(cell)
        if written is None or (written.like_grade and not self.trailing_minus):
            return None
        value = None if self.guessed and _has_doubtful_comma(written) else written.value(self.decimal)
        agrees = written.unit == self.unit or (not written.unit and (self.unit != "%" or value == 0))
        return value if agrees else None

    def convert(self, cells: Labels) -> Floats:
        """The numbers, without those declared missing."""
        return self.without_declared(super().convert(cells))

    def without_declared(self, values: Floats) -> Floats:
        """Blank the values that ``missing`` names, however they are spelled: -999 is also -999.0."""
        declared = numbers_among(self.options.missing, self.decimal)
        if not declared:
            return values
        # In the column's own type, since a float32 999.9 is not the float64 one.
        with np.errstate(over="ignore"):
            marks = np.array(declared, dtype=values.dtype if values.dtype.kind == "f" else np.float64)
        hit = np.isin(values, marks)
        return np.where(hit, np.nan, values) if hit.any() else values

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no number."""
        text = cell.strip()
        written, other = written_number(text), OTHER_MARK[self.decimal]
        if is_censored(text):
            reason = (
                "which is censored: a limit, not a measurement. Calling such values missing biases the fit. "
                "Replace them by a rule that you can report, or use a model for censored data."
            )
            return CellProblem(cell, reason, mixed=True)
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
class Dates(_Values):
    """Dates. ``order`` is None where no date seen so far depends on it."""

    info: ColumnInfo = DATE
    order: str | None = None

    def value(self, cell: str) -> float | None:
        """Days since 1970."""
        written = written_date(cell)
        if written is None:
            return None
        if order := written.order or self.order:
            return written.value(order)
        return written.value("dmy") if written.value("dmy") == written.value("mdy") else None

    def problem(self, cell: str) -> CellProblem:
        """Why a cell is no date."""
        written = written_date(cell.strip())
        orders = [order for order in ORDERS if written and written.value(order) is not None]
        if orders and self.order is None:
            return doubtful_order(cell, orders)
        ways = [DATE_WAYS[order] for order in orders]
        fault = "does not give day and month in the order of" if ways else "is not a date, unlike"
        reason = f"which {fault} the column's other values. Correct the cell."
        return CellProblem(cell, reason, [*ways, as_missing(self.options, cell.strip())], mixed=not ways)


@dataclass(frozen=True)
class Words(Reading):
    """Categories. ``renamed`` maps a cell to the level that it counts as, or to None for missing."""

    info: ColumnInfo = TEXT
    renamed: Mapping[str, str | None] = field(default_factory=dict)
    tidy: bool = False

    def convert(self, cells: Labels) -> Labels:
        """The cells under their levels' names."""
        texts = map(tidied, cells.levels) if self.tidy else cells.levels
        levels = [self.renamed.get(text, text) for text in texts]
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


def _has_doubtful_comma(written: Written) -> bool:
    return "," in written.digits and len(written.marks) == 2


def tidied(cell: str) -> str:
    """A cell without the differences that nobody sees: stray spaces and marks, and how accents are encoded."""
    visible = cell if cell.isprintable() else cell.translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def numbers_among(cells: Iterable[str], decimal: str = ".") -> list[float]:
    """The values of those cells of an option that are numbers: as the file writes them, or as Python does."""
    numbers = [number for cell in cells if (number := written_number(cell.strip()))]
    values = [number.value(decimal if decimal in number.marks else OTHER_MARK[decimal]) for number in numbers]
    return [value for value in values if value is not None]


def dates_among(cells: Iterable[str]) -> list[float]:
    """The days of those cells of an option that are dates, with the year first."""
    days = (date.value("ymd") for cell in cells if (date := written_date(cell.strip())) and date.order == "ymd")
    return [day for day in days if day is not None]
