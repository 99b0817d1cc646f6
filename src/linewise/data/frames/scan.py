"""Passes over the columns of a table in memory."""

import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.chunk import TEXT, Chunk, Column, Labels
from linewise.data.frames.stored import Stored
from linewise.data.source import Loader, Scan
from linewise.data.text import TextReading, read_text

# A chunk's temporaries must stay small, and its fixed costs must stay small beside its arithmetic.
CHUNK_CELLS = 2**20
MOST_CHUNK_ROWS = 2**19
LEAST_CHUNK_ROWS = 2**14
# A text column is judged by this many rows.
HEAD_ROWS = 2**12
SPACED_ROWS = 2**9


class FrameScan(Scan):
    """Slices of a frame's columns. Text is encoded once, and its small codes are kept for later passes."""

    def __init__(
        self,
        natives: Mapping[str, Any],
        store: Callable[[str, Any], Stored],
        length: int,
        labels: Collection[str],
        options: ReadOptions,
        checksums: dict[tuple[str, int, int], int],
    ) -> None:
        self._arguments = (natives, store, length, labels, options, checksums)
        self._length = length
        self._checksums = checksums
        self._stored = {name: store(name, native) for name, native in natives.items()}
        for name in labels:
            if name in self._stored and (identifiers := self._stored[name].identifiers):
                self._stored[name] = Stored(TEXT, identifiers)
        own = {name: options.for_column(name, list(natives)) for name in natives}
        for name in natives:
            if own[name].missing:
                self._stored[name] = _without_declared(self._stored[name], own[name])
        self._step = options.chunk_rows or _chunk_rows(length, len(natives))
        self._encoded: dict[tuple[str, int], Labels] = {}
        self._readings = {
            name: self._judge(name, name in labels, own[name])
            for name, stored in self._stored.items()
            if stored.info.kind == "text" and stored.info.levels is None
        }
        self.info = {name: self._readings.get(name, stored).info for name, stored in self._stored.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return FrameScan, self._arguments

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order."""
        # The sum of a chunk's bits notices any edit, at a cost. Spaced values notice a rescaling or reordering.
        for name, stored in self._stored.items():
            if stored.array is not None:
                self._require_same(
                    (name, -1, -1), zlib.crc32(stored.array[:: 1 + self._length // SPACED_ROWS].tobytes())
                )
        return (partial(self._load, start) for start in range(0, max(1, self._length), self._step))

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading text."""
        return tuple(notice for reading in self._readings.values() for notice in reading.notices)

    def _judge(self, name: str, meant_as_labels: bool, options: ReadOptions) -> TextReading:
        for start in range(0, max(1, self._length), HEAD_ROWS):
            head = self._stored[name].read(slice(start, start + HEAD_ROWS))
            assert isinstance(head, Labels)
            if head.codes.max(initial=-1) >= 0:
                break
        assert isinstance(head, Labels)
        return read_text(name, head, range(start + 1, start + len(head) + 1), meant_as_labels, options)

    def _load(self, start: int) -> Chunk:
        span = slice(start, min(start + self._step, self._length))
        rows = range(span.start + 1, span.stop + 1)
        columns: dict[str, Column] = {}
        for name, stored in self._stored.items():
            if name in self._readings:
                columns[name] = self._text(name, span, rows)
                continue
            column = columns[name] = stored.read(span)
            if stored.shared:
                self._verify(name, span, column)
        return Chunk(rows, columns)

    def _text(self, name: str, span: slice, rows: range) -> Column:
        if (name, span.start) in self._encoded:
            return self._encoded[name, span.start]
        raw = self._stored[name].read(span)
        assert isinstance(raw, Labels)
        column = self._readings[name].convert(raw, rows)
        if isinstance(column, Labels) and len(column.levels) < 2**15:
            small = np.int8 if len(column.levels) < 2**7 else np.int16
            self._encoded[name, span.start] = Labels(column.codes.astype(small), column.levels)
        return column

    def _verify(self, name: str, span: slice, column: Column) -> None:
        values = column.codes if isinstance(column, Labels) else column
        self._require_same(
            (name, span.start, span.stop), int(np.add.reduce(values.view(f"u{values.itemsize}"), dtype=np.uint64))
        )

    def _require_same(self, key: tuple[str, int, int], checksum: int) -> None:
        if self._checksums.setdefault(key, checksum) != checksum:
            raise DataError(f"The array {key[0]} has changed since the fit. Fit the model again.")


def _without_declared(stored: Stored, options: ReadOptions) -> Stored:
    """Apply ``missing`` to numbers and to listed levels. Plain text has it applied when it is read."""
    from linewise.data.cells.readings import Numbers, Words

    numbers = Numbers(options)
    levels = tuple(level for level in stored.info.levels or () if level not in options.missing)
    words = Words(options, replace(stored.info, levels=levels), renamed=dict.fromkeys(options.missing))

    def read(rows: slice) -> Column:
        column = stored.read(rows)
        return words.convert(column) if isinstance(column, Labels) else numbers.without_declared(column)

    if stored.info.kind == "text" and stored.info.levels:
        return replace(stored, read=read, info=words.info)
    return replace(stored, read=read) if stored.info.kind == "number" else stored


def _chunk_rows(length: int, columns: int) -> int:
    """Chunks of equal length and even number, so that no core idles while the last is worked."""
    most = min(MOST_CHUNK_ROWS, max(LEAST_CHUNK_ROWS, CHUNK_CELLS // max(1, columns)))
    return most if length <= most else -(-length // (2 * -(-length // (2 * most))))
