"""Pair each row of a series with the one a step before it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.core.spec import FitSpec
from linewise.data.chunk import Chunk, codes_or_values, concatenate, is_missing
from linewise.data.source import Scan
from linewise.design.screen import RowError, Screen
from linewise.design.selection import all_of
from linewise.formula.syntax import Chain, Node, bare, columns_in
from linewise.passes.ordering import order_key
from linewise.passes.time_gaps import LONGEST_CLOSURE, are_packed_dates, has_closures, longest_step
from linewise.passes.time_steps import TimeStep, time_step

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
    longest : the longest distance in time that is no gap, where the times may have gaps
    """

    previous: Mapping[int, Chunk]
    order: str | None
    cluster: str | None
    series: Screen
    longest: TimeStep | None = None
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
        if self.order is not None and self.longest is not None:
            paired &= self.longest.distances(_times(chunk, self.order, screen)) <= 1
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
    times = _times(head, order, screen)
    neighbours = _same_as_previous(head, spec.cluster) & (np.diff(times) > 0)
    if not neighbours.any():
        return selected
    step, longest = time_step(times, neighbours, screen.info[order]), None
    text = f"The values of {order} are not evenly spaced, so the changes are over unequal times."
    if screen.info[order].kind == "number" and are_packed_dates(times):
        text = f"The values of {order} look like dates written as numbers, so gaps are not seen. For that, give dates."
    elif step and has_closures(times, neighbours, step):
        longest = TimeStep(LONGEST_CLOSURE, "day") if step.unit else TimeStep(LONGEST_CLOSURE * step.size, "")
        text = (
            f"Changes span weekends and holidays in {order}. A row that follows a longer gap than {longest} gives none."
        )
    elif step and (longest := longest_step(times, neighbours, step)):
        text = f"Each change is over {step} in {order}. A row that follows a longer gap gives none."
        return _with_gaps(selected, longest, times, neighbours, text)
    rules = [] if screen.condition is None else _conjuncts(screen.condition)
    if order in (*screen.where, *columns_in(*rules)):
        where = {name: values for name, values in screen.where.items() if name != order}
        condition = all_of([rule for rule in rules if order not in columns_in(rule)])
        selected = _surveyed(scan, replace(screen, where=where, condition=condition), spec)[0]
    return _with_gaps(selected, longest, times, neighbours, text)


def _with_gaps(
    pairing: Differences, longest: TimeStep | None, times: Floats, neighbours: Mask, text: str
) -> Differences:
    """The pairing with its limit and its notice, unless all the times are known to keep within the limit."""
    if longest and len(times) < _HEAD and longest.distances(times)[neighbours].max() <= 1:
        return pairing
    return replace(pairing, longest=longest, notices=(Notice(text),))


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
    keys = Chunk(rows.rows, {name: rows.columns[name] for name in (order, cluster) if name is not None})
    # Indexing copies, so that the whole chunk is not kept alive.
    timed = np.arange(0) if order is None else np.flatnonzero(~is_missing(rows.columns[order]))[:_HEAD]
    last = rows.take(np.arange(len(rows))[-1:])
    return [(int(chunk.rows[0]), last)] if len(chunk) else [], keys.take(timed)


def _merged(first: _Ends, second: _Ends) -> _Ends:
    head = first[1] if len(first[1]) == _HEAD else concatenate([first[1], second[1]]).take(slice(_HEAD))
    return first[0] + second[0], head


def _times(chunk: Chunk, order: str, screen: Screen) -> Floats:
    """A row with no time is in no pair, so any number may stand for it."""
    return np.nan_to_num(order_key(order, screen.info[order], chunk).astype(np.float64), posinf=0, neginf=0)


def _same_as_previous(chunk: Chunk, name: str | None) -> Mask:
    if name is None:
        return np.ones(max(0, len(chunk) - 1), dtype=bool)
    values = codes_or_values(chunk.columns[name])
    same: Mask = values[1:] == values[:-1]
    return same
