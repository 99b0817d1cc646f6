"""Quarters, months and other periods as statistical offices and packages write them."""

import datetime
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from linewise.data.cells.dates import EPOCH, MONTHS

_YEAR, _GAP = r"(?P<year>(?:1[6-9]|2[01])\d\d)", r"[-/:._ ]?"
_SPELLINGS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR}{_GAP}(?P<unit>[qmhs])(?P<place>\d\d?)",
        rf"(?P<unit>[qmh])(?P<place>\d\d?)[-/:._ ]{_YEAR}",
        rf"(?P<place>\d)(?P<unit>[qh]){_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}(?P<place>[a-zà-û]{{3,}})",
        rf"(?P<place>[a-zà-û]{{3,}}){_YEAR}",
    )
)
# With a capital, since Stata's 2020w01 is one of 52 weeks that begin on 1 January.
_ISO_WEEK = re.compile(rf"{_YEAR}[- ]?W(\d\d)", re.ASCII)
_MONTH_AND_NUMBER = re.compile(r"([a-zà-û]+)[-/.' ]{0,2}\d\d?|\d\d?[-/. ]{0,2}([a-zà-û]+)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6, "s": 6}


class Period(NamedTuple):
    """A period's first day, counted from 1970, and its length in months, which is 0 for a week."""

    start: float
    months: int

    @property
    def end(self) -> float:
        """The first day of the next period."""
        if not self.months:
            return self.start + 7
        first = datetime.date.fromordinal(EPOCH + int(self.start))
        years, month = divmod(first.month - 1 + self.months, 12)
        return float(datetime.date(first.year + years, month + 1, 1).toordinal() - EPOCH)


def written_period(cell: str) -> Period | None:
    """The period that a stripped cell names.

    >>> written_period("1970-Q2"), written_period("1970m2")
    (Period(start=90.0, months=3), Period(start=31.0, months=1))
    """
    try:
        if week := _ISO_WEEK.fullmatch(cell):
            return Period(float(datetime.date.fromisocalendar(int(week[1]), int(week[2]), 1).toordinal() - EPOCH), 0)
        text = " ".join(cell.lower().split())
        for match in filter(None, (pattern.fullmatch(text) for pattern in _SPELLINGS)):
            months = _MONTHS_IN[match.groupdict().get("unit", "m")]
            place = int(MONTHS.get(match["place"], match["place"]))
            start = datetime.date(int(match["year"]), months * (place - 1) + 1, 1)
            return Period(float(start.toordinal() - EPOCH), months)
    except ValueError:
        pass
    return None


@lru_cache(maxsize=2**13)
def period_start(cell: str) -> float:
    """The first day of the period that a stripped cell names; NaN if it names none."""
    period = written_period(cell)
    return float("nan") if period is None else period.start


def period_fault(cells: Collection[str]) -> str | None:
    """Why distinct cells that look like periods have no places in time, to follow a column's name."""
    periods = {cell: written_period(cell) for cell in sorted(cells)}
    others = [cell for cell, period in periods.items() if period is None]
    if 2 * len(short := list(filter(_has_no_full_year, others))) > len(cells):
        return (
            f"holds values such as {short[0]!r}, whose number could be a year or a day. Write the years with four "
            "digits; in a spreadsheet, give the cells the format yyyy-mm-dd before saving."
        )
    if 2 * len(others) >= len(cells):
        return None
    if others:
        return f"holds periods, and {others[0]!r}, which is none. Correct the cell, or declare it with missing."
    examples = {period.months: cell for cell, period in periods.items() if period}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        return f"holds periods of different lengths, such as {first!r} and {second!r}. Keep the rows of one kind."
    return None


def period_length(cells: Collection[str]) -> int | None:
    """The months in each of these cells' periods; None unless they are all periods, and of one length."""
    length = None
    for period in map(written_period, cells):
        if period is None or length not in (None, period.months):
            return None
        length = period.months
    return length


def _has_no_full_year(cell: str) -> bool:
    match = _MONTH_AND_NUMBER.fullmatch(cell.lower())
    return match is not None and (match[1] or match[2]) in MONTHS
