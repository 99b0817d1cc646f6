"""A progress bar on standard error, for work that takes more than a second."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from linewise.data.progress import DELAY_SECONDS, label, listening

if TYPE_CHECKING:
    from rich.progress import Progress


class _Bar:
    """Shows each stage of the work, and is gone between stages, so that it never mixes with the output."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._stage = 0
        self._progress: Progress | None = None

    def update(self, fraction: float) -> None:
        self._stage += fraction == 0
        if fraction in (0, 1):
            self.close()
        elif self._progress is not None:
            self._progress.update(self._progress.task_ids[0], completed=fraction)
        elif time.monotonic() - self._started >= DELAY_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            self._progress = Progress(
                *Progress.get_default_columns(),
                "left",
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.add_task(label(self._stage), total=1)
            self._progress.start()

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None


@contextmanager
def progress_shown() -> Iterator[None]:
    """Show the progress of long passes within the block, if standard error is a terminal."""
    bar = _Bar()
    with listening(bar.update if sys.stderr.isatty() else lambda _: None):
        try:
            yield
        finally:
            bar.close()
