"""A stack of tables as a source."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions
from linewise.data.cells.readings import Dates, Numbers
from linewise.data.chunk import Chunk
from linewise.data.source import Loader, Scan, Source
from linewise.data.tables.audit import audit
from linewise.data.tables.passes import Pass, Seen
from linewise.data.tables.planning import plan
from linewise.data.tables.stack import Stack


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

    def scan(self, names: Sequence[str], labels: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        return TableScan(self, self.first_pass(names, labels))

    def first_pass(self, names: Sequence[str], labels: Collection[str]) -> Pass:
        """How to read and audit these columns. A code in a frame is the user's own affair."""
        self.check_unchanged()
        readings = plan(self.stack, list(dict.fromkeys(names)), labels, self.options)
        in_file = self.stack.habits.in_file
        measured = [name for name, r in readings.items() if isinstance(r, Numbers | Dates) and name not in labels]
        return Pass(readings, set(labels), self.options.chunk_rows, measured if in_file else (), not in_file)

    def locate(self, row: int) -> str:
        """``row 31 (line 32)``, with the file's name if there are several."""
        try:
            self.check_unchanged()
        except DataError:
            return super().locate(row)
        return self.stack.locate(row)

    def check_unchanged(self) -> None:
        """Refuse files that have changed since they were opened."""
        for table in self.stack.tables:
            table.check_unchanged()

    def conclude(self, finished: Pass, seen: Seen) -> None:
        """Judge what a whole pass has seen."""
        if self.streamed:
            self.check_unchanged()
        own = {name: self.options.for_column(name, self.columns) for name in finished.readings}
        audit(seen.tallies, finished.dates, own, self.locate)
        for name in finished.readings if finished.checksummed else ():
            bits = seen.checksums.get(name, 0)
            if self._checksums.setdefault((name, name in finished.labels), bits) != bits:
                raise DataError(
                    f"The column {name} of {self.name} has changed between two passes, in its values or "
                    "their order. Give it a fixed order or collect it first, then fit the model again."
                )


class TableScan(Scan):
    """Passes over some columns. The chunks of held tables are made once."""

    def __init__(self, source: TableSource, first: Pass) -> None:
        self.info = {name: reading.info for name, reading in first.readings.items()}
        self._source = source
        self._pass = first
        self._kept = None if source.streamed else list(self._chunks())

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk. Reading runs ahead on threads, so each has only to hand its chunk over."""
        self._source.check_unchanged()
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
            self._source.check_unchanged()
            raise
        self._finish(current, seen)

    def _finish(self, finished: Pass, seen: Seen) -> None:
        self._source.conclude(finished, seen)
        self._pass = replace(finished, audited=())


def _itself(chunk: Chunk) -> Chunk:
    return chunk
