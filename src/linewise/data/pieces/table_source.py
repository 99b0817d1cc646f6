"""A stack of tables as a source: passes over its pieces, which convert, audit and guard them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.audit import Summaries, audit, audited_columns, changed, summarise
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers, Reading, Words, settled_by
from linewise.data.chunk import Chunk, Column, Labels, zone_shift
from linewise.data.frames.from_polars import unzoned
from linewise.data.pieces.converting import converted, is_text
from linewise.data.pieces.identifiers import Identifiers
from linewise.data.pieces.planning import plan
from linewise.data.pieces.spool import Spool
from linewise.data.pieces.stack import Stack, position_of
from linewise.data.some_levels import SomeLevels
from linewise.data.source import Loader, Scan, Source

# About what a level takes, as a Python string in a list.
_LEVEL_BYTES = 80
# Least squares needs no more passes than this, with factors, robust errors and its checks.
_USUAL_PASSES = 5


@dataclass(frozen=True)
class Pass:
    """How to read a stack once.

    ``written`` is as for ``Source.scan``. ``checksummed`` is for data that has no file to show a change.
    """

    readings: Mapping[str, Reading]
    labels: Collection[str]
    written: Collection[str]
    chunk_rows: int | None
    audited: Collection[str]
    checksummed: Collection[str]
    identifiers: Mapping[str, Identifiers] = field(default_factory=dict)

    def chunks(self, stack: Stack, seen: Summaries) -> Iterator[Chunk]:
        """At least one chunk. What the audit needs of them is added to ``seen``."""
        decimals = {
            name: reading.decimal
            for name, reading in self.readings.items()
            if isinstance(reading, Numbers) and not reading.unit and name not in self.labels
        }
        zoned = {n: replace(r, in_utc=False) for n in self.written if isinstance(r := self.readings[n], Dates)}
        empty = True
        for row, piece in stack.pieces(list(self.readings), decimals):
            cells = dict(zip(self.readings, piece.columns, strict=False))
            columns = {name: self._column(name, series, row, stack) for name, series in cells.items()}
            for name, reading in zoned.items():
                written = converted(unzoned(cells[name]), reading)
                columns[zone_shift(name)] = np.asarray(written) - np.asarray(columns[name])
            chunk, empty = Chunk(range(row, row + len(piece)), columns), False
            seen.add(summarise(self.audited, self.checksummed, chunk, seen))
            step = self.chunk_rows or len(chunk)
            yield from (chunk.take(slice(start, start + step)) for start in range(0, len(chunk), step))
        if empty:
            nothing = Labels(np.empty(0, np.int32), [])
            yield Chunk(range(stack.start, stack.start), {n: r.convert(nothing) for n, r in self.readings.items()})

    def _column(self, name: str, cells: pl.Series, row: int, stack: Stack) -> Column:
        if (known := self.identifiers.get(name)) and is_text(cells.dtype) and not known.is_full:
            return known.labels(cells)
        try:
            column = converted(cells, self.readings[name])
        except CellProblem as problem:
            raise problem.error(name, stack.locate(row + (position_of(problem.cell, cells) or 0))) from None
        if name in self.labels and not isinstance(column, Labels) and column.dtype.kind == "f":
            long = np.isfinite(column) & (np.abs(column) >= 2**53)
            if long.any() and not cells.dtype.is_float():
                raise DataError(
                    f"In the column {name}, {stack.locate(row + int(long.argmax()))} holds an identifier "
                    "too long for a number, after many short ones. Start each identifier with a letter."
                )
        return column


class TableSource(Source):
    """Files, or a query. Held tables are converted and audited by ``scan``, streamed ones as they pass.

    A scan of streamed files keeps the chunks of its first pass if they take no more than ``kept_bytes``.
    """

    def __init__(self, name: str, stack: Stack, options: ReadOptions, kept_bytes: int = 0) -> None:
        self.name = name
        self.stack = stack
        self.options = options
        self.kept_bytes = kept_bytes
        self.paths = tuple(table.file.path for table in stack.tables if table.file)
        self.columns = stack.columns
        self.index_columns = stack.tables[0].index_columns
        self.streamed = stack.streamed
        if options.decimal and stack.dialect.marks and options.decimal not in stack.dialect.marks:
            self.other_mark_beside = stack.dialect.separator or ""
        self._checksums: dict[tuple[str, bool], int] = {}
        self._identifiers: dict[str, Identifiers] = {}

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        first = self.first_pass(names, labels, written)
        return TableScan(self, replace(first, identifiers=self._identifiers_in(first)) if self.streamed else first)

    def _identifiers_in(self, first: Pass) -> dict[str, Identifiers]:
        """The lists of levels for a pass's text. Those of categories are kept, since each refit scans them anew."""
        for name in first.labels:
            reading = first.readings.get(name)
            if name not in self._identifiers and isinstance(reading, Words) and reading.info.levels is None:
                self._identifiers[name] = Identifiers(reading)
        return {name: known for name, known in self._identifiers.items() if known.reading == first.readings.get(name)}

    def first_pass(self, names: Sequence[str], labels: Collection[str], written: Collection[str]) -> Pass:
        """How to read and audit these columns."""
        self.require_unchanged()
        readings = plan(self.stack, list(dict.fromkeys(names)), labels, self.options)
        checksummed = [] if self.stack.tables[0].file else list(readings)
        return Pass(
            readings,
            set(labels),
            list(written),
            self.options.chunk_rows,
            audited_columns(readings, labels),
            checksummed,
        )

    def locate(self, row: int) -> str:
        """``row 31 (line 32)``, with the file's name if there are several."""
        return self.stack.locate(row) if not self.streamed or self.is_as_read() else super().locate(row)

    def is_as_read(self) -> bool:
        """Whether no file has been written to since it was opened."""
        return all(table.file is None or table.file.is_unchanged() for table in self.stack.tables)

    def require_unchanged(self) -> None:
        """Refuse a file that must be read again, and has changed. One that is held no longer matters."""
        for table in self.stack.tables:
            if table.streamed and table.file is not None and not table.file.is_unchanged():
                raise DataError(f"{table.file.name} has changed or gone since it was first read. Fit the model again.")

    def conclude(self, finished: Pass, seen: Summaries) -> None:
        """Audit the summaries of a whole pass, and compare its checksums with the first pass's."""
        self.require_unchanged()
        for name in finished.checksummed:
            bits = seen.checksums.get(name, 0)
            if self._checksums.setdefault((name, name in finished.labels), bits) != bits:
                raise changed([name], self.name, "Give it a fixed order or collect it first, then fit the model again.")
        audit(seen, finished.readings, self.locate, self.stack.dialect.typed)


