"""Stop Newey-West errors from taking a panel's rows for one series.

A panel's units and times form a grid with at most one row to a cell, and so do the years and months of one series.
Names and values tell the two apart where they can, and the residuals do where they cannot.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import OptionError
from linewise.core.words import listed
from linewise.data.chunk import Column, ColumnInfo, Labels, codes_or_values
from linewise.estimators.fit import Fit
from linewise.estimators.periods import is_time_name
from linewise.inference.diagnostics.sample import Sample
from linewise.passes.group_sums import group_codes

_UNIT_NAME = re.compile(r"(?i)(^|[^a-z])id$|unit|firm|company|country|state|region|subject|patient|store|site")
# What else may divide the times of one series: by its name, by its labels, as years, or by its number of values.
_CLOCK_NAME = re.compile(r"(?i)hour|minute|season|semester|half|shift|cycle|^(h|hr|m|mon|q|wk|dow)$")
_CLOCK_LABEL = re.compile(
    r"(?i)((jan|feb)(r?uary?)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sept?|oct|nov|dec)(\w+ber)?"
    r"|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|spring|summer|autumn|fall|winter|(q|qtr|m) ?\d\d?)\.?"
)
_YEARS, _CLOCK_SIZES = (1500, 2100), (2, 3, 4, 5, 7, 12, 24, 31, 48, 52, 53, 96, 365, 366)
# The correlation from each period's mean residual to the next one's, at which they are seasons.
SMOOTH_SEASONS = 0.65
# The share of the squared steps between those means, from which that from the last to the first is a jump.
_JUMP_SHARE = 0.25


@dataclass(frozen=True)
class _Axis:
    """A column, or several together, with each row's index among its values. ``is_number`` holds of dates too."""

    name: str
    codes: Ints
    is_number: bool
    role: Literal["time", "unit", "unknown"]

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def repeats(self) -> bool:
        return self.size > 1 and len(self.codes) >= 1.5 * self.size

    @property
    def stands_in_blocks(self) -> bool:
        """Whether the rows of each value follow each other."""
        return bool(np.count_nonzero(np.diff(self.codes)) < self.size)


def require_one_series(fit: Fit) -> None:
    """Ask where two columns may be the units and the times of a panel."""
    sample = Sample(fit)
    axes = [_axis(name, column, sample.info[name]) for name, column in sample.chunk.columns.items()]
    if not (readings := _panel_readings(axes, sample.view.scaled)):
        return
    ways = []
    for unit, time in readings:
        order = {"order": time.name} if time.is_number else {}
        ways.append(Change(f"keep to each {unit.name}'s own series", {"cluster": unit.name, **order}))
        if order and len(readings) == 1:
            ways.append(Change(f"also allow for what the rows of one {time.name} share", order))
    if fit.has_one_level:
        ways.append(Change("say that the rows are one series", {"order": True}))
    series = ", or ".join(f"each {unit.name} has a series over {time.name}" for unit, time in readings)
    raise OptionError(
        f"The rows look like a panel: {series}. Newey-West errors would take them all for one series.", ways
    )


def _axis(name: str, column: Column, info: ColumnInfo) -> _Axis:
    values, codes = np.unique(codes_or_values(column), return_inverse=True)
    if isinstance(column, Labels):
        labels = [column.levels[code] for code in values[:20].tolist() if code >= 0]
        has_times = 2 * sum(bool(_CLOCK_LABEL.fullmatch(label)) for label in labels) > len(labels)
    else:
        has_times = info.kind == "date" or bool(((_YEARS[0] <= values) & (values <= _YEARS[1])).all())
    is_unit = info.kind != "date" and not is_time_name(name) and _UNIT_NAME.search(name)
    is_time = has_times or is_time_name(name) or _CLOCK_NAME.search(name)
    axis = _Axis(name, codes, not isinstance(column, Labels), "time" if is_time else "unknown")
    return replace(axis, role="unit") if is_unit else axis


def are_periods(sample: Sample, name: str, times: Ints) -> bool:
    """Whether a column that tells the rows of each time apart counts periods of one series, and no panel's units."""
    spec, column = sample.fit.spec, sample.chunk.columns[name]
    axis, are_cohorts = _axis(name, column, sample.info[name]), codes_or_values(column).min() >= _YEARS[0]
    # Quarters and months have names in every language, but weeks, days and hours are counted.
    if axis.size > 12 and not are_cohorts and (axis.role != "unknown" or not axis.is_number):
        return axis.role == "time"
    return (spec.difference and not spec.cluster) or not acts_as_panel(axis.codes, times, sample.view.scaled)


