"""A small seeded run of benchmarks/verdicts.py: few false alarms, and most harmful faults caught."""

import runpy
from pathlib import Path

import numpy as np

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "verdicts.py"))


def outcomes(part, repeats, chosen=lambda fault, n: n <= 500):
    """For each table of a part, whether its own finding is a problem, and whether any is."""
    lines = [(fault, n, right) for fault, n, right, _ in BENCHMARK["PARTS"][part] if chosen(fault, n)]
    found = [(right, names) for fault, n, right in lines for names, _ in BENCHMARK["verdicts"](fault, n, 1, repeats)]
    return np.array([(right in names, bool(names)) for right, names in found]).T


def test_clean_tables_seldom_get_a_problem():
    assert outcomes("clean", 1)[1].mean() <= 0.03


def test_harmful_faults_are_caught():
    assert outcomes("harmful", 1)[0].mean() >= 0.9


def test_long_tails_in_few_rows_seldom_pass_for_wrong_rows():
    assert outcomes("tails", 5, lambda fault, n: n == 30)[0].mean() <= 0.08
