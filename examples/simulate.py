"""Write the simulated example tables, which come with the package. No row is of a real person, firm or sample."""

from pathlib import Path

import numpy as np
import polars as pl


def trial(rng, n=240):
    age, treated = rng.integers(40, 80, n), np.arange(n) % 2
    bmi, years = rng.normal(27, 4, n), rng.uniform(0.5, 3, n)
    risk = 0.04 * (age - 60) + 0.08 * (bmi - 27) - 0.7 * treated
    return {
        "arm": np.where(treated, "treated", "control"),
        "age": age,
        # Older patients' values are missing more often.
        "bmi": np.where(rng.random(n) < (age - 30) / 120, np.nan, bmi.round(1)),
        "pressure": (140 + 12 * risk + rng.normal(0, 9, n)).round().astype(int),
        "event": np.where(rng.logistic(size=n) < risk - 0.5, "yes", "no"),
        "years": years.round(2),
        "visits": rng.poisson(years * np.exp(1 + risk / 2) * rng.gamma(3, 1 / 3, n)),
    }


def growth(rng, animals=20, weeks=6):
    animal, week = np.divmod(np.arange(animals * weeks), weeks)
    rich = animal % 2
    start, gain = rng.normal(50, 5, animals), rng.normal(6, 1, animals)
    return {
        "animal": [f"A{number + 1:02}" for number in animal],
        "diet": np.where(rich, "rich", "plain"),
        "week": week,
        "weight": (start[animal] + (gain[animal] + 1.5 * rich) * week + rng.normal(0, 2, len(week))).round(1),
    }


def firms(rng, count=40, years=8):
    firm, year = np.divmod(np.arange(count * years), years)
    size, demand, cost = rng.normal(size=count)[firm], *rng.normal(size=(2, len(firm)))
    adverts = 5 + size + rng.normal(size=len(firm))
    # Demand, which is not recorded, raises both price and sales. Cost moves the price alone.
    price = 20 + cost + demand + size
    sales = 100 + 8 * size + year + 2 * adverts - 3 * (price - 20) + 4 * demand + rng.normal(size=len(firm))
    return {
        "firm": [f"F{number + 1:02}" for number in firm],
        "year": 2016 + year,
        "adverts": adverts.round(2),
        "cost": (10 + cost).round(2),
        "price": price.round(2),
        "sales": sales.round(1),
    }


def methods(rng, n=60):
    truth = rng.uniform(3, 15, n)
    old, new = truth + rng.normal(0, 0.3, n), 0.2 + 1.05 * truth + rng.normal(0, 0.3, n)
    return {"old": old.round(2), "new": new.round(2)}


def standards(rng):
    concentration = np.repeat([1, 2, 5, 10, 20, 50], 3)
    return {"conc": concentration, "signal": (0.01 + 0.04 * concentration * rng.normal(1, 0.03, 18)).round(4)}


def exercise(rng):
    watts = np.arange(50, 350, 10)
    lactate = 1 + 0.002 * watts + 0.04 * np.maximum(watts - 220, 0) + rng.normal(0, 0.2, len(watts))
    return {"watts": watts, "lactate": lactate.round(2)}


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "src" / "linewise" / "api" / "example_data"
    for make in (trial, growth, firms, methods, standards, exercise):
        pl.DataFrame(make(np.random.default_rng(1)), nan_to_null=True).write_csv(folder / f"{make.__name__}.csv")
