"""The step of a series' times, by which lags and differences tell neighbours from the two sides of a gap."""

from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.numbers import short
from linewise.core.words import counted
from linewise.data.chunk import ColumnInfo

# Days that are further apart than this are counted in months.
_SHORTEST_MONTH = 28
# Stands before the unit of a saved step that spans closures.
_RESTS = "open "


class TimeStep(NamedTuple):
    """So many months, working days, days or levels; with no ``unit``, so much of a number.

    A series that ``rests`` does so on some weekdays or at night, and so may on holidays too.
    """

    size: float
    unit: str
    rests: bool = False

    @classmethod
    def restored(cls, size: float, unit: str) -> "TimeStep":
        """The step that :attr:`saved` describes."""
        return cls(size, unit.removeprefix(_RESTS), unit.startswith(_RESTS))

    @property
    def saved(self) -> tuple[float, str]:
        """The step as a lag's column holds it."""
        return self.size, _RESTS + self.unit if self.rests else self.unit

    def distances(self, times: Floats) -> Floats:
        """How many steps, whole or not, lie between each time and the next."""
        return np.diff(_in_unit(times, self.unit)) / self.size

    def is_too_long(self, times: Floats, neighbours: Mask) -> bool:
        """Whether some neighbours lie closer than any of the series that had this step can have."""
        return bool((1.5 * np.diff(_in_unit(times, self.unit))[neighbours] < self.size).any())

    def suits(self, info: ColumnInfo) -> bool:
        """Whether it is a step of such a column."""
        return info.kind == {"": "number", "level": "text"}.get(self.unit, "date") or info.kind == "boolean"

    def __str__(self) -> str:
        size, unit = self.size, self.unit
        if unit == "day" and size < 1:
            unit, size = ("hour", 24 * size) if size > 0.04 else ("second", 86_400 * size)
        is_whole = abs(size - round(size)) < 1e-3
        return counted(round(size), unit) if unit and is_whole else f"{short(size, 4)} {unit}".strip()


def time_step(times: Floats, neighbours: Mask, info: ColumnInfo) -> TimeStep | None:
    """The shortest distance between ``neighbours`` in a series; None unless a third of them have it."""
    unit = "level" if info.kind == "text" else ""
    if info.kind == "date":
        unit = _calendar_unit(times, float(np.diff(times)[neighbours].min()))
    distances = np.diff(_in_unit(times, unit))[neighbours]
    single = distances < 1.5 * distances.min()
    return None if 3 * single.sum() < len(distances) else TimeStep(float(np.median(distances[single])), unit)


def _calendar_unit(days: Floats, shortest: float) -> str:
    """Months, working days or days, whichever the series keeps to."""
    dates = _dates(days)
    if shortest >= _SHORTEST_MONTH:
        months = dates.astype("M8[M]")
        into, before_end = dates - months, (months + 1) - dates
        # The first or last working day of a month moves by up to three days.
        if min(np.ptp(into.astype(np.int64)), np.ptp(before_end.astype(np.int64))) <= 3:
            return "month"
    return "working day" if shortest == 1 and np.is_busday(dates).all() else "day"


def _in_unit(times: Floats, unit: str) -> Floats:
    if unit == "month":
        return _dates(times).astype("M8[M]").astype(np.float64)
    if unit == "working day":
        return np.busday_count(np.datetime64(0, "D"), _dates(times)).astype(np.float64)
    return times


def _dates(days: Floats) -> Array:
    return np.floor(days).astype(np.int64).astype("M8[D]")
