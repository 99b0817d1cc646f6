"""How often the 95% intervals of the laboratory's methods hold the truth, each under its own assumptions.

Run it as ``python benchmarks/laboratory_coverage.py [deming|passing_bablok|agreement|bend] [runs]``.
"""

import sys

import numpy as np

import linewise as lw

LEVELS = {
    "even": lambda rng, n: rng.uniform(10, 100, n),
    "skewed": lambda rng, n: rng.lognormal(3.5, 0.7, n),
}


def holds(row, truth):
    return row["ci_low"] is not None and row["ci_low"] <= truth <= row["ci_high"]


def line(levels, errors, n, **options):
    """The intercept, the slope, and the line at 50."""

    def run(rng):
        true = LEVELS[levels](rng, n)
        sizes = 0.05 * true if errors == "proportional" else 3.0
        noise = rng.standard_t(3, (2, n)) if errors == "heavy" else rng.normal(size=(2, n))
        # Passing and Bablok take the errors to be in the ratio of the slope.
        factor = np.sqrt(options.get("variance_ratio", 1)) if options["method"] == "deming" else 1.1
        model = lw.fit(
            "y ~ x", {"x": true + sizes * noise[0], "y": 1 + 1.1 * true + factor * sizes * noise[1]}, **options
        )
        rows = [*model.coefficients.to_dicts(), *model.test("(Intercept) + 50 * x = 0").table.to_dicts()]
        return list(map(holds, rows, (1, 1.1, 56)))

    return f"{levels} levels, {errors} errors, n = {n}" + (", ratio 4" if "variance_ratio" in options else ""), run


def agreement(n, repeats=1):
    """The bias and the two limits."""

    def run(rng):
        subjects = np.repeat(np.arange(n), rng.integers(1, repeats + 1, n))
        old = rng.uniform(10, 100, n)[subjects]
        new = old + 1 + 0.8 * rng.normal(size=n)[subjects] + 0.6 * rng.normal(size=len(old))
        table = {"new": new, "old": old, "subject": subjects}
        found = lw.agreement(table, "new", "old", cluster="subject" if repeats > 1 else None)
        return list(map(holds, found.table.to_dicts(), (1, -0.96, 2.96)))

    return f"{n} subjects" + (f", up to {repeats} pairs each" if repeats > 1 else ""), run


def bend(n, change, se=None):
    """The place, the first slope and its change. With no bend: how often the test finds none."""

    def run(rng):
        x = rng.uniform(0, 10, n)
        y = x + change * np.maximum(x - 6, 0) + rng.normal(size=n) * (0.3 + 0.12 * x if se else 1)
        model = lw.fit("y ~ x + bend(x)", {"x": x, "y": y}, se=se)
        (place,), (_, *slopes) = model.bends.to_dicts(), model.coefficients.to_dicts()
        return list(map(holds, [place, *slopes], (6, 1, change))) if change else [(place["p_value"] or 1) > 0.05]

    return f"n = {n}, change of slope {change}" + (f", unequal scatter, {se}" if se else ""), run


CASES = {
    "deming": [
        *(line("even", "constant", n, method="deming") for n in (20, 100)),
        line("skewed", "constant", 50, method="deming", variance_ratio=4),
        *(line("even", "proportional", n, method="deming", weights="1/x^2") for n in (20, 50)),
        line("skewed", "proportional", 50, method="deming", weights="1/x^2"),
    ],
    "passing_bablok": [
        *(line("even", "constant", n, method="passing_bablok") for n in (20, 100)),
        line("even", "heavy", 50, method="passing_bablok"),
        line("skewed", "constant", 50, method="passing_bablok"),
        line("even", "proportional", 50, method="passing_bablok"),
        line("skewed", "proportional", 100, method="passing_bablok"),
    ],
    "agreement": [agreement(10), agreement(50), agreement(20, 5)],
    "bend": [bend(30, 3), bend(100, 1.5), bend(500, 0.7), bend(100, 1.5, "hc3"), bend(30, 0), bend(200, 0)],
}


def main(kinds=None, runs=2000):
    for kind in [kinds] if kinds else CASES:
        for name, run in CASES[kind]:
            rng = np.random.default_rng(1)
            shares = 100 * np.mean([run(rng) for _ in range(int(runs))], axis=0)
            print(f"| {kind} | {name} | {', '.join(f'{share:.1f}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
