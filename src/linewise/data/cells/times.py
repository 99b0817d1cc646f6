"""Durations and times of day as people write them, in hours."""

import re
from typing import NamedTuple

# Both are compiled on first use, since most tables have no times.
_TIME = (
    r"(?ai)(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<minus>-))?"
    r"(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d{1,9}))? ?(?:(?P<half>[ap])\.?m\.?)?"
)
# ISO 8601 with a time, as ODS and pandas write it (P1D could be an identifier), and units as in 1h 05m or 1h05.
_WITH_UNITS = (
    r"(?ai)(?P<minus>-)?(?:P(?=[-\dD]*T\d)|(?=\d))(?:(?P<days>-?\d{1,6}) ?d(?:ays?)?,? ?)?T?"
    r"(?:(?P<hours>\d{1,7}) ?h(?:ours?|rs?)?,? ?)?"
    r"(?:(?P<minutes>\d{1,6})(?: ?m(?:in(?:ute)?s?)?,? ?|(?<=h\d\d)$))?"
    r"(?:(?P<seconds>\d{1,9}(?:\.\d{1,9})?) ?s(?:ec(?:ond)?s?)?)?"
)


class WrittenTime(NamedTuple):
    """A time's length in seconds. A ``short`` one has two parts, as 8:30 has, counted as hours and minutes."""

    seconds: float
    short: bool

    def hours(self, parts: str) -> float:
        """In hours, where two parts are ``"hm"`` or ``"ms"``."""
        return (self.seconds / 60 if self.short and parts == "ms" else self.seconds) / 3600


def written_time(cell: str) -> WrittenTime | None:
    """Read a stripped cell that has the outline of a time.

    >>> [written_time(cell).hours("hm") for cell in ("1:15:00", "8:30", "8:30 pm", "1 day, 2:00:00", "0:09.0")]
    [1.25, 8.5, 20.5, 26.0, 0.0025]
    """
    if not (match := re.fullmatch(_TIME, cell)):
        return _with_units(cell)
    first, second, half = int(match["first"]), int(match["second"]), match["half"]
    if half:
        if first > 12:
            return None
        first = first % 12 + 12 * (half.lower() == "p")
    if match["fraction"] and not match["third"]:
        # Only seconds have a fraction.
        whole = 60 * first + second
    else:
        whole = 3600 * first + 60 * second + int(match["third"] or 0)
    seconds = 86400 * int(match["days"] or 0) + float(f"{whole}.{match['fraction'] or 0}")
    short = not (match["third"] or match["fraction"] or match["days"] or half)
    return WrittenTime(-seconds if match["minus"] else seconds, short)


def _with_units(cell: str) -> WrittenTime | None:
    match = re.fullmatch(_WITH_UNITS, cell)
    if not match or not any(match.groups()[1:]):
        return None
    days, hours, minutes, seconds = map(float, match.groups("0")[1:])
    seconds += 86400 * days + 3600 * hours + 60 * minutes
    return WrittenTime(-seconds if match["minus"] else seconds, short=False)
