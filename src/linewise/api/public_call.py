"""What holds during each public call: BLAS has one thread, and a notebook shows the progress of long work."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any

from linewise.data import progress
from linewise.data.threads import single_threaded_blas

_SECONDS_BETWEEN_UPDATES = 0.2


class _NotebookBar:
    """One bar in the cell's output, which each stage of the work fills anew. It is gone when the call ends."""

    def __init__(self) -> None:
        self._due = time.monotonic() + progress.DELAY_SECONDS
        self._stage = 0
        self._handle: Any = None

    def update(self, fraction: float) -> None:
        self._stage += fraction == 0
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        text = f"{progress.label(self._stage)}: {fraction:.0%}"
        shown = {"text/plain": text, "text/html": f'<progress value="{fraction:.3f}"></progress> {text}'}
        if self._handle is None:
            self._handle = import_module("IPython.display").display(shown, raw=True, display_id=True)
        else:
            self._handle.update(shown, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": "", "text/html": ""}, raw=True)


@contextmanager
def public_call() -> Iterator[None]:
    """Surrounds the work of a public function. Calls may nest."""
    with single_threaded_blas():
        if "ipykernel" not in sys.modules or progress.listener.get() is not None:
            yield
            return
        with closing(_NotebookBar()) as bar, progress.listening(bar.update):
            yield
