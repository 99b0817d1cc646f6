"""Which of two labels is the event."""

from collections.abc import Sequence
from typing import Any

from linewise.core.advice import Change
from linewise.core.errors import DataError
from linewise.core.legends import split_legend
from linewise.core.names import folded
from linewise.core.numbers import exact
from linewise.core.words import listed
from linewise.data.chunk import ColumnInfo
from linewise.design.matching import matching_level

_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))


def event_last(name: str, levels: list[str], info: ColumnInfo, event: Any) -> tuple[str, ...]:
    """An outcome's two labels, with the event second. Sort order never decides it."""
    if event is not None:
        chosen = matching_level(event, levels, info)
        if chosen is None:
            raise DataError(f"No fitted row of {name} has the event {event!r}. Its values are {listed(levels)}.")
        return tuple(sorted(levels, key=lambda level: level == chosen))
    codes = [(info.codes or {}).get(level) for level in levels]
    chosen = _yes_among(levels) or (levels[codes.index(1)] if {*codes} == {0, 1} else _namesake(name, levels))
    if chosen is not None:
        return tuple(sorted(levels, key=lambda level: level == chosen))
    raise DataError(
        f"The outcome {name} has the labels {listed(levels)}, and nothing says which is the event.",
        [Change(f"model the odds of {level}", {"event": level}) for level in levels],
    )


def likely_events(name: str, values: Sequence[float], info: ColumnInfo) -> dict[float, str]:
    """Which of a numeric outcome's two rising values may be the event, each with its meaning where that is known."""
    stem, legend = split_legend(info.label or name)
    meanings = {code: level for level, code in (info.codes or {}).items() if level != exact(code)} or legend
    levels = [meanings.get(value, exact(value)) for value in values]
    if chosen := _yes_among(levels) or _namesake(name, levels) or _namesake(stem, levels):
        return {values[levels.index(chosen)]: chosen}
    if tuple(values) == (0, 1) or not meanings.keys() & values:
        return {values[1]: levels[1]}
    return dict(zip(values, levels, strict=True))


def _yes_among(levels: Sequence[str]) -> str | None:
    words = [folded(level) for level in levels]
    return next((levels[words.index(yes)] for no, yes in _NO_AND_YES if {*words} == {no, yes}), None)


def _namesake(name: str, levels: Sequence[str]) -> str | None:
    """The label that is the column's own name, as dead is in a column called dead."""
    alike = [level for level in levels if folded(level) == folded(name)]
    return alike[0] if len(alike) == 1 else None
