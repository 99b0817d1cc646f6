"""Prediction limits where the scatter is unequal or skewed, judged by the new rows that they hold."""

import json
import warnings

import numpy as np
import pytest
from scipy import special
from support import close

import linewise as lw

ERRORS = {
    "fan": lambda rng, x, g: rng.normal(size=len(x)) * x,
    "groups": lambda rng, x, g: rng.normal(size=len(x)) * (1 + 2 * g),
    "skew": lambda rng, x, g: rng.lognormal(0, 0.7, len(x)),
    "even": lambda rng, x, g: rng.normal(size=len(x)),
}


def table(kind, n, seed):
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(1, 10, n), rng.integers(0, 2, n)
    return {"x": x, "g": g, "w": 1 / x**2, "y": 2 * x + ERRORS[kind](rng, x, g)}


@pytest.mark.parametrize("kind", ERRORS)
def test_limits_that_follow_the_spread_hold_at_both_ends_and_on_both_sides(kind):
    new = table(kind, 40_000, 1)
    with warnings.catch_warnings(action="error"):
        limits = lw.fit("y ~ x + g", table(kind, 4000, 0)).predict(new, limits="spread")
    above, below = new["y"] > limits["pi_high"].to_numpy(), new["y"] < limits["pi_low"].to_numpy()
    for rows in (new["x"] < 2, new["x"] > 9, new["g"] == 0, new["g"] == 1):
        close([above[rows].mean(), below[rows].mean()], [0.025, 0.025], 0, 0.015)


def test_the_warning_gives_the_share_that_the_usual_limits_hold():
    new = table("fan", 100_000, 1)
    with pytest.warns(lw.LimitsWarning, match='only rough.*limits="spread"') as caught:
        limits = lw.fit("y ~ x", table("fan", 4000, 0)).predict(new)
    held = (limits["pi_low"].to_numpy() < new["y"]) & (new["y"] < limits["pi_high"].to_numpy())
    told = int(str(caught[0].message).split("about ")[1].split("%")[0])
    assert abs(told - 100 * held[new["x"] > 9.1].mean()) < 3


def test_skew_is_named_and_sound_limits_are_not_doubted():
    with pytest.warns(lw.LimitsWarning, match="more rows fall above"):
        lw.fit("y ~ x", table("skew", 200, 0)).predict()
    with warnings.catch_warnings(record=True, action="always") as doubts:
        for seed in range(100):
            lw.fit("y ~ x + g", table("even", 30 + 4 * seed, seed)).predict(x=5, g=1)
    assert len(doubts) <= 3
    with warnings.catch_warnings(action="error"):
        lw.fit("y ~ x", table("fan", 500, 0), weights="w").predict(x=5, w=0.04)


def test_a_saved_model_and_the_command_do_the_same(run, tmp_path):
    model = lw.fit("y ~ x", table("fan", 500, 0))
    model.save(path := tmp_path / "m.json")
    assert "only rough" in run("predict", path, "x=9").out
    printed = json.loads(run("predict", path, "x=9", "--limits", "spread", "--json").out)
    close(printed["predictions"][0]["pi_high"], model.predict(x=9, limits="spread")["pi_high"][0])
    assert not printed["notices"]


def test_too_few_rows_cannot_show_their_spread():
    with pytest.raises(lw.LinewiseError, match="at least 20 residual"):
        lw.fit("y ~ x", table("fan", 15, 0)).predict(x=3, limits="spread")


def test_a_model_whose_large_table_has_changed_still_predicts_and_saves(tmp_path):
    rows = table("even", 600_000, 0)
    model = lw.fit("y ~ x", rows)
    rows["x"][7] += 1
    model.save(tmp_path / "m.json")
    for each in (model, lw.load(tmp_path / "m.json")):
        predicted = each.predict(x=5)
        close(predicted["fit"], model.coefficients["estimate"].to_numpy() @ [1, 5])
        assert predicted["extrapolated"].to_list() == [None]


def test_the_limits_of_the_example_are_doubted_as_its_checks_doubt_them():
    model = lw.fit("progression ~ bmi", lw.example())
    assert model.check()["equal_variance"].verdict == "minor"
    with pytest.warns(lw.LimitsWarning, match="too wide for some"):
        assert model.predict(bmi=20)["pi_low"][0] < 0 < model.predict(bmi=20, limits="spread")["pi_low"][0]


@pytest.mark.parametrize(("clusters", "deviation"), [(20, 0.3), (6, 3.0)])
def test_limits_under_clusters_hold_what_they_promise_and_no_more(clusters, deviation):
    rng, cluster, held = np.random.default_rng(0), np.repeat(np.arange(clusters), 50), []
    for _ in range(60):
        y = rng.normal(rng.normal(0, deviation, clusters)[cluster])
        model = lw.fit("y ~ treated", {"y": y, "treated": 1 * (cluster < 2), "cluster": cluster}, cluster="cluster")
        with warnings.catch_warnings(action="ignore"):
            limits = model.predict(treated=1).row(0, named=True)
        held.append(np.diff(special.ndtr(np.array([limits["pi_low"], limits["pi_high"]]) / np.hypot(1, deviation))))
    assert 0.92 < np.mean(held) < 0.975


def three_clusters():
    rng, cluster = np.random.default_rng(0), np.arange(150) // 50
    x = 3.0 * cluster + rng.normal(size=150)
    return {"x": x, "f": x > 4, "y": x + np.array([0, 1, 0])[cluster] + rng.normal(size=150), "cluster": cluster}


@pytest.mark.filterwarnings("ignore::linewise.LimitsWarning")
@pytest.mark.parametrize("limits", ["normal", "spread"])
def test_the_limits_of_a_row_hold_the_interval_of_its_mean(limits):
    found = lw.fit("y ~ x", three_clusters(), cluster="cluster").predict(x=[-9, 0, 3, 15], limits=limits)
    assert (found["pi_low"] <= found["ci_low"]).all() and (found["ci_high"] <= found["pi_high"]).all()


@pytest.mark.filterwarnings("ignore::linewise.LimitsWarning")
def test_clustered_limits_do_not_depend_on_how_the_model_is_written():
    first, *others = (
        lw.fit(f"y ~ {terms}", three_clusters(), cluster="cluster").predict()["pi_high"]
        for terms in ("f + x", "0 + f + x", "0 + x + f")
    )
    close(others, [first, first], 1e-4)
