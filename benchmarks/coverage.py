"""How often 95% intervals hold the truth where their assumptions hold. The argument is the number of data sets."""

import sys
import warnings

import numpy as np

import linewise as lw

SEED = 20270102


def covers(table, truth, low="ci_low", high="ci_high"):
    return not (table[low][-1] or -np.inf) > truth and not (table[high][-1] or np.inf) < truth


def line(rng, n=30):
    x = rng.uniform(1, 10, n)
    return {"x": x, "y": 1 + 2 * x + rng.normal(size=n)}


def classical(rng):
    return covers(lw.fit("y ~ x", line(rng)).coefficients, 2)


def unequal_variance(rng):
    x = rng.normal(size=100)
    return covers(
        lw.fit("y ~ x", {"x": x, "y": 2 * x + rng.normal(size=100) * (0.3 + np.abs(x))}, se="hc3").coefficients, 2
    )


def clustered(count, resampled=False):
    def trial(rng):
        g = np.repeat(np.arange(count), rng.integers(5, 16, count))
        x = rng.normal(size=count)[g]
        y = 2 * x + rng.normal(size=count)[g] + rng.normal(size=len(g))
        model = lw.fit("y ~ x", {"x": x, "y": y, "g": g}, cluster="g")
        return covers(model.bootstrap(399, int(rng.integers(2**32))) if resampled else model.coefficients, 2)

    return trial


def false_positive(rng, count, treated, balanced):
    """A treatment with no effect, given to whole clusters, whose rows correlate at 0.3."""
    sizes = np.full(count, 6) if balanced else np.ceil(rng.lognormal(1.3, 1, count)).astype(int)
    g = np.repeat(np.arange(count), sizes)
    y = rng.normal(0, 0.3**0.5, count)[g] + rng.normal(0, 0.7**0.5, len(g))
    table = {"g": g, "treated": 1.0 * (g < treated), "x": rng.normal(size=len(g)), "y": y}
    return lw.fit("y ~ x + treated", table, cluster="g").coefficients["p_value"][-1] <= 0.05


def survey(rng):
    table = {"x": rng.normal(size=200), "y": rng.integers(0, 2, 200), "w": rng.uniform(500, 1500, 200)}
    return covers(lw.fit("y ~ x", table, family="binomial", weights="w").coefficients, 0)


def bootstrap(rng):
    return covers(lw.fit("y ~ x", line(rng, 100)).bootstrap(seed=int(rng.integers(2**32))), 2)


def prediction(rng):
    return covers(lw.fit("y ~ x", line(rng, 15)).predict({"x": 8}), 17 + rng.normal(), "pi_low", "pi_high")


def widest_row(limits):
    def trial(rng):
        x = np.append(rng.uniform(1, 10, 200), 9.5)
        y = 2 * x + x * (rng.lognormal(0, 0.5, 201) - 1.13)
        with warnings.catch_warnings(action="ignore"):
            table = lw.fit("y ~ x", {"x": x[:-1], "y": y[:-1]}).predict({"x": x[-1]}, limits=limits)
        return covers(table, y[-1], "pi_low", "pi_high")

    return trial


def inverse(rng):
    x = np.repeat([1.0, 2, 5, 10, 20], 3)
    model = lw.fit("y ~ x", {"x": x, "y": 2 * x * rng.normal(1, 0.05, 15)}, weights="1/x^2")
    return covers(model.inverse(14 * rng.normal(1, 0.05)), 7)


TRIALS = {
    "Classical, 30 rows": classical,
    "HC3, 100 rows of unequal variance": unequal_variance,
    "10 clusters, predictor constant within them": clustered(10),
    "100 clusters, predictor constant within them": clustered(100),
    "Bootstrap, 100 rows": bootstrap,
    "Bootstrap, 6 clusters": clustered(6, resampled=True),
    "Bootstrap, 30 clusters": clustered(30, resampled=True),
    "Logistic, survey weights, 200 rows": survey,
    "Prediction limits, 15 rows": prediction,
    "Prediction limits at the wide end of a skewed fan, 200 rows": widest_row("normal"),
    'The same with `limits="spread"`': widest_row("spread"),
    "Inverse prediction, 15 standards, weights 1/x²": inverse,
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 4000
    print(f"{count:,} data sets each\n\n| Interval | Covers |\n|---|--:|")
    for name, trial in TRIALS.items():
        rng = np.random.default_rng(SEED)
        print(f"| {name} | {np.mean([trial(rng) for _ in range(count)]):.1%} |", flush=True)
    print("\nFalse positives at 5%: equal clusters / unequal ones\n")
    print("| Clusters | 2 treated | 3 | 10 | Half |\n|--:|--:|--:|--:|--:|")
    for clusters in (6, 20, 100, 1000, 5000):
        rng, cells = np.random.default_rng(SEED), []
        for treated in (2, 3, 10, clusters // 2):
            rates = (
                np.mean([false_positive(rng, clusters, treated, equal) for _ in range(count // 2)])
                for equal in (True, False)
            )
            cells.append(" / ".join(f"{rate:.1%}" for rate in rates) if 2 * treated <= clusters else "")
        print(f"| {clusters:,} | {' | '.join(cells)} |", flush=True)
