"""Turn whatever a user passes as data into a source."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from linewise.core.errors import DataError
from linewise.core.spec import ReadOptions
from linewise.sources.base import Source
from linewise.sources.frames.source import frame_source


def open_source(data: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Source:
    """Open ``data``. ``wanted`` holds column names as the user typed them, which help to find the table."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return _file_source(Path(data), options)
    return frame_source(data, options)


def _file_source(path: Path, options: ReadOptions) -> Source:
    import polars as pl

    try:
        if path.suffix == ".parquet":
            frame = pl.read_parquet(path, glob=False)
        else:
            frame = pl.read_csv(path, glob=False, infer_schema_length=None, null_values=["NA"])
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(f"Cannot read {path}: {error}") from error
    source = frame_source(frame, options)
    source.name, source.paths = str(path), (path,)
    return source
