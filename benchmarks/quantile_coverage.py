"""How often the 95% intervals of a quantile fit cover the truth.

python benchmarks/quantile_coverage.py [rows|others|clusters|ties] [--samples 2000]

Each figure is the share of intervals that hold the true value, over the samples and all coefficients but the intercept.
"""

import argparse
from functools import partial

import numpy as np
from scipy import stats

import linewise as lw


def normal(rng, n, quantile):
    x = rng.normal(size=n)
    return "y ~ x", {"x": x, "y": x + rng.normal(size=n)}, [1]


def skewed(rng, n, quantile):
    x = rng.normal(size=n)
    return "y ~ x", {"x": x, "y": x + rng.lognormal(0, 0.75, n)}, [1]


def widening(rng, n, quantile):
    """The spread grows ninefold along x."""
    x = rng.uniform(0, 4, n)
    return "y ~ x", {"x": x, "y": (0.5 + x) * rng.normal(size=n)}, [stats.norm.ppf(quantile)]


def groups(rng, n, quantile):
    """Three groups with spreads of 1, 2 and 3."""
    group, x, z = np.arange(n) % 3, rng.normal(size=n), stats.norm.ppf(quantile)
    return "y ~ factor(g) + x", {"g": group, "x": x, "y": (1 + group) * rng.normal(size=n)}, [z, 2 * z, 0]


def heavy_tails(rng, n, quantile):
    """Five predictors, and errors from t with 3 degrees of freedom."""
    return "y ~ .", {**{name: rng.normal(size=n) for name in "abcde"}, "y": rng.standard_t(3, n)}, [0] * 5


def uniform(rng, n, quantile):
    """Two correlated predictors, and errors that stop short at both ends."""
    x, z = rng.normal(size=(2, n))
    return "y ~ x + z", {"x": x, "z": x + z / 2, "y": rng.uniform(-1, 1, n)}, [0, 0]


def outliers(rng, n, quantile):
    """Three predictors, and a tenth of the errors five times as large as the rest."""
    y = rng.normal(size=n) * np.where(rng.random(n) < 0.1, 5, 1)
    return "y ~ .", {**{name: rng.uniform(size=n) for name in "abc"}, "y": y}, [0] * 3


def costs(rng, n, quantile):
    """Gamma outcomes in proportion to a skewed predictor, and to a group that holds a third of the rows."""
    x, group = rng.lognormal(0, 0.5, n), np.arange(n) % 3 == 0
    y = (1 + x + group) * rng.gamma(2, 1, n)
    return "y ~ x + g", {"x": x, "g": group * 1.0, "y": y}, [stats.gamma.ppf(quantile, 2)] * 2


def weighted(rng, n, quantile):
    """A curve, Gumbel's errors and a survey's weights."""
    x = rng.uniform(-1, 1, n)
    return "y ~ x + I(x^2)", {"x": x, "y": x**2 + rng.gumbel(size=n), "w": rng.uniform(1, 4, n)}, [0, 1]


def clustered(rng, count, quantile, size=10, uneven=False):
    """A treatment given to whole clusters and a predictor within them; half of the variance is between clusters."""
    cluster = np.repeat(np.arange(count), rng.geometric(1 / size, count) if uneven else size)
    x = rng.normal(size=len(cluster)) + rng.normal(size=count)[cluster]
    y = rng.normal(size=count)[cluster] + rng.normal(size=len(cluster))
    return "y ~ treated + x", {"treated": cluster % 2, "x": x, "y": y, "cluster": cluster}, [0, 0]


def rounded(rng, n, quantile, spread=1.0):
    """Two groups with whole numbers as outcomes, so that the true difference is a whole number."""
    group, centres = np.arange(n) % 2, rng.uniform(0, 1, 2)
    truth = np.round(centres + spread * stats.norm.ppf(quantile))
    return "y ~ g", {"g": group, "y": np.round(centres[group] + spread * rng.normal(size=n))}, [truth[1] - truth[0]]


SUITES = {
    "rows": (
        {"normal": normal, "skewed": skewed, "widening": widening, "groups": groups, "heavy tails": heavy_tails},
        (30, 100, 300, 1000),
        (0.1, 0.25, 0.5, 0.75, 0.9),
    ),
    # No constant of the method was chosen with these.
    "others": (
        {"uniform": uniform, "outliers": outliers, "costs": costs, "weighted": weighted},
        (50, 200),
        (0.1, 0.25, 0.5, 0.75, 0.9),
    ),
    "clusters": (
        {"of 10": clustered, "uneven": partial(clustered, uneven=True), "of 2,000": partial(clustered, size=2000)},
        (8, 30),
        (0.5, 0.9),
    ),
    "ties": ({"SD 1": rounded, "SD 10": partial(rounded, spread=10.0)}, (50, 500, 5000), (0.5, 0.9)),
}


def coverage(make, size, quantile, samples, rng):
    covered = []
    for _ in range(samples):
        formula, data, truth = make(rng, size, quantile)
        options = {"cluster": "cluster"} if "cluster" in data else {}
        options |= {"weights": "w", "weight_kind": "sampling"} if "w" in data else {}
        table = lw.fit(formula, data, method="quantile", quantile=quantile, **options).coefficients[1:]
        covered.append((table["ci_low"].to_numpy() <= truth) & (truth <= table["ci_high"].to_numpy()))
    return 100 * np.mean(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="rows")
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--sizes", type=int, nargs="+", help="rows, or clusters")
    parser.add_argument("--seed", type=int)
    arguments = parser.parse_args()
    makers, sizes, quantiles = SUITES[arguments.suite]
    rng = np.random.default_rng(arguments.seed)
    print(f"{'quantile':>20}", *(f"{quantile:5}" for quantile in quantiles))
    for size in arguments.sizes or sizes:
        for name, make in makers.items():
            shares = (coverage(make, size, quantile, arguments.samples, rng) for quantile in quantiles)
            print(f"{name:>14}{size:6}", *(f"{share:5.1f}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
