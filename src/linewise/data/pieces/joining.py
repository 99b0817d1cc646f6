"""One reading for a column of several files, which must give each file the values that it has alone."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.core.errors import DataError
from linewise.data.cells.categories import word_reading
from linewise.data.cells.dates import written_date
from linewise.data.cells.judging import DistinctCells, judge
from linewise.data.cells.problems import DATE_WAYS, DECIMAL_WAYS, CellProblem, as_missing, quoted
from linewise.data.cells.readings import Dates, Numbers, Reading, Words
from linewise.data.chunk import TEXT
from linewise.data.frames.from_polars import polars_info
from linewise.data.pieces.converting import converted, is_text
from linewise.data.pieces.raw_table import RawTable
from linewise.data.pieces.stack import Stack

_CONVENTIONS = (*DECIMAL_WAYS.values(), *DATE_WAYS.values())
_DATE_MARK = re.compile(r"\d([-/.])")


def require_one_convention(stack: Stack, name: str, reading: Reading, as_labels: bool) -> None:
    """Refuse a decimal mark or an order of dates that some files show, and that others, written otherwise, do not."""
    options = reading.options
    if isinstance(reading, Numbers) and not options.decimal:
        kinds = [kind for kind in _kinds(stack, name, False) if kind.dialect.marks != {reading.decimal}]
    elif isinstance(reading, Dates) and reading.order and not options.dates:
        kinds = _kinds(stack, name, True)
    else:
        return
    for kind in kinds:
        counts = kind.counts([name])[0]
        try:
            own = judge(DistinctCells(name, counts, as_labels, options, kind.dialect))
        except CellProblem as problem:
            if problem.ways and all(way in _CONVENTIONS for way in problem.ways):
                raise problem.error(name, kind.locate(kind.find(name, problem.cell))) from None
            continue
        if not isinstance(own, Numbers | Dates):
            continue
        for cell in map(str.strip, counts):
            alone, together = own.value(cell), reading.value(cell)
            if alone is not None and together is not None and alone != together:
                raise DataError(
                    f"In the column {name} of {kind.tables[0].name}, {quoted(cell)} is {own.text(alone)} as that file "
                    f"is written, but {reading.text(together)} as the others are. Save all the files with one "
                    f"{'order of day and month' if isinstance(own, Dates) else 'decimal mark'}."
                )


def _kinds(stack: Stack, name: str, by_dates: bool) -> list[Stack]:
    """The files that hold the column as text, parted by how they are written; none if all are alike."""
    tables = [table for table in stack.tables if is_text(table.dtype(table.place(name)))]
    marked = [(table, _date_mark(table, name) if by_dates else table.dialect.marks) for table in tables]
    # A file that shows no mark goes with the first of its separator that shows one.
    shown = {table.dialect.separator: mark for table, mark in reversed(marked) if mark}
    kinds: dict[object, list[RawTable]] = {}
    for table, mark in marked:
        separator = table.dialect.separator
        kinds.setdefault((separator, mark or shown.get(separator)), []).append(table)
    return [Stack(alike, several=True) for alike in kinds.values()] if len(kinds) > 1 else []


def _date_mark(table: RawTable, name: str) -> str | None:
    """What stands between the parts of the first date whose spelling leaves their order open."""
    cells = table.head([table.place(name)])[0].drop_nulls().unique(maintain_order=True).head(20)
    dates = (cell for cell in cells if (date := written_date(cell.strip())) and date.order is None)
    return next((mark[1] for cell in dates if (mark := _DATE_MARK.search(cell))), None)


def joined_reading(name: str, first: Reading, second: Reading, tables: str) -> Reading:
    """Two readings of one kind as one, with the levels, the missing values and the notices of both."""
    joined = first
    if first.info.codes or second.info.codes:
        joined = _joined_codes(name, first, second, tables)
    elif first.info.levels != second.info.levels:
        joined = replace(first, info=TEXT)
    elif second.info.rounding > first.info.rounding:
        joined = replace(first, info=second.info)
    if more := [cell for cell in second.options.missing if cell not in first.options.missing]:
        joined = replace(joined, options=replace(first.options, missing=first.options.missing.adding(*more)))
    return replace(joined, notices=(*first.notices, *(n for n in second.notices if n not in first.notices)))


def _joined_codes(name: str, first: Reading, second: Reading, tables: str) -> Reading:
    if isinstance(first, Words) and isinstance(second, Words) and first.info.codes and second.info.codes:
        codes, renamed = {**first.info.codes, **second.info.codes}, {**first.renamed, **second.renamed}
        agree = codes.items() >= first.info.codes.items() and renamed.items() >= first.renamed.items()
        if agree and len(set(codes.values())) == len(codes):
            info = replace(first.info, levels=tuple(sorted(codes, key=codes.__getitem__)), codes=codes)
            return replace(first, info=info, renamed=renamed)
    raise DataError(f"The values of {name} are labelled differently in {tables}. Give them one set of labels.")


def require_missing_alike(name: str, joined: Reading, found: Sequence[tuple[RawTable, Reading]]) -> None:
    """Refuse a number that is missing by its label in one file, and stands without that label in another."""
    for table, own in found:
        if not isinstance(own, Numbers) or own.options.missing == joined.options.missing:
            continue
        codes = own.values_among(cell for cell in joined.options.missing if cell not in own.options.missing)
        for piece in table.pieces([table.place(name)], {}) if codes else ():
            values = np.asarray(converted(piece.columns[0], own))
            if len(met := values[np.isin(values, codes)]):
                code = own.text(met[0])
                raise DataError(
                    f"In {name}, {code} has a label that is declared missing, but not in {table.name}, which has "
                    "that value too. If it is a real value there, recode one of the files.",
                    [as_missing(own.options, code)],
                )


def with_listed_levels(name: str, joined: Reading, tables: Sequence[RawTable]) -> Reading:
    """Categories that each file lists for itself, judged on all the lists together."""
    if not isinstance(joined, Words) or joined.info.codes:
        return joined
    lists = [polars_info(name, table.dtype(table.place(name))).levels or () for table in tables]
    if len(set(lists)) == 1:
        return joined
    words = word_reading(name, {level: 1 for levels in lists for level in levels}, joined.options)
    orders = {tuple(dict.fromkeys(filter(None, words.levels_of(levels)))) for levels in lists}
    return replace(words, info=replace(joined.info, levels=orders.pop()) if len(orders) == 1 else TEXT)