def _panel_readings(axes: list[_Axis], residuals: Floats) -> list[tuple[_Axis, _Axis]]:
    """The unit and the time of the first grid that may be a panel; both ways round if nothing tells them apart."""
    if any(axis.role == "time" and not axis.repeats and _runs_along(axis) for axis in axes):
        return []
    axes = [axis for axis in axes if axis.repeats]
    times = [axis for axis in axes if axis.role == "time"]
    if len(times) > 1:
        together = np.unique([axis.codes for axis in times], axis=1, return_inverse=True)[1].ravel()
        times.append(_Axis(listed(axis.name for axis in times), together, False, "time"))
        if times[-1].size == len(together):
            return []
    # Of several columns that tell the same rows apart, a named one is the likelier.
    others = sorted((axis for axis in axes if axis.role != "time"), key=lambda axis: axis.role != "unit")
    for unit, time in _grids(others, times):
        may_be_clock = unit.role != "unit" and unit.size in _CLOCK_SIZES and time.stands_in_blocks
        return [] if may_be_clock and not acts_as_panel(unit.codes, time.codes, residuals) else [(unit, time)]
    for outer, inner in _grids([axis for axis in others if axis.stands_in_blocks], others):
        both = [(unit, time) for unit, time in ((outer, inner), (inner, outer)) if time.role != "unit"]
        return [(unit, time) for unit, time in both if time.is_number] or both
    return []


def _runs_along(axis: _Axis) -> bool:
    """Whether its values only rise from row to row, or only fall."""
    steps = np.diff(axis.codes)
    return axis.is_number and bool((steps > 0).all() or (steps < 0).all())


def _grids(firsts: list[_Axis], seconds: list[_Axis]) -> Iterator[tuple[_Axis, _Axis]]:
    """The pairs of columns in which a pair of values never or hardly ever repeats, where that is not by chance."""
    for second in seconds:
        for first in firsts:
            rows, cells = len(first.codes), first.size * second.size
            by_chance = rows**2 / (2 * cells)
            if rows > 2 * cells or (2 * rows < cells and by_chance < 20):
                continue
            if rows - len(group_codes(first.codes * second.size + second.codes)[0]) <= min(by_chance, rows / 2) / 25:
                yield first, second


def acts_as_panel(units: Ints, times: Ints, residuals: Floats) -> bool:
    """For rows sorted by time: whether their residuals belie a series, in which the nearest rows are the most alike.

    They do if a row is more like its unit's last than like the row before, or if likeness ends where the time changes.
    But units whose means go smoothly round are seasons. Units in order of size jump from the last to the first.
    """
    means = np.bincount(units, residuals) / np.bincount(units)
    means = (means - means.mean())[units[np.sort(np.unique(units, return_index=True)[1])]]
    steps = np.square(means - np.roll(means, 1))
    if means @ np.roll(means, 1) > SMOOTH_SEASONS * means @ means and steps[0] < _JUMP_SHARE * steps.sum():
        return False
    by_unit = np.argsort(units, kind="stable")
    turns = np.diff(times) != 0
    before, after = residuals[:-1], residuals[1:]
    same_unit = _fisher_z(residuals[by_unit[:-1]], residuals[by_unit[1:]])
    same_time, across = _fisher_z(before[~turns], after[~turns]), _fisher_z(before[turns], after[turns])
    by_chance = 3 / math.sqrt(len(residuals))
    # What the rows of one time share can be as large as what those of one unit do.
    ends = max(same_time - 2 * max(across, 0), same_unit - across if same_unit > by_chance else 0)
    return same_unit - max(same_time, 0) > by_chance or ends > 3 / math.sqrt(turns.sum())


def _fisher_z(first: Floats, second: Floats) -> float:
    """Of the correlation about zero."""
    correlation = float(first @ second) / (float(np.linalg.norm(first) * np.linalg.norm(second)) or 1)
    return math.atanh(max(-0.999, min(0.999, correlation)))
