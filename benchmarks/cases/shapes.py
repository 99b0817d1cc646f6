"""Fits of many shapes, at three sizes, from pandas and from polars, beside statsmodels' formula interface."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
import statsmodels.formula.api as smf
from timing import Case, about, numbers

import linewise as lw

SIZES = {"100": 100, "100k": 100_000, "500k": 500_000, "5M": 5_000_000}
# statsmodels builds the whole design matrix several times over; beyond this it is not run.
MOST_PEER_CELLS = 40_000_000


def table(rng, rows):
    data, _ = numbers(rng, rows, 3)
    frame = pd.DataFrame(data)
    frame["gappy"] = frame.x0.mask(rng.random(rows) < 0.05)
    frame["w"] = rng.uniform(0.5, 2, rows)
    frame["whole"] = rng.integers(0, 1000, rows)
    frame["t"] = 1.8e9 + np.sort(rng.uniform(0, 86_400, rows))
    frame["year"] = rng.integers(1990, 2026, rows)
    frame["tight"] = frame.x0 + frame.x1 + 1e-6 * rng.normal(size=rows)
    frame["sum"] = frame.x0 + frame.x1
    for name, levels in (("a", 3), ("b", 5), ("big", min(300, rows // 20)), ("large", min(200, rows // 25))):
        frame[name] = np.array([f"{name} {k}" for k in range(levels)])[rng.permutation(rows) % levels]
    return frame


# Name, our formula, the peer's where it differs, options, columns, and the ratio to reach from 500,000 rows.
SHAPES = (
    ("missing values", "y ~ gappy + x1 + x2", None, {}, 4, 4),
    ("weights", "y ~ x0 + x1 + x2", None, {"weights": "w"}, 4, 4),
    ("integers", "y ~ whole + year", None, {}, 3, 4),
    ("text factors with interactions", "y ~ a * b + a * x0", None, {}, 18, 4),
    ("two large factors", "y ~ x0 + big + large", None, {}, 500, 4),
    ("spline", "y ~ ns(x0, 4) + log(w)", "y ~ cr(x0, df=4, constraints='center') + np.log(w)", {}, 6, 4),
    ("timestamps", "y ~ t + x0", "y ~ I(t - 1.8e9) + x0", {}, 3, 4),
    ("R² near 1 (precise pass)", "tight ~ x0 + x1", None, {}, 3, 2),
    (
        "cubic in years (precise pass)",
        "y ~ poly(year, 3, raw=TRUE)",
        "y ~ I(year - 2e3) + I((year - 2e3)**2) + I((year - 2e3)**3)",
        {},
        4,
        2,
    ),
    ("aliased column (precise pass)", "y ~ x0 + x1 + sum", None, {}, 4, 2),
)


def sigma(formula, frame, **options):
    model = lw.fit(formula, frame, **options)
    return (model.coefficients, model.stats.sigma)[1]


def peer_sigma(formula, frame, weights=None):
    fitted = (smf.wls(formula, frame, weights=frame[weights]) if weights else smf.ols(formula, frame)).fit()
    return (fitted.pvalues, fitted.scale**0.5)[1]


def shapes(size, rng, folder):
    frame = table(rng, about(rng, SIZES[size]))
    for name, formula, theirs, options, columns, target in SHAPES:
        peer = (
            partial(peer_sigma, theirs or formula, frame, **options) if columns * len(frame) < MOST_PEER_CELLS else None
        )
        # The two splines place their knots differently.
        bounds = (target if SIZES[size] >= 500_000 else 1, 0.1 if name == "spline" else 1e-6)
        yield Case(f"{name}, {size}, pandas", partial(sigma, formula, frame, **options), "statsmodels", peer, *bounds)
        yield Case(
            f"{name}, {size}, polars",
            partial(sigma, formula, pl.from_pandas(frame), **options),
            "statsmodels",
            peer,
            *bounds,
        )


def named(size):
    group = partial(shapes, size)
    group.__name__ = f"shapes_{size}"
    return group


def wide(rng, folder):
    data, formula = numbers(rng, about(rng, 20_000), 1000, noise=10)
    frame = pd.DataFrame(data)

    def peer():
        fitted = sm.OLS(frame.y, sm.add_constant(frame.drop(columns="y"))).fit()
        return (fitted.pvalues, fitted.scale**0.5)[1]

    yield Case("1,000 predictors, 20k, pandas", partial(sigma, formula, frame), "statsmodels, arrays", peer)
    data, _ = numbers(rng, about(rng, 100_000), 1)
    g = rng.integers(0, 2000, len(data["y"]))
    frame = pd.DataFrame({**data, "g": g, "size": rng.normal(size=2000)[g]})
    yield Case("a 2,000-level factor, 100k, pandas", partial(sigma, "y ~ x0 + factor(g)", frame))
    yield Case("the same with an aliased column", partial(sigma, "y ~ x0 + factor(g) + size", frame))


def many_terms(rng, folder):
    data, _ = numbers(rng, about(rng, 3000), 44)
    model = lw.fit("y ~ .^2", data)
    for kind in (2, 3):
        yield Case(f"`anova({kind})` of 990 terms", partial(model.anova, kind))
    for rows, levels in ((20_000, 200), (200_000, 200), (20_000, 1000)):
        data, _ = numbers(rng, about(rng, rows), 1)
        data["g"] = rng.integers(0, levels, len(data["y"]))
        fit = partial(lw.fit, "y ~ x0 + factor(g)", data)
        yield Case(f"median regression, {rows:,} rows and {levels:,} levels", partial(fit, method="quantile"))
    yield Case("100 resamples of the last, by least squares", partial(fit().bootstrap, 100))


GROUPS = (*map(named, SIZES), wide, many_terms)
