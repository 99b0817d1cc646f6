"""Data and independent answers that several test files share."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd

import linewise as lw

DATA = Path(__file__).parent / "fixtures"


def close(actual, expected, rtol=1e-9, atol=0.0):
    np.testing.assert_allclose(np.array(actual, dtype=float), np.array(expected, dtype=float), rtol=rtol, atol=atol)


def said(model):
    return " ".join(map(str, model.notices))


def small():
    return pd.DataFrame(
        {
            "x": [1, 2, 3, 4, 5, 6, 7, 8],
            "y": [3.1, 4.8, 7.4, 8.7, 11.3, 12.9, 15.6, 16.5],
            "z": [21, 23, 22, 25, 21, 26, 24, 23],
            "w": [1, 1, 2, 2, 3, 3, 9, 9],
            "g": list("abababab"),
        }
    )


def mixed(n=300, seed=0):
    """Numbers, a few-level and a many-level factor, weights, clusters, and outcomes for each family."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(5, 2, n), "z": rng.uniform(1, 3, n), "w": rng.uniform(0.5, 4, n)})
    frame["g"] = rng.choice(list("abc"), n)
    frame["h"] = rng.choice([f"h{k}" for k in range(9)], n)
    frame["firm"] = rng.integers(0, 12, n)
    frame["t"] = rng.permutation(n)
    frame["y"] = 20 + frame.x - 2 * frame.z + (frame.g == "b") + rng.normal(size=n) * frame.z
    frame["yes"] = (rng.random(n) < 1 / (1 + np.exp(2 - 0.4 * frame.x))).astype(int)
    frame["count"] = rng.poisson(np.exp(0.2 * frame.x) * frame.z)
    return frame


def patients():
    """The example data with the extra columns of answers.R."""
    frame = pd.read_csv(lw.example("diabetes"))
    frame["band"] = [chr(96 + age // 10) for age in frame.age]
    frame["site"] = [f"s{(row + 1) * 7 % 9}" for row in range(len(frame))]
    frame["high"] = (frame.progression > 150).astype(int)
    return frame


@cache
def r_answers():
    table = pd.read_csv(DATA / "models" / "answers.csv")
    return {
        case: {w: part.value.to_numpy() for w, part in rows.groupby("what")} for case, rows in table.groupby("case")
    }


def exact_fit(columns, y, weights=None):
    """Estimates and standard errors from exact sums and 120-digit algebra."""
    columns = [[Fraction(value) for value in column] for column in (*columns, y)]
    weights = [1] * len(y) if weights is None else [Fraction(w) for w in weights]
    with mpmath.workdps(120):
        sums = [[sum(w * a * b for w, a, b in zip(weights, u, v, strict=True)) for v in columns] for u in columns]
        gram = mpmath.matrix([[mpmath.mpf(s.numerator) / s.denominator for s in row] for row in sums])
        p = len(columns) - 1
        inverse = gram[:p, :p] ** -1
        estimates = inverse * gram[:p, p]
        variance = (gram[p, p] - (gram[p, :p] * estimates)[0]) / (len(y) - p)
        return np.array([float(e) for e in estimates]), np.array(
            [float(mpmath.sqrt(variance * inverse[j, j])) for j in range(p)]
        )
