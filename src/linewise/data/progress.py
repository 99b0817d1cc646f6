"""How far a long stage of work has come: a pass over files or a cluster, or a run of refits."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Work that ends sooner shows no progress.
DELAY_SECONDS = 1.0

Listener = Callable[[float], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(callback: Listener) -> Iterator[None]:
    """Within the block, each pass calls ``callback`` with its fraction done: 0 first, and 1 at its end.

    The calls come on the thread that runs the pass. A pass may stop early, and a query's length is
    unknown, so that it reports only its start and its end.
    """
    token = listener.set(callback)
    try:
        yield
    finally:
        listener.reset(token)


def report(fraction: float) -> None:
    """Tell the listener, if there is one."""
    if (callback := listener.get()) is not None:
        callback(fraction)


def reported(results: Iterable[T], count: int) -> Iterator[T]:
    """The ``count`` results of a lazy computation, as one stage that reports after each."""
    report(0.0)
    for done, result in enumerate(results, 1):
        report(done / count)
        yield result


def label(stage: int) -> str:
    """What a bar calls a stage."""
    return f"Working, pass {stage}"
