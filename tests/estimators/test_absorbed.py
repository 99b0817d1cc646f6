"""Absorbed effects give what an indicator for each group gives."""

import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw


def panel(seed=0, n=400, units=40, periods=6, sets=1):
    """Unbalanced and shuffled, in ``sets`` parts that share no unit and no period."""
    rng = np.random.default_rng(seed)
    unit = rng.integers(0, units, n)
    frame = pd.DataFrame({"unit": unit, "year": rng.integers(0, periods, n) + periods * (unit % sets)})
    frame["region"], frame["shop"] = unit % 3, rng.choice(list("abcde"), n)
    level = rng.normal(size=units)[unit] + np.sin(frame.year)
    frame["x"], frame["z"] = rng.normal(size=n) + level, rng.normal(50, 3, n)
    frame["g"], frame["w"] = rng.choice(list("pqr"), n), rng.uniform(0.2, 3, n)
    frame["y"] = 100 + frame.x - 0.2 * frame.z + 3 * level + rng.normal(size=n)
    frame["count"] = rng.poisson(np.exp(1.5 + 0.3 * frame.x + 0.3 * level))
    return frame


def with_dummies(formula, frame, **options):
    left, groups = formula.split(" | ")
    factors = [f"factor({g})" if "^" not in g else f"interaction({g.replace('^', ', ')})" for g in groups.split(" + ")]
    outcome, terms = left.split(" ~ ")
    return lw.fit(f"{outcome} ~ {' + '.join(factors)} + {terms}", frame, **options)


def assert_same(model, other, rtol=1e-9):
    ours = model.coefficients.set_index("term")
    theirs = other.coefficients.set_index("term").loc[ours.index]
    close(ours[["estimate", "std_error"]], theirs[["estimate", "std_error"]], rtol)
    assert (model.stats.n, model.stats.df_residual) == (other.stats.n, other.stats.df_residual)
    for name in ("log_likelihood", "aic", "r_squared", "adj_r_squared", "sigma", "deviance"):
        close(getattr(model.stats, name), getattr(other.stats, name), rtol)


@pytest.mark.parametrize("groups", ["unit", "year + unit", "unit + year + shop", "unit + region^year"])
@pytest.mark.parametrize(
    ("outcome", "options"),
    [("y", {}), ("y", {"weights": "w"}), ("count", {"family": "poisson"}), ("count", {"family": "quasipoisson"})],
)
def test_the_fit_is_that_of_indicators(groups, outcome, options):
    frame, formula = panel(n=600, sets=2), f"{outcome} ~ x + log(z) + g + offset(w / 10) | {groups}"
    model, dummies = lw.fit(formula, frame, **options), with_dummies(formula, frame, **options)
    assert_same(model, dummies, 1e-8)
    ours, theirs = model.influence(), dummies.influence()
    for name in ("fitted", "residual", "leverage", "studentized"):
        close(ours[name], theirs[name], 1e-7, 1e-9)
