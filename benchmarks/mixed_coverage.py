"""How often a mixed model's 95% intervals cover, with 10 unbalanced groups and a random slope.

The argument is the number of simulated tables for each design. Variances are profiled in a quarter of them.
"""

import sys
from collections import defaultdict

import numpy as np

import linewise as lw

GROUPS = 10
# The standard deviations of the intercepts and the slopes, and their correlation. The rows' is 1.
DESIGNS = ((1.0, 0.5, 0.3), (0.5, 0.25, -0.5))


def covered(rng, level, slope, correlation, with_variances):
    g = np.repeat(np.arange(GROUPS), rng.integers(3, 31, GROUPS))
    covariance = [[level**2, correlation * level * slope], [correlation * level * slope, slope**2]]
    effects = rng.multivariate_normal([1, 0.5], covariance, GROUPS + 1)
    x = rng.normal(size=len(g))
    rows = {"g": g, "x": x, "arm": g % 2, "y": effects[g, 0] + effects[g, 1] * x + rng.normal(size=len(g))}
    model = lw.fit("y ~ x + arm + (x | g)", rows)
    truths = {"intercept": 1, "slope": 0.5, "a term between groups": 0}
    limits = model.coefficients.select("ci_low", "ci_high").rows()
    new = model.predict({"g": [0, GROUPS], "x": [1, 1], "arm": [0, 0]})
    means = effects[[0, GROUPS]].sum(axis=1)
    truths |= {"a known group's mean": means[0], "a row of a known group": means[0] + rng.normal()}
    truths |= {"a row of a new group": means[1] + rng.normal()}
    limits += [new.select("ci_low", "ci_high").row(0), *new.select("pi_low", "pi_high").rows()]
    if with_variances:
        truths |= {"SD of intercepts": level, "SD of slopes": slope, "correlation": correlation, "residual SD": 1}
        limits += model.variances.select("ci_low", "ci_high").fill_null(np.nan).rows()
    hits = {name: low <= truth <= high for (name, truth), (low, high) in zip(truths.items(), limits, strict=True)}
    is_singular = any("singular" in notice.text or "estimated as zero" in notice.text for notice in model.notices)
    hits["(the share of singular fits)"] = is_singular
    return hits | {f"{name}, in singular fits": hits[name] for name in list(truths)[:3] if is_singular}


def main(count):
    rng, shares = np.random.default_rng(1), defaultdict(list)
    for design in DESIGNS:
        runs = [covered(rng, *design, with_variances=at % 4 == 0) for at in range(count)]
        for name in dict.fromkeys(name for run in runs for name in run):
            shares[name].append(np.mean([run[name] for run in runs if name in run]))
    print("| Interval for |", " | ".join(f"SDs {level} and {slope}" for level, slope, _ in DESIGNS), "|")
    for name, values in shares.items():
        print(f"| {name} |", " | ".join(f"{value:.1%}" for value in values), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
