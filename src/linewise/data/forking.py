"""polars hangs in a process that was forked from one in which its threads ran: the fork has none of them."""

import os
from contextlib import suppress
from pathlib import Path

from linewise.core.errors import LinewiseError

# Whether polars had threads at the last fork, and whether this process is a child that lacks them.
_state = {"running": False, "lost": False}


def require_polars_threads() -> None:
    """Refuse work that would wait for ever."""
    if _state["lost"]:
        raise LinewiseError(
            "This process was forked from one that had used polars, which cannot read data after that. "
            'Start the processes with spawn: multiprocessing.get_context("spawn").Pool().'
        )


def _before_fork() -> None:
    # Linux, the one system on which multiprocessing forks by default, lists the names of a process's threads.
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            _state["running"] |= name.read_bytes().startswith((b"polars-0", b"async-executor"))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=lambda: _state.update(lost=_state["running"]))
