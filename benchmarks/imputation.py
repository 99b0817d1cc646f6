"""Coverage and bias of pooled intervals, where a third of a column is missing at random.

    python benchmarks/imputation.py [--repeats 1000] [--seed 0] [CASE ...]

A value is more often missing where the outcome is high, so the complete rows alone are biased. Bias is in standard
deviations of the estimate, and is measured from the mean of the fits to the same tables before values were removed.
"""

import argparse
from itertools import cycle

import numpy as np
from scipy import special

import linewise as lw

ROWS, IMPUTATIONS = 200, 20


def predictors(rng, rows=ROWS):
    z = rng.normal(size=rows)
    return 0.5 * z + 0.75**0.5 * rng.normal(size=rows), z, rng.normal(size=rows)


def linear(rng):
    x, z, noise = predictors(rng)
    return "y ~ x + z", {"y": x + z + noise, "x": x, "z": z}, [0, 1, 1], {}


def interaction(rng):
    x, z, noise = predictors(rng)
    return "y ~ x * z", {"y": x + z + x * z + noise, "x": x, "z": z}, [0, 1, 1, 1], {}


def square(rng):
    x, z, noise = predictors(rng)
    return "y ~ x + I(x^2) + z", {"y": x + x**2 + z + noise, "x": x, "z": z}, [0, 1, 1, 1], {}


def yes_no(rng):
    x, z, _ = predictors(rng)
    y = rng.binomial(1, special.expit(x - 0.5 * z))
    return "y ~ x + z", {"y": y, "x": x, "z": z}, [0, 1, -0.5], {"family": "binomial"}


def yes_no_interaction(rng):
    x, z, _ = predictors(rng)
    y = rng.binomial(1, special.expit(x - 0.5 * z + 0.5 * x * z))
    return "y ~ x * z", {"y": y, "x": x, "z": z}, [0, 1, -0.5, 0.5], {"family": "binomial"}


def counts(rng):
    x, z, _ = predictors(rng)
    y = rng.poisson(np.exp(1 + 0.5 * x - 0.3 * z) * rng.gamma(3, 1 / 3, ROWS))
    return "y ~ x + z", {"y": y, "x": x, "z": z}, [1, 0.5, -0.3], {"family": "negative_binomial"}


def binary_predictor(rng):
    x, z, noise = predictors(rng)
    x = (x > 0.3) * 1.0
    return "y ~ x * z", {"y": x + z + x * z + noise, "x": x, "z": z}, [0, 1, 1, 1], {}


def factor(rng):
    x, z, noise = predictors(rng)
    level = np.digitize(x, [-0.5, 0.5])
    y = np.array([0, 1, -1])[level] + z + noise
    return "y ~ factor(x) + z", {"y": y, "x": level * 1.0, "z": z}, [0, 1, -1, 1], {}


def skewed(rng):
    x, z, noise = predictors(rng)
    x = np.exp(0.8 * x)
    return "y ~ x + z", {"y": x + z + noise, "x": x, "z": z}, [0, 1, 1], {}


def logarithm(rng):
    x, z, noise = predictors(rng)
    return "y ~ log(x) + z", {"y": x + z + noise, "x": np.exp(x), "z": z}, [0, 1, 1], {}


def bounded(rng):
    x, z, noise = predictors(rng)
    x = np.floor(18 + 62 * special.ndtr(x))
    return "y ~ x + z", {"y": x / 20 + z + noise, "x": x, "z": z}, [0, 0.05, 1], {}


def many_zeros(rng):
    x, z, noise = predictors(rng)
    x = (rng.random(ROWS) < special.expit(z)) * np.exp(0.5 * x)
    return "y ~ x + z", {"y": x + z + noise, "x": x, "z": z}, [0, 1, 1], {}


def close_fit(rng):
    x, z, noise = predictors(rng)
    return "y ~ x + I(x^2) + z", {"y": x + x**2 + z + 0.1 * noise, "x": x, "z": z}, [0, 1, 1, 1], {}


def unused_column(rng):
    """Whether x is missing depends on a column outside the model."""
    x, z, noise = predictors(rng)
    table = {"y": x + z + x * z + noise, "x": x, "z": z, "a": x + 0.7 * noise + 0.5 * rng.normal(size=ROWS)}
    return "y ~ x * z", table, [0, 1, 1, 1], {"driver": "a"}


def outcome(rng):
    x, z, noise = predictors(rng)
    table = {"y": x + z + noise, "x": x, "z": z, "a": x + noise + 0.7 * rng.normal(size=ROWS)}
    return "y ~ x + z", table, [0, 1, 1], {"driver": "a", "gaps": ["y"]}


def skewed_outcome(rng):
    """The line is only the best approximation, and would often predict below zero."""
    x, z, noise = predictors(rng)
    slope = 0.5 * np.exp(0.5)
    table = {"y": np.exp(0.5 * x + 0.5 * z + 0.5 * noise), "x": x, "z": z, "a": rng.normal(size=ROWS)}
    return "y ~ x + z", table, [2 * slope, slope, slope], {"driver": "a", "gaps": ["y"], "se": "hc3"}


