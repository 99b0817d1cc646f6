"""A scan whose chunks are computed from those of another."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from linewise.core.advice import Notice
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.source import Loader, Scan

T = TypeVar("T")


class DerivedScan(Scan):
    """Applies ``derive`` to each chunk of ``origin``, where that runs its passes. ``added`` describes new columns."""

    def __init__(
        self, origin: Scan, derive: Callable[[Chunk], Chunk], added: Mapping[str, ColumnInfo] | None = None
    ) -> None:
        self.info, self.settled = {**origin.info, **(added or {})}, origin.settled
        self._origin, self._derive = origin, derive

    def loaders(self) -> Iterator[Loader]:
        """One function per chunk, in row order."""
        return (partial(_loaded, self._derive, load) for load in self._origin.loaders())

    def reduce(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        """The origin's own pass, which may run on a cluster."""
        derive = self._derive
        return self._origin.reduce(lambda chunk: function(derive(chunk)), merge)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the origin's columns."""
        return self._origin.notices


def _loaded(derive: Callable[[Chunk], Chunk], load: Loader) -> Chunk:
    return derive(load())
