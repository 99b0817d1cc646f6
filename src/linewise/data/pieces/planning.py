"""Settle how each column is read, before any chunk is: the first rows decide where they can."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.cells.dates import written_date
from linewise.data.cells.judging import Counts, DistinctCells, judge, stored_reading
from linewise.data.cells.missing import OBVIOUS
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, NumericReading, Reading, Words
from linewise.data.frames.from_polars import polars_info
from linewise.data.pieces.converting import cast_numbers, is_text
from linewise.data.pieces.joining import (
    joined_reading,
    require_missing_alike,
    require_one_convention,
    with_listed_levels,
)
from linewise.data.pieces.raw_table import RawTable
from linewise.data.pieces.stack import Stack, add_cells

_KINDS = {"number": "numbers", "date": "dates", "text": "text", "boolean": "true and false"}


def plan(stack: Stack, names: Sequence[str], labels: Collection[str], options: ReadOptions) -> dict[str, Reading]:
    """The reading of each named column. Only words, and what the first rows leave open, cost a pass."""
    texts = [name for name in names if any(_holds_text(table, name) for table in stack.tables)]
    own = {name: options.for_column(name, stack.columns) for name in names}
    readings = _from_first_rows(stack, {name: own[name] for name in texts if name not in labels})
    if rest := [name for name in texts if name not in readings]:
        for name, counts in zip(rest, stack.counts(rest), strict=True):
            try:
                readings[name] = judge(DistinctCells(name, counts, name in labels, own[name], stack.dialect))
            except CellProblem as problem:
                raise problem.error(name, stack.locate(stack.find(name, problem.cell))) from None
    if stack.several:
        for name, reading in readings.items():
            require_one_convention(stack, name, reading, name in labels)
    return {name: _agreed(stack, name, readings.get(name), name in labels, own[name]) for name in names}


def _holds_text(table: RawTable, name: str) -> bool:
    return is_text(table.dtype(table.place(name)))


def _from_first_rows(stack: Stack, own: Mapping[str, ReadOptions]) -> dict[str, Reading]:
    """The readings of those columns whose first rows show numbers or dates that can be read one way only."""
    readings: dict[str, Reading] = {}
    for name, cells in stack.heads(list(own)).items():
        options = own[name]
        decimal = options.decimal or stack.dialect.decimal
        if not is_text(cells.dtype):
            continue
        if not stack.dialect.typed and _is_plain(cells.cast(pl.String), decimal, options, stack):
            readings[name] = Numbers(options, decimal=decimal, guessed=not stack.dialect.settles_marks(options))
        elif stack.streamed and (reading := _settled(name, add_cells({}, cells), stack, options)):
            readings[name] = reading
    return readings


def _is_plain(cells: pl.Series, decimal: str, options: ReadOptions, stack: Stack) -> bool:
    """Whether the cells are plain numbers whose decimal mark is beyond doubt, or obviously missing."""
    values = cast_numbers(cells, decimal)
    if values.null_count() == len(cells):
        return False
    if options.decimal is None and stack.dialect.marks != {decimal}:
        # Any mark may stand for thousands, and in a streamed table the first one may be yet to come.
        may_come = stack.streamed and stack.dialect.doubts_points and len(stack.dialect.marks) != 1
        if may_come or cells.str.contains(decimal, literal=True).any():
            return False
    if values.null_count() == cells.null_count():
        return True
    return all(cell.strip().casefold() in OBVIOUS for cell in add_cells({}, cells.filter(values.is_null())))


def _settled(name: str, counts: Counts, stack: Stack, options: ReadOptions) -> Reading | None:
    """The numeric reading that the first cells give, unless later cells could overturn it."""
    try:
        reading = judge(DistinctCells(name, counts, False, options, stack.dialect))
    except CellProblem:
        return None
    assumed = any(notice.ways for notice in reading.notices)
    if isinstance(reading, Dates) and reading.order is None:
        assumed |= any((date := written_date(cell.strip())) and date.order is None for cell in counts)
    if isinstance(reading, Numbers) and reading.guessed:
        # After whole numbers below 1,000, the first point may mark thousands.
        are_small = all(len(cell.strip()) <= 3 and "." not in cell for cell in counts)
        assumed |= stack.dialect.doubts_points or (are_small and stack.dialect.typed)
    seen = isinstance(reading, NumericReading) and any(reading.value(c.strip()) is not None for c in counts)
    return reading if seen and not assumed else None


def _agreed(stack: Stack, name: str, judged: Reading | None, as_labels: bool, options: ReadOptions) -> Reading:
    """One reading for all tables. ``judged`` is the reading of those that hold the column as text."""
    typed = [table for table in stack.tables if not _holds_text(table, name)]
    found = [(next(table for table in stack.tables if _holds_text(table, name)), judged)] if judged else []
    # A column with no values at all has no type to clash with.
    filled = [t for t in typed if t.dtype(t.place(name)) != pl.Null] or ([] if judged else typed)
    found += [(table, _typed(stack, table, name, as_labels, options)) for table in filled]
    first, reading = found[0]
    for table, other in found[1:]:
        if _held(other) != _held(reading):
            raise DataError(
                f"The column {name} holds {_held(reading)} in {first.name}, but "
                f"{_held(other)} in {table.name}. Save it with one type in all files."
            )
        reading = joined_reading(name, reading, other, f"{first.name} and {table.name}")
    if len(found) > 1:
        require_missing_alike(name, reading, found)
        if not judged:
            reading = with_listed_levels(name, reading, [table for table, _ in found])
    codebook = first.codebooks.get(first.place(name))
    return replace(reading, info=replace(reading.info, label=codebook.label)) if codebook else reading


def _held(reading: Reading) -> str:
    return "times" if reading.info.unit else _KINDS[reading.info.kind]


def _typed(stack: Stack, table: RawTable, name: str, as_labels: bool, options: ReadOptions) -> Reading:
    place = table.place(name)
    dtype = table.dtype(place)
    info = polars_info(name, dtype)
    codebook = table.codebooks.get(place)
    if codebook and codebook.values and dtype.is_numeric():
        cells = table.head([place])[0]
        return codebook.reading(name, cells, as_labels, options, lambda row: stack.place_in(table, row, None))
    if as_labels and dtype.is_integer() and _has_long_identifiers(table.head([place])[0]):
        return Words(options, renamed=dict.fromkeys(options.missing))
    return stored_reading(name, info, options)


def _has_long_identifiers(cells: pl.Series) -> bool:
    return bool((cells.cast(pl.Float64).abs() >= 1e15).any())
