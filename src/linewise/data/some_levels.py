"""A chunk's share of a long list of levels, at no cost per level."""

from collections.abc import Iterator, Sequence
from typing import Any

from linewise.core.arrays import Ints
from linewise.core.lazy import lazy


class SomeLevels(Sequence[str]):
    """The levels at some ``places`` of a long list. They are looked up only if somebody reads them."""

    def __init__(self, levels: Sequence[str], places: Ints) -> None:
        self.whole: Sequence[str] = levels.whole if isinstance(levels, SomeLevels) else levels
        self.places: Ints = levels.places[places] if isinstance(levels, SomeLevels) else places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        return self._texts[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._texts,)

    @lazy
    def _texts(self) -> list[str]:
        return list(map(self.whole.__getitem__, self.places.tolist()))