def two_columns(rng):
    x, z, noise = predictors(rng)
    return "y ~ x * z", {"y": x + z + x * z + noise, "x": x, "z": z}, [0, 1, 1, 1], {"gaps": ["x", "z"]}


def unequal_variance(rng):
    x, z, noise = predictors(rng)
    return "y ~ x + z", {"y": x + z + noise * np.exp(0.3 * z), "x": x, "z": z}, [0, 1, 1], {"se": "hc3"}


def grouped(rng, related=0.0):
    """Forty groups of five rows, whose effects may be related to x. The column w describes groups."""
    x, z, noise = predictors(rng)
    group = np.arange(ROWS) // 5
    level, effect, w = rng.normal(size=(3, ROWS // 5))[:, group]
    x = x + level
    return {"y": x + z + w + effect + related * level + noise, "x": x, "z": z, "w": w, "g": group}


def clustered(rng):
    return "y ~ x + z + w", grouped(rng), [0, 1, 1, 1], {"cluster": "g"}


def cluster_slopes(rng):
    """Twenty clusters of ten rows, each with a slope of its own."""
    x, z, noise = predictors(rng)
    group = np.arange(ROWS) // 10
    level, slope = rng.normal(0, [[0.5], [0.7]], (2, ROWS // 10))[:, group]
    table = {"y": level + (1 + slope) * x + z + 0.7 * noise, "x": x, "z": z, "g": group}
    return "y ~ x + z", table, [0, 1, 1], {"cluster": "g"}


def cluster_slopes_y(rng):
    formula, table, truth, options = cluster_slopes(rng)
    return formula, table, truth, options | {"driver": "z", "gaps": ["y"]}


def change_score(rng):
    """The column a is y - x, and is known where both of those are missing."""
    x, z, noise = predictors(rng)
    y = 0.6 * x + z + noise
    return (
        "y ~ x + z",
        {"y": y, "x": x, "z": z, "a": y - x},
        [0, 0.6, 1],
        {"driver": "z", "gaps": ["x", "y"], "together": True},
    )


def group_column(rng):
    return "y ~ x + z + w", grouped(rng), [0, 1, 1, 1], {"cluster": "g", "gaps": ["w"], "whole": "g"}


def mixed(rng):
    table = grouped(rng)
    table["y"] += table["x"] * rng.normal(0, 0.5, ROWS // 5)[table["g"]]
    return "y ~ x + z + w + (1 + x | g)", table, [0, 1, 1, 1], {}


def absorbed(rng):
    return "y ~ x + z | g", grouped(rng, related=1.0), [1, 1], {}


CASES = (
    *(linear, interaction, square, yes_no, yes_no_interaction, counts, binary_predictor, factor, skewed, logarithm),
    *(bounded, many_zeros, close_fit, unused_column, outcome, skewed_outcome, two_columns, unequal_variance),
    *(clustered, cluster_slopes, cluster_slopes_y, change_score, group_column, mixed, absorbed),
)


def with_gaps(table, rng, driver="y", gaps=("x",), whole=None, together=False):
    """The odds of a gap grow e-fold with each standard deviation of the driver. ``whole`` groups lose all or none."""
    groups = np.arange(ROWS) if whole is None else table[whole]
    score = np.bincount(groups, table[driver]) / np.bincount(groups)
    chance = special.expit((score - score.mean()) / score.std() - 0.83)
    lost = rng.random((1 if together else len(gaps), len(chance))) < chance
    return table | {name: np.where(own[groups], np.nan, table[name]) for name, own in zip(gaps, cycle(lost))}


def measured(case, repeats, seed):
    """Per slope: its name, the pooled coverage and bias, and those of the complete rows."""
    rng, tables = np.random.default_rng(seed), []
    for repeat in range(repeats):
        formula, table, truth, options = case(rng)
        gappy = with_gaps(
            table, rng, **{key: options.pop(key) for key in ("driver", "gaps", "whole", "together") if key in options}
        )
        fits = [lw.fit(formula, data, **options) for data in (table, gappy)]
        fits.append(lw.fit(formula, gappy, impute=IMPUTATIONS, seed=repeat, **options))
        tables.append([fit.coefficients.select("estimate", "ci_low", "ci_high").to_numpy().T for fit in fits])
    estimates, lows, highs = np.array(tables).transpose(2, 1, 0, 3)
    coverage = ((lows <= truth) & (truth <= highs)).mean(axis=1)
    bias = (estimates - estimates[0]).mean(axis=1) / estimates.std(axis=1)
    rows = zip(fits[0].coefficients["term"], coverage[2], bias[2], coverage[1], bias[1], strict=True)
    return [row for row in rows if row[0] != "(Intercept)"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"{'Case':20}{'Term':14}{'Covers':>8}{'Bias':>7}   Complete rows")
    for case in (case for case in CASES if case.__name__ in arguments.cases or not arguments.cases):
        for term, covers, bias, alone, its_bias in measured(case, arguments.repeats, arguments.seed):
            print(f"{case.__name__:20}{term:14}{covers:8.1%}{bias:+7.2f}{alone:9.1%}{its_bias:+7.2f}", flush=True)


if __name__ == "__main__":
    main()
