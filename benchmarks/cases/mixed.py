"""Mixed models, beside statsmodels and, where R has it, lme4."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from timing import Case, about

import linewise as lw

SLOPE, CROSSED = "y ~ x + (x | g)", "y ~ x + (1 | g) + (1 | h)"
# Prints the least time of some fits and summaries, and then the coefficients and their errors.
_R = """
suppressMessages(library(lme4)); a <- commandArgs(TRUE); d <- read.csv(a[1]); d$g <- factor(d$g)
if (!is.null(d$h)) d$h <- factor(d$h)
times <- sapply(1:2, function(i) system.time(found <<- coef(summary(lmer(as.formula(a[2]), d))))[["elapsed"]])
cat(format(c(min(times), found[, 1], found[, 2]), digits = 12))
"""


def with_slopes(rng, rows, groups):
    """Unbalanced and shuffled groups, with correlated intercepts and slopes."""
    g = rng.permutation(np.append(np.arange(groups), rng.integers(groups, size=rows - groups)))
    x, levels = rng.uniform(0, 9, rows), rng.normal(0, 25, groups)
    slopes = 0.05 * levels + rng.normal(0, 6, groups)
    return pd.DataFrame({"g": g, "x": x, "y": 250 + levels[g] + (10 + slopes[g]) * x + rng.normal(0, 25, rows)})


def crossed(rng, rows, students, lecturers):
    """Ratings, with some lecturers much more often rated than others."""
    g, h = rng.integers(students, size=rows), rng.choice(lecturers, rows, p=rng.dirichlet(np.full(lecturers, 2.0)))
    x = rng.integers(2, size=rows)
    y = 3 - 0.1 * x + rng.normal(0, 0.33, students)[g] + rng.normal(0, 0.52, lecturers)[h] + rng.normal(0, 1.2, rows)
    return pd.DataFrame({"g": g, "h": h, "x": x, "y": y})


def ours(formula, frame):
    table = lw.fit(formula, frame).coefficients
    return [*table["estimate"], *table["std_error"]]


def by_statsmodels(frame):
    """Only the estimates: its errors come from the Hessian of all parameters, and so differ from lme4's."""
    fit = smf.mixedlm("y ~ x", frame, groups="g", re_formula="~x").fit()
    return [*fit.fe_params] if fit.pvalues.notna().any() else []


def by_lme4(name, formula, frame, folder, target):
    if not shutil.which("Rscript"):
        return Case(f"{name} (R is not installed)", lambda: ours(formula, frame))
    frame.to_csv(folder / "rows.csv", index=False)
    words = ["Rscript", "-e", _R.strip().replace("\n", "; "), str(folder / "rows.csv"), formula]
    seconds, *answer = map(float, subprocess.run(words, capture_output=True, check=True, text=True).stdout.split())
    return Case(name, lambda: ours(formula, frame), "lme4", lambda: answer, target, 1e-3, peer_seconds=seconds)


def mixed(rng, folder):
    for rows, groups, target in ((180, 18, 4), (20_000, 2_000, 80)):
        frame = with_slopes(rng, about(rng, rows), groups)
        name = f"Mixed: {rows:,} rows, {groups:,} groups, random slope"
        yield Case(
            name, lambda f=frame: ours(SLOPE, f)[:2], "statsmodels", partial(by_statsmodels, frame), target, 0.01
        )
    frame = with_slopes(rng, about(rng, 500_000), 50_000)
    yield by_lme4("Mixed: 500,000 rows, 50,000 groups, random slope", SLOPE, frame, folder, 20)
    frame = crossed(rng, about(rng, 73_000), 2_972, 1_128)
    yield by_lme4("Mixed: 73,000 rows, 2,972 × 1,128 crossed intercepts", CROSSED, frame, folder, 3)


GROUPS = (mixed,)
