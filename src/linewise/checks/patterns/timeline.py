"""Whether the rows stand in time, which of them are neighbours, and how alike the neighbours' residuals are."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linewise.checks.patterns.groups import Grouping, grouping_of, less_group_means
from linewise.checks.thresholds import (
    CAPPED_RESIDUAL,
    LEAST_DF,
    LONG_SERIES,
    MANY_GROUPS,
    MOST_CORRELATION,
    MOST_LABELS,
    RARE_TURNS,
    SHORT_YEARS,
    YEARS,
)
from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Labels
from linewise.formula.syntax import columns_in
from linewise.inference.covariance.panel_detection import are_periods
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import Sample
from linewise.inference.distributions import t_p_value
from linewise.passes.time_gaps import unpacked_days

# The quarters, months, weeks or days of a year, the days of a month, and the hours of a day.
_PERIODS = (4, 12, 52, 53, 365, 366, 31, 24)


class Pairs(NamedTuple):
    """The positions of neighbouring rows, and their entry in the hat matrix of the directions that are held."""

    earlier: Ints
    later: Ints
    held: Floats

    def among(self, keep: Ints, count: int) -> "Pairs":
        """The pairs that lie wholly in ``keep``, as positions in it."""
        places = np.full(count, -1)
        places[keep] = np.arange(len(keep))
        earlier, later = places[self.earlier], places[self.later]
        return Pairs(earlier, later, self.held).where((earlier >= 0) & (later >= 0))

    def where(self, chosen: Mask | slice) -> "Pairs":
        """Some of the pairs."""
        return Pairs(self.earlier[chosen], self.later[chosen], self.held[chosen])

    def correlation(self, values: Floats) -> Floats:
        """Along the last axis, the correlation about zero of the later values with the earlier ones."""
        earlier, later = values[..., self.earlier], values[..., self.later]
        scale = np.linalg.norm(later, axis=-1) * np.linalg.norm(earlier, axis=-1)
        result: Floats = (later * earlier).sum(axis=-1) / np.maximum(scale, 1e-300)
        return result


class Timeline(NamedTuple):
    """``timed`` says that neighbours follow each other in time, as ``column`` shows if there is one.

    In a panel they are the successive rows of one ``unit``. ``repeats`` says that the given times repeat, and that
    no column tells the series apart. The ``calendar`` of one series has all its columns of dates and years.
    """

    pairs: Pairs
    timed: bool = False
    column: str | None = None
    unit: Grouping | None = None
    repeats: bool = False
    calendar: tuple[str, ...] = ()

    @property
    def is_series(self) -> bool:
        """Whether the rows are one series in time."""
        return self.timed and self.unit is None

    @property
    def within_units(self) -> dict[str, str | None]:
        """The options that keep lags, changes and Newey-West errors to each unit's own series."""
        return {} if self.unit is None else {"cluster": self.unit.name, "order": self.column}

    @property
    def has_long_series(self) -> bool:
        """Whether the rows are a panel of few units, each with many times."""
        unit = self.unit
        return unit is not None and unit.size < MANY_GROUPS and len(unit.codes) >= LONG_SERIES * unit.size


class Serial(NamedTuple):
    """The lag-1 correlation of the errors, and its two-sided p-value."""

    correlation: float
    p_value: float


def find_timeline(sample: Sample, groupings: list[Grouping]) -> Timeline:
    """Rows are in time if an option says so, or if dates or years run along them, perhaps within each unit."""
    spec, rows = sample.fit.spec, _pairs(sample, np.arange(len(sample)), sample.runs)
    calendar = tuple(_calendar_columns(sample, YEARS))
    dates = [spec.time_column] if spec.time_column else list(calendar)
    running = {name: own.size for name in dates if _is_monotone((own := grouping_of(sample, name)).codes, rows)}
    if distinct := [name for name, size in running.items() if size > MOST_LABELS * len(sample)]:
        return Timeline(rows, True, distinct[0], calendar=calendar)
    # Years of two digits could be anything else, unless they run along each unit.
    for name in dates + ([] if spec.order else _calendar_columns(sample, SHORT_YEARS)):
        times = grouping_of(sample, name)
        if name in running and _has_periods(sample, times, groupings):
            return Timeline(rows, True, name, calendar=calendar)
        for unit in _units(sample, times, groupings):
            within = _pairs(sample, np.argsort(unit.codes, kind="stable"), unit.codes)
            if _is_monotone(times.codes, within):
                return Timeline(within, True, name, unit)
        if name == spec.time_column:
            return Timeline(rows.where(slice(0)), False, name, repeats=True)
    return Timeline(rows, bool(spec.order or spec.difference or spec.se == "hac"), calendar=calendar)


def unsorted_times(sample: Sample, timeline: Timeline, groupings: list[Grouping]) -> Iterator[tuple[str, Pairs]]:
    """Each column of times that does not run along the rows, with the neighbours that sorting by it would give."""
    is_settled = timeline.column or sample.fit.spec.order or sample.fit.spec.difference
    for times in (grouping_of(sample, name) for name in timeline.calendar if not is_settled):
        is_series = times.size > MOST_LABELS * len(sample)
        units = [np.zeros_like(times.codes)] if is_series else [u.codes for u in _units(sample, times, groupings)[:1]]
        yield from ((times.name, _pairs(sample, np.lexsort((times.codes, codes)), codes)) for codes in units)


