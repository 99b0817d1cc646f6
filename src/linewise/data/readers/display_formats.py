"""SPSS, Stata and SAS store dates and times as numbers; only a column's display format says what they count."""

import calendar
import re
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

Package = Literal["SPSS", "Stata", "SAS"]

_EPOCHS = {"SPSS": datetime(1582, 10, 14), "Stata": datetime(1960, 1, 1), "SAS": datetime(1960, 1, 1)}

# What a number counts, by the name of its format. A clock shows the time alone, of a duration or of a moment.
_COUNTS = {
    "SPSS": {
        "seconds": r"[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS",
        "duration": r"[DM]?TIME",
    },
    "Stata": {
        "clock": r"%-?t[cC](?:[Hh][Hh]|MM|mm|SS|ss|\.s+|[aApP]\.?[mM]\.?|[:._ +]|!.)+",
        "milliseconds": r"%-?tc.*",
        "leap milliseconds": r"%-?tC.*",
        "days": r"%-?t?d.*",
        "weeks": r"%-?tw.*",
        "months": r"%-?tm.*",
        "quarters": r"%-?tq.*",
        "half-years": r"%-?th.*",
    },
    "SAS": {
        "seconds": r"DATETIME|DATEAMPM|MDYAMPM|DT(?:DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM[A-Z]*|[A-Z]{3}DFDT"
        r"|(?:[BE]|IS)8601(?:D[NTXZ]|LX)",
        "days": r"DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|NENGO|MINGUO|HDATE"
        r"|HEBDATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|WEEKDAY|(?:WEEK|WORD)DAT[EX]"
        r"|(?:YY)?WEEK[UVW]|NLDATE[A-Z]*|[A-Z]{3}DF(?:D[DEN]|DWN|MN|MY|WDX|WKX)|(?:[BE]|IS)8601DA",
        "clock": r"TOD|TIMEAMPM|NLTIME|NLTIMAP|(?:[BE]|IS)8601(?:T[MXZ]|LZ)",
        "duration": r"TIME|HHMM|HOUR|MMSS",
    },
}
_SECONDS = {"days": 86400, "seconds": 1, "milliseconds": 1e-3, "leap milliseconds": 1e-3}
_MONTHS = {"months": 1, "quarters": 3, "half-years": 6}
_YEAR_SECONDS = 365.25 * 86400

# The years and months that followed a leap second (IERS Bulletin C).
_AFTER_LEAPS = sorted(
    [datetime(year, 1, 1) for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
    + [datetime(year, 7, 1) for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)]
)


def with_time_type(cells: pl.Series, package: Package, display: str) -> pl.Series | None:
    """A column of numbers as dates or durations, if its format makes it one. A period is its first day.

    Stata's ``%ty`` is the year itself and ``%tb`` a count of business days, so both stay numbers.
    """
    name = display if package == "Stata" else _format_name(display)
    unit = next((unit for unit, pattern in _COUNTS[package].items() if re.fullmatch(pattern, name)), None)
    if unit is None:
        return None
    counts, epoch = cells.cast(pl.Float64), _EPOCHS[package]
    if unit in ("clock", "duration"):
        seconds = counts / 1000 if package == "Stata" else counts
        if unit == "duration" or not (seconds.abs() > _YEAR_SECONDS).any():
            return _durations(seconds)
    elif unit in _MONTHS:
        months = counts.floor() * _MONTHS[unit]
        return _first_days(epoch.year + months // 12, 1 + months % 12)
    elif unit == "weeks":
        # Stata's year has 52 weeks, of which the last is longer.
        weeks = counts.floor()
        return _first_days(epoch.year + weeks // 52, 1) + _durations(weeks % 52 * 7 * 86400)
    else:
        seconds = counts * _SECONDS[unit]
    if display.lstrip("%-").startswith("tC"):
        leaps = [(day - epoch) / timedelta(seconds=1) + count for count, day in enumerate(_AFTER_LEAPS, 1)]
        seconds -= pl.Series(leaps).search_sorted(seconds, "right")
    return _durations(seconds) + epoch


def calendar_labels(package: Package, display: str) -> dict[float, str]:
    """The names that SPSS shows for the numbers of a weekday, from Sunday, or of a month."""
    if package == "SPSS" and _format_name(display) == "WKDAY":
        return {number: calendar.day_name[(number - 2) % 7] for number in range(1, 8)}
    if package == "SPSS" and _format_name(display) == "MONTH":
        return {number: calendar.month_name[number] for number in range(1, 13)}
    return {}


def is_percent(package: Package, display: str) -> bool:
    """Whether the format shows 0.12 as 12%. SPSS's PCT adds the sign alone."""
    return package == "SAS" and _format_name(display) in ("PERCENT", "PERCENTN", "NLPCT", "NLPCTI", "NLPCTN", "NLPCTP")


def _format_name(display: str) -> str:
    """A format of SPSS or SAS without its width and decimals: DATETIME for DATETIME20.3."""
    return display.upper().rstrip("0123456789.")


def _durations(seconds: pl.Series) -> pl.Series:
    # Whole seconds are scaled apart, since a float cannot hold the microseconds since 1582.
    whole = seconds.floor()
    fraction = ((seconds - whole) * 10**6).round()
    return (whole.cast(pl.Int64) * 10**6 + fraction.cast(pl.Int64)).cast(pl.Duration("us"))


def _first_days(years: pl.Series, months: pl.Series | int) -> pl.Series:
    return pl.select(pl.datetime(pl.lit(years), pl.lit(months), 1)).to_series()
