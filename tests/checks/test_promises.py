"""What holds for the checks of any table: on seeded, awkward ones, every way on can be taken and leads somewhere."""

import numpy as np
from built import seeds, series, text

import linewise as lw

OPTIONS = [
    {},
    {},
    {"family": "poisson"},
    {"family": "negative_binomial"},
    {"family": "binomial"},
    {"method": "huber"},
    {"method": "quantile"},
    {"method": "lasso"},
    {"se": "hc3"},
    {"se": "hac", "order": True},
    {"cluster": "g"},
]
TERMS = ["x", "x + z", "x + a", "a", "dose", "1", "x * a + dose", "age + x", "log(w) + w", "poly(x, 2) + a", "age + a"]


def awkward(rng):
    """A model of a table with some of everything: curves, groups, drift, tails, wrong rows and gaps."""
    n, groups = rng.choice([9, 16, 40, 120, 240]), rng.choice([4, 8, 20])
    g, (x, z, e) = np.arange(n) * groups // n, series(rng.normal(size=(3, n)), rng.choice([0, 0, 0.9]))
    a, dose, level, age = np.arange(n) % 3, rng.integers(1, 5, n), *rng.normal(size=(2, groups))[:, g]
    faults = np.array([x * x, level, level * x, (dose == 2) * 2, a * x, e * x, np.exp(e), 9 * (np.arange(n) < 2), z])
    y = x + rng.choice([0.01, 1, 1]) * e + (rng.random(len(faults)) < 0.25) @ faults
    options = OPTIONS[rng.integers(len(OPTIONS))]
    match options.get("family"):
        case "binomial":
            y = (y > np.median(y)) * 1
        case "poisson" | "negative_binomial":
            y = rng.poisson(np.exp(2 + y / y.std()))
        case _:
            y = np.exp(y / y.std()) if rng.random() < 0.3 else y
    x = np.where(rng.random(n) < rng.choice([0, 0, 0.3]) * (1 + np.sign(y - np.median(y))), np.nan, x)
    data = {"y": y, "x": x, "z": z, "w": np.exp(z), "a": text(a), "dose": dose, "g": text(g), "age": age}
    data |= {"year": 2000 + np.arange(n) - np.searchsorted(g, g)} if rng.random() < 0.3 else {}
    return f"y ~ {rng.choice(TERMS)}{rng.choice(['', '', '', ' | g', ' + (1 | g)'])}", data, options


def fitted(rng):
    while True:
        formula, data, options = awkward(rng)
        try:
            return lw.fit(formula, data, **options)
        except lw.LinewiseError:
            continue


@seeds(*range(30), 55, 57, 97, 142, 258, 492, 1034, 2923)
def test_every_way_on_can_be_taken_and_changes_something(rng):
    model = fitted(rng)
    for finding in model.check():
        assert "sample of the rows" not in finding.message and "nan" not in finding.message.split()
        assert len({str(way) for way in finding.ways}) == len(finding.ways)
        for way in finding.ways:
            assert way.options.get("formula") != model.formula
            if "impute" not in way.options:
                assert model.refit(way).stats.n > 0
