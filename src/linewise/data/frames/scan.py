"""Passes over the columns of a table in memory, their audit, and the guard against a change to them."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.data.audit import Summaries, audit, audited_columns, changed, summarise
from linewise.data.cells.codes import has_gap, ordered_values, safe_range
from linewise.data.cells.readings import settled_by
from linewise.data.chunk import Chunk, zone_shift
from linewise.data.frames.column import FrameColumn
from linewise.data.source import Loader, Scan, Witness
from linewise.data.threads import WORKERS

# A chunk's temporaries must stay small, and its fixed costs must stay small beside its arithmetic.
CHUNK_CELLS = 2**20
MOST_CHUNK_ROWS = 2**19
LEAST_CHUNK_ROWS = 2**14
# A long column is sampled in a few runs of rows, evenly spaced. A shorter one is sorted whole.
SPACED_RUNS = 8
RUN_ROWS = 2**7
MOST_SORTED_ROWS = 2**13


class FrameScan(Scan):
    """Slices of a frame's columns. Each pass first asks the ``guard``, if there is one."""

    def __init__(
        self,
        columns: Mapping[str, FrameColumn],
        length: int,
        written: Collection[str] = (),
        chunk_rows: int | None = None,
        guard: "FrameGuard | None" = None,
    ) -> None:
        self.columns = columns
        self.info = {name: column.reading.info for name, column in columns.items()}
        self.settled = settled_by(column.reading for column in columns.values())
        self._length, self._guard = length, guard
        self._written = [name for name in written if self.info[name].kind == "date"]
        self._asked_rows = chunk_rows
        self._step = chunk_rows or _chunk_rows(length, len(columns))

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order."""
        if self._guard is not None:
            self._guard.require_unchanged(self.columns.values())
        return (partial(self._load, start) for start in range(0, max(1, self._length), self._step))

    def in_stretches(self) -> Scan | None:
        """One chunk for each core, unless the user has chosen their length."""
        if not (self._length and all(column.is_view for column in self.columns.values())):
            return None
        if self._asked_rows or self._length <= WORKERS * self._step:
            return self
        return FrameScan(self.columns, self._length, self._written, math.ceil(self._length / WORKERS), self._guard)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the columns."""
        return tuple(notice for column in self.columns.values() for notice in column.reading.notices)

    @property
    def wants_witness(self) -> bool:
        """Whether large columns still await their audit and their fingerprint."""
        return self._guard is not None and self._guard.wants_witness

    def vouch(self, witness: Witness) -> None:
        """Let a pass stand for the checksums of large columns, which would take a fifth as long as a fit."""
        if self._guard is not None:
            self._guard.witness = witness, FrameScan(self.columns, self._length, self._written, self._asked_rows)

    def _load(self, start: int) -> Chunk:
        span = slice(start, min(start + self._step, self._length))
        columns = {name: column.read(span) for name, column in self.columns.items()}
        for name in self._written:
            columns[zone_shift(name)] = np.asarray(self.columns[name].read_as_written(span)) - np.asarray(columns[name])
        return Chunk(range(span.start + 1, span.stop + 1), columns)


