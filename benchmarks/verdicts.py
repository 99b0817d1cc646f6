"""How often the checks call a fit a problem, on seeded data whose faults are known.

python benchmarks/verdicts.py [--seed N] [--repeats N] [--only clean|harmful|harmless|tails|families]
"""

import argparse
import zlib
from collections import Counter
from itertools import product

import numpy as np

import linewise as lw

KINDS = ("normal", "uniform", "skewed", "categorical")
WIDTHS = (1, 3, 10)
# Rows, and the share of the repeats that is run at that size.
SIZES = {20: 1, 50: 1, 200: 1, 2_000: 0.25, 100_000: 0.05}


def numeric(rng, kind, n):
    """A predictor with a mean of 0 and a variance of 1."""
    if kind == "uniform":
        return rng.uniform(-(3**0.5), 3**0.5, n)
    return rng.exponential(size=n) - 1 if kind == "skewed" else rng.normal(size=n)


def design(rng, n, width, kind, first=None):
    """Predictors, and the mean that they give. Every other categorical one has two levels, and the rest three."""
    data, mean = {}, np.zeros(n)
    for at in range(width):
        if at == 0 and first is not None:
            values = data["x0"] = first
        elif kind == "categorical":
            values = rng.permutation(np.arange(n) % (2 + at % 2))
            data[f"x{at}"] = np.array(["a", "b", "c"])[values]
        else:
            values = data[f"x{at}"] = numeric(rng, kind, n)
        mean += values * (1 if at == 0 else 0.5)
    return data, mean


def series(rng, values, correlation):
    for at in range(1, len(values)):
        values[at] = correlation * values[at - 1] + (1 - correlation**2) ** 0.5 * values[at]
    return values


def narrowing(x, spread):
    """How many times too narrow the classical interval of the slope of x is."""
    squares = (x - x.mean()) ** 2
    return (squares @ spread**2 / squares.sum() / np.mean(spread**2)) ** 0.5


def faulty(rng, fault, n, width, kind):
    """A table with one fault, and its formula."""
    x, errors, unused = numeric(rng, kind, n), rng.normal(size=n), {}
    match fault:
        case "curve" | "curve worth 0.1%":
            bend = x * x - np.polyval(np.polyfit(x, x * x, 1), x)
            errors += bend / bend.std() * (0.5 if fault == "curve" else 0.001) ** 0.5
        case "unequal variance":
            spreads = (0.2 + np.abs(x - x.mean()) ** power for power in np.arange(0.1, 8, 0.05))
            errors *= next(spread for spread in spreads if narrowing(x, spread) >= 1.5)
        case "autocorrelation":
            x, errors = series(rng, x, 0.7), series(rng, errors, 0.7)
        case "repeated measures":
            unused["subject"] = subject = rng.permutation(np.arange(n) // 5)
            x = 0.9 * x[subject] + 0.45 * numeric(rng, kind, n)
            errors = errors[subject] + rng.normal(size=n)
        case "bad leverage":
            rows = rng.choice(n, n // 20, replace=False)
            x[rows] = rng.normal(7, 0.3, len(rows))
            errors[rows] -= 8
        case "skewed errors":
            errors = rng.lognormal(size=n)
        case "step":
            x = np.linspace(-2, 2, n)
            errors += 6 * (x > rng.uniform(-1, 1))
        case "heavy tails":
            errors = rng.standard_t(3, n)
        case "slightly unequal variance":
            errors *= 1 + 0.1 * np.tanh(x)
    data, mean = design(rng, n, width, kind, None if fault == "none" else x)
    if fault == "skewed outcome":
        return f"y ~ {' + '.join(data)}", {**data, "y": np.exp(0.3 * mean / mean.std() + errors)}, {}
    if fault == "near duplicates":
        data["copy"] = x + rng.normal(0, 0.05, n)
    return f"y ~ {' + '.join(data)}", {**data, **unused, "y": mean + errors}, {}


def counts(rng, fault, n, width, kind):
    """A table with a yes/no or count outcome, and its formula."""
    family, _, fault = fault.partition(", ")
    x = numeric(rng, kind, n)
    data, mean = design(rng, n, width, kind, x)
    linear = (mean - mean.mean()) * (0.7 if family == "binomial" else 0.25)
    if fault == "curve":
        linear -= np.minimum(x * x - 1, 6) * (0.8 if family == "binomial" else 0.3)
    if family == "binomial":
        y = rng.random(n) < 1 / (1 + np.exp(-linear))
    else:
        y = rng.poisson(np.exp(1.5 + linear) * (rng.gamma(3, 1 / 3, n) if fault == "overdispersion" else 1))
    return f"y ~ {' + '.join(data)}", {**data, "y": y.astype(int)}, {"family": family}


def problems(make, fault, n, seed, repeats):
    """For each simulated table, the names of its problems."""
    for width, kind, repeat in product(WIDTHS, KINDS, range(max(1, round(repeats)))):
        rng = np.random.default_rng([seed, zlib.crc32(f"{fault} {kind}".encode()), n, width, repeat])
        formula, data, options = make(rng, fault, n, width, kind)
        yield {finding.name for finding in lw.fit(formula, data, **options).check().problems}


HARMFUL = {
    "curve": "linearity",
    "step": "linearity",
    "unequal variance": "equal_variance",
    "autocorrelation": "independence",
    "repeated measures": "independence",
    "bad leverage": "outliers",
    "near duplicates": "collinearity",
}
HARMLESS = ("skewed errors", "heavy tails", "slightly unequal variance", "curve worth 0.1%")
# No row is wrong in these, so their finding, outliers, should be no problem.
TAILS = (("skewed errors", 30), ("heavy tails", 30), ("skewed outcome", 30), ("skewed outcome", 300))
FAMILIES = {
    "binomial": None,
    "poisson": None,
    "binomial, curve": "linearity",
    "poisson, curve": "linearity",
    "poisson, overdispersion": "overdispersion",
}


def line(make, fault, n, right, seed, repeats):
    found = list(problems(make, fault, n, seed, repeats))
    others = Counter(name for names in found for name in names if name != right)
    caught = f"{np.mean([right in names for names in found]):.1%}" if right else "–"
    wrong = np.mean([bool(names - {right}) for names in found])
    print(f"| {fault} | {n:,} | {len(found):,} | {caught} | {wrong:.1%} |", dict(others) or "", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--repeats", type=int, default=50, help="tables for each kind and number of predictors")
    parser.add_argument("--only", choices=("clean", "harmful", "harmless", "tails", "families"))
    arguments = parser.parse_args()
    parts = {
        "clean": [(faulty, "none", n, None, share) for n, share in SIZES.items()],
        "harmful": [(faulty, fault, 200, right, 0.5) for fault, right in HARMFUL.items()],
        "harmless": [(faulty, fault, 100_000, None, 0.05) for fault in HARMLESS],
        "tails": [(faulty, fault, n, "outliers", 0.25) for fault, n in TAILS],
        "families": [(counts, fault, 500, right, 0.3) for fault, right in FAMILIES.items()],
    }
    print("| Fault | Rows | Tables | Its finding is a problem | Another is |\n|---|--:|--:|--:|--:|")
    for name, lines in parts.items():
        for make, fault, n, right, share in lines if arguments.only in (None, name) else ():
            line(make, fault, n, right, arguments.seed, arguments.repeats * share)


if __name__ == "__main__":
    main()
