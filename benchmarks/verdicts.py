"""How often the checks call a fit a problem, on seeded data whose faults are known.

python benchmarks/verdicts.py [--seed N] [--repeats N] [--only PART]
"""

import argparse
import zlib
from collections import Counter
from itertools import product

import numpy as np

import linewise as lw

KINDS = ("normal", "uniform", "skewed", "categorical")
WIDTHS = (1, 3, 10)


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


def series(values, correlation):
    """Independent values made autocorrelated along their first axis."""
    for at in range(1, len(values)):
        values[at] = correlation * values[at - 1] + (1 - correlation**2) ** 0.5 * values[at]
    return values


def narrowing(x, spread):
    """How many times too narrow the classical interval of the slope of x is."""
    squares = (x - x.mean()) ** 2
    return (squares @ spread**2 / squares.sum() / np.mean(spread**2)) ** 0.5


def bent(x, share):
    """A square of x that takes this share of the residual variance, beside errors of variance 1."""
    bend = x * x - np.polyval(np.polyfit(x, x * x, 1), x)
    return bend / bend.std() * (share / (1 - share)) ** 0.5


def funnel(x, ratio):
    """The spread that makes the classical interval of the slope of x this many times too narrow, or the steepest."""
    spreads = [0.2 + np.abs(x - x.mean()) ** power for power in np.arange(0.02, 8, 0.02)]
    return next((spread for spread in spreads if narrowing(x, spread) >= ratio), spreads[-1])


