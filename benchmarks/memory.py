"""Peak memory and time of whole commands on large files, and what an in-memory fit adds. Linux only."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("linewise"))
FORMULA = "y ~ x0 + x1 + x2 + x3 + x4"


def write(path, millions):
    import numpy as np
    import polars as pl
    from timing import numbers

    part = pl.DataFrame(numbers(np.random.default_rng(), 1_000_000, 5)[0])
    with path.open("wb") as file:
        for at in range(millions):
            noise = np.random.default_rng().normal(size=len(part))
            part.with_columns(pl.col("y") + noise).write_csv(file, include_header=at == 0, float_precision=5)


def write_wide(path):
    """As pandas writes it, in row groups of a million rows."""
    import numpy as np
    import pandas as pd
    from timing import numbers

    pd.DataFrame(numbers(np.random.default_rng(), 2_000_000, 50)[0]).to_parquet(path, compression=None)


def added(rows, predictors, levels):
    import numpy as np
    import pandas as pd
    from timing import numbers

    import linewise as lw

    def status(key):
        return (
            int(next(line for line in Path("/proc/self/status").read_text().splitlines() if key in line).split()[1])
            / 1024
        )

    rng = np.random.default_rng()
    data, formula = numbers(rng, rows, predictors)
    frame = pd.DataFrame(data)
    if levels:
        frame["g"], formula = (
            np.array([f"level {k}" for k in range(levels)])[rng.integers(0, levels, rows)],
            f"{formula} + g",
        )
    lw.fit(formula, frame[:5000])
    # This resets the peak to the present size.
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    lw.fit(formula, frame)
    print(
        f"| In memory, {rows:,} × {predictors}{f' and {levels} levels' if levels else ''}: added | | "
        f"{status('VmHWM') - before:.0f} |",
        flush=True,
    )


def apart(function, *arguments):
    """A child inherits its parent's peak, so this process stays small."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


def measure(name, *words):
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([COMMAND, *words], stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, name
    print(f"| {name} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


if __name__ == "__main__":
    print("| Work | Seconds | Peak MB |\n|---|--:|--:|", flush=True)
    for shape in ((10_000_000, 1, 0), (2_000_000, 10, 0), (200_000, 100, 0), (1_000_000, 2, 200)):
        apart(added, *shape)
    with tempfile.TemporaryDirectory() as folder:
        apart(write_wide, path := Path(folder, "wide.parquet"))
        measure("`fit --no-checks`, Parquet of 2M × 50", "fit", path, "y ~ .", "--no-checks")
    for millions in map(int, sys.argv[1:] or (5, 50)):
        with tempfile.TemporaryDirectory() as folder:
            path, saved = Path(folder, "data.csv"), Path(folder, "model.json")
            apart(write, path, millions)
            for name, words in {
                "fit --no-checks": ["fit", path, FORMULA, "--no-checks"],
                "fit": ["fit", path, FORMULA],
                "fit --se hc3 --save": ["fit", path, FORMULA, "--se", "hc3", "--no-checks", "--save", saved],
                "fit --method quantile": ["fit", path, FORMULA, "--method", "quantile", "--no-checks"],
                "validate": ["validate", path, FORMULA],
                "explore": ["explore", path],
                "predict": ["predict", saved, path, "-o", Path(folder, "out.parquet")],
                "report": ["report", path, FORMULA, "-o", Path(folder, "report.html")],
            }.items():
                measure(f"`{name}`, CSV of {millions}M × 5", *words)
