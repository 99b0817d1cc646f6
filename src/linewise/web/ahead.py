"""Answers that come with a step. On a small table that saves a round trip, and the page is drawn only once."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from linewise.core.errors import LinewiseError
from linewise.data.progress import listening
from linewise.web.analysis import Content

MOST_BYTES = 2**20
# The step is held up no longer than this. The work goes on, and the page's own requests then find it done.
_WAIT_SECONDS = 0.09
# The background work belongs to no request, so it stops at the user's next step, or after this long.
_WORK_SECONDS = 10.0


def answered_in_time(
    questions: Mapping[str, Callable[[], Content]], is_wanted: Callable[[], bool]
) -> dict[str, Content]:
    """The answers that are ready after a short wait. An error is left for the page's own request to meet."""
    answers: dict[str, Content] = {}
    deadline = time.monotonic() + _WORK_SECONDS

    def stop_if_late(_: float) -> None:
        if time.monotonic() > deadline or not is_wanted():
            raise TimeoutError

    def work() -> None:
        with suppress(LinewiseError, TimeoutError), listening(stop_if_late):
            for name, question in questions.items():
                answers[name] = question()

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(_WAIT_SECONDS)
    return answers.copy()
