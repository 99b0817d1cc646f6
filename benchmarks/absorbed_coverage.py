"""How often the default 95% interval covers the true slope under absorbed effects. Usage: [SAMPLES]."""

import sys

import numpy as np

import linewise as lw

PERIODS = 8
# Units, treated units (0 for a measured predictor), the errors' serial correlation, and the options.
DESIGNS = {
    "200 units of about 2 rows, classical": (200, 0, 0.0, {}),
    "10 units, clustered": (10, 0, 0.8, {"cluster": "unit"}),
    "40 units, 3 treated, clustered": (40, 3, 0.8, {"cluster": "unit"}),
    "20 units, unequal weights, clustered": (20, 0, 0.8, {"cluster": "unit", "weights": "w"}),
    "20 units, overdispersed counts, clustered": (20, 0, 0.8, {"cluster": "unit", "family": "poisson"}),
}


def series(rng, units, correlation):
    values = rng.normal(size=(units, PERIODS))
    for period in range(1, PERIODS):
        values[:, period] = correlation * values[:, period - 1] + np.sqrt(1 - correlation**2) * values[:, period]
    return values.ravel()


def covers(rng, units, treated, correlation, options):
    unit, year = np.repeat(np.arange(units), PERIODS), np.tile(np.arange(PERIODS), units)
    level = rng.normal(size=units)[unit] / 2 + np.sin(year) / 2
    x = 1.0 * ((unit < treated) & (year >= PERIODS / 2)) if treated else series(rng, units, correlation) + level
    y = 0.3 * x + level + series(rng, units, correlation) / 2
    rows = {"unit": unit, "year": year, "x": x, "w": rng.lognormal(size=units)[unit]}
    rows["y"] = rng.poisson(np.exp(2 + y)) if "family" in options else y
    kept = rng.random(len(unit)) < (0.85 if options else 0.25)
    table = lw.fit("y ~ x | unit + year", {name: own[kept] for name, own in rows.items()}, **options).coefficients
    return table["ci_low"][0] < 0.3 < table["ci_high"][0]


if __name__ == "__main__":
    rng, samples = np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| Panel | Coverage, % |\n|---|--:|")
    for name, design in DESIGNS.items():
        print(f"| {name} | {100 * np.mean([covers(rng, *design) for _ in range(samples)]):.1f} |", flush=True)
