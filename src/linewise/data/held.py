"""Rows that were gathered from a scan, as a scan of their own."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from linewise.core.advice import Notice
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.source import Loader, Scan, Source

_STEP = 2**17


class HeldScan(Scan):
    """A sorted or sampled copy of some rows, which keep their row numbers."""

    def __init__(
        self, origin: Scan, rows: Chunk, info: Mapping[str, ColumnInfo] | None = None, notices: Sequence[Notice] = ()
    ) -> None:
        self.info, self.settled = info or origin.info, origin.settled
        self._notices = (*origin.notices, *notices)
        self._rows = rows

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in the held order."""
        return (partial(self._rows.take, slice(at, at + _STEP)) for at in range(0, max(1, len(self._rows)), _STEP))

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the rows."""
        return self._notices


class HeldSource(Source):
    """Some rows of another source, such as one group's, with the columns of one of its scans."""

    whole = False

    def __init__(self, origin: Source, scan: Scan, rows: Chunk) -> None:
        self.columns = list(scan.info)
        self._origin, self._scan, self._rows = origin, scan, rows

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """All the held columns, which are typed already."""
        return HeldScan(self._scan, self._rows)

    def locate(self, row: int) -> str:
        """Where the row stands in the whole table."""
        return self._origin.locate(row)
