"""How far a long pass over files or a cluster has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
