"""One column of a table in memory, typed by the rules that read a file's."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from linewise.core.lazy import lazy
from linewise.core.read_options import ReadOptions
from linewise.data.cells.conventions import Dialect
from linewise.data.cells.judging import TIMESTAMP, Counts, DistinctCells, add_counts, are_full, judge, stored_reading
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Reading, Words
from linewise.data.chunk import TEXT, Column, Labels, joined
from linewise.data.forking import require_polars_threads
from linewise.data.frames.stored import Stored, from_array, from_objects, with_identifiers
from linewise.data.inputs import is_instance
from linewise.data.threads import map_in_order

# Text is encoded this many rows at a time.
TEXT_ROWS = 2**18
# Identifiers in no order would be spelled out again in every such slice, so theirs are longer.
IDENTIFIER_ROWS, _GLANCE_ROWS = 2**22, 2**12
# A slice of a column with more levels than this carries only its own.
MOST_SHARED_LEVELS = 2**15


class FrameColumn:
    """A column under its reading. Text is converted once and ``kept``; so is a copy of a ``small`` column."""

    def __init__(self, name: str, native: Any, as_labels: bool, options: ReadOptions, small: bool) -> None:
        self.name, self._native, self._as_labels = name, native, as_labels
        self._declares_missing = bool(options.missing)
        self._starts = range(0, max(1, len(native)), TEXT_ROWS)
        self.kept: Column | None = None
        info = self._stored.info
        if info.kind == "text" and info.levels is None:
            self._read_text(options)
            return
        self.reading: Reading = stored_reading(name, info, options)
        if small:
            column = self.read(slice(None))
            self.kept = Labels(column.codes.copy(), column.levels) if isinstance(column, Labels) else column.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stored"}

    def read(self, rows: slice) -> Column:
        """Some rows."""
        if self.kept is None:
            return self.reading.convert(self._stored.read(rows))
        column = self.kept[rows]
        if isinstance(column, Labels) and len(column.levels) > MOST_SHARED_LEVELS:
            return column.compacted(lazily=True)
        return column

    @property
    def is_view(self) -> bool:
        """Whether the rows are numbers that :meth:`read` gives without a copy."""
        if self.kept is not None:
            return not isinstance(self.kept, Labels)
        return self._stored.is_view and not self.reading.options.missing

    def read_as_written(self, rows: slice) -> Column:
        """Some rows of dates, not moved to UTC."""
        return self._as_written(rows) if self.kept is None else self._kept_as_written[rows]

    @lazy
    def _kept_as_written(self) -> Column:
        return joined([self._as_written(slice(start, start + self._starts.step)) for start in self._starts])

    def _as_written(self, rows: slice) -> Column:
        assert isinstance(self.reading, Dates)
        return replace(self.reading, in_utc=False).convert((self._stored.written or self._stored.read)(rows))

    @lazy
    def _stored(self) -> Stored:
        stored = _stored_column(self.name, self._native)
        if not self._as_labels:
            return stored
        if self._declares_missing and stored.info.kind == "number":
            # A value that is declared missing turns integers into floats, as a gap does.
            values = np.asarray(stored.read(slice(None)))
            if values.dtype.kind in "iu":
                largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
                stored = with_identifiers(stored, largest, lambda rows: values[rows].tolist())
        return Stored(TEXT, stored.identifiers) if stored.identifiers else stored

    def _read_text(self, options: ReadOptions) -> None:
        if self._as_labels and len(self._starts) > 1 and len(self._text(0, _GLANCE_ROWS).levels) > _GLANCE_ROWS // 4:
            self._starts = range(0, len(self._native), IDENTIFIER_ROWS)
        counts: Counts = {}
        counted: list[Labels] = []
        for cells, more in map_in_order(self._counted, self._starts):
            counted.append(cells)
            if are_full(add_counts(counts, more)):
                break
        try:
            self.reading = judge(DistinctCells(self.name, counts, self._as_labels, options, Dialect(typed=True)))
            filled_early = len(self._starts) > 2 * len(counted)
            if filled_early and isinstance(self.reading, Words) and self._starts.step == TEXT_ROWS:
                # Words that fill the counts within half of the rows are identifiers too.
                self._starts, counted = range(0, len(self._native), IDENTIFIER_ROWS), []
            cells_in_order = chain(counted, map(self._text, self._starts[len(counted) :]))
            self.kept = joined(list(map(self.reading.convert, cells_in_order)), narrow=True)
        except CellProblem as problem:
            raise problem.error(self.name, f"row {self._first_row(problem.cell.strip())}") from None

    def _text(self, start: int, rows: int = 0) -> Labels:
        cells = self._stored.read(slice(start, start + (rows or self._starts.step)))
        assert isinstance(cells, Labels)
        return cells

    def _counted(self, start: int) -> tuple[Labels, Iterable[tuple[str, int]]]:
        cells = self._text(start)
        texts = cells.levels
        if any(re.match(TIMESTAMP, text) for text in texts[:20]):
            texts = [re.sub(TIMESTAMP, r"\1", text) for text in texts]
        present = cells.codes if cells.codes.min(initial=0) >= 0 else cells.codes[cells.codes >= 0]
        counts = np.bincount(present, minlength=len(texts)).tolist()
        small = Labels(cells.codes.astype(np.min_scalar_type(-1 - len(texts))), cells.levels)
        return small, ((text, count) for text, count in zip(texts, counts, strict=True) if count)

    def _first_row(self, cell: str) -> int:
        for start in self._starts:
            cells = self._text(start)
            alike = (cell in (text.strip(), re.sub(TIMESTAMP, r"\1", text).strip()) for text in cells.levels)
            if (found := cells.mapped(alike, False, np.bool_)).any():
                return start + 1 + int(found.argmax())
        return 1


def _stored_column(name: str, native: Any) -> Stored:
    """Any library's column, ready to be read in slices. A library is loaded only where the data is its own."""
    if isinstance(native, np.ndarray):
        return from_array(name, native)
    if isinstance(native, list):
        return from_objects(name, native)
    if is_instance(native, "pandas", "Series"):
        from linewise.data.frames.from_pandas import from_pandas

        return from_pandas(name, native)
    from linewise.data.frames.from_polars import from_arrow, from_polars

    require_polars_threads()
    return from_polars(name, native) if is_instance(native, "polars", "Series") else from_arrow(name, native)
