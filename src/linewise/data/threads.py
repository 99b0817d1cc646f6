"""Run a function over chunks on the machine's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

# SciPy has a BLAS of its own, which must be loaded by the time that the libraries are looked for.
import scipy.special  # noqa: F401
from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

S = TypeVar("S")
T = TypeVar("T")

# More threads than this add memory, not speed: the passes are bound by memory bandwidth.
WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class _BlasLimit:
    """Holds BLAS to one thread while any of our work runs.

    Its threads would compete with ours, and on a busy machine each small product would wait for all of them.
    """

    def __init__(self) -> None:
        # The garbage collector may end an abandoned pass while this thread holds the lock.
        self._lock = threading.RLock()
        self._holders = 0
        self._libraries: list[Any] = []
        self._threads: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._libraries:
                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            if self._holders == 0:
                self._threads = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._holders += 1

    def __exit__(self, *raised: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._set(self._threads)

    def _set(self, threads: list[int]) -> None:
        for library, count in zip(self._libraries, threads, strict=False):
            library.set_num_threads(count)


single_threaded_blas = _BlasLimit()
_idle_pools: list["ThreadPoolExecutor"] = []
# A pool that only an abandoned pass held would be collected with it: its threads would end, and yet it would be idle.
_all_pools: list["ThreadPoolExecutor"] = []
# A forked process has none of its parent's threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_pools.clear)


def map_in_order(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """Like ``map``, on threads, taking items only a little ahead of the results."""
    remaining = iter(items)
    first = deque(islice(remaining, 2))
    alone = len(first) < 2 or WORKERS == 1
    # Each is popped as it is used, so that no chunk is held for the whole pass.
    remaining = chain((first.popleft() for _ in range(len(first))), remaining)
    if alone:
        yield from map(function, remaining)
        return
    pending: deque[Future[T]] = deque()
    owner = threading.get_ident()
    with single_threaded_blas, _borrowed_pool() as pool:
        try:
            for item in remaining:
                pending.append(pool.submit(function, item))
                if len(pending) > WORKERS + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            running = [future for future in pending if not future.cancel()]
            # The garbage collector may end an abandoned pass on one of its own threads, which must not wait for itself.
            for future in running if threading.get_ident() == owner else ():
                future.exception()


@contextmanager
def _borrowed_pool() -> Iterator["ThreadPoolExecutor"]:
    """Threads that no other pass is using. They are kept, since starting them takes a tenth of a short pass."""
    from concurrent.futures import ThreadPoolExecutor

    try:
        pool = _idle_pools.pop()
    except IndexError:
        pool = ThreadPoolExecutor(WORKERS)
        _all_pools.append(pool)
    try:
        yield pool
    finally:
        _idle_pools.append(pool)