def elapsed(sample: Sample, timeline: Timeline) -> Floats | None:
    """The column of times, if its numbers are in proportion to time. Those of 197512 and 197601 are not."""
    times = sample.chunk.columns.get(timeline.column or "")
    return times if isinstance(times, np.ndarray) and np.isnan(unpacked_days(times)).any() else None


def _has_periods(sample: Sample, times: Grouping, groupings: list[Grouping]) -> bool:
    """Whether shorter periods tell the rows of each time apart, as months do those of a year, and days a month's."""
    if units := _units(sample, times, groupings):
        return units[0].size in _PERIODS and are_periods(sample, units[0].name, times.codes)
    finer = (times.crossed(part) for part in groupings if part.size in _PERIODS and not times.within(part))
    return any(_has_periods(sample, own, groupings) for own in finer if own.in_blocks)


def _pairs(sample: Sample, order: Ints, codes: Ints) -> Pairs:
    same = np.diff(codes[order]) == 0
    earlier, later = order[:-1][same], order[1:][same]
    return Pairs(earlier, later, sample.held_products(earlier, later))


def _calendar_columns(sample: Sample, years: tuple[int, int]) -> list[str]:
    """Dates, and numbers that look like years: within this range, and mostly in equal steps."""
    found = []
    for name, column in sample.chunk.columns.items():
        if isinstance(column, Labels) or name in columns_in(sample.fit.design.formula.outcome):
            continue
        is_date = sample.info[name].kind == "date" or np.isfinite(unpacked_days(column)).all()
        if column.min() < column.max() and (is_date or years[0] <= column.min() <= column.max() <= years[1]):
            steps = np.diff(np.unique(column))
            found += [name] if is_date or np.mean(np.rint(steps / steps.min()) == 1) > 0.5 else []
    return found


def _is_monotone(codes: Ints, pairs: Pairs) -> bool:
    steps = codes[pairs.later] - codes[pairs.earlier]
    return bool((steps >= 0).all() or (steps <= 0).all())


def _units(sample: Sample, times: Grouping, groupings: list[Grouping]) -> list[Grouping]:
    """The labels within which no time comes twice: the clusters first, and then the coarsest."""
    units = [g for g in groupings if g.is_label and 2 * g.size <= len(sample) == g.crossed(times).size]
    return sorted(units, key=lambda unit: (unit.columns != (sample.fit.spec.cluster,), unit.size))


def serial_correlation(line: Refit, pairs: Pairs) -> Serial:
    """The correlation of neighbours among a refit's rows, less what fitting gives to independent errors."""
    earlier, later, count = pairs.earlier, pairs.later, len(pairs.later)
    if count < LEAST_DF:
        return Serial(0.0, 1.0)
    shared = np.einsum("ij,ij", line.q[:, later], line.q[:, earlier]) * len(line.keep) / max(line.df, 1)
    shared += (pairs.held / (1 - (line.sample.held + line.sample.absorbed)[line.keep[later]])).sum()
    cap = CAPPED_RESIDUAL if line.traits.is_linear else math.inf
    e = (line.e / math.sqrt(line.variance)).clip(-cap, cap)
    plain = float(pairs.correlation(e))
    correlation = plain + float(shared) / count
    # Where large residuals stand together, as in a file sorted by their spread, chance correlations are larger.
    scores = e[earlier] * (e[later] - plain * e[earlier])
    variance = max(1 / count, float(scores @ scores) / max(float(e[later] @ e[later]) ** 2, 1e-300))
    p_value = float(t_p_value(correlation / math.sqrt(variance), math.inf))
    return Serial(min(MOST_CORRELATION, max(-MOST_CORRELATION, correlation)), p_value)


def sorted_by_outcome(sample: Sample, pairs: Pairs, groupings: list[Grouping]) -> tuple[str, ...] | None:
    """If the rows are sorted by the outcome: the column within whose groups, or no column."""
    steps = sample.y[pairs.later] - sample.y[pairs.earlier]
    turns = min(steps < 0, steps > 0, key=np.count_nonzero)
    for grouping in sorted(groupings, key=lambda grouping: grouping.size) if turns.any() else ():
        inside = steps[grouping.codes[pairs.later] == grouping.codes[pairs.earlier]]
        if np.count_nonzero(inside) >= grouping.size and (inside.min() >= 0 or inside.max() <= 0):
            return grouping.columns
    return () if np.count_nonzero(turns) <= RARE_TURNS * np.count_nonzero(steps) else None


def p_value_within(e: Floats, codes: Ints, pairs: Pairs) -> float:
    """The p-value of von Neumann's ratio inside groups: whether neighbours are more alike than any two of a group."""
    inside = pairs.where(codes[pairs.later] == codes[pairs.earlier])
    variance = float(np.square(less_group_means(e, codes)).sum()) / max(len(e) - len(set(codes.tolist())), 1)
    steps = np.square(e[inside.later] - e[inside.earlier]) / max(2 * variance, 1e-300)
    return float(t_p_value((1 - steps).sum() / math.sqrt(max(len(steps), 1)), math.inf))


def crosses_borders(e: Floats, codes: Ints, pairs: Pairs, correlation: float) -> float:
    """The log likelihood ratio that neighbours in different groups have this correlation, rather than none."""
    borders = codes[pairs.later] != codes[pairs.earlier]
    seen = float(pairs.where(borders).correlation(e))
    return int(borders.sum()) * (math.log(1 - correlation**2) / 2 - math.log(1 - correlation * seen))
