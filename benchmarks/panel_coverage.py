"""False positives at 5% on panels and under instruments. Arguments: the number of data sets, and a part of a title."""

import sys

import numpy as np

import linewise as lw

SEED = 20270102
BOTH = ["firm", "year"]


def panel(rng, firms, years, treated):
    """A fifth of the cells is empty. Shocks follow each firm through time, and hit each year's firms together."""
    firm, year = np.divmod(np.flatnonzero(rng.random(firms * years) < 0.8), years)

    def shocks():
        wandering = rng.normal(size=(firms, years)).cumsum(axis=1) / np.sqrt(years)
        common = rng.normal(size=years)[year] * rng.normal(1, 1, firms)[firm]
        return wandering[firm, year] + 0.5 * common + 0.7 * rng.normal(size=len(firm))

    x = shocks() if treated is None else 1.0 * (firm < treated) * (year >= years // 2)
    return {"firm": firm, "year": year, "x": x, "y": shocks()}


def panel_trial(firms, years, treated, effects):
    def trial(rng):
        rows, formula = panel(rng, firms, years, treated), f"y ~ x{effects}"
        options = (
            {"cluster": BOTH},
            {"cluster": BOTH, "se": "cr1"},
            {"cluster": "firm"},
            {"cluster": "firm", "se": "cr1"},
        )
        return [lw.fit(formula, rows, **own).coefficients["p_value"][-1] for own in options]

    return trial


def instrument_trial(strength, instruments, clusters):
    """The true slope is zero, and the first stage's errors correlate with the outcome's at 0.9."""

    def trial(rng):
        g = np.arange(400) % (clusters or 400)
        *z, shock, noise = rng.normal(size=(instruments + 2, 400))[:, g] + rng.normal(size=(instruments + 2, 400))
        rows = {f"z{at}": column for at, column in enumerate(z)}
        formula = f"y ~ 1 | d ~ {' + '.join(rows)}"
        rows |= {"g": g, "d": strength * sum(z) + shock, "y": 0.9 * shock + 0.436 * noise}
        model = lw.fit(formula, rows, cluster="g" if clusters else None)
        stretches, agreement = model.first_stage.anderson_rubin, model.first_stage.tests["p_value"][0]
        covered = None if stretches is None else float(any(low <= 0 <= high for low, high in stretches))
        is_weak = model.first_stage.strength["effective_f"][0] < 10
        return [model.coefficients["p_value"][-1], covered, agreement, float(not is_weak)]

    return trial


TABLES = {
    "| Firms × years, predictor | Two-way, default | Two-way, `cr1` | By firm, default | By firm, `cr1` |": {
        "6 × 6, continuous": panel_trial(6, 6, None, ""),
        "10 × 10, continuous": panel_trial(10, 10, None, ""),
        "50 × 6, continuous": panel_trial(50, 6, None, ""),
        "50 × 30, continuous": panel_trial(50, 30, None, ""),
        "10 × 10, continuous, effects": panel_trial(10, 10, None, " | firm + year"),
        "50 × 10, continuous, effects": panel_trial(50, 10, None, " | firm + year"),
        "10 × 10, 5 treated, effects": panel_trial(10, 10, 5, " | firm + year"),
        "50 × 10, 2 treated, effects": panel_trial(50, 10, 2, " | firm + year"),
        "50 × 10, 5 treated, effects": panel_trial(50, 10, 5, " | firm + year"),
        "450 × 6, 5 treated, effects": panel_trial(450, 6, 5, " | firm + year"),
    },
    "| Instruments | Usual test | Anderson-Rubin | Over-identification | Called weak |": {
        "1, strong": instrument_trial(0.5, 1, None),
        "1, weak": instrument_trial(0.05, 1, None),
        "4, strong": instrument_trial(0.5, 4, None),
        "4, weak": instrument_trial(0.05, 4, None),
        "1, strong, 12 clusters": instrument_trial(1.5, 1, 12),
        "1, weak, 12 clusters": instrument_trial(0.1, 1, 12),
        "3, strong, 40 clusters": instrument_trial(0.7, 3, 40),
        "3, weak, 40 clusters": instrument_trial(0.1, 3, 40),
    },
}


def cell(p_values):
    """The share that rejects, and the share that gives no answer."""
    rejected, undefined = np.mean(p_values <= 0.05), np.mean(np.isnan(p_values))
    return "" if undefined == 1 else f"{rejected:.1%}" + (f" ({undefined:.0%} null)" if undefined >= 0.005 else "")


if __name__ == "__main__":
    count, wanted = int(sys.argv[1]) if sys.argv[1:] else 1000, "".join(sys.argv[2:3])
    for head, trials in TABLES.items():
        print(f"\n{head}\n|---|--:|--:|--:|--:|")
        for name, trial in trials.items():
            if wanted in head + name:
                rng = np.random.default_rng(SEED)
                found = np.array([trial(rng) for _ in range(count)], dtype=float)
                print(f"| {name} | {' | '.join(map(cell, found.T))} |", flush=True)
