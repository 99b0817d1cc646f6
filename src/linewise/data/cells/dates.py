"""Dates and times as people write them, as days since 1970-01-01."""

import datetime
import re
from collections.abc import Collection
from typing import NamedTuple

from linewise.core.read_options import DATE_ORDERS

# A two-digit year below this is in the 2000s.
CENTURY_TURN = 40

EPOCH = datetime.date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
MONTHS = {
    short: str(month)
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for short in (name, name[:3], name[:4])
    if short != "jui"
}
_CLOCK = re.compile(
    r"(?:t|,? +|,? at |(?<=[a-z]\d{4}):|(?<=[a-z]\d\d):)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:([-+])(\d\d?)(?::?(\d\d))?)?$",
    re.ASCII,
)
# Oracle and Db2 part a clock with dots, and Db2 joins it to the date with a hyphen.
_DOTTED_CLOCK = re.compile(r"(?:(?<=\d\d) |(?<=\d{4}-\d\d-\d\d)-)(\d\d)\.(\d\d)\.(?=\d\d)", re.ASCII)
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.ASCII)
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/](\d\d)|[年년] ?(\d\d?)[月월] ?(\d\d?)[日일])", re.ASCII)
# With two digits for the month, since 1/2000 is a dilution.
_MONTH_FIRST = re.compile(r"(0[1-9]|1[0-2])[-/]((?:19|20)\d\d)", re.ASCII)
_YEAR_SPAN = re.compile(r"([12]\d{3})[-/](\d\d)", re.ASCII)
_SAS_STAMP = re.compile(r"\d\d[a-z]{3}\d{2,4}:.*", re.ASCII)
_DAY, _NAME, _YEAR = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th|er)?", r"(?P<m>[a-zà-û]+)", r"(?P<y>[0-9]{4})"
_ANY_YEAR, _GAP = r"(?P<y>[0-9]{4}|[0-9]{2})", r"(?: de |[-/., ]{1,2})"
_NAMED = (
    re.compile(f"{_DAY}{_GAP}?{_NAME}{_GAP}?{_ANY_YEAR}"),
    re.compile(f"{_NAME}{_GAP}{_DAY}{_GAP}{_ANY_YEAR}"),
    re.compile(f"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}"),
    re.compile(f"{_NAME}{_GAP}{_YEAR}"),
)


class WrittenDate(NamedTuple):
    """A date's three parts as they stand. ``order`` is set where the spelling itself settles it."""

    parts: tuple[str, str, str]
    order: str | None
    # Whole minutes since midnight, the seconds after them, and how many minutes the zone is ahead of UTC.
    time: tuple[int, float, int]
    dotted: bool = False

    def value(self, order: str, in_utc: bool = True) -> float | None:
        """Days since 1970 with the parts in this order, if there is such a date."""
        year, month, day = (self.parts[(self.order or order).index(part)] for part in "ymd")
        if len(year) not in (2, 4) or len(day) > 2 or len(month) > 2:
            return None
        century = 0 if len(year) == 4 else 2000 if int(year) < CENTURY_TURN else 1900
        try:
            days = datetime.date(century + int(year), int(month), int(day)).toordinal() - EPOCH
        except ValueError:
            return None
        minutes, seconds, zone = self.time
        return (60 * (1440 * days + minutes - (zone if in_utc else 0)) + seconds) / 86400

    @property
    def short_year(self) -> bool:
        """Whether the century is left out."""
        return max(map(len, self.parts)) < 4


def written_date(cell: str) -> WrittenDate | None:
    """Split a stripped cell that has the outline of a date.

    >>> written_date("2 Jan 1970 12:00").value("mdy"), written_date("02/01/1970").value("mdy")
    (1.5, 31.0)
    """
    if not 6 <= len(cell) <= 60:
        return None
    text = " ".join(cell.lower().split())
    if "." in text:
        text = _DOTTED_CLOCK.sub(r" \1:\2:", text)
    time: tuple[int, float, int] | None = (0, 0.0, 0)
    if ":" in text and (clock := _CLOCK.search(text)):
        text, time = text[: clock.start()], _time(clock)
    if time is None:
        return None
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :]
    if match := _NUMERIC.fullmatch(text):
        order = "ymd" if len(match[1]) == 4 else None
        return WrittenDate((match[1], match[3], match[4]), order, time, match[2] == ".")
    if match := _YEAR_FIRST.fullmatch(text):
        return WrittenDate((match[1], match[2] or match[3], match[4] or "1"), "ymd", time)
    if match := _MONTH_FIRST.fullmatch(text):
        return WrittenDate((match[2], match[1], "1"), "ymd", time)
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and match["m"] in MONTHS:
            return WrittenDate((match["y"], MONTHS[match["m"]], match.groupdict().get("d", "1")), "ymd", time)
    return None


def is_date(cell: str) -> bool:
    """Whether a stripped cell is a date in some order of its parts."""
    written = written_date(cell)
    return written is not None and any(written.value(order) is not None for order in DATE_ORDERS)


def is_sas_stamp(cell: str) -> bool:
    """Whether a cell has the outline of 05JAN2024:08:30:00."""
    return _SAS_STAMP.fullmatch(cell.lower()) is not None


def may_be_label(cell: str) -> bool:
    """Whether a date is spelled as the label of a period may be: as a month, or as SAS's stamp of its first moment."""
    return any(pattern.fullmatch(cell.lower()) for pattern in (_YEAR_SPAN, _MONTH_FIRST, _NAMED[-1], _SAS_STAMP))


def are_year_spans(cells: Collection[str]) -> bool:
    """Whether distinct cells are school or financial years, which up to 2011-12 look like months one by one."""
    spans = map(_YEAR_SPAN.fullmatch, cells)
    return len(cells) > 1 and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _time(clock: re.Match[str]) -> tuple[int, float, int] | None:
    hours, minutes, seconds, half, side, zone_hours, zone_minutes = clock.groups("")
    hour, second = int(hours), float(seconds.replace(",", ".") or 0)
    if hour > (12 if half else 24) or int(minutes) > 59 or second >= 61:
        return None
    if half:
        hour = hour % 12 + 12 * (half == "p")
    zone = int(f"{side}1") * (60 * int(zone_hours or 0) + int(zone_minutes or 0))
    return 60 * hour + int(minutes), second, zone
