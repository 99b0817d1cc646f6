"""Pair each row of a series with the one a step before it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.core.spec import FitSpec
from linewise.data.chunk import Chunk, codes_or_values, concatenate, is_missing, zone_shift
from linewise.data.source import Scan
from linewise.design.screen import RowError, Screen
from linewise.design.selection import all_of
from linewise.formula.syntax import Chain, Node, bare, columns_in
from linewise.passes.calendars import Calendar, TimeColumn, calendar_of, closure_notice, series_step
from linewise.passes.time_gaps import LONGEST_CLOSURE, are_packed_dates

# The step is learnt from so many of the first rows.
_HEAD = 2**14

# Each chunk's first row number and last row, and the columns of times and clusters in the first rows of all.
_Ends = tuple[list[tuple[int, Chunk]], Chunk]


@dataclass(frozen=True)
class Differences:
    """Pairs each row with the one before it.

    Attributes
    ----------
    previous : the row before each chunk, by its first row number
    series : selects the rows that follow each other, whatever lay between them
    gaps : the times and their calendar, where they may have gaps
    """

    previous: Mapping[int, Chunk]
    order: str | None
    cluster: str | None
    series: Screen
    gaps: tuple[TimeColumn, Calendar] | None = None
    notices: tuple[Notice, ...] = ()

    def pairs(self, chunk: Chunk, screen: Screen) -> tuple[Chunk, Chunk]:
        """The later and earlier rows of each pair. No pair spans a row that was left out, a gap, or two clusters."""
        before = self.previous.get(int(chunk.rows[0])) if len(chunk) else None
        chunk = self.series.selection(chunk)
        chunk = chunk if before is None else concatenate([before, chunk])
        usable = screen.usable(chunk)[0]
        paired = _same_as_previous(chunk, self.cluster)
        if usable is not None:
            paired &= usable[1:] & usable[:-1]
        if self.order is not None and (tied := paired & _same_as_previous(chunk, self.order)).any():
            raise RowError(
                f"{self.order} has the same value in {{row}} as in another row, so differences have no "
                "order. For several series in one table, name them with cluster.",
                int(chunk.rows[int(tied.argmax()) + 1]),
            )
        if self.gaps is not None:
            column, calendar = self.gaps
            paired &= calendar.steps(column.times(chunk)) == 1
        earlier = np.flatnonzero(paired)
        return chunk.take(earlier + 1), chunk.take(earlier)


def differences_of(scan: Scan, screen: Screen, spec: FitSpec) -> Differences:
    """How the rows of a sorted scan pair up.

    Evenly spaced times show their own gaps. Among others a row that ``where`` leaves out for its time is a gap,
    while a rule on other columns picks one series out of several.
    """
    order = spec.time_column
    selected, head = _surveyed(scan, screen, spec)
    if order is None:
        return selected
    column = TimeColumn(order, screen.info[order])
    neighbours = _same_as_previous(head, spec.cluster) & (np.diff(column.times(head)) > 0)
    if not neighbours.any():
        return selected
    column = column.on_calendar(head, neighbours)
    times = column.times(head)
    step = series_step(times, neighbours, column.counted_as)
    calendar = None if step is None else calendar_of(times, neighbours, step)
    if column.counted_as.kind == "number" and are_packed_dates(times):
        text = f"The values of {order} look like dates written as numbers, so gaps are not seen. For that, give dates."
    elif calendar is None or not calendar.is_even:
        text = f"The values of {order} are not evenly spaced, so the changes are over unequal times."
    elif calendar.step.rests:
        if spec.cluster is not None and len(head) == _HEAD:
            # Any series may show that a day was no holiday.
            calendar = calendar.shared(scan.reduce(partial(_distinct_times, screen, column), np.union1d))
        wider, rows = _with_other_times(scan, screen, spec) or (selected, head)
        chosen = np.isin(rows.row_numbers, head.row_numbers)
        paired = _same_as_previous(rows, spec.cluster) & chosen[1:] & chosen[:-1]
        if closures := calendar.closures(column.times(rows), paired):
            among = "" if len(rows) < _HEAD else f" in its first {_HEAD:,} rows"
            wider = replace(wider, notices=(closure_notice("Changes", closures, order, calendar.step, among),))
        return _with_gaps(wider, column, calendar, head, neighbours)
    else:
        return _with_gaps(selected, column, calendar, head, neighbours)
    return replace((_with_other_times(scan, screen, spec) or (selected, head))[0], notices=(Notice(text),))


def _distinct_times(series: Screen, column: TimeColumn, chunk: Chunk) -> Floats:
    rows = series.selection(chunk)
    return np.unique(column.times(rows)[~is_missing(rows.columns[column.name])])


def _with_other_times(scan: Scan, screen: Screen, spec: FitSpec) -> tuple[Differences, Chunk] | None:
    """The survey that keeps the rows which ``where`` leaves out for their time; None if it has no such rule."""
    order, rules = spec.time_column, [] if screen.condition is None else _conjuncts(screen.condition)
    if order not in (*screen.where, *columns_in(*rules)):
        return None
    where = {name: values for name, values in screen.where.items() if name != order}
    condition = all_of([rule for rule in rules if order not in columns_in(rule)])
    return _surveyed(scan, replace(screen, where=where, condition=condition), spec)


def _with_gaps(
    pairing: Differences, column: TimeColumn, calendar: Calendar, head: Chunk, neighbours: Mask
) -> Differences:
    """The pairing with its calendar and a notice, unless all the times are known to have no gap."""
    if len(head) < _HEAD and calendar.steps(column.times(head))[neighbours].max() == 1:
        return pairing
    step = calendar.step
    gap = "a longer gap"
    if step.rests:
        gap += f", other than a closure of up to {LONGEST_CLOSURE} days"
        gap += "," if calendar.open_days is None else " that all the series share,"
    text = f"Each change is over {step} in {column.name}. A row that follows {gap} gives none."
    return replace(pairing, gaps=(column, calendar), notices=(Notice(text), *pairing.notices))


def _conjuncts(condition: Node) -> list[Node]:
    match bare(condition):
        case Chain(operands, ("&", *_)):
            return [rule for operand in operands for rule in _conjuncts(operand)]
    return [condition]


def _surveyed(scan: Scan, series: Screen, spec: FitSpec) -> tuple[Differences, Chunk]:
    """One pass for the row that precedes each chunk, and for the first rows that have a time."""
    ends, head = scan.reduce(partial(_ends, series, spec.time_column, spec.cluster), _merged)
    previous, last = {}, None
    for first_row, end in ends:
        if last is not None:
            previous[first_row] = last
        last = end if len(end) else last
    return Differences(previous, spec.time_column, spec.cluster, series), head


def _ends(series: Screen, order: str | None, cluster: str | None, chunk: Chunk) -> _Ends:
    rows = series.selection(chunk)
    names = (order, cluster, order and zone_shift(order))
    keys = Chunk(rows.rows, {name: column for name, column in rows.columns.items() if name in names})
    # Indexing copies, so that the whole chunk is not kept alive.
    timed = np.arange(0) if order is None else np.flatnonzero(~is_missing(rows.columns[order]))[:_HEAD]
    last = rows.take(np.arange(len(rows))[-1:])
    return [(int(chunk.rows[0]), last)] if len(chunk) else [], keys.take(timed)


def _merged(first: _Ends, second: _Ends) -> _Ends:
    head = first[1] if len(first[1]) == _HEAD else concatenate([first[1], second[1]]).take(slice(_HEAD))
    return first[0] + second[0], head


def _same_as_previous(chunk: Chunk, name: str | None) -> Mask:
    if name is None:
        return np.ones(max(0, len(chunk) - 1), dtype=bool)
    values = codes_or_values(chunk.columns[name])
    same: Mask = values[1:] == values[:-1]
    return same
