"""Add each ``lag(x, k)`` to the rows as a column: x as it was k steps earlier in the same series."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import DataError, OptionError
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, codes_or_values, is_missing, zone_shift
from linewise.data.held import HeldScan
from linewise.data.source import Scan, Source
from linewise.formula.parser import parse
from linewise.formula.syntax import Call, Name
from linewise.formula.terms import expand
from linewise.formula.tokens import lag_of
from linewise.passes.calendars import LEAP, TimeColumn, calendar_of, closure_notice, series_step
from linewise.passes.ordering import gathered, order_key
from linewise.passes.time_steps import TimeStep


@dataclass(frozen=True)
class Series:
    """What makes rows follow each other: the column of times, if any, and the columns that tell series apart."""

    order: str | None
    within: Sequence[str] = ()
    selected: Callable[[Chunk], Mask | None] = lambda _: None
    # New rows are read by the rule that the fit has announced already.
    announced: bool = False
    step: TimeStep | None = None
    # Those of ``within`` whose groups are fitted apart, and so have holidays of their own.
    apart: Sequence[str] = ()


class _Clock(NamedTuple):
    """The rows' order, a rising count of steps in that order that leaps between series, and the closures in it."""

    ranked: Ints
    counts: Ints
    step: TimeStep | None
    closures: int


def with_lags(source: Source, scan: Scan, names: Sequence[str], series: Series) -> Scan:
    """The scan, held in memory and in its own order, with these lags."""
    rows = gathered(source, scan, f"{source.name} is too large for {names[0]} here. Add the lag to it as a column.")
    keys = [rows.columns[name] for name in (*series.within, *filter(None, [series.order]))]
    placed = np.ones(len(rows), dtype=bool)
    for key in keys:
        placed &= ~is_missing(key)
    selected = series.selected(rows)
    if selected is not None and (series.order is None or _repeats(keys, placed)):
        # Here the selection is what picks one series out of the table.
        placed &= selected
    known = np.flatnonzero(placed)
    ranked, clock, step, closures = _clock(source, rows.take(known), scan.info, series)
    known = known[ranked]
    columns, info = dict(rows.columns), dict(scan.info)
    for name, (column, steps) in ((name, lag) for name in names if (lag := lag_of(name))):
        at = np.searchsorted(clock, clock - steps)
        found = clock[at] == clock - steps
        earlier = np.full(len(rows), -1)
        earlier[known[found]] = known[at[found]]
        columns[name] = _taken(rows.columns[column], earlier)
        info[name] = replace(info[column], label=None, step=step.saved if step else None)
        if zone_shift(column) in columns:
            columns[zone_shift(name)] = _taken(columns[zone_shift(column)], earlier)
    within = f" within each {listed(series.within)}" if series.within else ""
    along = "one row" if series.order is None else f"{step or 'one step'} in {series.order}"
    notice = Notice(f"A step of lag is {along}{within}. A row with no row that far before it has no value for the lag.")
    notices = [] if series.announced else [notice]
    if closures and step and series.order:
        notices.append(closure_notice("Lags", closures, series.order, step))
    return HeldScan(scan, Chunk(rows.rows, columns), info, notices)


def require_named_series(spec: FitSpec, lag: str) -> None:
    """Refuse a lag that may reach from one of the formula's groups into another, as nothing names the series."""
    formula = expand(spec.formula, *parse(spec.formula), ["."])[0]
    groupings = [*formula.absorbed, *(term.groups for term in formula.random)]
    if spec.cluster is not None or not groupings:
        return
    units = next((groups for groups in groupings if groups != (spec.time_column,)), groupings[0])
    text = f"{lag} would take the first row of one {':'.join(units)} to follow the last row of another."
    if formula.random:
        raise OptionError(f"{text} For a mixed model, add the lag to the table as a column.")
    factors = (tuple(Call("factor", Name(name)) for name in groups) for groups in formula.absorbed)
    one_series = replace(formula, terms=(*formula.terms, *factors), absorbed=())
    errors = {} if spec.se in (None, "hac") else {"se": None}
    ways = [Change(f"lag within each {':'.join(units)}", {"cluster": ":".join(units), **errors})]
    if (Name("."),) not in formula.terms:
        ways.append(Change("take all the groups' rows as one series", {"formula": str(one_series)}))
    raise OptionError(text, ways)


def _repeats(keys: Sequence[Column], placed: Mask) -> bool:
    """Whether two rows have the same time in the same series."""
    values = np.column_stack([codes_or_values(key)[placed] for key in keys])
    return len(np.unique(values, axis=0)) < len(values)


def _clock(source: Source, rows: Chunk, info: Mapping[str, ColumnInfo], series: Series) -> _Clock:
    order = series.order
    groups = [codes_or_values(rows.columns[name]) for name in series.within]
    key = np.arange(len(rows)) if order is None else order_key(order, info[order], rows)
    ranked = np.lexsort([key, *groups, *(codes_or_values(rows.columns[name]) for name in series.apart)])
    same = _together(rows, ranked, series.within)
    steps, step, closures = np.where(same, 1, LEAP), series.step, 0
    if order is not None and same.any():
        if (tied := same & (np.diff(key[ranked].astype(np.float64)) == 0)).any():
            row = int(rows.row_numbers[ranked[tied.argmax() + 1]])
            raise DataError(
                f"{order} has the same value in {source.locate(row)} "
                "as in another row, so a lag has no one earlier row. For several series in one table, name them with "
                "cluster."
            )
        timed = Chunk(rows.rows, {n: c for n, c in rows.columns.items() if n in (order, zone_shift(order))}).take(
            ranked
        )
        column = TimeColumn(order, info[order]).on_calendar(timed, same, step)
        times = column.times(timed)
        step = _checked_step(column, times, same, step)
        starts = np.flatnonzero(~_together(rows, ranked, series.apart)) + 1 if step.rests else ()
        for start, end in pairwise([0, *starts, len(rows)]):
            own, neighbours = times[start:end], same[start : end - 1]
            calendar = calendar_of(own, neighbours, step)
            steps[start : end - 1] = np.where(neighbours, np.minimum(calendar.steps(own), LEAP), LEAP)
            closures += calendar.closures(own, neighbours)
    return _Clock(ranked, np.cumsum(np.append(0, steps))[: len(rows)], step, closures)


def _together(rows: Chunk, ranked: Ints, names: Sequence[str]) -> Mask:
    """Which rows, in this order, agree with the next in all these columns."""
    same = np.ones(max(0, len(rows) - 1), dtype=bool)
    for name in names:
        values = codes_or_values(rows.columns[name])[ranked]
        same &= values[1:] == values[:-1]
    return same


def _checked_step(column: TimeColumn, times: Floats, same: Mask, fitted: TimeStep | None) -> TimeStep:
    """The fitted step, to which new rows must keep, or else that of the times."""
    if fitted is not None and (not fitted.suits(column.counted_as) or fitted.is_too_long(times, same)):
        raise DataError(
            f"The model's lags count steps of {fitted} in {column.name}, and the new rows do not keep to those. "
            "Give one row for each step, or give the lags as columns."
        )
    if (step := fitted or series_step(times, same, column.counted_as)) is None:
        raise DataError(
            f"The values of {column.name} are not evenly spaced, so a lag has no step. Give a column that counts "
            "the occasions as order; or sort the rows, and say that they stand in time order."
        )
    return step


def _taken(column: Column, earlier: Ints) -> Column:
    if isinstance(column, Labels):
        return Labels(np.where(earlier < 0, -1, column.codes[earlier].astype(np.int32)), column.levels)
    return np.where(earlier < 0, np.nan, column[earlier])
