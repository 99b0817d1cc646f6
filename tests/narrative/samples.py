"""A table with a column for every kind of model, and ways to read numbers back from sentences."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"


def study(n=200, seed=1):
    rng = np.random.default_rng(seed)
    x, z, income = rng.normal(50, 12, n), rng.normal(0, 1, n), np.exp(rng.normal(10, 0.8, n))
    g, time = rng.choice(["a", "b", "c"], n), rng.uniform(1, 5, n)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "s": rng.choice(["f", "m"], n),
            "income": income,
            "time": time,
            "noise": rng.normal(size=n),
            "w": rng.uniform(0.5, 3, n),
            "id": np.arange(n) % 50,
            "day": np.datetime64("2020-01-01") + 10 * np.arange(n),
            "y": 5 + 0.3 * x - 2 * z + (g == "b") * 0.2 * x + rng.normal(0, 4, n),
            "size": np.exp(1 + 0.02 * x - 0.3 * np.log(income) + rng.normal(0, 0.3, n)),
            "hump": 20 - 0.02 * (x - 55) ** 2 + rng.normal(0, 2, n),
            "died": 1 * (rng.random(n) < 1 / (1 + np.exp(4 - 0.07 * x + 0.9 * z - 1.5 * (g == "b")))),
            "visits": rng.poisson(time * np.exp(-1 + 0.02 * x)),
        }
    )


def hostile(n=40):
    """Names and levels that are markup in some format. The outcome is the last column."""
    rng = np.random.default_rng(2)
    return {
        "<script>": rng.normal(size=n),
        "\\input{x}": rng.normal(size=n),
        "a_b|c": np.resize(["$x$", "[red]", "=1+1", "_*u* \x1b[31m"], n).tolist(),
        "$\\frac$": rng.normal(size=n),
        "50% & #1 ~é^": rng.normal(size=n),
    }


HOSTILE_FORMULA = "`50% & #1 ~é^` ~ ."
HOSTILE_TEXTS = ("<script>", "\\input{x}", "a_b|c", "$x$", "[red]", "=1+1", "$\\frac$", "50% & #1 ~é^")


def flat(text):
    return " ".join(str(text).split())


def assert_shown(text, pattern, *expected):
    """Each # in the pattern stands for a number, which must be the expected one to its last shown digit."""
    found = re.search(re.escape(pattern).replace(r"\#", f"({NUMBER})"), flat(text))
    assert found, f"{pattern!r} is not in: {flat(text)}"
    for shown, value in zip(found.groups(), expected, strict=True):
        digits = Decimal(shown.replace(",", ""))
        assert abs(float(digits) - value) <= 0.5001 * 10.0 ** digits.as_tuple().exponent, (shown, value)
