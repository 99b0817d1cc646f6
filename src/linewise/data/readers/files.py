"""Choose a file's reader by its first bytes, and open files as one source."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import import_module

from linewise.core.errors import DataError, OptionError
from linewise.core.read_options import ReadOptions
from linewise.core.words import counted
from linewise.data.data_file import DataFile
from linewise.data.layout.replicates import with_replicates
from linewise.data.pieces.raw_table import RawTable
from linewise.data.pieces.stack import Stack
from linewise.data.pieces.table_source import TableSource
from linewise.data.readers.paths import data_files
from linewise.data.source import Source

# Files up to this size together, unpacked, are parsed once and kept.
HELD_BYTES = 32 * 2**20
# Short or well compressed cells take many times their size in memory.
HELD_CELLS = 2**22

# The module that reads each format, and how its files start. Anything else is delimited text.
_STARTS = {
    "arrow": rb"PAR1\x15|PAR1.*\0|ARROW1\0|\xff\xff\xff\xff",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "statistical": rb"\$FL[23]|<stata_dta>|[f-s][\x01\x02]\x01|HEADER RECORD\*{7}LIB|\0{12}\xc2\xea"
    rb"|.{40}ASCII SPSS PORT FILE",
    "records": rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*[\[{\]]|\{\s*[\"}])|\xff\xfe[\[{]\0(?:\s\0)*[{\"]",
}
# Many web sites export this under the ending of an old workbook.
_MARKUP = rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|\?xml|html|head|meta|style|div|table)[\s>]"


@dataclass(frozen=True)
class Request:
    """What a reader is asked. ``held`` says that the file is small enough to keep."""

    file: DataFile
    options: ReadOptions
    wanted: Collection[str]
    held: bool


def file_source(names: Sequence[str], options: ReadOptions, wanted: Collection[str]) -> Source:
    """The tables of these paths and globs, one below another."""
    files = data_files(names)
    total = sum(file.size for file in files)
    held = options.scheduler is None and all(f.is_within(HELD_BYTES * f.size // total) for f in files)
    tables = [_open_table(Request(file, options, wanted, held)) for file in files]
    several = len(files) > 1
    name = files[0].name
    if several:
        name = str(names[0]) if len(names) == 1 else f"{name} and {counted(len(files) - 1, 'other file')}"
    if options.scheduler is None:
        return TableSource(name, Stack(tables, several=several), options, kept_bytes=2 * HELD_BYTES)
    from linewise.data.pieces.on_dask import ClusterSource, ClusterStack

    return ClusterSource(name, ClusterStack(tables, several, options.scheduler), options)


def refuse_sheet(request: Request) -> None:
    """Refuse ``sheet`` for a format that holds one table."""
    if request.options.sheet is not None:
        raise OptionError(
            f"sheet is for workbooks and files of several tables, and {request.file.name} is none. Leave it out."
        )


def _open_table(request: Request) -> RawTable:
    file = request.file
    reader = next((name for name, start in _STARTS.items() if re.match(start, file.start, re.DOTALL)), None)
    if reader is None and file.path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        reader = "records"
    if reader is None and file.path.suffix.lower() == ".xls" and re.match(_MARKUP, file.start):
        raise DataError(
            f"{file.name} is named like a workbook, but holds HTML or XML. Open it in a spreadsheet program, and save "
            "it as xlsx or CSV."
        )
    if file.packer and reader not in (None, "records"):
        raise DataError(f"{file.name} is compressed, and only text files are read so. Unpack it first.")
    table: RawTable = import_module(f"linewise.data.readers.{reader or 'delimited.reading'}").read(request)
    table.file = file
    return with_replicates(table, request.wanted)
