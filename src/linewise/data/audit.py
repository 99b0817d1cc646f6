"""Audit whole columns of a file or a frame for missing-value codes, rows of totals, and changes between passes."""

import math
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from linewise.core.advice import Change
from linewise.core.dates import date_text
from linewise.core.errors import DataError
from linewise.core.numbers import short
from linewise.core.read_options import CellValues
from linewise.core.words import counted, listed
from linewise.data.cells.codes import Tails, far_codes, tails
from linewise.data.cells.problems import quoted
from linewise.data.cells.readings import Dates, Numbers, NumericReading, Reading
from linewise.data.chunk import Chunk, Column, Labels
from linewise.data.sample import row_hash
from linewise.data.totals import ColumnTotal, column_total, refuse_totals

# Rows are summed in lanes, by their number modulo a prime, and each lane has an odd multiplier of its own.
_LANES = 1021
_MULTIPLIERS = (row_hash(np.arange(1, _LANES + 1)) * 2.0**53).astype(np.uint64) | np.uint64(1)


@dataclass
class Summaries:
    """The tails, totals and checksums of the rows that a pass has read, by column."""

    tails: dict[str, Tails] = field(default_factory=dict)
    totals: dict[str, ColumnTotal] = field(default_factory=dict)
    checksums: dict[str, int] = field(default_factory=dict)

    def add(self, later: "Summaries") -> "Summaries":
        """Take in the rows that follow."""
        for name, ends in later.tails.items():
            self.tails[name] = self.tails.get(name, Tails()).merged(ends)
        for name, total in later.totals.items():
            self.totals[name] = self.totals[name].merged(total) if name in self.totals else total
        for name, bits in later.checksums.items():
            self.checksums[name] = (self.checksums.get(name, 0) + bits) % 2**64
        return self


def summarise(
    audited: Collection[str], checksummed: Collection[str], chunk: Chunk, earlier: Summaries | None = None
) -> Summaries:
    """The tails, totals and checksums of some columns of a chunk, whose rows follow one another."""
    if not len(chunk):
        return Summaries()
    first = int(chunk.rows[0])
    numbers = {name: column for name in audited if not isinstance(column := chunk.columns[name], Labels)}
    return Summaries(
        {name: tails(column, first, earlier.tails.get(name) if earlier else None) for name, column in numbers.items()},
        {name: column_total(column, first) for name, column in numbers.items()},
        {name: checksum(chunk.columns[name], first) for name in checksummed},
    )


def checksum(column: Column, first_row: int) -> int:
    """A sum over all rows, modulo 2**64, that changes with a value or its place, and is the same under any chunking."""
    if isinstance(column, Labels):
        codes = (zlib.crc32(level.encode(errors="replace")) + 1 for level in column.levels)
        bits = column.mapped(codes, 0, np.uint64)
    elif column.dtype.kind == "f":
        # To 12 digits, since a query's sums may differ in their last bits from one run to the next.
        bits = column.astype(np.float64, copy=False).view(np.uint64) + np.uint64(2**11)
        bits >>= np.uint64(12)
    else:
        bits = column.astype(np.int64, copy=False).view(np.uint64)
    rest = len(bits) % _LANES
    lanes = bits[: len(bits) - rest].reshape(-1, _LANES).sum(axis=0)
    lanes[:rest] += bits[len(bits) - rest :]
    return int(np.dot(np.roll(lanes, first_row), _MULTIPLIERS))


def changed(columns: Collection[str], place: str, step: str = "Fit the model again.") -> DataError:
    """The error for data that no longer gives what it gave."""
    return DataError(
        f"The column {listed(columns, 'or')} of {place} has changed since it was first read, in its values or their "
        f"order. {step}"
    )


def audited_columns(readings: Mapping[str, Reading], labels: Collection[str]) -> list[str]:
    """The columns in which codes are sought: numbers and dates that are not meant as categories."""
    return [
        name
        for name, reading in readings.items()
        if reading.info.kind in ("number", "date") and name not in labels and reading.options.seeks_codes
    ]


def audit(seen: Summaries, readings: Mapping[str, Reading], locate: Callable[[int], str], typed: bool) -> None:
    """Stop at a row of totals or at a code. A ``typed`` table is one that has no lines, such as a frame."""
    numeric = {name: reading for name in seen.tails if isinstance(reading := readings[name], NumericReading)}
    numbers = {name: reading for name, reading in numeric.items() if isinstance(reading, Numbers)}
    refuse_totals({name: seen.totals[name].with_range(seen.tails[name]) for name in numbers}, numbers, locate, typed)
    _refuse_codes(seen.tails, numeric, locate)


def _codes_in(seen: Tails, reading: NumericReading) -> list[float]:
    """The codes of a column that the user has not declared real."""
    return far_codes(seen, reading.values_among(reading.options.keep), isinstance(reading, Dates))


def _refuse_codes(
    columns: Mapping[str, Tails], readings: Mapping[str, NumericReading], locate: Callable[[int], str]
) -> None:
    """Stop at values that are probably no measurements. Each way on covers all such columns, and no other."""
    found = {name: codes for name, seen in columns.items() if (codes := _codes_in(seen, readings[name]))}
    if not found:
        return
    texts = {name: tuple(map(readings[name].text, codes)) for name, codes in found.items()}
    (name, codes), *others = found.items()
    seen, reading = columns[name], readings[name]
    rest = [value for value in seen.counts if value not in codes]
    low, high = (
        date_text(math.floor(end)) if isinstance(reading, Dates) else short(end) for end in (rest[0], rest[-1])
    )
    rows = [row for code, row in seen.first_rows.items() if code in codes]
    place = f", {'first' if len(codes) == 1 else 'as'} in {locate(min(rows))}" if rows else ""
    also = listed((f"{listed(texts[other])} in {other}" for other, _ in others), most=8)
    cells = listed(map(quoted, dict.fromkeys(chain(*texts.values()))))
    options = reading.options
    raise DataError(
        f"The column {name} holds {listed(texts[name])} in {counted(sum(seen.counts[c] for c in codes), 'row')}"
        f"{place}, far outside its other values ({low} to {high}). "
        f"That looks like a code for a missing value{f', and so does {also}' if others else ''}.",
        [
            Change(f"treat {cells} as missing", {"missing": options.missing.joined(CellValues(texts)).keyword()}),
            Change(f"keep {cells}", {"keep": options.keep.joined(CellValues(texts)).keyword()}),
        ],
    )
