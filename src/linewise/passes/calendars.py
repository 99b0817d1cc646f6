"""The one rule by which lags and differences count the steps between times."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.core.words import counted
from linewise.data.chunk import DATE, Chunk, ColumnInfo, as_written
from linewise.passes.ordering import is_unlisted_text, order_key
from linewise.passes.time_gaps import LONGEST_CLOSURE, SHORTEST_NIGHT, has_closures, longest_step, unpacked_days
from linewise.passes.time_steps import TimeStep, time_step

# More steps than any lag has.
LEAP = 2**14


@dataclass(frozen=True)
class TimeColumn:
    """A column of times, read as it is stored, as dates packed into numbers, or by its own clocks."""

    name: str
    info: ColumnInfo
    reading: Literal["stored", "packed", "clocks"] = "stored"

    @property
    def counted_as(self) -> ColumnInfo:
        """What :meth:`times` gives."""
        return DATE if self.reading == "packed" or is_unlisted_text(self.info) else self.info

    def times(self, rows: Chunk) -> Floats:
        """Each row's time. A row with none has no neighbour, so any number may stand for it."""
        key = as_written(rows.columns, self.name) if self.reading == "clocks" else order_key(self.name, self.info, rows)
        times = np.where(np.isfinite(key), key, 0).astype(np.float64, copy=False)
        return np.nan_to_num(unpacked_days(times)) if self.reading == "packed" else times

    def on_calendar(self, rows: Chunk, neighbours: Mask, step: TimeStep | None = None) -> "TimeColumn":
        """The reading under which these rows' distances are true. ``step`` is that of a fitted model."""
        times = self.times(rows)
        if self.info.kind == "number":
            # With no month past the fourth, 202401 may be a quarter.
            may_be_dates = bool(step.unit) if step else times[0] > 1e6 or (times % 100).max() > 4
            if may_be_dates and np.isfinite(unpacked_days(times[:1])).all() and np.isfinite(unpacked_days(times)).all():
                return replace(self, reading="packed")
        # A day has 23 hours where daylight saving starts. Shorter steps are true only in UTC.
        if self.info.kind == "date" and np.diff(times)[neighbours].min() > 0.9:
            by_clocks = replace(self, reading="clocks")
            if step is None or not step.is_too_long(by_clocks.times(rows), neighbours):
                return by_clocks
        return self


@dataclass(frozen=True, eq=False)
class Calendar:
    """When a series has values.

    Attributes
    ----------
    longest : the longest distance that is one step, in steps
    is_even : whether nearly all distances are whole numbers of steps, or else closures
    open_days : in a daily table of several series that rest, the days that any of them has
    breaks : the minutes of the day after which a series pauses day after day, as for lunch
    """

    step: TimeStep
    longest: float
    is_even: bool = True
    open_days: Floats | None = None
    breaks: tuple[float, ...] = ()

    def steps(self, times: Floats) -> Floats:
        """The whole steps from each time to the next. A closure is one step, and a gap is more."""
        if self.open_days is None:
            return self._steps_alone(times)
        clock = np.cumsum(np.append(0, self._steps_alone(self.open_days)))
        # Most times follow on the next day, and need no search.
        steps = np.ones(max(0, len(times) - 1))
        far = np.flatnonzero(np.diff(np.floor(times / _day(self.step))) > 1)
        before, after = (clock[np.searchsorted(self.open_days, times[at], side="right") - 1] for at in (far, far + 1))
        steps[far] = np.maximum(1, after - before)
        return steps

    def closures(self, times: Floats, neighbours: Mask) -> int:
        """How many stretches with no row count as one step. One that several series share counts once."""
        if not self.step.rests:
            return 0
        spanned = neighbours & (self.steps(times) == 1) & (self.step.distances(times) > self.longest)
        return len(np.unique(times[1:][spanned]))

    def shared(self, times: Floats) -> "Calendar":
        """The calendar of several series that have these times between them."""
        day = _day(self.step)
        is_daily = self.step.rests and abs(self.step.size / day - 1) < 0.1
        return replace(self, open_days=np.unique(np.floor(times / day)) * day) if is_daily else self

    def _steps_alone(self, times: Floats) -> Floats:
        distances = self.step.distances(times)
        steps = np.where(distances <= self.longest, 1, np.maximum(2, np.rint(distances)))
        if not self.step.rests:
            return steps
        days = np.diff(times) / _day(self.step)
        if self.step.unit != "working day":
            # Nothing says how many steps a long gap has lost.
            steps[days > LONGEST_CLOSURE] = LEAP
        is_pause = (days > SHORTEST_NIGHT) | np.isin(_minutes(times[:-1]), self.breaks)
        return np.where(is_pause & (days <= LONGEST_CLOSURE), 1, steps)


def series_step(times: Floats, neighbours: Mask, info: ColumnInfo) -> TimeStep | None:
    """The step of sorted times, and whether they rest; None if they are uneven."""
    step = time_step(times, neighbours, info)
    return step and step._replace(rests=has_closures(times, neighbours, step))


def calendar_of(times: Floats, neighbours: Mask, step: TimeStep) -> Calendar:
    """The calendar of some series, one below the other, that have this step."""
    # A few scattered times show nothing of a calendar.
    if not step.rests or 3 * (step.distances(times)[neighbours] < 1.5).sum() < neighbours.sum():
        longest = longest_step(times, neighbours, step)
        return Calendar(step._replace(rests=False), longest or 1.5, longest is not None)
    calendar = Calendar(step, 1.75)
    if step.size / _day(step) < SHORTEST_NIGHT:
        paused = neighbours & (step.distances(times) > calendar.longest)
        minutes, counts = np.unique(_minutes(times[:-1][paused]), return_counts=True)
        days = 1 + (np.diff(np.floor(times)) != 0).sum()
        breaks = tuple(minutes[(counts > 1) & (4 * counts >= days)])
        by_day = neighbours & (np.diff(times) <= SHORTEST_NIGHT)
        return replace(calendar, breaks=breaks, is_even=longest_step(times, by_day, step) is not None)
    return calendar if neighbours.all() else calendar.shared(times)


def closure_notice(subject: str, count: int, order: str, step: TimeStep, among: str = "") -> Notice:
    """Says how often a step spans a closure, which the times alone cannot tell from a lost row."""
    kinds = "holidays" if step.unit == "working day" else "weekends, nights or holidays"
    return Notice(
        f"{subject} span {counted(count, 'closure')} in {order}{among}: times with no row, for up to {LONGEST_CLOSURE} "
        f"days, which were taken for {kinds}. If a value is missing there, add its row with the time alone.",
        assumption=True,
    )


def _day(step: TimeStep) -> float:
    """The length of a day among times that rest. Plain numbers do so only with a step of one day."""
    return 1.0 if step.unit else step.size


def _minutes(days: Floats) -> Floats:
    return np.rint(1440 * days) % 1440