class FrameGuard:
    """Audits a frame's columns, and notices a change to those that are too large to have been copied.

    Nobody can write to the data during the call that fits it, so what is needed of large columns is taken when that
    call ends, in :meth:`seal`. Their ends, which a fit finds on its way, spare most of them a search.
    """

    def __init__(self, length: int) -> None:
        self.witness: tuple[Witness, FrameScan] | None = None
        self._length, self._sealed = length, False
        self._waiting: list[FrameColumn] = []
        # The bounds within which a column that awaits its audit has no code.
        self._bounds: dict[FrameColumn, tuple[float, float]] = {}
        self._checksums: dict[FrameColumn, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        # A witness holds functions, which cannot be pickled.
        self._replace_witness()
        return vars(self)

    @property
    def wants_witness(self) -> bool:
        """Whether a pass could still save work."""
        return bool(self._waiting) and self.witness is None

    def admit(self, columns: Mapping[str, FrameColumn], labels: Collection[str]) -> None:
        """Audit columns that have not been read before."""
        audited = [columns[name] for name in audited_columns({name: c.reading for name, c in columns.items()}, labels)]
        large = [column for column in columns.values() if column.kept is None]
        self._look([column for column in audited if self._needs_search(column)], large if self._sealed else ())
        self._waiting += [] if self._sealed else large

    def seal(self, read_again: bool) -> None:
        """Finish the audit, and take the fingerprint of each large column that may be ``read_again``."""
        known = () if self.witness is None else self.witness[0].columns
        doubted = self._straying(self._bounds)
        self._look(doubted, [column for column in self._waiting if read_again and column.name not in known])
        self._waiting, self._bounds, self._sealed = [], {}, True

    def require_unchanged(self, columns: Collection[FrameColumn]) -> None:
        """Refuse columns whose values are no longer those that were fitted."""
        if self._sealed:
            self._replace_witness()
            self._look((), [column for column in columns if column.kept is None])

    def _replace_witness(self) -> None:
        """Repeat the witness's pass once; from then on checksums, which are quicker, stand for it."""
        if self.witness is not None:
            witness, scan = self.witness
            if not witness.repeats(scan):
                raise changed(witness.columns, "the data")
            self._look((), [column for column in scan.columns.values() if column.kept is None])
            self.witness = None

    def _needs_search(self, column: FrameColumn) -> bool:
        """Whether a glance leaves room for a code or a total. A large column that passes is settled by the seal."""
        if self._length <= MOST_SORTED_ROWS:
            return has_gap(ordered_values(np.asarray(column.read(slice(None)))))
        starts = range(0, self._length, self._length // SPACED_RUNS)
        read = column.read(slice(None)).__getitem__ if column.is_view else column.read
        bounds = safe_range(np.concatenate([np.asarray(read(slice(at, at + RUN_ROWS))) for at in starts]))
        if bounds is None:
            return True
        if column.kept is None and not self._sealed:
            self._bounds[column] = bounds
            return False
        return bool(self._straying({column: bounds}))

    def _straying(self, bounds: Mapping[FrameColumn, tuple[float, float]]) -> list[FrameColumn]:
        """The columns that have a value outside their bounds."""
        is_whole = self.witness is not None and self.witness[0].rows == self._length
        ends = dict(self.witness[0].ends) if self.witness is not None and is_whole else {}
        if unknown := {column.name: column for column in bounds if column.name not in ends}:
            lows, highs = np.stack(list(FrameScan(unknown, self._length).map(_ends)), axis=1)
            ends |= zip(unknown, np.transpose([np.fmin.reduce(lows), np.fmax.reduce(highs)]), strict=True)
        return [c for c, (low, high) in bounds.items() if ends[c.name][0] < low or ends[c.name][1] > high]

    def _look(self, audited: Collection[FrameColumn], checksummed: Collection[FrameColumn]) -> None:
        """Read whole columns: refuse a code, a total, and a checksum that differs from an earlier one."""
        columns = {column.name: column for column in (*audited, *checksummed)}
        if not columns:
            return
        look = partial(summarise, [column.name for column in audited], [column.name for column in checksummed])
        seen = FrameScan(columns, self._length).reduce(look, Summaries.add)
        for name, bits in seen.checksums.items():
            if self._checksums.setdefault(columns[name], bits) != bits:
                raise changed([name], "the data")
        audit(seen, {name: column.reading for name, column in columns.items()}, "row {}".format, typed=True)


def _ends(chunk: Chunk) -> list[list[float]]:
    """Each column's least value, and then each one's greatest."""
    return [[end.reduce(np.asarray(column)) for column in chunk.columns.values()] for end in (np.fmin, np.fmax)]


def _chunk_rows(length: int, columns: int) -> int:
    """Chunks of equal length and even number, so that no core idles while the last is worked."""
    most = min(MOST_CHUNK_ROWS, max(LEAST_CHUNK_ROWS, CHUNK_CELLS // max(1, columns)))
    if length <= most:
        return most
    pairs = math.ceil(length / (2 * most))
    return math.ceil(length / (2 * pairs))
