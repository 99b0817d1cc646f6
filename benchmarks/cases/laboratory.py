"""Passing and Bablok's line beside SciPy's median of slopes, and the search for a bend."""

import numpy as np
from scipy import stats
from timing import Case, about

import linewise as lw


def passing_bablok(rng, folder):
    for name, rows in (("5,000", 5e3), ("100,000", 1e5)):
        # An odd number of pairs has one median, which is then the same in any order of the slopes.
        true = rng.uniform(10, 100, about(rng, rows) // 4 * 4 + 2)
        x, y = true + rng.normal(0, 3, len(true)), 1.05 * true + rng.normal(0, 3, len(true))

        def ours(x=x, y=y):
            slope = lw.fit("y ~ x", {"x": x, "y": y}, method="passing_bablok").coefficients["estimate"][1]
            return [slope / (1 + slope)]

        # Their slope is Theil and Sen's of y on x + y. SciPy lists the pairs, which 100,000 rows do not allow.
        peer = ("scipy theilslopes", lambda x=x, y=y: [stats.theilslopes(y, x + y).slope], 2) if rows < 1e4 else ()
        yield Case(f"Passing-Bablok, {name} pairs", ours, *peer)


def bend(rng, folder):
    x = rng.uniform(0, 10, about(rng, 1e5))
    data = {"x": x, "y": x - np.maximum(x - 6, 0) + rng.normal(size=len(x))}
    yield Case("A bend in 100,000 rows", lambda: lw.fit("y ~ x + bend(x)", data).bends)


GROUPS = (passing_bablok, bend)
