"""How often 95% intervals hold the truth where their assumptions hold. The argument is the number of data sets."""

import sys

import numpy as np

import linewise as lw

SEED = 20270102


def covers(table, truth, low="ci_low", high="ci_high"):
    return table[low][-1] <= truth <= table[high][-1]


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


def clustered(count):
    def trial(rng):
        g = np.repeat(np.arange(count), rng.integers(5, 16, count))
        x = rng.normal(size=count)[g]
        y = 2 * x + rng.normal(size=count)[g] + rng.normal(size=len(g))
        return covers(lw.fit("y ~ x", {"x": x, "y": y, "g": g}, cluster="g").coefficients, 2)

    return trial


def bootstrap(rng):
    return covers(lw.fit("y ~ x", line(rng, 100)).bootstrap(seed=int(rng.integers(2**32))), 2)


def prediction(rng):
    return covers(lw.fit("y ~ x", line(rng, 15)).predict({"x": 8}), 17 + rng.normal(), "pi_low", "pi_high")


def inverse(rng):
    x = np.repeat([1.0, 2, 5, 10, 20], 3)
    model = lw.fit("y ~ x", {"x": x, "y": 2 * x * rng.normal(1, 0.05, 15)}, weights="1/x^2")
    return covers(model.inverse(14 * rng.normal(1, 0.05)), 7)


TRIALS = {
    "Classical, 30 rows": classical,
    "HC3, 100 rows of unequal variance": unequal_variance,
    "10 clusters (CR2), predictor constant within them": clustered(10),
    "100 clusters (CR1), predictor constant within them": clustered(100),
    "Bootstrap, 100 rows": bootstrap,
    "Prediction limits, 15 rows": prediction,
    "Inverse prediction, 15 standards, weights 1/x²": inverse,
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 4000
    print(f"{count:,} data sets each\n\n| Interval | Covers |\n|---|--:|")
    for name, trial in TRIALS.items():
        rng = np.random.default_rng(SEED)
        print(f"| {name} | {np.mean([trial(rng) for _ in range(count)]):.1%} |", flush=True)