def faulty(rng, fault, n, width, kind):
    """A formula, a table with one fault, and the options of the fit. A fault's size follows its name."""
    fault, _, size = fault.partition(": ")
    size = float(size.split()[0].rstrip("%")) if size else 0
    x, errors, unused, options = numeric(rng, kind, n), rng.normal(size=n), {}, {}
    match fault:
        case "curve":
            errors += bent(x, size / 100)
        case "step":
            x = np.linspace(-2, 2, n)
            errors += size * (x > rng.uniform(-1, 1))
        case "unequal variance":
            errors *= funnel(x, size)
        case "autocorrelation" | "autocorrelation, no time given":
            x, errors = series(x, size), series(errors, size)
            options = {"order": True} if fault == "autocorrelation" else {}
        case "random walks":
            x, errors, unused["year"] = x.cumsum(), errors.cumsum(), np.arange(1820, 1820 + n)
        case "repeated measures" | "repeated measures, sparse numbers":
            subject = rng.permutation(np.arange(n) // 5)
            x = 0.9 * numeric(rng, kind, n)[subject] + 0.45 * x
            errors += rng.normal(size=n)[subject] * (size / (1 - size)) ** 0.5
            unused["v"] = subject if fault == "repeated measures" else rng.choice(10**6, n, replace=False)[subject]
        case "panel, firm effects" | "panel, autocorrelation" | "panel, independent rows":
            unused["year"], unused["firm"] = np.divmod(np.arange(n), n // 10)
            unused["year"] += 2000
            if fault == "panel, firm effects":
                x, errors = x + x[unused["firm"]], errors + rng.normal(size=n)[unused["firm"]]
            elif fault == "panel, autocorrelation":
                x, errors = (series(values.reshape(10, -1), size).ravel() for values in (x, errors))
            options = {"order": "year"} if rng.random() < 0.5 else {}
        case "bad leverage":
            rows = rng.choice(n, n // 20, replace=False)
            x[rows] = rng.normal(7, 0.3, len(rows))
            errors[rows] -= size
        case "one wrong value":
            errors[rng.integers(n)] = size
        case "skewed errors":
            errors = rng.lognormal(size=n)
        case "heavy tails":
            errors = rng.standard_t(3, n)
        case "unused whole numbers":
            unused = {
                f"v{at}": np.rint(50 + spread * (errors + rng.normal(0, 2, n))) for at, spread in enumerate((2, 9))
            }
    data, mean = design(rng, n, width, kind, None if fault == "none" else x)
    if fault == "near duplicates":
        data["copy"] = x + rng.normal(0, 0.05, n)
    y = np.exp(0.3 * mean / mean.std() + errors) if fault == "skewed outcome" else mean + errors
    y = np.rint(y) if "rounded" in fault else y
    keys = {"sorted by the outcome": [y], "sorted by a predictor": [x], "rounded and sorted": [y, np.rint(x)]}
    order = np.lexsort(keys[fault]) if fault in keys else slice(None)
    table = {name: values[order] for name, values in {**data, **unused, "y": y}.items()}
    return f"y ~ {' + '.join(data)}", table, options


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


def absorbed(rng, fault, n, width, kind):
    """A table of :func:`faulty` with an effect for each firm, and a formula that absorbs those."""
    formula, table, options = faulty(rng, fault.removeprefix("absorbed, "), n, width, kind)
    unit = table.setdefault("firm", rng.permutation(np.arange(n) // rng.choice([2, 5, 20])))
    table["y"] = table["y"] + rng.normal(0, 3, n)[unit]
    return f"{formula} | firm", table, options


def verdicts(fault, n, seed, repeats):
    """For each simulated table, the names of its problems and of its open questions."""
    make = counts if fault.startswith(("binomial", "poisson")) else absorbed if fault.startswith("absorbed") else faulty
    for width, kind, repeat in product(WIDTHS, KINDS, range(max(1, round(repeats)))):
        rng = np.random.default_rng([seed, zlib.crc32(f"{fault} {kind}".encode()), n, width, repeat])
        formula, data, options = make(rng, fault, n, width, kind)
        checks = lw.fit(formula, data, **options).check()
        yield {finding.name for finding in checks.problems}, {finding.name for finding in checks.questions}


# Each line: the fault, the rows, the finding that it concerns, and the share of the repeats that is run.
PARTS = {
    "clean": [
        *(("none", n, None, share) for n, share in {20: 1, 50: 1, 200: 1, 2_000: 0.25, 100_000: 0.05}.items()),
        ("sorted by the outcome", 200, None, 0.5),
        ("sorted by a predictor", 200, None, 0.5),
        ("rounded outcome", 200, None, 0.5),
        ("rounded and sorted", 200, None, 0.5),
        ("unused whole numbers", 200, None, 0.5),
        ("panel, independent rows", 200, None, 0.5),
        ("binomial", 500, None, 0.3),
        ("poisson", 500, None, 0.3),
    ],
    "harmful": [
        ("curve: 33% of the variance", 200, "linearity", 0.5),
        ("step: 6 SD", 200, "linearity", 0.5),
        ("unequal variance: 1.5 times too narrow", 200, "equal_variance", 0.5),
        ("autocorrelation: 0.7", 200, "independence", 0.5),
        ("random walks", 200, "independence", 0.5),
        ("repeated measures: 0.5", 200, "independence", 0.5),
        ("repeated measures, sparse numbers: 0.5", 200, "independence", 0.5),
        ("panel, firm effects", 200, "independence", 0.5),
        ("panel, autocorrelation: 0.7", 200, "independence", 0.5),
        ("bad leverage: 8 SD", 200, "outliers", 0.5),
        ("one wrong value: 20 SD", 30, "outliers", 0.5),
        ("near duplicates", 200, "collinearity", 0.5),
        ("binomial, curve", 500, "linearity", 0.3),
        ("poisson, curve", 500, "linearity", 0.3),
        ("poisson, overdispersion", 500, "overdispersion", 0.3),
    ],
    "near": [
        ("curve: 15% of the variance", 200, "linearity", 0.25),
        ("curve: 6% of the variance", 200, "linearity", 0.25),
        ("step: 3 SD", 200, "linearity", 0.25),
        ("unequal variance: 1.3 times too narrow", 200, "equal_variance", 0.25),
        ("unequal variance: 1.07 times too narrow", 200, "equal_variance", 0.25),
        ("autocorrelation: 0.5", 200, "independence", 0.25),
        ("autocorrelation: 0.25", 200, "independence", 0.25),
        ("autocorrelation, no time given: 0.7", 200, "independence", 0.25),
        ("repeated measures: 0.25", 200, "independence", 0.25),
        ("bad leverage: 5 SD", 200, "outliers", 0.25),
        ("one wrong value: 10 SD", 30, "outliers", 0.25),
    ],
    "absorbed": [
        ("absorbed, none", 200, None, 0.5),
        ("absorbed, panel, independent rows", 200, None, 0.5),
        ("absorbed, curve: 33% of the variance", 200, "linearity", 0.25),
        ("absorbed, panel, autocorrelation: 0.7", 200, "independence", 0.25),
        ("absorbed, one wrong value: 20 SD", 60, "outliers", 0.25),
    ],
    # No row is wrong in these, so their finding should be no problem.
    "tails": [
        ("skewed errors", 30, "outliers", 0.5),
        ("heavy tails", 30, "outliers", 0.5),
        ("skewed outcome", 30, "outliers", 0.5),
        ("skewed outcome", 300, "outliers", 0.25),
        ("skewed errors", 100_000, "outliers", 0.05),
        ("heavy tails", 100_000, "outliers", 0.05),
        ("curve: 0.1% of the variance", 100_000, "linearity", 0.05),
    ],
}


def line(fault, n, right, seed, repeats):
    found = list(verdicts(fault, n, seed, repeats))
    others = Counter(name for problems, _ in found for name in problems - {right})
    caught = f"{np.mean([right in problems for problems, _ in found]):.1%}" if right else "–"
    asked = np.mean([right in questions if right else bool(questions) for _, questions in found])
    wrong = np.mean([bool(problems - {right}) for problems, _ in found])
    print(
        f"| {fault} | {n:,} | {len(found):,} | {caught} | {asked:.1%} | {wrong:.1%} |", dict(others) or "", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--repeats", type=int, default=50, help="tables for each kind and number of predictors")
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    print(
        "| Fault | Rows | Tables | Its finding is a problem | A question | Another problem |\n|---|--:|--:|--:|--:|--:|"
    )
    for part in [arguments.only] if arguments.only else PARTS:
        for fault, n, right, share in PARTS[part]:
            line(fault, n, right, arguments.seed, arguments.repeats * share)


if __name__ == "__main__":
    main()
