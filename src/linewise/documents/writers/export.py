"""Stream a table to a CSV or Parquet file."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from linewise.core.errors import OptionError
from linewise.core.output import whole_file
from linewise.core.tables import Flavour, Table

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA_START = r"^\s*[=+@\-\t\r]"


def export(parts: Iterable[Table], path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> int:
    """Write the parts as one file, whole or not at all, and give the number of rows."""
    ending = Path(path).suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise OptionError(f"A table is written as .csv or .parquet; got {path}. Change its ending.")
    frames = (Flavour().frame(part) for part in parts)
    with whole_file(path, inputs) as draft:
        return _write_csv(frames, draft) if ending == ".csv" else _write_parquet(frames, draft)


def _write_csv(frames: Iterable[pl.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("wb") as file:
        for frame in frames:
            safe = frame.with_columns(
                _as_text(pl.nth(at)).alias(name)
                for at, (name, kind) in enumerate(frame.schema.items())
                if kind == pl.String
            )
            safe.columns = pl.select(_as_text(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
            safe.write_csv(file, include_header=file.tell() == 0)
            rows += len(frame)
    return rows


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> int:
    # polars cannot append to a Parquet file, but it can stream many files into one.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts: list[Path] = []
        rows = 0
        for frame in frames:
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1])
            rows += len(frame)
        pl.concat([pl.scan_ipc(part, glob=False) for part in parts], how="vertical_relaxed").sink_parquet(path)
    return rows


def _as_text(cells: pl.Expr) -> pl.Expr:
    runs = cells.str.contains(_FORMULA_START) & cells.cast(pl.Float64, strict=False).is_null()
    return pl.when(runs).then("'" + cells).otherwise(cells)
