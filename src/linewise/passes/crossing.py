"""Groups that several columns make together, as in ``cluster="school:class"``."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from linewise.core.advice import Notice
from linewise.data.chunk import TEXT, Chunk, ColumnInfo, Labels
from linewise.data.source import Loader, Scan
from linewise.design.levels import as_labels

T = TypeVar("T")


class CrossedScan(Scan):
    """Another scan, with one more column that has a level for each combination of its ``parts``."""

    def __init__(self, scan: Scan, name: str, parts: Sequence[str]) -> None:
        self._scan = scan
        self._crossed = partial(_with_crossing, name, {part: scan.info[part] for part in parts})
        self.info = {**scan.info, name: TEXT}
        self.settled = scan.settled

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk."""
        return (partial(_loaded, self._crossed, load) for load in self._scan.loaders())

    def map(self, function: Callable[[Chunk], T]) -> Iterator[T]:
        """As the other scan does it."""
        crossed = self._crossed
        return self._scan.map(lambda chunk: function(crossed(chunk)))

    def reduce(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        """As the other scan does it."""
        crossed = self._crossed
        return self._scan.reduce(lambda chunk: function(crossed(chunk)), merge)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the columns."""
        return self._scan.notices


def _loaded(crossed: Callable[[Chunk], Chunk], load: Loader) -> Chunk:
    return crossed(load())


def _with_crossing(name: str, parts: Mapping[str, ColumnInfo], chunk: Chunk) -> Chunk:
    columns = [as_labels(chunk.columns[part], info) for part, info in parts.items()]
    codes = np.zeros(len(chunk), dtype=np.intp)
    first = codes[:0]
    for column in columns:
        combined = codes * (len(column.levels) + 1) + column.codes + 1
        _, first, codes = np.unique(combined, return_index=True, return_inverse=True)
    # A row that lacks a part is dropped for that part, so its level does not matter.
    levels = [
        repr([column.levels[code] if (code := column.codes[row]) >= 0 else None for column in columns]) for row in first
    ]
    return Chunk(chunk.rows, {**chunk.columns, name: Labels(codes, levels)})
