"""SPSS, Stata and SAS files, with their labels. Declared missing values arrive as missing."""

from numbers import Real
from typing import Any

import polars as pl
import pyreadstat

from linewise.core.errors import DataError
from linewise.data.readers.formats import Request
from linewise.data.tables.table import Codebook, HeldTable, Table, check_width

_READERS = {b"$": "read_sav", b"H": "read_xport", b"\0": "read_sas7bdat"}


def read(request: Request) -> Table:
    """The file's table. A SAS file takes its value labels from a catalog of the same name beside it."""
    file, encoding = request.file, request.options.encoding
    reader = _READERS.get(file.start[:1], "read_dta")
    catalog = file.path.with_suffix(".sas7bcat")
    try:
        frame, meta = getattr(pyreadstat, reader)(str(file.path), output_format="polars", encoding=encoding)
        sets = meta.value_labels
        if reader == "read_sas7bdat" and catalog.is_file():
            sets = pyreadstat.read_sas7bcat(str(catalog), output_format="polars")[1].value_labels
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        pl.exceptions.PolarsError,
        ValueError,
    ) as error:
        raise DataError(
            f"Cannot read {file.name}: {str(error).rstrip('.')}. Save it again, or give its encoding."
        ) from error
    check_width(file.name, frame.width)
    table = HeldTable(file.name, frame.columns, frame.get_columns())
    codebooks = {}
    for place, name in enumerate(frame.columns):
        labels: dict[Any, str] = sets.get(meta.variable_to_label.get(name), {})
        if table.cells[place].dtype == pl.String and labels and len(set(labels.values())) == len(labels):
            table.cells[place] = table.cells[place].replace(labels)
        # Stata's float is single precision, which decides how exactly it can equal other columns.
        if meta.readstat_variable_types.get(name) == "float" and table.cells[place].dtype.is_float():
            table.cells[place] = table.cells[place].cast(pl.Float32)
        values = {float(code): label.strip() for code, label in labels.items() if isinstance(code, Real)}
        codebooks[place] = Codebook(meta.column_names_to_labels.get(name) or None, values)
    table.codebooks = codebooks
    return table
