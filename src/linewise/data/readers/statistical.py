"""SPSS, Stata and SAS files, with their labels. Declared missing values arrive as missing."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from numbers import Real
from typing import Any

import polars as pl
import pyreadstat

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.data.pieces.labelled import Codebook
from linewise.data.pieces.raw_table import HeldTable, RawTable, check_width
from linewise.data.readers.choosing import chosen_name
from linewise.data.readers.display_formats import Package, calendar_labels, is_percent, with_time_type
from linewise.data.readers.encoding import decoding_errors
from linewise.data.readers.files import Request, refuse_sheet

# A transport file is made of 80-byte records, of which the first three describe the library.
_RECORD_BYTES = 80
_LIBRARY_BYTES = 3 * _RECORD_BYTES
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")


def read(request: Request) -> RawTable:
    """The file's table. A SAS file takes its value labels from a catalog of the same name beside it."""
    file = request.file
    # pyreadstat converts only some of the formats of dates, and wraps durations at 24 hours.
    settings: dict[str, Any] = {"output_format": "polars", "disable_datetime_conversion": True}
    encoding = request.options.encoding and _iconv_name(request.options.encoding)
    with _readstat_errors(request):
        if file.start.startswith(b"HEADER RECORD"):
            members, name, notices = _transport_members(request, encoding)
            frame, meta = pyreadstat.read_xport(BytesIO(members[name]), encoding=encoding, **settings)
            table = _table(request, "SAS", frame, meta, notices)
            table.sheets, table.sheet = list(members), name
            return table
        refuse_sheet(request)
        if file.start.startswith(b"\0"):
            frame, meta = pyreadstat.read_sas7bdat(file.path, encoding=encoding, **settings)
            if (catalog := file.path.with_suffix(".sas7bcat")).is_file():
                _, labels = pyreadstat.read_sas7bcat(catalog, encoding=encoding, output_format="polars")
                meta.value_labels = labels.value_labels
            return _table(request, "SAS", frame, meta)
        if file.start.startswith(b"$FL"):
            return _table(request, "SPSS", *pyreadstat.read_sav(file.path, encoding=encoding, **settings))
        if b"SPSS PORT FILE" in file.start[:80]:
            return _table(request, "SPSS", *pyreadstat.read_por(file.path, **settings))
        return _table(request, "Stata", *pyreadstat.read_dta(file.path, encoding=encoding, **settings))


def _table(
    request: Request, package: Package, frame: pl.DataFrame, meta: Any, notices: tuple[Notice, ...] = ()
) -> RawTable:
    check_width(request.file.name, frame.width)
    columns, codebooks = [], {}
    for place, cells in enumerate(frame.get_columns()):
        name, display = cells.name, meta.original_variable_types.get(cells.name) or ""
        labels = meta.value_labels.get(meta.variable_to_label.get(name)) or calendar_labels(package, display)
        if cells.dtype == pl.String:
            if labels and len(set(labels.values())) == len(labels):
                cells = cells.replace(labels)
        elif (times := with_time_type(cells, package, display)) is not None:
            cells = times
        elif is_percent(package, display) and request.options.percent_cells == "shown":
            cells = (100 * cells.cast(pl.Float64)).round_sig_figs(15)
            notices += _percent_notices(name, request)
        # Stata's float is single precision, which decides how exactly it can equal other columns.
        elif meta.readstat_variable_types.get(name) == "float":
            cells = cells.cast(pl.Float32)
        values = {float(code): label.strip() for code, label in labels.items() if isinstance(code, Real)}
        columns.append(cells)
        codebooks[place] = Codebook(meta.column_names_to_labels.get(name) or None, values)
    table = HeldTable(request.file.name, frame.columns, columns)
    table.codebooks, table.notices = codebooks, notices
    return table


def _percent_notices(name: str, request: Request) -> tuple[Notice, ...]:
    """SAS itself would compute with 0.12, so its users are told."""
    way = Change("read 12% as 0.12, as SAS does", {"percent_cells": "stored"})
    notice = Notice(f"The column {name} is shown as percentages, and was read so: 12% is 12.", (way,))
    return (notice,) if not request.wanted or folded(name) in map(folded, request.wanted) else ()


def _transport_members(request: Request, encoding: str | None) -> tuple[dict[str, bytes], str, tuple[Notice, ...]]:
    """Each data set as a file of its own, and the chosen one: pyreadstat would read them all as rows of the first."""
    data = request.file.read(request.file.size)
    starts = [found.start() for found in _MEMBER.finditer(data) if found.start() % _RECORD_BYTES == 0] or [0]
    members: dict[str, bytes] = {}
    columns = {}
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        member = data if len(starts) == 1 else data[:_LIBRARY_BYTES] + data[start:end]
        _, meta = pyreadstat.read_xport(BytesIO(member), metadataonly=True, encoding=encoding, output_format="polars")
        # Files that were joined may use one name twice.
        name = f"{meta.table_name} ({len(members) + 1})" if meta.table_name in members else str(meta.table_name)
        members[name], columns[name] = member, meta.column_names
    name, notices = chosen_name(columns, "data set", request)
    return members, name, notices


def _iconv_name(encoding: str) -> str:
    """The name that iconv has for one of Python's codecs.

    >>> _iconv_name("latin-1"), _iconv_name("euc_jp"), _iconv_name("windows-1250")
    ('iso-8859-1', 'euc-jp', 'cp1250')
    """
    name = codecs.lookup(encoding).name.replace("_", "-").replace("iso8859", "iso-8859")
    return {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}.get(name, name)


@contextmanager
def _readstat_errors(request: Request) -> Iterator[None]:
    name = request.file.name
    with decoding_errors(name, request.options.encoding or "utf-8"):
        try:
            yield
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, pl.exceptions.PolarsError, ValueError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error):
                raise UnicodeError from error
            raise DataError(f"Cannot read {name}: {str(error).rstrip('.')}. Save it again.") from error