class TableScan(Scan):
    """Passes over some columns. Chunks that are kept or spooled are not made again."""

    def __init__(self, source: TableSource, first: Pass) -> None:
        self.info = {name: reading.info for name, reading in first.readings.items()}
        self.settled = settled_by(first.readings.values())
        if source.other_mark_beside is not None:
            self.settled["other_mark_beside"] = source.other_mark_beside
        self._source = source
        self._pass = first
        self._kept: list[Chunk] = []
        self._spool: Spool | None = None
        has_words = any(info.kind == "text" for name, info in self.info.items() if name in first.labels)
        # A typed file is as quick to read as a spool, and a query must be read again to see that it is unchanged.
        self._is_costly = bool(source.paths) and (has_words or any(table.line_word for table in source.stack.tables))
        # Spooling takes about as long as parsing numbers, and far less than looking up identifiers.
        self._passes_before_spool = 1 if has_words else _USUAL_PASSES
        self._whole_passes = 0
        if not source.streamed:
            self._kept = list(self._chunks())

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk. Reading runs ahead on threads, so each has only to hand its chunk over."""
        self._source.require_unchanged()
        if self._spool is not None:
            return self._spool.loaders()
        spools = self._is_costly and self._whole_passes == self._passes_before_spool
        keep = self._spooling if spools else self._keeping
        return (partial(_itself, chunk) for chunk in self._kept or keep(self._chunks()))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spool": None}

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was set aside in the tables, and assumed in reading these columns."""
        readings = self._pass.readings.values()
        return (*self._source.stack.notices, *(notice for reading in readings for notice in reading.notices))

    def _chunks(self) -> Iterator[Chunk]:
        seen, current = Summaries(), self._pass
        try:
            yield from current.chunks(self._source.stack, seen)
        except DataError:
            # A file that is being rewritten looks damaged; the change is the cause to name.
            self._source.require_unchanged()
            raise
        self._finish(current, seen)

    def _keeping(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The chunks of a pass, which are kept for the next if there is room for them all."""
        room, kept = self._source.kept_bytes, []
        fits = sum(table.rough_length for table in self._source.stack.tables) * len(self.info) * 8 <= room
        for chunk in chunks:
            room -= sum(map(_bytes_of, chunk.columns.values()))
            fits &= room >= 0
            if fits:
                kept.append(chunk)
            yield chunk
        self._kept = kept if fits else []

    def _spooling(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The chunks of a pass, which are written out for the next if the disk has room for them all."""
        spool = None
        with suppress(OSError):
            spool = Spool()
        for chunk in chunks:
            try:
                if spool is not None:
                    spool.add(chunk)
            except OSError:
                spool = None
            yield chunk
        self._spool = spool

    def _finish(self, finished: Pass, seen: Summaries) -> None:
        self._source.conclude(finished, seen)
        self._pass = replace(finished, audited=())
        self._whole_passes += 1


def _bytes_of(column: Column) -> int:
    if not isinstance(column, Labels):
        return column.nbytes
    levels = column.levels
    return column.codes.nbytes + (
        levels.places.nbytes if isinstance(levels, SomeLevels) else _LEVEL_BYTES * len(levels)
    )


def _itself(chunk: Chunk) -> Chunk:
    return chunk
