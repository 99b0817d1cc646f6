"""The last few results of a slow function, shared between requests."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Like ``lru_cache``, but a thread that wants a value which another is computing waits for it."""

    def __init__(self, size: int) -> None:
        self._slot = lru_cache(size)(self._new_slot)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value under this key. A computation that raises leaves nothing behind."""
        lock, held = self._slot(key)
        with lock:
            if not held:
                held.append(compute())
            return held[0]

    def _new_slot(self, key: Hashable) -> "tuple[threading.Lock, list[T]]":
        return threading.Lock(), []
