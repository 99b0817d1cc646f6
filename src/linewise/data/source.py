"""What every kind of data offers the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TypeVar

from linewise.core.advice import Notice
from linewise.core.tables import Flavour
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.threads import map_in_order

T = TypeVar("T")
Loader = Callable[[], Chunk]


@dataclass(frozen=True)
class Witness:
    """A pass whose sums of some ``columns``, as they stand, serve as their checksum at no further cost.

    ``repeats`` makes the pass again over a scan, and says whether the sums are the same. ``ends`` has the least and
    the greatest value of each column in the ``rows`` that were summed.
    """

    repeats: Callable[["Scan"], bool]
    columns: Collection[str]
    rows: int
    ends: Mapping[str, Sequence[float]]


class Scan(ABC):
    """Some columns of a source, as chunks that can be read any number of times.

    Every pass gives the same chunks, and at least one, which may be empty. Small data is kept as it was first read.
    Large data is read again, and a pass raises ``DataError`` if it has changed.
    """

    info: Mapping[str, ColumnInfo]
    # The values of decimal, dates and times that the columns showed or were read with.
    settled: Mapping[str, str] = {}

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

    def in_stretches(self) -> "Scan | None":
        """The same rows as one long chunk for each core, if there are some and they are numbers that lie in memory.

        It is for a pass that copies nothing, in which the fixed costs of a chunk would take a third of the time.
        """
        return None

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading these columns; complete after one whole pass."""
        return ()

    @property
    def wants_witness(self) -> bool:
        """Whether :meth:`vouch` would save work."""
        return False

    def vouch(self, witness: Witness) -> None:  # noqa: B027
        """Offer a pass as the fingerprint of its columns. Only a large table in memory has use for it."""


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
    # Where its files show another decimal mark than the given one, their separator; empty if they have none.
    other_mark_beside: str | None = None

    @abstractmethod
    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited.

        ``labels`` names those that are meant as categories, where a mix of numbers and words is no fault.
        The date columns among ``written`` come with their :func:`zone_shift`.
        """

    def seal(self, read_again: bool = True) -> None:  # noqa: B027
        """Say that the call which opened the source is ending, after which its caller could change the data.

        Only rows that may be ``read_again`` need to be guarded against that.
        """

    def is_as_read(self) -> bool:
        """Whether the files of ``paths`` are still what was read."""
        return True

    def locate(self, row: int) -> str:
        """Where a 1-based data row stands, for a message: ``row 31``, or ``row 31 (line 32)`` in a file."""
        return f"row {row}"
