"""Time each newer kind of model through the library, the command and the page, as the rows grow.

python benchmarks/scaling.py --rows 100 100000 5000000 --kinds mixed lasso --ways library page

The table has shuffled text groups of unequal sizes, a text factor, a large offset and missing values. The library gets
it as a pandas frame, and the others as a CSV file. Growth is the factor in time for ten times the rows, between the two
largest sizes.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import linewise as lw
from linewise.web.analysis import Analysis
from linewise.web.views import VIEWS
from linewise.web.workspace import File, Workspace

KINDS = {
    "plain": ("y ~ x + z + arm", {}),
    "quantile": ("y ~ x + z + arm", {"method": "quantile", "quantile": 0.75}),
    "counts": ("count ~ x + z + arm", {"family": "negative_binomial"}),
    "firth": ("event ~ x + z + arm", {"family": "binomial", "method": "firth"}),
    "mixed": ("grouped ~ x + arm + (1 + x | unit)", {}),
    "absorbed": ("grouped ~ x + z | unit + period", {"cluster": "unit"}),
    "instruments": ("y ~ z + arm | x ~ lever", {}),
    "imputed": ("y ~ x + z + arm", {"impute": 20}),
    "lasso": ("y ~ (x + z + lever + arm)^2", {"method": "lasso"}),
    "selected": ("y ~ x + z + lever + arm + bent", {"select": "bic"}),
    "deming": ("new ~ old", {"method": "deming"}),
    "passing_bablok": ("new ~ old", {"method": "passing_bablok"}),
    "bend": ("bent ~ x + bend(x)", {}),
}


def table(rng, rows):
    """A polars frame with the columns of every kind."""
    noise, units = partial(rng.normal, size=rows), max(10, rows // 12)
    unit, arm = (units * rng.random(rows) ** 1.5).astype(int), rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    lever, z, truth = noise(), noise(2000, 10), rng.lognormal(3, 0.5, rows)
    x = lever + noise()
    mean = 0.5 * x + 0.03 * (z - 2000) + 0.3 * arm
    own_level, own_slope = rng.normal(size=(2, units))[:, unit]
    measured = {
        "x": x,
        "z": np.where(rng.random(rows) < 0.08, np.nan, z),
        "lever": lever,
        "y": mean + noise(),
        "grouped": mean + own_level + 0.4 * own_slope * x + noise(),
        "bent": x - 2 * np.maximum(x - 0.5, 0) + noise(0, 0.5),
        "old": truth + noise(),
        "new": 1.05 * truth + noise(),
    }
    whole = {
        "count": rng.poisson(np.exp(mean) * rng.gamma(2, 0.5, rows)),
        "event": (rng.logistic(size=rows) < mean - 1).astype(int),
        "period": rng.integers(2010, 2018, rows),
        "unit": "u" + pl.Series(unit).cast(str),
        "arm": pl.Series(["placebo", "low", "middle", "high"]).gather(arm),
    }
    return pl.DataFrame({name: values.round(4) for name, values in measured.items()} | whole, nan_to_null=True)


# Each way yields a name as soon as that stage is done.


def library(frame, _, formula, options):
    model = lw.fit(formula, frame, **options)
    str(model)
    yield "fit"
    str(model.explain())
    yield "checks and words"


def command(_, path, formula, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run([sys.executable, "-m", "linewise", "fit", path, formula, *flags], capture_output=True)
    if done.returncode:
        raise lw.LinewiseError(done.stderr.decode().strip())
    yield "fit and checks"


def page(_, path, formula, options):
    """What the browser asks of the server: the table, the answer, and then the open sections of the other tabs."""
    with closing(Workspace()) as workspace:
        state = {"table": workspace.add(File(path, path.name, "command")), "formula": formula, "options": options}

        def ask(view, **more):
            return VIEWS[view](Analysis.of(workspace, state | more), state | more)

        def show(wanted):
            for section in ask("outline")["sections"]:
                if section["open"] and wanted(section):
                    ask("section", section=section["name"])

        ask("table")
        yield "table"
        ask("verdict")
        show(lambda section: section["tab"] == "answer" and not section["draws"])
        yield "answer"
        show(lambda section: section["tab"] == "answer" and section["draws"])
        yield "figure"
        show(lambda section: section["tab"] != "answer")
        yield "other tabs"


WAYS = {way.__name__: way for way in (library, command, page)}


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


def timed(stages, clock):
    """Each stage's name and seconds, up to a refusal."""
    start = clock()
    for name in stages:
        yield name, clock() - start
        start = clock()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--seed", type=int, help="by default a new one")
    parser.add_argument("--cpu", action="store_true", help="take CPU time, as on a busy machine")
    given = parser.parse_args()
    sizes, rng = sorted(given.rows), np.random.default_rng(given.seed)
    print("| Kind | Way | Stage |", *(f"{rows:,} rows, s |" for rows in sizes), "Growth |")
    print("|---|---|---|" + "--:|" * (len(sizes) + 1))
    with tempfile.TemporaryDirectory() as folder:
        tables = []
        # The first table is not timed: it loads what each way needs.
        for rows in (100, *sizes):
            frame, path = table(rng, rows), Path(folder, f"{len(tables)}.csv")
            frame.write_csv(path)
            tables.append((frame.to_pandas(), path))
        del frame
        for kind in given.kinds:
            for way in given.ways:
                seconds, refusal = {}, None
                try:
                    for frame, path in tables[way == "command" :]:
                        stages = WAYS[way](frame, path, *KINDS[kind])
                        for stage, spent in timed(stages, cpu_seconds if given.cpu else time.perf_counter):
                            seconds.setdefault(stage, {})[len(frame)] = spent
                except lw.LinewiseError as error:
                    refusal = f"| {kind} | {way} | At {len(frame):,} rows: {error.message.splitlines()[0]} |"
                for stage, by_rows in seconds.items():
                    cells = (f"{by_rows[rows]:.3f}" if rows in by_rows else "" for rows in sizes)
                    print(f"| {kind} | {way} | {stage} | {' | '.join(cells)} | {growth(by_rows)} |", flush=True)
                if refusal:
                    print(refusal, flush=True)


def growth(seconds):
    """The factor in time for ten times the rows, from the seconds by rows."""
    if len(seconds) < 2:
        return ""
    (few, short), (many, long) = sorted(seconds.items())[-2:]
    return f"{(long / short) ** (1 / math.log10(many / few)):.1f}"


if __name__ == "__main__":
    main()
