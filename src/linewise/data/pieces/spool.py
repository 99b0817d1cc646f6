"""A pass's chunks in a temporary file, so that later passes need not parse the text again."""

import mmap
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from linewise.data.chunk import Chunk, Labels
from linewise.data.progress import reported
from linewise.data.some_levels import SomeLevels
from linewise.data.source import Loader

MOST_BYTES = 2**33
# Of the free space where temporary files go.
MOST_SHARE = 0.25
# Bounds the memory: the distinct identifiers of a column.
MOST_LEVELS = 2**21


class Spool:
    """Chunks in a file that has no name, so that no other user can open it, and no crash leaves it behind.

    The levels of the ``identifiers`` stay in memory, as one list on which all chunks draw. Groups are then found
    by position, as in a frame, and not by their text in every pass.
    """

    def __init__(self, identifiers: Collection[str]) -> None:
        self._room = min(MOST_BYTES, MOST_SHARE * shutil.disk_usage(tempfile.gettempdir()).free)
        self._file = tempfile.TemporaryFile(prefix="linewise-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []
        self._places: dict[str, dict[str, int]] = {name: {} for name in identifiers}
        self._levels: dict[str, list[str]] = {}

    def add(self, chunk: Chunk) -> None:
        """Write the next chunk. Raises ``OSError`` where there is no room for it."""
        columns: dict[str, object] = dict(chunk.columns)
        for name, known in self._places.items():
            if isinstance(column := chunk.columns[name], Labels):
                places = (known.setdefault(level, len(known)) for level in column.levels)
                columns[name] = column.codes, np.fromiter(places, np.int32, len(column.levels))
        packed = pickle.dumps((chunk.rows, columns), pickle.HIGHEST_PROTOCOL)
        # A part of a file can be mapped only from the start of a page.
        start = self._file.tell() + -self._file.tell() % mmap.ALLOCATIONGRANULARITY
        if start + len(packed) > self._room or any(len(known) > MOST_LEVELS for known in self._places.values()):
            raise OSError("The spool is full.")
        self._file.seek(start)
        self._file.write(packed)
        self._file.flush()
        self._spans.append((start, len(packed)))

    def finish(self) -> None:
        """Say that all chunks are written."""
        self._levels, self._places = {name: list(known) for name, known in self._places.items()}, {}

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
