"""A stack of tables as a source."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.audit import Seen, audit, changed, measured
from linewise.data.cells.readings import settled_by
from linewise.data.chunk import Chunk
from linewise.data.pieces.chunking import Pass
from linewise.data.pieces.planning import plan
from linewise.data.pieces.stack import Stack
from linewise.data.source import Loader, Scan, Source


class TableSource(Source):
    """Files, or a query. Held tables are converted and audited by ``scan``, streamed ones as they pass."""

    def __init__(self, name: str, stack: Stack, options: ReadOptions, paths: Sequence[Path] = ()) -> None:
        self.name = name
        self.stack = stack
        self.options = options
        self.paths = tuple(paths)
        self.columns = stack.columns
        self.index_columns = stack.tables[0].index_columns
        self.streamed = stack.streamed
        self._checksums: dict[tuple[str, bool], int] = {}

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        return TableScan(self, self.first_pass(names, labels, written))

    def first_pass(self, names: Sequence[str], labels: Collection[str], written: Collection[str]) -> Pass:
        """How to read and audit these columns."""
        self.require_unchanged()
        readings = plan(self.stack, list(dict.fromkeys(names)), labels, self.options)
        checksummed = [] if self.stack.tables[0].file else list(readings)
        return Pass(
            readings, set(labels), list(written), self.options.chunk_rows, measured(readings, labels), checksummed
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

    def conclude(self, finished: Pass, seen: Seen) -> None:
        """Judge what a whole pass has seen."""
        self.require_unchanged()
        for name in finished.checksummed:
            bits = seen.checksums.get(name, 0)
            if self._checksums.setdefault((name, name in finished.labels), bits) != bits:
                raise changed([name], self.name, "Give it a fixed order or collect it first, then fit the model again.")
        audit(seen, finished.readings, self.locate, self.stack.habits.typed)


class TableScan(Scan):
    """Passes over some columns. The chunks of held tables are made once."""

    def __init__(self, source: TableSource, first: Pass) -> None:
        self.info = {name: reading.info for name, reading in first.readings.items()}
        self.settled = settled_by(first.readings.values())
        self._source = source
        self._pass = first
        self._kept = None if source.streamed else list(self._chunks())

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk. Reading runs ahead on threads, so each has only to hand its chunk over."""
        self._source.require_unchanged()
        return (partial(_itself, chunk) for chunk in self._kept or self._chunks())

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was set aside in the tables, and assumed in reading these columns."""
        readings = self._pass.readings.values()
        return (*self._source.stack.notices, *(notice for reading in readings for notice in reading.notices))

    def _chunks(self) -> Iterator[Chunk]:
        seen, current = Seen(), self._pass
        try:
            yield from current.chunks(self._source.stack, seen)
        except DataError:
            # A file that is being rewritten looks damaged; the change is the cause to name.
            self._source.require_unchanged()
            raise
        self._finish(current, seen)

    def _finish(self, finished: Pass, seen: Seen) -> None:
        self._source.conclude(finished, seen)
        self._pass = replace(finished, audited=())


def _itself(chunk: Chunk) -> Chunk:
    return chunk
