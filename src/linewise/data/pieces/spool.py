"""A pass's chunks in a temporary file, so that later passes need not parse the text again."""

import mmap
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from functools import partial

from linewise.data.chunk import Chunk, Labels
from linewise.data.progress import reported
from linewise.data.some_levels import SomeLevels
from linewise.data.source import Loader

MOST_BYTES = 2**33
# Of the free space where temporary files go.
MOST_SHARE = 0.25


class Spool:
    """Chunks in a file that has no name, so that no other user can open it, and no crash leaves it behind.

    A list of levels on which the chunks draw stays in memory, and only their places in it are written.
    """

    def __init__(self) -> None:
        self._room = min(MOST_BYTES, MOST_SHARE * shutil.disk_usage(tempfile.gettempdir()).free)
        self._file = tempfile.TemporaryFile(prefix="linewise-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []
        self._levels: dict[str, Sequence[str]] = {}

    def add(self, chunk: Chunk) -> None:
        """Write the next chunk. Raises ``OSError`` where there is no room for it."""
        columns: dict[str, object] = dict(chunk.columns)
        for name, column in chunk.columns.items():
            if isinstance(column, Labels) and isinstance(column.levels, SomeLevels):
                self._levels[name], columns[name] = column.levels.whole, (column.codes, column.levels.places)
        packed = pickle.dumps((chunk.rows, columns), pickle.HIGHEST_PROTOCOL)
        # A part of a file can be mapped only from the start of a page.
        start = self._file.tell() + -self._file.tell() % mmap.ALLOCATIONGRANULARITY
        if start + len(packed) > self._room:
            raise OSError("The spool is full.")
        self._file.seek(start)
        self._file.write(packed)
        self._file.flush()
        self._spans.append((start, len(packed)))

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order."""
        return reported((partial(self._load, *span) for span in self._spans), len(self._spans))

    def _load(self, start: int, length: int) -> Chunk:
        with mmap.mmap(self._file.fileno(), length, offset=start, access=mmap.ACCESS_READ) as packed:
            rows, columns = pickle.loads(packed)
        for name, levels in self._levels.items():
            if isinstance(columns[name], tuple):
                codes, places = columns[name]
                columns[name] = Labels(codes, SomeLevels(levels, places))
        return Chunk(rows, columns)
