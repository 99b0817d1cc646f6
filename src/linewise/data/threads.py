"""Run a function over chunks on the machine's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

# More threads than this add memory, not speed: the passes are bound by memory bandwidth.
WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class _BlasLimit:
    """Holds BLAS to one thread while any pass runs, so that it does not compete with ours."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes = 0
        self._controller: Any = None
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._controller is None:
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController().select(user_api="blas")
            if self._passes == 0:
                self._limit = self._controller.limit(limits=1)
            self._passes += 1
        try:
            yield
        finally:
            with self._lock:
                self._passes -= 1
                if self._passes == 0:
                    self._limit.restore_original_limits()


single_threaded_blas = _BlasLimit().held


def map_in_order(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """Like ``map``, on threads, taking items only a little ahead of the results."""
    remaining = iter(items)
    first = deque(islice(remaining, 2))
    alone = len(first) < 2 or WORKERS == 1
    remaining = chain((first.popleft() for _ in range(len(first))), remaining)
    if alone:
        yield from map(function, remaining)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with single_threaded_blas():
        pool = ThreadPoolExecutor(WORKERS)
        pending: deque[Future[T]] = deque()
        try:
            for item in remaining:
                pending.append(pool.submit(function, item))
                if len(pending) > WORKERS + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
