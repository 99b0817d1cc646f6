"""Try seeded combinations of table, formula and options against the rules of tests/combinations.py.

python benchmarks/combinations.py --seeds 0 2000 --rules forms saved --kinds absorbed lasso
"""

import argparse
import runpy
import tempfile
import time
from collections import Counter
from pathlib import Path

TRIALS = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "combinations.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 1000), metavar=("FIRST", "END"))
    parser.add_argument("--rules", nargs="+", choices=TRIALS["RULES"], default=TRIALS["RULES"])
    parser.add_argument("--kinds", nargs="+", choices=TRIALS["KINDS"], default=list(TRIALS["KINDS"]))
    parser.add_argument("--refusals", type=Path, help="write each distinct refusal to this file, for reading")
    given = parser.parse_args()
    faults, seconds, refusals, fitted = Counter(), Counter(), {}, 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(*given.seeds):
            trial = TRIALS["Trial"].drawn(seed, Path(folder), given.kinds)
            for rule in given.rules:
                start = time.process_time()
                trial.attempt(rule, getattr(trial, f"rule_{rule}"))
                seconds[rule] += time.process_time() - start
            fitted += not isinstance(trial.model, Exception)
            for what, detail in trial.faults:
                faults[what, trial.kind] += 1
                if faults[what, trial.kind] <= 2:
                    print(f"{what}: {detail}", flush=True)
            refusals = trial.refusals | refusals
            if given.refusals:
                given.refusals.write_text("".join(f"{text}  <- {case}\n" for text, case in sorted(refusals.items())))
    print(f"{len(range(*given.seeds))} combinations, {fitted} fitted, {faults.total()} faults")
    print("CPU seconds:", ", ".join(f"{rule} {spent:.1f}" for rule, spent in seconds.items()))
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
