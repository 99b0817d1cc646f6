"""Absorbed effects, beside pyfixest."""

import numpy as np
import pandas as pd
from timing import Case, about

import linewise as lw

PERIODS = 10


def panel(rng, rows, firms):
    """Units over ten periods. With ``firms``, the other factor is a firm, which 30% of them draw anew each time."""
    units = about(rng, rows / PERIODS)
    unit, other = np.repeat(np.arange(units), PERIODS), np.tile(np.arange(PERIODS), units)
    if firms:
        moves = (rng.random(units) < 0.3)[unit]
        other = np.where(moves, rng.integers(0, firms, len(unit)), rng.integers(0, firms, units)[unit])
    level = rng.normal(size=units)[unit] + rng.normal(size=firms or PERIODS)[other]
    frame = pd.DataFrame({"unit": unit, "other": other, **{f"x{k}": rng.normal(level / 2) for k in range(3)}})
    return frame.assign(y=rng.normal(frame.x0 - frame.x1 + level), n=rng.poisson(np.exp(frame.x0 / 5 + level / 3)))


def case(name, frame, target, counts=False):
    import pyfixest

    formula = f"{'n' if counts else 'y'} ~ x0 + x1 + x2 | unit + other"
    peer, options = (pyfixest.fepois, {"family": "poisson"}) if counts else (pyfixest.feols, {})
    return Case(
        name,
        lambda: lw.fit(formula, frame, **options).coefficients["estimate"],
        "pyfixest",
        lambda: peer(formula, frame, vcov="iid").tidy()["Estimate"],
        target,
        1e-4,
    )


def absorbed(rng, folder):
    for name, firms, target in (
        ("200,000 units and 10 periods", 0, 6),
        ("200,000 workers and 10,000 firms", 10_000, 15),
    ):
        frame = panel(rng, 2e6, firms)
        yield case(f"Absorbed: 2M × 3, {name}", frame, target)
        shuffled = frame.sample(frac=1, random_state=rng, ignore_index=True)
        yield case("The same, shuffled", shuffled, 3)
        named = shuffled.assign(unit="u" + shuffled.unit.astype(str), other="f" + shuffled.other.astype(str))
        yield case("The same, shuffled, with text identifiers", named, 1)
        yield case("The same in order, Poisson", frame, 2, counts=True)


GROUPS = [absorbed]
