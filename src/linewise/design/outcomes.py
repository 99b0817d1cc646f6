"""Which of two labels is the event."""

from typing import Any

from linewise.core.advice import Change
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.words import listed
from linewise.data.chunk import ColumnInfo
from linewise.design.matching import matching_level

_YES_NO = ({"1": 1, "0": 0}, {"true": 1, "false": 0}, {"yes": 1, "no": 0}, {"y": 1, "n": 0}, {"t": 1, "f": 0})


def event_last(name: str, levels: list[str], info: ColumnInfo, event: Any) -> tuple[str, ...]:
    """An outcome's two labels, with the event second. Sort order never decides it."""
    if event is not None:
        chosen = matching_level(event, levels, info)
        if chosen is None:
            raise DataError(f"No fitted row of {name} has the event {event!r}. Its values are {listed(levels)}.")
        return tuple(sorted(levels, key=lambda level: level == chosen))
    for meanings in (*_YES_NO, None):
        values = [(info.codes or {}).get(v) if meanings is None else meanings.get(folded(v)) for v in levels]
        if set(values) == {0, 1}:
            return tuple(levels if values[1] == 1 else reversed(levels))
    raise DataError(
        f"The outcome {name} has the labels {listed(levels)}, and nothing says which is the event.",
        [Change(f"model the odds of {level}", {"event": level}) for level in levels],
    )
