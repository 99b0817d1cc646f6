"""Files as one source."""

from collections.abc import Collection, Sequence

from linewise.core.read_options import ReadOptions
from linewise.core.words import counted
from linewise.data.readers.formats import open_tables
from linewise.data.readers.paths import data_files
from linewise.data.source import Source
from linewise.data.tables.source import TableSource
from linewise.data.tables.stack import Stack


def file_source(names: Sequence[str], options: ReadOptions, wanted: Collection[str]) -> Source:
    """The tables of these paths and globs, one below another."""
    files = data_files(names)
    tables = open_tables(files, options, wanted)
    several, paths = len(files) > 1, [file.path for file in files]
    name = files[0].name
    if several:
        name = str(names[0]) if len(names) == 1 else f"{name} and {counted(len(files) - 1, 'other file')}"
    if options.scheduler is None:
        return TableSource(name, Stack(tables, several=several), options, paths)
    from linewise.data.tables.on_dask import ClusterSource, ClusterStack

    return ClusterSource(name, ClusterStack(tables, several, options.scheduler), options, paths)
