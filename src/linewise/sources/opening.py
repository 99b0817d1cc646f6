"""Turn whatever a user passes as data into a source."""

from collections.abc import Collection
from typing import Any

from linewise.core.spec import ReadOptions
from linewise.sources.base import Source
from linewise.sources.frames.source import frame_source


def open_source(data: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Source:
    """Open ``data``. ``wanted`` holds column names as the user typed them, which help to find the table."""
    if isinstance(data, Source):
        return data
    return frame_source(data, options)
