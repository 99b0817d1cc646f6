"""Fit a panel of a million units from Parquet files, alone and on Dask, and report the time and the peak memory.

Usage: python benchmarks/large_panel.py FOLDER [PERIODS] [OPTION=VALUE ...]. The files are written if FOLDER lacks them.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

UNITS = 1_000_000
FIT = """
import resource, sys, time
import linewise as lw
data = sys.argv[1]
if sys.argv[2] == "dask":
    import dask.dataframe as dd
    data = dd.read_parquet(data)
model = lw.fit("y ~ x + z | unit + year", data, **dict(option.split("=") for option in sys.argv[3:]))
print(sys.argv[2], model.stats.n, model.coefficients[["estimate", "std_error"]].to_numpy().tolist(), end=" ")
print(f"{time.process_time():.0f} CPU s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
"""


def write(folder: Path, periods: int) -> None:
    """A file for each million rows, whose units and periods are drawn at random. The slopes are 1 and -2."""
    rng = np.random.default_rng(0)
    levels = rng.normal(size=UNITS)
    folder.mkdir(parents=True)
    for part in range(periods):
        unit, year = rng.integers(0, UNITS, UNITS), rng.integers(0, periods, UNITS)
        x, z = rng.normal(size=(2, UNITS)) + levels[unit]
        y = x - 2 * z + 3 * levels[unit] + np.sin(year) + rng.normal(size=UNITS)
        frame = pl.DataFrame({"unit": unit, "year": year, "x": x, "z": z, "y": y})
        frame.write_parquet(folder / f"{part:03}.parquet", compression="uncompressed")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not folder.exists():
        write(folder, int(sys.argv[2]) if sys.argv[2:] else 50)
    for way in ("files", "dask"):
        subprocess.run([sys.executable, "-c", FIT, str(folder / "*.parquet"), way, *sys.argv[3:]], check=True)
