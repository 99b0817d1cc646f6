"""What every kind of data offers the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import TypeVar

from linewise.core.advice import Notice
from linewise.core.tables import Flavour
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.threads import map_in_order

T = TypeVar("T")
Loader = Callable[[], Chunk]


class Scan(ABC):
    """Some columns of a source, as chunks that can be read any number of times.

    Every pass gives the same chunks, and at least one, which may be empty. A scan whose data has
    changed since its first pass raises ``DataError``.
    """

    info: Mapping[str, ColumnInfo]

    @abstractmethod
    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order. Each may be called on another thread."""

    def map(self, function: Callable[[Chunk], T]) -> Iterator[T]:
        """The function's result for each chunk, in row order, with only a few chunks in memory."""
        return map_in_order(lambda load: function(load()), self.loaders())

    def reduce(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        """Map a pure function over the chunks and merge neighbouring results, earlier first.

        ``merge`` must be associative, and both must survive cloudpickle: a cluster runs them too.
        """
        return reduce(merge, self.map(function))

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading these columns; complete after one whole pass."""
        return ()


class Source(ABC):
    """A table: a file, several files or a frame. ``columns`` may hold a name twice."""

    name: str = "the data"
    columns: Sequence[str]
    # The columns that were the index of a pandas frame, and so no part of the dot in a formula.
    index_columns: Sequence[str] = ()
    flavour: Flavour = Flavour()
    paths: tuple[Path, ...] = ()
    # Whether the table is too large, or too far away, to be held in memory.
    streamed: bool = False
    # False for some rows of a larger table, whose row numbers have gaps.
    whole: bool = True

    @abstractmethod
    def scan(self, names: Sequence[str], labels: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited.

        ``labels`` names those that are meant as categories, where a mix of numbers and words is no fault.
        """

    def locate(self, row: int) -> str:
        """Where a 1-based data row stands, for a message: ``row 31``, or ``row 31 (line 32)`` in a file."""
        return f"row {row}"
