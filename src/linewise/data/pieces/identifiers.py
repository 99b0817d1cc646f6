"""One list of levels for all the chunks of a streamed column, so that groups are found by position and not by text."""

import threading
from typing import Any

import numpy as np
import polars as pl

from linewise.data.cells.readings import Words
from linewise.data.chunk import Labels
from linewise.data.frames.from_polars import category_codes

# Bounds the memory. Beyond it, each chunk has levels of its own.
MOST_LEVELS = 2**21
_UNSEEN = -2


class Identifiers:
    """The ``levels`` that a column of text has shown so far. The list only grows, and each cell is read once."""

    def __init__(self, reading: Words) -> None:
        self.reading = reading
        self.levels: list[str] = []
        self._places: dict[str, int] = {}
        # polars forgets the categories once no series has them.
        self._cells = pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        # By a cell's category, the place of its level. The last entry is for missing cells.
        self._table = np.array([-1], np.int32)
        self._lock = threading.Lock()

    @property
    def is_full(self) -> bool:
        """Whether no more cells should be added."""
        return len(self._table) > MOST_LEVELS

    def labels(self, cells: pl.Series) -> Labels:
        """The cells under their reading, with levels that are drawn from the list."""
        with self._lock:
            cells = cells.cast(pl.String).cast(self._cells.dtype)
            categories = category_codes(cells)
            if (more := categories.max(initial=-1) + 2 - len(self._table)) > 0:
                self._table = np.insert(self._table, -1, np.full(more, _UNSEEN))
            if (is_new := self._table.take(categories) == _UNSEEN).any():
                self._learn(cells.filter(is_new).unique(maintain_order=True))
            return Labels(self._table.take(categories), self.levels).compacted(lazily=True)

    def _learn(self, cells: pl.Series) -> None:
        read = self.reading.convert(Labels(np.arange(len(cells)), cells.cast(pl.String).to_list()))
        new = [level for level in read.levels if level not in self._places]
        self._places.update(zip(new, range(len(self.levels), len(self.levels) + len(new)), strict=True))
        self.levels += new
        self._table[category_codes(cells)] = read.looked_up(self._places, -1, np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Identifiers, (self.reading,)
