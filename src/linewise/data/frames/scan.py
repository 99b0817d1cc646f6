"""Passes over the columns of a table in memory, their audit, and the guard against a change to them."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.data.audit import Seen, changed, codes_in, look_at, measured, refuse_codes
from linewise.data.cells.codes import has_plain_ends, tails
from linewise.data.cells.readings import settled_by
from linewise.data.chunk import Chunk, as_written
from linewise.data.frames.column import FrameColumn
from linewise.data.source import Loader, Scan, Witness

# A chunk's temporaries must stay small, and its fixed costs must stay small beside its arithmetic.
CHUNK_CELLS = 2**20
MOST_CHUNK_ROWS = 2**19
LEAST_CHUNK_ROWS = 2**14
# A large column is first seen in a few runs of rows, evenly spaced.
SPACED_RUNS = 8
RUN_ROWS = 2**10
# It is searched whole if its variance exceeds theirs by this factor, which is three standard errors for normal values.
MOST_VARIANCE_RATIO = 1.05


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
        self._step = chunk_rows or _chunk_rows(length, len(columns))

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order."""
        if self._guard is not None:
            self._guard.require_unchanged(self.columns.values())
        return (partial(self._load, start) for start in range(0, max(1, self._length), self._step))

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the columns."""
        return tuple(notice for column in self.columns.values() for notice in column.reading.notices)

    def vouch(self, witness: Callable[[], Witness]) -> None:
        """Let a pass stand for the checksums of large columns, which would take a fifth as long as a fit."""
        if self._guard is not None and self._guard.wants_witness:
            self._guard.witness = witness(), FrameScan(self.columns, self._length, self._written, self._step)

    def _load(self, start: int) -> Chunk:
        span = slice(start, min(start + self._step, self._length))
        columns = {name: column.read(span) for name, column in self.columns.items()}
        columns |= {as_written(name): self.columns[name].read_as_written(span) for name in self._written}
        return Chunk(range(span.start + 1, span.stop + 1), columns)


class FrameGuard:
    """Audits a frame's columns, and notices a change to those that are too large to have been copied.

    Nobody can write to the data during the call that fits it, so what is needed of large columns is taken when that
    call ends, in :meth:`seal`. Until then they have been searched for codes only in some spaced rows.
    """

    def __init__(self, length: int) -> None:
        self.witness: tuple[Witness, FrameScan] | None = None
        self._length, self._sealed = length, False
        # Large columns that wait for the seal, each with its spaced rows' variance, or None if it needs no audit.
        self._waiting: dict[FrameColumn, float | None] = {}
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
        audited = measured({name: column.reading for name, column in columns.items()}, labels)
        large = [column for column in columns.values() if column.kept is None]
        if self._sealed:
            self._look([columns[name] for name in audited], large)
            return
        spaced = {name: self._spaced_variance(columns[name]) for name in audited if columns[name].kept is None}
        self._look([columns[name] for name in audited if spaced.get(name) is None and not _is_plain(columns[name])], ())
        self._waiting |= {column: spaced.get(column.name) for column in large}

    def seal(self, read_again: bool) -> None:
        """Finish the audit, and take the fingerprint of each large column that may be ``read_again``."""
        known = {} if self.witness is None else self.witness[0].variances
        # A code in rows that were not looked at shows in the variance.
        doubted = [
            column
            for column, spaced in self._waiting.items()
            if spaced is not None and not known.get(column.name, math.nan) <= MOST_VARIANCE_RATIO * spaced
        ]
        self._look(doubted, [column for column in self._waiting if read_again and column.name not in known])
        self._waiting, self._sealed = {}, True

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
                raise changed(witness.variances, "the data")
            self._look((), [column for column in scan.columns.values() if column.kept is None])
            self.witness = None

    def _spaced_variance(self, column: FrameColumn) -> float | None:
        """The variance of some spaced rows, or None if they hold what may be a code."""
        step = max(1, self._length // SPACED_RUNS)
        starts = range(max(0, step - RUN_ROWS) // 2, self._length, step)
        runs = [np.asarray(column.read(slice(start, start + min(step, RUN_ROWS)))) for start in starts]
        values = np.concatenate(runs) if runs else np.empty(0)
        if not has_plain_ends(values) and codes_in(tails(values, 1), column.reading):
            return None
        finite = np.isfinite(values)
        values = (values if finite.all() else values[finite]).astype(np.float64, copy=False)
        if not len(values):
            return None
        with np.errstate(all="ignore"):
            values -= values.sum() / len(values)
            return float(values @ values) / len(values)

    def _look(self, audited: Collection[FrameColumn], checksummed: Collection[FrameColumn]) -> None:
        """Read whole columns: refuse a code, and a checksum that differs from an earlier one."""
        columns = {column.name: column for column in (*audited, *checksummed)}
        if not columns:
            return
        look = partial(look_at, [column.name for column in audited], [column.name for column in checksummed])
        seen = FrameScan(columns, self._length).reduce(look, Seen.merged)
        for name, bits in seen.checksums.items():
            if self._checksums.setdefault(columns[name], bits) != bits:
                raise changed([name], "the data")
        refuse_codes(seen.tails, {name: column.reading for name, column in columns.items()}, "row {}".format)


def _is_plain(column: FrameColumn) -> bool:
    """Whether a glance at a kept column shows that it has no code. Beside a value that is kept, one could hide."""
    return isinstance(column.kept, np.ndarray) and not column.reading.options.keep and has_plain_ends(column.kept)


def _chunk_rows(length: int, columns: int) -> int:
    """Chunks of equal length and even number, so that no core idles while the last is worked."""
    most = min(MOST_CHUNK_ROWS, max(LEAST_CHUNK_ROWS, CHUNK_CELLS // max(1, columns)))
    if length <= most:
        return most
    pairs = math.ceil(length / (2 * most))
    return math.ceil(length / (2 * pairs))
