"""Time linewise beside its peers, and print Markdown tables. Arguments choose groups of cases by name."""

import compileall
import platform
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info
from timing import measure

import linewise as lw
from linewise.data.threads import WORKERS

# The stated targets come first.
TABLES = sorted((path.stem for path in Path(__file__).parent.glob("cases/*.py")), key=lambda t: (t != "targets", t))


def main(wanted):
    # statsmodels resets the filters on import.
    warnings.showwarning = lambda *_: None
    compileall.compile_dir(Path(lw.__file__).parent, quiet=1)
    seed = np.random.SeedSequence().entropy % 2**32
    print(
        f"{WORKERS} cores, BLAS kernel {threadpool_info()[0].get('architecture')}, Python "
        f"{platform.python_version()}, seed {seed}"
    )
    rng = np.random.default_rng(seed)
    for table in TABLES:
        groups = [g for g in import_module(f"cases.{table}").GROUPS if not wanted or {table, g.__name__} & set(wanted)]
        if groups:
            print("\n| Work | linewise, ms | Peer | Peer, ms | Ratio | To reach |\n|---|--:|---|--:|--:|--:|")
        for group in groups:
            with tempfile.TemporaryDirectory() as folder:
                for case in group(rng, Path(folder)):
                    print(f"| {' | '.join(measure(case))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
