"""Faults that an allowance for something else could hide, and advice that takes two steps."""

import re

import numpy as np
import pandas as pd
import pytest
from built import check, noise, remedy, series, text, ways
from scipy.special import expit

import linewise as lw


def test_a_gross_row_is_named_among_a_tail_too_long_to_trim():
    y = np.exp(3 * noise(120))
    y[7] = 4 * y.max()
    x = noise(120, y, seed=1)
    x[7] = 0
    assert check("y ~ x", x=x, y=y)["outliers"].rows[0] == 8


def test_far_rows_that_are_alone_in_their_groups_make_no_groups():
    place, found = np.append(np.arange(90), 90 + np.arange(60) // 2), 0
    for rng in map(np.random.default_rng, range(30)):
        checks = check("y ~ x", x=rng.normal(size=150), y=rng.lognormal(0, 2.5, 150), g=text(rng.permutation(place)))
        found += checks["independence"].columns == ("g",)
    assert found <= 1


def test_a_curve_that_few_groups_could_make_by_chance_is_not_denied(rng):
    g = np.arange(12).repeat(30)
    level = np.linspace(-1, 1, 12)
    y = (level**2 + 0.5 * noise(12, level, level**2))[g] + 0.2 * rng.normal(size=360)
    finding = check("y ~ x", x=level[g] + 0.02 * rng.normal(size=360), y=y, g=text(g))["linearity"]
    assert finding.verdict == "unknown" and "so related" in finding.message


@pytest.mark.parametrize("options", [{}, {"cluster": "state"}])
def test_a_slope_that_turns_round_within_the_groups_is_a_question(options, rng):
    g, level, own = np.arange(40).repeat(6), rng.normal(size=40), rng.normal(size=240)
    data = {"x": 2 * level[g] + own, "y": (3 * level + 2 * rng.normal(size=40))[g] - own + rng.normal(size=240)}
    finding = check("y ~ x", options, **data, state=text(g))["omitted_column"]
    assert finding.question == "Should each state be compared only with itself?"
    assert ways(finding) == [{"formula": "y ~ x | state", "cluster": "state"}]
    within = np.linalg.lstsq(np.column_stack([data["x"], np.eye(40)[g]]), data["y"])[0][0]
    assert float(re.search(r" to (\S+)\. ", finding.message)[1]) == pytest.approx(within, abs=0.005)


def test_groups_that_have_nothing_to_do_with_the_predictor_raise_no_such_question():
    asked = 0
    for rng in map(np.random.default_rng, range(20)):
        g = np.arange(30).repeat(5)
        x = 3 * rng.normal(size=30)[g] + rng.normal(size=150)
        y = x / 5 + 2 * rng.normal(size=30)[g] + rng.normal(size=150)
        asked += "omitted_column" in check("y ~ x", x=x, y=y, g=text(g))
    assert asked == 0


def test_the_parts_of_a_total_are_no_omitted_columns(rng):
    x = rng.normal(size=200)
    parts = {name: x + rng.normal(size=200) for name in "abc"}
    assert "omitted_column" not in check("y ~ x", x=x, **parts, y=parts["a"] + parts["b"] + parts["c"])
    assert "omitted_column" in check("y ~ x", x=x, **parts, y=parts["a"] + parts["b"] + x + rng.normal(size=200))


def test_a_column_that_moves_no_slope_is_not_said_to(rng):
    day = np.random.default_rng(0).permutation(np.arange(280) % 4)
    y = 3.5 * (day > 2) + noise(280, day > 2)
    message = check("y ~ x", x=noise(280, y, seed=2), y=y, day=text(day), name=text(7 - day))["omitted_column"].message
    assert "no slope moves" in message and "also move" not in message


def test_the_changes_of_a_wandering_series_get_errors_that_suit_them(rng):
    t = np.arange(300)
    finding = check("y ~ t", t=t, year=1700 + t, y=(0.1 + series(rng.normal(size=300), 0.8)).cumsum())["independence"]
    assert remedy(finding).items() >= {"formula": "y ~ 0 + t", "difference": True, "se": "hac"}.items()


def test_curves_that_differ_between_two_groups_get_a_curve_each(rng):
    x, treated = np.tile(np.linspace(0, 1, 100), 2), np.arange(200) >= 100
    y = np.where(treated, 2, 1) * (1 + 6 * np.exp(-3 * x)) + 0.15 * noise(200)
    order = rng.permutation(200)
    assert "):treated" in remedy(check("y ~ x + treated", x=x[order], y=y[order], treated=treated[order])["linearity"])


def test_a_long_spell_of_far_rows_is_offered_a_resistant_fit():
    x = np.arange(24.0)
    y = x + noise(24) / 3 + np.where((x > 12) & (x < 21), 8 * x, 0) * np.where(np.isin(x, (13, 20)), 0.1, 1)
    assert ways(check("y ~ x", x=x, y=y)["outliers"]) == [{"method": "huber"}]


def test_a_move_is_not_discounted_for_overdispersion_that_is_not_there():
    x = np.append(np.linspace(0, 1, 15), 2.6)
    share = expit(x - 1)
    hits = np.rint(20 * share + 1.1 * noise(16, x) * np.sqrt(20 * share * (1 - share)))
    hits[-1] = 6
    checks = check("cbind(hits, 20 - hits) ~ x", {"family": "binomial"}, x=x, hits=hits)
    assert checks["overdispersion"].verdict == "ok" and checks["outliers"].rows == (16,)
    assert "as wide as they should be" not in checks["outliers"].message


def test_limits_that_hold_their_level_are_not_said_to_fall_short():
    x = np.linspace(0, 1, 400)
    y = np.exp(2.5 * noise(400, seed=1) + 4 * x)
    with pytest.warns(lw.LimitsWarning, match="too wide for some; and"):
        lw.fit("y ~ x", {"x": x, "y": y}).predict({"x": 0.5})


@pytest.mark.parametrize(
    ("form", "step", "is_time"), [("%Y%m%d", "7D", True), ("%Y%m", "MS", True), ("%Y%j", "D", False)]
)
def test_dates_packed_into_numbers_show_time(form, step, is_time, rng):
    when = pd.date_range("1975-01-01", periods=300, freq=step).strftime(form).astype(int).to_numpy()
    x, e = series(rng.normal(size=(2, 300)), 0.6)
    finding = check("y ~ x", when=when, x=x, y=x + e)["independence"]
    assert (remedy(finding) == {"se": "hac"}) == is_time


def test_a_pair_of_counts_is_named_by_its_events():
    x = np.linspace(-2, 2, 30)
    checks = check("cbind(dead, 50 - dead) ~ x", {"family": "binomial"}, x=x, dead=np.rint(50 * expit(x * x - 1)))
    assert "the log odds of dead curves" in checks["linearity"].message


def test_a_column_of_numbers_and_words_is_offered_as_a_factor(rng):
    band = rng.permutation(np.arange(200) % 4)
    data = {"x": rng.normal(size=200), "kids": np.array(["0", "1", "2", "3+"])[band], "y": band + rng.normal(size=200)}
    model = lw.fit("y ~ x", data)
    assert len(model.refit(model.check()["omitted_column"].ways[0]).coefficients) == 5


def test_each_way_can_be_taken_where_the_search_kept_no_term():
    y = np.exp(1.5 * noise(60))
    model = lw.fit("y ~ x", {"x": noise(60, y, seed=1), "y": y}, select="aic")
    assert len(model.coefficients) == 1 and model.check()["outliers"].rows
    assert all(model.refit(way).stats.n == 60 for finding in model.check() for way in finding.ways)


def test_a_column_that_completes_a_separation_is_not_offered():
    years, chosen = np.arange(400) % 5, np.random.default_rng(0).random(400) < 0.6
    model = lw.fit("y ~ three", {"y": (years == 3) & chosen, "three": years >= 3, "years": years}, family="binomial")
    assert all(model.refit(way).stats.n == 400 for finding in model.check() for way in finding.ways)


def test_a_random_slope_that_most_groups_lack_can_be_checked():
    for rng in map(np.random.default_rng, range(12)):
        g, kind = rng.integers(0, 13, 70), rng.choice(4, 70, p=[0.2, 0.03, 0.7, 0.07])
        y = rng.normal(size=13)[g] + rng.normal(size=70) * (1 + kind)
        assert "group_effects" in check("y ~ kind + (1 + kind | g)", y=y, kind=text(kind), g=text(g))


def test_a_remote_row_does_not_make_newey_west_errors_a_gain(rng):
    x, y = rng.lognormal(size=40), series(rng.normal(size=40), 0.9)
    x[25] = 900
    finding = check("y ~ x", x=x, y=y, year=1970 + np.arange(40))["independence"]
    assert "too wide" not in finding.message


def test_a_measurement_that_some_clusters_share_is_an_omitted_column_and_no_group(rng):
    route, distance = np.arange(1_600) // 4, rng.gamma(4, 40, 400).round()
    x = (distance / 80 + rng.normal(size=400))[route] + rng.normal(size=1_600) / 3
    y = (distance / 60 + rng.normal(size=400))[route] + rng.normal(size=1_600) / 4
    checks = check("y ~ x", {"cluster": "route"}, x=x, y=y, route=route, distance=distance[route])
    assert checks["independence"].verdict == "ok" and checks["omitted_column"].columns == ("distance",)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("odd", [np.inf, -np.inf, np.nan, 1e300])
def test_an_odd_cell_in_an_unused_column_changes_no_verdict(odd, rng):
    x, a, b, e = rng.normal(size=(4, 100))
    plain = check("y ~ x", x=x, y=x + e)
    a[3] = odd
    assert [f.verdict for f in check("y ~ x", x=x, y=x + e, a=a, b=b)] == [f.verdict for f in plain]
