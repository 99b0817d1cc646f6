"""Turn whatever a user passes as data into a source. Each kind loads its libraries only when it is met."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

from linewise.core.errors import OptionError, missing_extra
from linewise.core.read_options import FOR_FILES, ReadOptions, normalised
from linewise.data.forking import require_polars_threads
from linewise.data.inputs import is_instance, path_names
from linewise.data.source import Source


def open_source(data: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Source:
    """Open ``data``. ``wanted`` holds column names as the user typed them, which help to find the table."""
    if isinstance(data, Source):
        return data
    paths = path_names(data)
    is_dask = is_instance(data, "dask.dataframe", "DataFrame")
    if options.scheduler is not None and not (paths or is_dask):
        raise OptionError("scheduler spreads files or a Dask DataFrame over a cluster. Leave it out for other data.")
    if not paths and (idle := [name for name in FOR_FILES if getattr(options, name) != getattr(ReadOptions, name)]):
        raise OptionError(f"{idle[0]} says how to read a file, and this data is none. Leave it out.")
    options = normalised(options)
    if not (paths or is_dask or is_instance(data, "polars", "LazyFrame")):
        from linewise.data.frames.frame_source import frame_source

        return frame_source(data, options)
    require_polars_threads()
    if (is_dask or options.scheduler is not None) and not find_spec("distributed"):
        raise missing_extra("dask", "Fitting with Dask")
    if paths:
        from linewise.data.readers.files import file_source

        return file_source(paths, options, wanted)
    if is_dask:
        from linewise.data.pieces.from_dask import dask_source

        return dask_source(data, options)
    from linewise.data.pieces.query import query_source

    return query_source(data, options)
