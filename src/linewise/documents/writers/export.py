"""Stream a table to a CSV or Parquet file."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from linewise.core.errors import OptionError
from linewise.core.output import whole_file
from linewise.core.tables import Flavour, Table

# polars is slow to import, and a fit to a pandas frame needs it nowhere else.
if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA_START = r"^\s*[=+@\-\t\r]"


def export(parts: Iterable[Table], path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> int:
    """Write the parts as one file, whole or not at all, and give the number of rows."""
    ending = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if ending not in (".csv", ".parquet"):
        raise OptionError(f"A table is written as .csv or .parquet; got {path}. Change its ending.")
    frames = (Flavour().frame(part) for part in parts)
    with whole_file(path, inputs) as draft:
        return _write_csv(frames, draft) if ending == ".csv" else _write_parquet(frames, draft)


def _write_csv(frames: Iterable["pl.DataFrame"], path: Path) -> int:
    import polars as pl

    rows = 0
    with path.open("wb") as file:
        for frame in frames:
            safe = frame.with_columns(_as_text(column) for column in frame if column.dtype == pl.String)
            safe.columns = _as_text(pl.Series(frame.columns)).to_list()
            safe.write_csv(file, include_header=file.tell() == 0)
            rows += len(frame)
    return rows


def _write_parquet(frames: Iterable["pl.DataFrame"], path: Path) -> int:
    import polars as pl

    # polars cannot append to a Parquet file, but it can stream many files into one.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts: list[Path] = []
        rows = 0
        for frame in frames:
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1])
            rows += len(frame)
        try:
            pl.concat([pl.scan_ipc(part, glob=False) for part in parts], how="vertical_relaxed").sink_parquet(path)
        except pl.exceptions.ComputeError as error:
            # How polars reports a full disk.
            raise OSError(str(error).partition("\n")[0]) from error
    return rows


def _as_text(cells: "pl.Series") -> "pl.Series":
    runs = cells.str.contains(_FORMULA_START) & cells.cast(float, strict=False).is_null()
    return ("'" + cells).zip_with(runs, cells).alias(cells.name)
